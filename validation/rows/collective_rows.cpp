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

/// NCCL passes over most values that make no sense, so these are only listed.
template <class Read>
bool read_or_assume(RowReader& reader, std::string_view what, const Read& read) {
  try {
    read();
    return true;
  } catch (const InputError&) {
    reader.assumptions.push_back(
        fmt::format("{} has a value that NCCL does not take: its default", printable(what)));
    return false;
  }
}

/// `env` is like "NCCL_ALGO=Ring;NCCL_PROTO=Simple". The columns `algorithm` and `qps` count where it is
/// silent.
void read_nccl_columns(RowReader& reader, collective::NcclSettings& nccl) {
  const Row& row = reader.row;
  const Keys keys = keys_of(nccl, reader.catalog);
  if (reader.has("nccl_version", "the latest release of NCCL")) {
    read_or_assume(reader, "nccl_version", [&] { set_key(keys, "version", row.cell("nccl_version")); });
  }
  const Node variables = collective::variables_in(row.text("env"), row.position("env"));
  std::vector<Node::Entry> usable;
  std::ranges::copy_if(variables.entries(), std::back_inserter(usable), [&](const Node::Entry& entry) {
    // NCCL stops at an unknown algorithm or protocol, so no run had one.
    const bool is_strict = entry.key == "NCCL_ALGO" || entry.key == "NCCL_PROTO";
    collective::NcclSettings alone;
    return is_strict ||
           read_or_assume(reader, entry.key, [&] { read_environment(Node::mapping({entry}), alone); });
  });
  if (!usable.empty()) {
    read_environment(Node::mapping(std::move(usable)), nccl);
  }
  for (const std::string& variable : nccl.env.unmodelled) {
    reader.assumptions.push_back(fmt::format("{} is not modelled: its default", printable(variable)));
  }
  if (row.has("algorithm") && !same_name(row.text("algorithm"), "default") && nccl.env.algorithms.empty()) {
    set_key(keys, "algorithm", row.cell("algorithm"));
  }
  if (row.has("qps") && variables.find("NCCL_IB_QPS_PER_CONNECTION") == nullptr) {
    nccl.queue_pairs = std::min(row.get<int>("qps", {1, 1 << 16}), collective::most_queue_pairs);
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
  read_nccl_columns(reader, job.nccl);
  if (reader.row.get_or("registered", false)) {
    reader.assumptions.emplace_back("the buffers were registered with NCCL: timed as if they were not");
  }
  spec.add_job(std::move(job));
  return spec;
}

} // namespace rackcast::validation
