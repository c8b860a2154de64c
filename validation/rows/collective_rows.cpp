#include "models/workload/synthetic/collective_job.h"
#include "models/workload/synthetic/rank_split.h"
#include "sim/io/format.h"
#include "sim/io/strings.h"
#include "validation/rows/cluster_columns.h"
#include "validation/rows/rows.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::validation {
namespace {

/// One of NCCL's environment variables, and the key that stands for it.
struct NcclVariable {
  std::string_view name;
  std::string_view key;
  enum class Form { plain, on, off, algorithm } form = Form::plain;
};

constexpr std::array nccl_variables{
    NcclVariable{"NCCL_ALGO", "algorithm", NcclVariable::Form::algorithm},
    NcclVariable{"NCCL_PROTO", "protocol"},
    NcclVariable{"NCCL_MAX_NCHANNELS", "channels"},
    NcclVariable{"NCCL_MAX_CTAS", "channels"},
    NcclVariable{"NCCL_IB_QPS_PER_CONNECTION", "queue_pairs"},
    NcclVariable{"NCCL_NVLS_ENABLE", "nvls", NcclVariable::Form::on},
    NcclVariable{"NCCL_COLLNET_ENABLE", "sharp", NcclVariable::Form::on},
    NcclVariable{"NCCL_PXN_DISABLE", "pxn", NcclVariable::Form::off},
};

std::string_view setting_for(const NcclVariable& variable, std::string_view value) {
  switch (variable.form) {
  case NcclVariable::Form::on:
    return value == "0" ? "false" : "true";
  case NcclVariable::Form::off:
    return value == "0" ? "true" : "false";
  case NcclVariable::Form::algorithm:
    return same_name(value, "nvlstree")               ? "nvls_tree"
           : lower_case(value).starts_with("collnet") ? "sharp"
                                                      : value;
  default:
    return value;
  }
}

/// `env` is like "NCCL_ALGO=Ring;NCCL_PROTO=Simple". A list or an exclusion leaves the choice to the model.
void read_environment(const RowReader& reader, collective::NcclSettings& nccl) {
  for (const std::string_view assignment : split(reader.row.text("env"), ';')) {
    const std::vector<std::string_view> sides = split(assignment, '=');
    const auto* variable = sides.size() == 2
                               ? std::ranges::find(nccl_variables, trim(sides[0]), &NcclVariable::name)
                               : nccl_variables.end();
    if (variable != nccl_variables.end() && sides[1].find_first_of(",^:") == std::string_view::npos &&
        !trim(sides[1]).empty()) {
      set_key(keys_of(nccl, reader.catalog), variable->key,
              Node::scalar(std::string{setting_for(*variable, trim(sides[1]))}, reader.row.position("env")));
    }
  }
}

/// With a `split`, the column `ranks` counts one group, and all GPUs of the row's nodes take part.
void read_groups(const RowReader& reader, workload::CollectiveSpec& job) {
  const Row& row = reader.row;
  if (!row.has("split")) {
    if (row.get_or("groups", 1) > 1) {
      row.position("groups").fail("say how the ranks were grouped in the column split, as in MOD 8");
    }
    return;
  }
  job.split = row.text("split");
  const std::optional<workload::RankSplit> rule = workload::RankSplit::parse(job.split);
  if (!rule) {
    row.position("split").fail("write this as NCCL_TESTS_SPLIT takes it, as in MOD 8 or AND 0x7");
  }
  const int all = row.get_or("nodes", 1, {1, 1 << 14}) * row.get<int>("gpus_per_node", {1, 1024});
  const std::vector<std::vector<int>> groups = rule->groups(all);
  const int count = static_cast<int>(groups.size());
  if (std::ssize(groups.front()) != job.ranks || row.get_or("groups", count) != count) {
    row.position("split").fail(
        fmt::format("this makes {} of {} out of {} GPUs; put those in the columns groups and ranks",
                    counted(count, "group"), counted(std::ssize(groups.front()), "rank"), all));
  }
  job.ranks = all;
}

} // namespace

scenario::ScenarioSpec collective_row(RowReader& reader) {
  workload::CollectiveSpec job;
  job.op = reader.row.get<collective::CollectiveOp>("op");
  job.sizes = {reader.quantity<Bytes>("bytes", "B", {0, 1e15})};
  reader.read(job.ranks, "ranks", {}, {1, 1 << 24});
  const int nodes = reader.row.get_or("nodes", 1, {1, 1 << 20});
  read_groups(reader, job);
  scenario::ScenarioSpec spec =
      read_cluster_columns(reader, [nodes](int /*gpus*/) { return nodes; }, job.nccl);
  read_environment(reader, job.nccl);
  if (reader.row.get_or("registered", false)) {
    reader.assumptions.emplace_back("the buffers were registered with NCCL: timed as if they were not");
  }
  spec.add_job(std::move(job));
  return spec;
}

} // namespace rackcast::validation
