#include "validation/tables/log_table.h"

#include "models/catalog/hardware/gpu_names.h"
#include "sim/io/format.h"
#include "validation/tables/log_layout.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>

namespace rackcast::validation {
namespace {

using formats::NcclTestsRun;
using Average = NcclTestsRun::Options::Average;

std::string gpu_of_run(const NcclTestsRun& run, const Position& position, const Site* site,
                       const Catalog& catalog) {
  if (const auto listed = run.ranks.empty() ? std::nullopt : catalog_gpu({run.ranks[0].gpu}, catalog)) {
    return *listed;
  }
  if (site == nullptr) {
    position.fail(fmt::format(
        "{}; name the hardware with --cluster, as a node like dgx-h100 or a cluster file, which may define "
        "its GPU",
        run.ranks.empty()
            ? "this run has no 'Using devices' lines"
            : fmt::format("the catalog has no GPU '{}'", printable(run.ranks[0].gpu.substr(0, 80)))));
  }
  return site->node().gpu.name;
}

/// Why none of a run's times is one that the model predicts. Empty if they are.
std::string_view excuse_for_run(const NcclTestsRun& run, const LogLayout& layout) {
  const NcclTestsRun::Options& options = run.options;
  if (!layout.doubt.empty()) {
    return layout.doubt;
  }
  if (options.own_kernel) {
    return "-D times the program's own kernel, not NCCL's";
  }
  if (options.symmetric_memory) {
    return "-R 2 times NCCL's kernels for symmetric memory, which are not modelled";
  }
  if (options.unaligned) {
    return "-u misaligns the buffers, which is not modelled";
  }
  // Ranks end together unless they are in different groups, or only send.
  const bool ends_together = layout.groups == 1 && !run.timings.front().rooted;
  if (options.average == Average::fastest && !ends_together) {
    return "-a 2 times only the fastest rank";
  }
  return options.average != Average::mean && !layout.groups_are_equal
             ? "with groups of different sizes, only the mean time (-a 1) is predicted"
             : "";
}

/// Some options add or hide tens of microseconds on the host, which only a large collective outlasts.
std::string_view excuse_for_size(const NcclTestsRun::Options& options, double bytes) {
  constexpr double large = 0x1p26;
  if (bytes >= large) {
    return "";
  }
  if (options.gpus_per_thread > 1 && !options.graph) {
    return "one thread launches on several GPUs";
  }
  if (options.blocking) {
    return "-z waits for the host after each call";
  }
  return options.aggregated_calls > 1 ? "-m shares one launch among several calls" : "";
}

using NamedCells = std::vector<std::pair<std::string, std::string>>;

/// The cells that all rows of a run share. With no banner, the file stands for its hosts.
NamedCells cells_of_run(const NcclTestsRun& run, const LogLayout& layout, const std::string& file) {
  constexpr int largest_nvlink_mesh = 8;
  const std::vector<std::string>& hosts = layout.hosts;
  std::vector<std::string> variables;
  for (const auto& [name, value] : run.environment) {
    variables.push_back(fmt::format("{}={}", name, value));
  }
  const bool times_one_rail =
      !layout.rails.empty() && (layout.groups == 1 || run.options.average == Average::first_rank);
  return {{"host", hosts.empty() || hosts.front().empty() ? file : hosts.front()},
          {"peer_host", hosts.size() > 2    ? counted(std::ssize(hosts) - 1, "other host")
                        : hosts.size() == 2 ? hosts.back()
                                            : ""},
          {"hosts", fmt::format("{}", fmt::join(hosts, " "))},
          {"rail", times_one_rail ? std::to_string(layout.rails.front()) : ""},
          {"rails", fmt::format("{}", fmt::join(layout.rails, " "))},
          {"gpus_per_node", std::to_string(layout.gpus_per_node)},
          {"nodes", std::to_string(layout.nodes)},
          {"ranks", std::to_string(layout.ranks)},
          {"groups", layout.split ? std::to_string(layout.groups) : ""},
          {"split", layout.split ? layout.split->text() : ""},
          {"intra", layout.gpus_per_node > largest_nvlink_mesh ? "nvswitch" : ""},
          {"fabric", run.provider == "efa"   ? "efa"
                     : run.provider == "cxi" ? "slingshot"
                                             : ""},
          {"nccl_version", run.nccl_version},
          {"env", fmt::format("{}", fmt::join(variables, ";"))},
          {"op", layout.op}};
}

std::vector<std::string> faults_in(std::span<const NcclTestsRun> runs,
                                   const std::shared_ptr<const Source>& source) {
  std::vector<std::string> faults;
  for (const NcclTestsRun& run : runs) {
    if (run.wrong_at) {
      faults.push_back(Position{source, *run.wrong_at, 1}.describe(
          "the collective FAILED with wrong values, so no timing in this log is graded or fitted"));
    }
    if (run.too_slow_at) {
      faults.push_back(Position{source, *run.too_slow_at, 1}.describe(
          "the run FAILED its own check: its mean bus bandwidth is short of NCCL_TESTS_MIN_BW"));
    }
    if (!run.damage.empty()) {
      faults.push_back(Position{source, *run.broken_at, 1}.describe(
          run.damage + "; give the file as nccl-tests wrote it"));
    } else if (run.broken_at || run.timings.empty()) {
      faults.push_back(Position{source, run.broken_at.value_or(run.line), 1}.describe(
          run.timings.empty() ? "this run ended with no timings; it crashed, hung or was cut off"
                              : "this run stopped part of the way; it crashed, hung or was cut off"));
    }
  }
  return faults;
}

/// Gathers the rows of a file's runs.
class LogRows {
public:
  LogRows(std::shared_ptr<const Source> source, bool has_wrong_values)
      : source_(std::move(source)), has_wrong_values_(has_wrong_values) {}

  void add(const NcclTestsRun& run, std::size_t number, const Site* site, const Catalog& catalog) {
    const Position position{source_, run.line, 1};
    const std::string gpu = gpu_of_run(run, position, site, catalog);
    const LogLayout layout = layout_of(run, position, site);
    const std::string_view run_excuse =
        has_wrong_values_ ? "wrong values in the log" : excuse_for_run(run, layout);
    const NamedCells shared = cells_of_run(run, layout, source_->name);
    std::int64_t untimed = 0;
    for (const NcclTestsRun::Timing& timing : run.timings) {
      untimed += timing.bytes > 0 && timing.time_us == 0 ? 1 : 0;
      if (timing.bytes == 0 || timing.time_us == 0) {
        continue;
      }
      const std::string_view excuse =
          run_excuse.empty() ? excuse_for_size(run.options, timing.bytes) : run_excuse;
      std::vector<std::string> cells{fmt::format("{} run {}", source_->name, number), gpu};
      std::ranges::transform(shared, std::back_inserter(cells), &NamedCells::value_type::second);
      cells.insert(cells.end(),
                   {timing.type, fmt::format("{:.0f}", timing.bytes), fmt::format("{:.9g}", timing.time_us),
                    excuse.empty() ? "1" : "0", std::string{excuse}});
      rows_.emplace_back(timing.line, std::move(cells));
    }
    if (!run_excuse.empty() && !has_wrong_values_) {
      notes_.push_back(position.describe(fmt::format("this run is not graded: {}", printable(run_excuse))));
    }
    if (run.options.cpu_time) {
      notes_.push_back(position.describe(fmt::format(
          "this run prints the CPU's time (-C 1), so each time is taken as size over algbw{}",
          untimed > 0 ? fmt::format("; that has too few digits in {}, left out; run it without -C",
                                    counted(untimed, "row"))
                      : "")));
    }
  }

  Table finish() {
    std::vector<std::string> columns{"run", "gpu"};
    std::ranges::transform(cells_of_run({}, {}, {}), std::back_inserter(columns),
                           &NamedCells::value_type::first);
    columns.insert(columns.end(), {"dtype", "bytes", "time_us", "graded", "ungraded_because"});
    Table table = make_table(source_->name, std::move(columns), std::move(rows_));
    table.notes = std::move(notes_);
    return table;
  }

private:
  std::shared_ptr<const Source> source_;
  bool has_wrong_values_;
  std::vector<std::pair<int, std::vector<std::string>>> rows_;
  std::vector<std::string> notes_;
};

} // namespace

LogTable tabulate_log(std::span<const NcclTestsRun> runs, const std::string& file, const Site* site,
                      const Catalog& catalog) {
  const auto source = std::make_shared<const Source>(Source{file, {}});
  LogRows rows{source,
               std::ranges::any_of(runs, [](const NcclTestsRun& run) { return run.wrong_at.has_value(); })};
  for (std::size_t index = 0; index < runs.size(); ++index) {
    // A failed run needs no hardware to be named for it to fail.
    if (!runs[index].timings.empty() && !runs[index].wrong_at) {
      rows.add(runs[index], index + 1, site, catalog);
    }
  }
  return {rows.finish(), faults_in(runs, source)};
}

} // namespace rackcast::validation
