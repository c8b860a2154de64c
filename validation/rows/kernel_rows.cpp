#include "models/gpu/kernel.h"
#include "sim/input/strings.h"
#include "validation/rows/rows.h"

#include <fmt/core.h>

namespace rackcast {
namespace {

/// A node with the row's GPU alone in it, and a kernel job timed as the row was.
RowScenario kernel_scenario(const Row& row) {
  RowScenario scenario{row};
  scenario.set("cluster.node.base", "pcie-l40s");
  scenario.set("cluster.node.gpus", "1");
  scenario.set("cluster.node.nics", "1");
  scenario.copy("cluster.node.gpu", row, "gpu");
  scenario.copy_or("jobs.0.kernel.timing", row, "timing", "launches queued on a stream");
  scenario.outputs = {{"time_us", "jobs.0.time_s", 1e6}};
  return scenario;
}

/// Benchmarks repeat a call on the same buffers, except that those which use a profiler flush L2 in between.
std::string_view leaves_cache_warm(const Row& row) {
  return row.get_or("timing", Timing::stream) == Timing::kernel ? "false" : "true";
}

/// A loop of queued launches keeps the GPU busy for long enough that its clock settles.
std::string_view sustains_load(const Row& row) {
  return row.get_or("timing", Timing::stream) == Timing::stream ? "true" : "false";
}

/// A serving library that is replayed in a CUDA graph is timed as a whole layer, which fills the KV cache.
bool is_serving_layer(const Row& row) {
  return row.get_or("timing", Timing::stream) == Timing::graph && !same_name(row.text("impl"), "cudnn") &&
         row.get_or("pass", AttentionPass::forward) != AttentionPass::backward;
}

void set_implementation(RowScenario& scenario, const Row& row, const Catalog& catalog) {
  if (catalog.lookup(AttentionSpec::section, row.text("impl"))) {
    scenario.copy("jobs.0.kernel.attention.implementation", row, "impl");
  } else {
    scenario.assumptions.emplace_back("impl is empty or not in the catalog: the GPU's usual implementation");
  }
}

/// Stock kernels read a row for its largest value or its moments before they read it for the result.
int passes_of(std::string_view kernel) {
  if (same_name(kernel, "softmax")) {
    return 3;
  }
  return same_name(kernel, "layernorm") ? 2 : 1;
}

std::optional<CopyPeer> copy_peer_of(std::string_view kernel) {
  if (same_name(kernel, "p2p")) {
    return CopyPeer::gpu;
  }
  if (same_name(kernel.substr(0, 3), "h2d") || same_name(kernel.substr(0, 3), "d2h")) {
    return CopyPeer::host;
  }
  return std::nullopt;
}

} // namespace

RowScenario gemm_row(const Row& row, const Catalog& /*catalog*/) {
  RowScenario scenario = kernel_scenario(row);
  scenario.copy_or("jobs.0.kernel.precision", row, "dtype", "bf16");
  for (const std::string_view extent : {"m", "n", "k"}) {
    scenario.copy(fmt::format("jobs.0.kernel.gemm.{}", extent), row, extent);
  }
  scenario.copy_or("jobs.0.kernel.gemm.batch", row, "batch", "");
  scenario.copy_or("jobs.0.kernel.gemm.cast", row, "cast", "");
  scenario.set("jobs.0.kernel.gemm.sustained", sustains_load(row));
  return scenario;
}

RowScenario attention_row(const Row& row, const Catalog& catalog) {
  RowScenario scenario = kernel_scenario(row);
  const auto key = [](std::string_view name) { return fmt::format("jobs.0.kernel.attention.{}", name); };
  scenario.copy_or("jobs.0.kernel.precision", row, "dtype", "bf16");
  set_implementation(scenario, row, catalog);
  scenario.copy(key("heads"), row, "heads");
  scenario.copy(key("seq_len"), row, "seq_kv");
  scenario.copy_or(key("queries"), row, "seq_q", "");
  scenario.copy_or(key("pass"), row, "pass", "forward");
  scenario.copy_or(key("head_dim"), row, "head_dim", "128");
  for (const std::string_view column : {"batch", "kv_heads", "causal"}) {
    scenario.copy_or(key(column), row, column, "");
  }
  scenario.set(key("warm_cache"), leaves_cache_warm(row));
  scenario.set(key("sustained"), sustains_load(row));
  if (is_serving_layer(row)) {
    scenario.set(key("append_kv"), "true");
    scenario.assumptions.emplace_back("a serving library in a CUDA graph: the call also fills the KV cache");
  }
  return scenario;
}

RowScenario memory_row(const Row& row, const Catalog& /*catalog*/) {
  RowScenario scenario = kernel_scenario(row);
  const std::string_view kernel = row.text("kernel");
  if (const std::optional<CopyPeer> peer = copy_peer_of(kernel)) {
    scenario.copy("jobs.0.kernel.copy.size", row, "bytes_moved", "B");
    scenario.set("jobs.0.kernel.copy.peer", name_of(*peer));
    if (*peer == CopyPeer::host && !kernel.ends_with("pinned")) {
      scenario.assumptions.emplace_back("a host copy that is not said to be pinned: timed as if it were");
    }
    return scenario;
  }
  scenario.copy("jobs.0.kernel.memory.size", row, "bytes_moved", "B");
  scenario.set("jobs.0.kernel.memory.warm_cache", leaves_cache_warm(row));
  if (const int passes = passes_of(kernel); passes > 1 && row.has("cols")) {
    scenario.set("jobs.0.kernel.memory.passes", std::to_string(passes));
    scenario.copy("jobs.0.kernel.memory.row_length", row, "cols");
    scenario.copy_or("jobs.0.kernel.precision", row, "dtype", "bf16");
  }
  return scenario;
}

} // namespace rackcast
