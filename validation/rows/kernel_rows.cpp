#include "models/workload/synthetic/kernel_job.h"
#include "sim/io/strings.h"
#include "validation/rows/cluster_columns.h"
#include "validation/rows/rows.h"
#include "validation/rows/site.h"

#include <algorithm>

namespace rackcast::validation {
namespace {

constexpr Bounds kernel_extents{1, 1e10};

/// A kernel that is timed as the row was.
workload::KernelSpec timed_kernel(RowReader& reader, workload::KernelKind type) {
  workload::KernelSpec job;
  job.type = type;
  reader.read(job.timing, "timing", "launches queued on a stream");
  return job;
}

/// The clock at which the datasheet quotes the GPU's peak, which may be under the driver's highest. An SM's
/// FLOPs in a cycle are a power of two.
double datasheet_mhz(const GpuSpec& gpu, Precision precision, double highest_mhz) {
  constexpr double rounding_of_peaks = 1.05;
  double mhz = gpu.peak_flops(precision) / gpu.sms * 1e-6;
  while (mhz > highest_mhz * rounding_of_peaks) {
    mhz /= 2;
  }
  return mhz;
}

/// The limits that an operator has set. `peak` is the precision whose clock counts.
void read_limits(RowReader& reader, GpuSpec& gpu, Precision peak) {
  constexpr Bounds clocks{100, 1e4};
  const Row& row = reader.row;
  if (reader.has("power_limit_w", row.has_column("power_limit_w") ? "the catalog's power limit" : "")) {
    gpu.power_limit = Watts{row.get<double>("power_limit_w", {10, 1e5})};
  }
  if (row.has("clock_limit_mhz")) {
    const double full_mhz = datasheet_mhz(gpu, peak, row.get<double>("max_sm_mhz", clocks));
    gpu.max_clock = std::clamp(row.get<double>("clock_limit_mhz", clocks) / full_mhz, 0.05, 1.0);
  }
  if (reader.site != nullptr) {
    const GpuSpec& wanted = reader.site->node().gpu;
    if ((row.has("power_limit_w") && gpu.power_limit.value != wanted.power_limit.value) ||
        (row.has("clock_limit_mhz") && gpu.max_clock < wanted.max_clock)) {
      reader.assumptions.emplace_back(
          "the GPU ran under another power or clock limit than --cluster has: scored at the cluster's");
    }
  }
}

/// A node with the row's GPU alone in it.
scenario::ScenarioSpec alone_on_its_gpu(RowReader& reader, workload::KernelSpec job) {
  scenario::ScenarioSpec spec{.catalog = reader.catalog};
  catalog::NodeSpec& node = spec.cluster.only_pool("a row").node;
  node = reader.catalog.get<catalog::NodeSpec>("pcie-l40s");
  node.gpu = reader.gpu();
  node.gpus = 1;
  node.nics = 1;
  if (job.type != workload::KernelKind::copy) {
    const bool on_tensor_cores = job.type != workload::KernelKind::memory && job.precision != Precision::fp32;
    read_limits(reader, node.gpu, on_tensor_cores ? Precision::fp16 : Precision::fp32);
  }
  spec.add_job(std::move(job));
  return spec;
}

/// A copy crosses its node's links, if the row describes the node.
scenario::ScenarioSpec copy_scenario(RowReader& reader, workload::KernelSpec job) {
  if (!reader.has("gpus_per_node")) {
    return alone_on_its_gpu(reader, std::move(job));
  }
  collective::NcclSettings unused;
  scenario::ScenarioSpec spec = read_cluster_columns(reader, [](int /*gpus*/) { return 1; }, unused);
  spec.add_job(std::move(job));
  return spec;
}

/// Benchmarks repeat a call on the same buffers, except that those which use a profiler flush L2 in between.
bool leaves_cache_warm(const Row& row, const workload::KernelSpec& job) {
  return row.get_or("warm_cache", job.timing != gpu::Timing::kernel);
}

/// A loop of queued launches keeps the GPU busy for long enough that its clock settles.
bool sustains_load(const Row& row, const workload::KernelSpec& job) {
  return row.get_or("sustained", job.timing.value_or(gpu::Timing::stream) == gpu::Timing::stream);
}

/// Stock kernels read a row for its largest value or its moments before they read it for the result.
int passes_of(std::string_view kernel) {
  if (same_name(kernel, "softmax")) {
    return 3;
  }
  return same_name(kernel, "layernorm") ? 2 : 1;
}

std::optional<gpu::CopyPeer> copy_peer_of(std::string_view kernel) {
  if (same_name(kernel, "p2p")) {
    return gpu::CopyPeer::gpu;
  }
  if (same_name(kernel.substr(0, 3), "h2d") || same_name(kernel.substr(0, 3), "d2h")) {
    return gpu::CopyPeer::host;
  }
  return std::nullopt;
}

} // namespace

scenario::ScenarioSpec gemm_row(RowReader& reader) {
  workload::KernelSpec job = timed_kernel(reader, workload::KernelKind::gemm);
  gpu::Gemm& gemm = job.gemm;
  reader.read(job.precision, "dtype", "bf16");
  gemm.m = reader.row.get<std::int64_t>("m", kernel_extents);
  gemm.n = reader.row.get<std::int64_t>("n", kernel_extents);
  gemm.k = reader.row.get<std::int64_t>("k", kernel_extents);
  reader.read(gemm.batch, "batch", {}, kernel_extents);
  reader.read(gemm.cast, "cast");
  gemm.sustained = sustains_load(reader.row, job);
  return alone_on_its_gpu(reader, std::move(job));
}

scenario::ScenarioSpec attention_row(RowReader& reader) {
  constexpr Bounds head_counts{1, 1e6};
  const Row& row = reader.row;
  workload::KernelSpec job = timed_kernel(reader, workload::KernelKind::attention);
  gpu::Attention& call = job.attention;
  reader.read(job.precision, "dtype", "bf16");
  if (const auto known = reader.catalog.lookup(catalog::AttentionSpec::section, row.text("impl"))) {
    call.implementation = reader.catalog.get<catalog::AttentionSpec>(*known);
  } else {
    reader.assumptions.emplace_back("impl is empty or not in the catalog: the GPU's usual implementation");
  }
  call.heads = row.get<std::int64_t>("heads", head_counts);
  call.seq_kv = row.get<std::int64_t>("seq_kv", kernel_extents);
  reader.read(job.queries, "seq_q", {}, kernel_extents);
  reader.read(call.pass, "pass", "forward");
  reader.read(call.head_dim, "head_dim", "128", {1, 65536});
  reader.read(call.batch, "batch", {}, {1, 1e9});
  reader.read(job.kv_heads, "kv_heads", {}, head_counts);
  reader.read(call.causal, "causal");
  call.warm_cache = leaves_cache_warm(reader.row, job);
  call.sustained = sustains_load(reader.row, job);
  // A serving library that is replayed in a CUDA graph is timed as a whole layer.
  if (reader.has("append_kv")) {
    call.append_kv = row.get<bool>("append_kv");
  } else if (job.timing == gpu::Timing::graph && !same_name(row.text("impl"), "cudnn") &&
             call.pass != gpu::AttentionPass::backward) {
    call.append_kv = true;
    reader.assumptions.emplace_back("a serving library in a CUDA graph: the call also fills the KV cache");
  }
  return alone_on_its_gpu(reader, std::move(job));
}

scenario::ScenarioSpec memory_row(RowReader& reader) {
  const std::string_view kernel = reader.row.text("kernel");
  const std::optional<gpu::CopyPeer> peer = copy_peer_of(kernel);
  workload::KernelSpec job =
      timed_kernel(reader, peer ? workload::KernelKind::copy : workload::KernelKind::memory);
  const auto size = reader.quantity<Bytes>("bytes_moved", "B", {0, 1e15});
  if (peer) {
    job.copy = {size, *peer};
    if (*peer == gpu::CopyPeer::host && !kernel.ends_with("pinned")) {
      reader.assumptions.emplace_back("a host copy that is not said to be pinned: timed as if it were");
    }
    return copy_scenario(reader, std::move(job));
  }
  job.memory_size = size;
  job.memory.warm_cache = leaves_cache_warm(reader.row, job);
  job.memory.passes = reader.row.get_or("passes", reader.has("cols") ? passes_of(kernel) : 1, {1, 16});
  if (job.memory.passes > 1) {
    job.row_length = reader.row.get<std::int64_t>("cols", kernel_extents);
    reader.read(job.precision, "dtype", "bf16");
  }
  return alone_on_its_gpu(reader, std::move(job));
}

} // namespace rackcast::validation
