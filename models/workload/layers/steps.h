#pragma once

#include "models/catalog/model_shape.h"
#include "models/collective/call.h"
#include "models/gpu/kernel.h"

// The steps that a part of a model is made of. Every size is that of one rank.
namespace rackcast::workload {

/// A projection. Its gradients, its casts and its tensor-parallel collectives follow from these sizes.
struct Linear {
  /// `column` splits the outputs among tensor-parallel ranks and `row` the inputs (Shoeybi et al., 2019).
  enum class Split { none, column, row };

  std::int64_t tokens = 1;
  std::int64_t inputs = 1;
  std::int64_t outputs = 1;
  Split split = Split::none;
  bool bias = false;
  /// False for a projection that stays in 16 bits when the layers are quantised.
  bool quantisable = true;
  /// Outputs that are added to align the GEMM, and are no part of the model.
  std::int64_t padding = 0;
  /// Whether its weights are the embedding's, and so are counted there.
  bool tied = false;
  /// The outputs of each projection that it joins, where eager PyTorch keeps several apart.
  std::vector<std::int64_t> pieces;

  /// Above zero, a grouped GEMM: the rank holds this many routed experts, and the active ones each get
  /// `tokens`.
  int experts = 0;
  std::int64_t active_experts = 1;
  /// The mean tokens of an expert over `tokens`, which is rounded.
  double fill = 1;
  /// Whether the experts' tokens differ, so that `tokens` is their mean.
  bool ragged = false;
};

/// A convolution, as an implicit GEMM.
struct Convolution {
  /// Of the output, over all images.
  std::int64_t pixels;
  /// Input channels times the window's area.
  std::int64_t inputs;
  int channels;
  /// Elements that it keeps for its weights' gradient.
  double saved_inputs;
  /// Parameters beside its filters: a batch norm's, or a bias.
  int vectors;
};

/// The parameters of an embedding.
struct EmbeddingTable {
  double words;
  double positions;
  /// Whether the rank already holds the table, so that it is counted there.
  bool tied = false;
};

/// A pointwise step's memory traffic in training, in tensors of activations.
struct TrainingTraffic {
  double forward = 0;
  double backward = 0;
  /// Kept until the backward pass, and needed besides while the layer runs.
  double saved = 0;
  double scratch = 0;
  /// The step is this many kernels, each with all of the above.
  int kernels = 1;
};

/// The same in serving, where an engine fuses other things.
struct ServingTraffic {
  /// Of the one kernel of an engine with fusion. Zero where a neighbour absorbs the step.
  double fused = 0;
  /// Of each kernel of an engine without, where that differs.
  std::optional<std::array<double, 4>> unfused;
  /// Whether a quantised GEMM reads the result. The fused kernel writes it narrow; otherwise a cast follows.
  bool feeds_gemm = false;
  /// Above zero, the layer's peak of activations, in place of the estimate from its GEMMs.
  double scratch = 0;
  /// The elements of each token that the step also appends to the KV cache.
  std::int64_t cached_width = 0;
};

/// A step that streams through memory, such as a norm or an activation.
struct Pointwise {
  TrainingTraffic fused;
  /// In a framework without fused kernels, where that differs.
  std::optional<TrainingTraffic> unfused;
  ServingTraffic served;
};

/// Attention itself, between the projections. Training and serving each add their own sequences.
struct AttentionCore {
  std::int64_t heads;
  std::int64_t kv_heads;
  int head_dim;
  int value_dim;
  /// Of one token: the elements that carry its position, and those that the KV cache keeps.
  std::int64_t rotated_width;
  std::int64_t cached_width;
  /// The kernel that runs in place of `full`, in which each head scores every key.
  gpu::Kernel (*kernel)(const catalog::ModelShape& model, gpu::Attention full) =
      [](const catalog::ModelShape& /*model*/, gpu::Attention full) { return gpu::Kernel{std::move(full)}; };

  /// Which keys a query sees: all, the latest `span`, those in its own chunk of `span`, or the `span` that an
  /// indexer chose. With `state` it sees none, and each head carries a matrix from token to token.
  enum class Reach { all, window, chunk, chosen, state };
  Reach reach = Reach::all;
  int span = 0;
  /// Under Reach::state, what serving keeps for each sequence.
  double state_bytes = 0;
  /// Whether it is an indexer, which scores every key and has no values. Serving keeps its keys in 8 bits.
  bool indexes = false;

  /// Of the forward pass, for one query of one head in a sequence of `length`, without a causal mask's
  /// saving.
  [[nodiscard]] double query_flops(std::int64_t length) const {
    // A state is updated with a key and a value, and then read with the query.
    return reach == Reach::state ? 4.0 * head_dim * value_dim
                                 : 2.0 * (head_dim + value_dim) * (span > 0 && span < length ? span : length);
  }
  /// `full` with the mask of this reach, as `kernel` takes it.
  [[nodiscard]] gpu::Attention masked(gpu::Attention full) const {
    (reach == Reach::chunk ? full.chunk : full.window) = span;
    return full;
  }
};

/// The tokens that each expert-parallel rank receives, over the mean. Null where they are even.
using ExpertShares = std::shared_ptr<const std::vector<double>>;

/// A collective of the forward pass. The backward pass runs its transpose, which for an all-reduce is
/// nothing.
struct LayerExchange {
  enum class Group { tensor, expert, expert_tensor };

  Group group;
  collective::CollectiveOp op;
  /// As in a CollectiveCall.
  double bytes = 0;

  /// For tokens and their experts, in place of those two: the call of each pass.
  struct Calls {
    collective::CollectiveCall forward;
    collective::CollectiveCall backward;
  };
  std::optional<Calls> tokens;
  /// An exchange that is given twice, to start and to finish, runs beside the steps between.
  enum class Phase { whole, start, finish };
  Phase phase = Phase::whole;
};

} // namespace rackcast::workload
