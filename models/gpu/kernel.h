#pragma once

#include "models/catalog/hardware/gpu_spec.h"
#include "models/catalog/software/attention_spec.h"

#include <variant>

namespace rackcast::gpu {

/// `batch` products of (m x k) by (k x n).
struct Gemm {
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 1;
  std::int64_t batch = 1;
  Precision precision = Precision::bf16;
  /// The output is read and added to in FP32, as a weight gradient is.
  bool accumulate_fp32 = false;
  /// One of a long run of kernels, as in training: the clock has settled to what the power limit allows.
  bool sustained = false;
  /// The (k x n) operand is 2:4 sparse.
  bool sparse = false;
  /// The bytes of one element of that operand with its share of the scales, if not those of `precision`.
  std::optional<double> packed_bytes;
  /// The main loop widens that operand in registers, as Marlin does, and so has Ampere's instructions.
  bool unpacks = false;
  /// The speed of its main loop over a library's.
  double loop_efficiency = 1;
  /// A serving engine's linear layer: one kernel quantises the 16-bit input row by row, and the GEMM applies
  /// the scales.
  bool cast = false;
  /// The main loop applies a scale to each block of k, which the tensor cores cannot do themselves.
  bool scaled_in_loop = false;
  /// The size that differs from product to product, as experts' tokens do. It is their mean, and each is
  /// padded.
  enum class Ragged { none, m, k };
  Ragged ragged = Ragged::none;
};

enum class AttentionPass { forward, backward, decode };
constexpr auto names_of(AttentionPass /*tag*/) {
  return std::array{"forward", "backward", "decode"};
}

struct Attention {
  catalog::AttentionSpec implementation;
  AttentionPass pass = AttentionPass::forward;
  std::int64_t batch = 1;
  std::int64_t heads = 1;
  std::int64_t kv_heads = 1;
  std::int64_t seq_q = 1;
  std::int64_t seq_kv = 1;
  /// Of queries and keys.
  int head_dim = 128;
  /// Of values, where it differs.
  std::optional<int> value_dim;
  /// The queries are the last of the keys' positions, and none sees a later one.
  bool causal = false;
  bool dropout = false;
  Precision precision = Precision::bf16;
  /// As for a Gemm.
  bool sustained = false;
  /// The new keys and values are also copied into a KV cache.
  bool append_kv = false;
  /// L2 still holds what it can of the data, as when a benchmark repeats the call.
  bool warm_cache = false;
  /// Above zero, a query sees no more than this many keys, the latest ones.
  std::int64_t window = 0;
  /// Above zero, a causal query sees only the keys in its own chunk of this many.
  std::int64_t chunk = 0;
  /// An indexer: the heads' scores are summed and stored, and a second kernel picks each query's best.
  bool selects_keys = false;

  /// The keys that a query sees through the masks, on average.
  [[nodiscard]] double mean_keys() const;
  /// The keys of one sequence that any query sees.
  [[nodiscard]] std::int64_t keys_read() const;
  /// Over all sequences and heads.
  [[nodiscard]] double queries() const { return 1.0 * batch * heads * seq_q; }
  /// Of a key and a value together.
  [[nodiscard]] double width() const { return head_dim + value_dim.value_or(head_dim); }
};

/// A kernel that streams through memory: a norm, an activation, a copy, an optimizer step.
struct MemoryBound {
  /// Read plus written, each byte once.
  double bytes = 0;
  /// How often each row is read: twice by a stock layer norm, three times by a stock softmax.
  int passes = 1;
  /// Needed for more than one pass.
  double row_bytes = 0;
  Precision precision = Precision::bf16;
  /// As for Attention.
  bool warm_cache = false;
};

enum class CopyPeer { host, gpu };
constexpr auto names_of(CopyPeer /*tag*/) {
  return std::array{"host", "gpu"};
}

/// A copy engine's transfer to or from pinned host memory or another GPU, over links that are otherwise idle.
struct EngineCopy {
  Bytes size;
  CopyPeer peer = CopyPeer::host;
};

/// What one thread block holds while it is resident on an SM.
struct BlockResources {
  int threads = 256;
  /// Of each thread.
  int registers = 32;
  Bytes shared_memory;
};

/// A user's own kernel.
struct CustomKernel {
  std::int64_t blocks = 1;
  BlockResources block;
  /// Of the whole grid.
  double flops = 0;
  Bytes bytes;
  Precision precision = Precision::fp32;
  /// The fraction of the bytes fetched that the threads asked for.
  double coalescing = 1;
  /// The fraction of a warp's lanes that branches leave idle.
  double divergence = 0;
};

/// Takes this long whatever else runs: a measured kernel, or a wait for the host.
struct FixedKernel {
  Time duration;
};

/// Work whose time with the GPU to itself is known, and which stretches when it is offered less.
struct LumpedKernel {
  Time duration;
  /// The part of that time for which it needs all the SMs.
  double sm_seconds = 0;
  double hbm_bytes = 0;
};

using Kernel =
    std::variant<Gemm, Attention, MemoryBound, FixedKernel, EngineCopy, CustomKernel, LumpedKernel>;

/// The part of a GPU that a kernel may use.
struct GpuOffer {
  double sms = 0;
  /// From 0 to 1.
  double hbm_share = 1;
  double l2_share = 1;
};

/// How a kernel is laid over the SMs. Zero where a field does not apply.
struct Grid {
  double blocks = 0;
  double waves = 0;
  /// The fraction of an SM's warps that its blocks can keep resident.
  double occupancy = 0;
  int tile_m = 0;
  int tile_n = 0;
  /// The parts into which the reduction, or the keys, are split.
  int splits = 0;
};

struct KernelCost {
  /// On the device, without the cost of launching it.
  double seconds = 0;
  double flops = 0;
  double hbm_bytes = 0;
  /// Of its arithmetic and its traffic, at the datasheet's clock.
  double joules = 0;
  /// The SMs that it keeps busy.
  double sms = 0;
  /// The SM clock that the power limit leaves, as a fraction of the datasheet's.
  double clock = 1;
  Grid grid;
};

/// Never longer for a larger offer. Throws BadSetting if the GPU cannot run the kernel.
KernelCost kernel_cost(const GpuSpec& gpu, const Kernel& kernel, GpuOffer offer);

/// The least memory that a kernel's operands and results take; zero for one that does not say.
double footprint_bytes(const Kernel& kernel);

/// What a clock covers: the kernel alone, a CUDA graph's replay, a queue of launches, or a launch and a wait.
enum class Timing { kernel, graph, stream, sync };
constexpr auto names_of(Timing /*tag*/) {
  return std::array{"kernel", "graph", "stream", "sync"};
}

double launch_seconds(const GpuSpec& gpu, Timing timing);

/// What a kernel adds to its own time when it is one of many queued back to back on a stream.
inline double queued_launch_seconds(const GpuSpec& gpu) {
  return launch_seconds(gpu, Timing::stream);
}

} // namespace rackcast::gpu
