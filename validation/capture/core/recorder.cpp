#include "core/recorder.h"

#include "core/errors.h"
#include "core/rows.h"
#include "core/wiring.h"

#include <algorithm>
#include <ostream>
#include <utility>

namespace rackcast::capture {

void Recorder::start(const Plan& plan) {
  if (!setup_.leads) {
    return;
  }
  make_output_folder(setup_.folder);
  std::vector<Row> hardware(gpus_.size());
  std::transform(gpus_.begin(), gpus_.end(), hardware.begin(), hardware_cells);
  write_table(setup_.folder, "hardware", to_csv(hardware_header, hardware));
  for (const auto& [table, what, reason] : plan.left_out) {
    skipped_.push_back(
        {{"table", name_of(table)}, {"case", what}, {"status", "left_out"}, {"reason", reason}});
  }
  write_table(setup_.folder, "skipped", to_csv(skipped_header, skipped_));
}

void Recorder::record(Table table, const Group& group, const Case& test, const Outcome& outcome) {
  only_refusals_.emplace(group, true).first->second &= outcome.status == Status::unsupported;
  const bool wrong = outcome.reading.wrong > 0;
  if (wrong) {
    exit_status_ = exit_wrong_values;
  } else if (outcome.status == Status::failed) {
    exit_status_ = std::max<int>(exit_status_, exit_failed);
  }
  if (!setup_.leads) {
    return;
  }
  const auto tell = [&](const std::string& what, const std::string& detail) {
    out_ << printable(what + " on " + describe(table, group, gpus_) + ": " + name_of(table) + ' ' +
                      describe(test) + ": " + detail)
         << '\n'
         << std::flush;
  };
  Row row = group_cells(table, group, gpus_);
  if (outcome.status == Status::measured) {
    row.merge(result_cells(test, static_cast<int>(group.size()), outcome.reading));
    row["run"] += '-' + row["op"];
    row["env"] = env_cell(setup_.nccl.at(gpus_[group.front()].process));
    if (std::holds_alternative<Transfer>(test)) {
      row.merge(copy_wiring_cells(group.front(), outcome.reading.peer_pci_bus_id.str(), gpus_));
    }
    rows_.push_back(std::move(row));
  } else {
    row["table"] = name_of(table);
    row["case"] = describe(test);
    row["status"] = outcome.status == Status::failed ? "failed" : "unsupported";
    row["reason"] = outcome.reason.str();
    tell(row["status"], row["reason"]);
    skipped_.push_back(std::move(row));
  }
  if (wrong) {
    tell("WRONG VALUES", std::to_string(outcome.reading.wrong) + " elements");
  }
}

void Recorder::fail_groups_without_rows(Table table) {
  const std::string reason =
      "every case was refused, though this GPU offers them; check the libraries in hardware.csv";
  for (const auto& [group, refused] : std::exchange(only_refusals_, {})) {
    if (!refused) {
      continue;
    }
    exit_status_ = std::max<int>(exit_status_, exit_failed);
    Row row{{"table", name_of(table)},
            {"case", "all cases of " + name_of(table)},
            {"status", "failed"},
            {"reason", reason}};
    row.merge(group_cells(table, group, gpus_));
    skipped_.push_back(std::move(row));
    out_ << printable("failed on " + describe(table, group, gpus_) + ": " + name_of(table) + ": " + reason)
         << '\n';
  }
}

void Recorder::finish(Table table) {
  fail_groups_without_rows(table);
  if (!setup_.leads) {
    return;
  }
  write_table(setup_.folder, "skipped", to_csv(skipped_header, skipped_));
  if (!rows_.empty()) {
    write_table(setup_.folder, name_of(table), to_csv(header_of(table), rows_));
    out_ << printable("wrote " + setup_.folder) << '/' << name_of(table) << ".csv: " << rows_.size()
         << " rows\n"
         << std::flush;
    rows_.clear();
  }
}

} // namespace rackcast::capture
