#include "models/catalog/hardware/precision.h"
#include "models/workload/synthetic/collective_job.h"
#include "sim/arithmetic.h"
#include "sim/io/format.h"
#include "validation/rows/cluster_columns.h"
#include "validation/rows/rows.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::validation {
namespace {

enum class DispatchMode { normal, low_latency };
constexpr auto names_of(DispatchMode /*tag*/) {
  return std::array{"normal", "low_latency"};
}
constexpr auto other_names_of(DispatchMode /*tag*/) {
  return std::to_array<std::pair<const char*, DispatchMode>>({{"high_throughput", DispatchMode::normal}});
}

/// All but `kernel` cover the whole call.
enum class DispatchTiming { kernel, api, graph, stream, sync };
constexpr auto names_of(DispatchTiming /*tag*/) {
  return std::array{"kernel", "api", "graph", "stream", "sync"};
}

catalog::DispatcherSpec dispatcher_of_row(RowReader& reader, bool low_latency) {
  using catalog::DispatcherSpec;
  const std::string usual = low_latency ? "deepep-low-latency" : "deepep";
  const std::string library{reader.row.text("library")};
  for (const std::string& name : {low_latency ? library + "-low-latency" : library, library}) {
    if (!library.empty() && reader.catalog.lookup(DispatcherSpec::section, name)) {
      auto dispatcher = reader.catalog.get<DispatcherSpec>(name);
      if (!low_latency || dispatcher.route != catalog::DispatchRoute::forwarded) {
        return dispatcher;
      }
    }
  }
  reader.assumptions.push_back(library.empty() ? fmt::format("library is empty: {}", usual)
                                               : fmt::format("library '{}' is not in the catalog: {}",
                                                             printable(library.substr(0, 80)), usual));
  return reader.catalog.get<DispatcherSpec>(usual);
}

/// An empty cell takes the setting of DeepEP's benchmarks, which is DeepSeek-V3's.
void read_tokens(RowReader& reader, workload::ExpertCall& call, int ranks, bool low_latency) {
  const Keys keys = keys_of(call, reader.catalog);
  const auto read = [&](std::string_view column, std::string_view key, std::string_view assumption) {
    if (reader.has(column, assumption)) {
      set_key(keys, key, reader.row.cell(column));
    }
  };
  call.tokens = low_latency ? 128 : 4096;
  call.hidden = 7168;
  call.count = round_up(256, ranks);
  call.top_k = 8;
  read("op", "direction", "a dispatch");
  read("tokens_per_rank", "tokens", "4,096, or 128 at low latency");
  read("hidden", "hidden", "7,168");
  read("experts", "count", "256, rounded up to a multiple of the ranks");
  read("top_k", "top_k", "8");
  read("top_groups", "router_group_top_k", {});
  read("bandwidth_of", "bandwidth_of",
       reader.row.has("bandwidth_gb_s") ? "as DeepEP's benchmarks count" : "");
}

void read_precision(RowReader& reader, workload::ExpertCall& call) {
  Precision precision = Precision::bf16;
  reader.read(precision, "precision", "bf16");
  if (precision != Precision::fp8 && precision != Precision::bf16 && precision != Precision::fp16) {
    reader.row.position("precision").fail("tokens travel in bf16, fp16 or fp8; give one of those");
  }
  call.fp8 = precision == Precision::fp8;
  // The row shows that its library can.
  call.dispatcher.fp8_dispatch |= call.fp8;
}

} // namespace

scenario::ScenarioSpec expert_dispatch_row(RowReader& reader) {
  const Row& row = reader.row;
  workload::CollectiveSpec job;
  const int ranks = row.get<int>("ranks", {1, 1 << 20});
  job.ranks = ranks;
  scenario::ScenarioSpec spec = read_cluster_columns(
      reader, [&](int gpus) { return row.get_or("nodes", ceil_div(ranks, gpus), {1, 1 << 20}); }, job.nccl);

  workload::ExpertCall& call = job.experts.emplace();
  const bool low_latency = row.get_or("mode", DispatchMode::normal) == DispatchMode::low_latency;
  call.dispatcher = dispatcher_of_row(reader, low_latency);
  // The benchmarks time the calls that leave tokens in the order of their senders.
  call.dispatcher.sorts_by_expert &= !call.dispatcher.staged;
  read_tokens(reader, call, ranks, low_latency);
  read_precision(reader, call);
  if (const int nodes = spec.cluster.only_pool("a row").count;
      call.router_group_top_k > 0 && call.router_group_top_k < nodes) {
    call.router_groups = nodes;
  } else {
    call.router_group_top_k = 0;
  }
  if (call.dispatcher.is_nccl()) {
    reader.read(job.nccl.channels, "sms", {}, {1, 1024});
  } else {
    reader.read_key(keys_of(call, reader.catalog), "sms", "the dispatcher's own");
  }
  if (call.dispatcher.route == catalog::DispatchRoute::forwarded && reader.has("timing", "the whole call")) {
    call.kernel_only = row.get<DispatchTiming>("timing") == DispatchTiming::kernel;
  }
  if (row.has("version")) {
    reader.assumptions.emplace_back("version changes nothing: the catalog has one entry for each library");
  }
  spec.add_job(std::move(job));
  return spec;
}

} // namespace rackcast::validation
