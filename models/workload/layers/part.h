#pragma once

#include "models/catalog/software/layer_module.h"
#include "models/workload/layers/expert_options.h"
#include "models/workload/layers/steps.h"

namespace rackcast::workload {

struct ExpertDispatcher;
class PartWriter;

/// One rank's share of a model and of a batch.
struct RankShape {
  /// Rows of the layers' GEMMs. For a model of images, the images.
  std::int64_t tokens = 0;
  /// The tokens that reach the output head.
  std::int64_t answers = 0;
  /// Whether the batch comes with labels, so that the model ends in a loss.
  bool labelled = false;
  bool fused_loss = false;

  int tp = 1;
  int ep = 1;
  int expert_tp = 1;
  bool sequence_parallel = false;
  /// Whether the embedding and the output head are on one stage of the pipeline.
  bool ends_together = true;

  /// Of an activation, and of an operand of the layers' GEMMs.
  double activation_bytes = 2;
  double operand_bytes = 2;

  const ExpertDispatcher* dispatcher = nullptr;
  ExpertOptions experts;
  /// The load on each expert-parallel rank, and on this one.
  ExpertShares shares;
  double share = 1;
  /// The rest is for serving. The deviation of the experts' popularities over their mean, and whether they
  /// are placed so that the ranks' sums are equal.
  double routing_skew = 0;
  bool balanced = false;
  /// The tokens that all the expert-parallel ranks route.
  std::int64_t routed_tokens = 0;
  /// The ranks that hold the same tokens, and each send a part of them.
  int token_holders = 1;

  /// How many of a GEMM's `rows` the rank holds between GEMMs.
  [[nodiscard]] std::int64_t resident(std::int64_t rows) const {
    return sequence_parallel ? rows / tp : rows;
  }
  /// The size of an FP32 value, in activations.
  [[nodiscard]] double fp32() const { return 4 / activation_bytes; }
};

/// Where a part can stand: before the layers, in either half of a layer, after the layers, or before and
/// after the layer of a multi-token-prediction module.
enum class PartPlace { input, mixer, feed_forward, output, mtp_input, mtp_output };

/// A kind of part, such as latent attention. Each file in parts/ defines one.
struct PartKind {
  /// `layer` counts from 0, and is 0 for the input and the output.
  bool (*applies)(const catalog::ModelShape& model, PartPlace place, int layer);
  /// Gives the writer the steps of a forward pass.
  void (*describe)(PartWriter& out);
  /// Of the kinds that apply in one place, the highest is used.
  int precedence = 0;
  /// For a part that differs from layer to layer: a number from which describe() can tell how.
  int (*variant)(const catalog::ModelShape& model, int layer) = nullptr;
};

struct LayerPart {
  /// Null where no kind applies.
  const PartKind* kind = nullptr;
  PartPlace place = PartPlace::input;
  int variant = 0;

  bool operator==(const LayerPart&) const = default;
};

/// A layer's parts in order. The input and the output are layers too, of one part each.
using ModelLayer = std::array<LayerPart, 2>;

/// Takes a part's steps. Training and serving each have a writer, which turns them into its own kernels,
/// collectives and memory.
class PartWriter {
public:
  /// `model` must outlive it.
  PartWriter(const catalog::ModelShape& model, RankShape rank) : model_(model), rank_(std::move(rank)) {}
  virtual ~PartWriter() = default;

  [[nodiscard]] const catalog::ModelShape& model() const { return model_; }
  [[nodiscard]] const RankShape& rank() const { return rank_; }
  /// The part that is being described.
  [[nodiscard]] const LayerPart& part() const { return part_; }
  /// The elements of the residual stream that the rank holds.
  [[nodiscard]] double stream() const { return 1.0 * rank_.resident(rank_.tokens) * model_.hidden; }

  virtual void linear(const Linear& linear) = 0;
  virtual void convolution(const Convolution& convolution) = 0;
  virtual void embedding(const EmbeddingTable& table) = 0;
  virtual void attention(const AttentionCore& core) = 0;
  /// `tensors` are counts of elements. Training runs the step on each, and an engine on all at once.
  virtual void pointwise(const Pointwise& step, std::initializer_list<double> tensors) = 0;
  /// Does nothing in a group of one rank.
  virtual void exchange(const LayerExchange& exchange) = 0;
  /// The host waits for the GPU, to read a result such as the experts' counts of tokens.
  virtual void synchronise() {}
  /// Parameters that no step above brings, such as a norm's.
  virtual void vectors(double /*parameters*/) {}
  /// The elements that enter the layer, where they are not the residual stream.
  virtual void layer_input(double /*elements*/) {}

  /// Calls `steps`, whose steps are those that recipes know as `module`.
  template <class Steps>
  void within(catalog::Module module, const Steps& steps) {
    begin_module(module);
    steps();
    end_module(module);
  }

protected:
  void describe(const ModelLayer& layer) {
    for (const LayerPart& part : layer) {
      if (part.kind != nullptr) {
        part_ = part;
        part.kind->describe(*this);
        end_part();
      }
    }
  }

private:
  virtual void begin_module(catalog::Module /*module*/) {}
  virtual void end_module(catalog::Module /*module*/) {}
  virtual void end_part() {}

  const catalog::ModelShape& model_;
  RankShape rank_;
  LayerPart part_;
};

} // namespace rackcast::workload
