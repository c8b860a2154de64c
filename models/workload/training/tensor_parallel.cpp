// How training runs a projection: its three GEMMs, its casts, and its tensor-parallel collectives.

#include "models/workload/training/roles.h"
#include "models/workload/training/unit_writer.h"

namespace rackcast::workload {
namespace {

/// The backward pass of a projection: whole, with its overlap, and as two halves.
struct LinearBackward {
  Block whole;
  Block input_gradient;
  Block weight_gradient;
};

class LinearOps {
public:
  LinearOps(const OpMaker& ops, const Linear& linear)
      : ops_(ops), layout_(ops.layout()), linear_(linear), outputs_(linear.outputs + linear.padding),
        split_(layout_.tp > 1 ? linear.split : Linear::Split::none),
        quantised_(linear.quantisable && ops.config().quantised()),
        precision_(quantised_ ? ops.config().precision : ops.config().base_precision()),
        pipelined_(layout_.sequence_parallel && ops.config().framework.overlap.tensor) {}

  [[nodiscard]] bool quantised() const { return quantised_; }
  [[nodiscard]] double input_bytes() const { return own_inputs() * element_bytes(precision_); }
  [[nodiscard]] double gradient_bytes() const { return elements(outputs_) * element_bytes(precision_); }

  [[nodiscard]] Block forward() const { return joined({cast(own_inputs()), forward_gemm()}); }

  [[nodiscard]] LinearBackward backward() const {
    const Block inputs = split_ == Linear::Split::row
                             ? gather_then_multiply(outputs_, linear_.inputs)
                             : Block{product(linear_.tokens, outputs_, linear_.inputs)};
    const Block weights{weight_gradient()};
    const Block narrow = cast(own_elements(outputs_, Linear::Split::row));
    if (split_ != Linear::Split::column) {
      return {joined({narrow, inputs, weights}), joined({narrow, inputs}), weights};
    }
    // Together, the input is gathered again beside one GEMM, and its gradient is reduced beside the other.
    const Block again = layout_.sequence_parallel ? Block{gather(linear_.inputs)} : Block{};
    const Block first =
        again.empty() ? inputs : Block{on_stream(role::layer_stream, again[0]), inputs[0], await};
    const Op sum = reduce(linear_.inputs);
    return {joined({narrow, first, {on_stream(role::layer_stream, sum), weights[0], await}}),
            joined({narrow, inputs, {sum}}), joined({again, weights})};
  }

private:
  static constexpr Op await = wait_for(role::layer_stream, Account::tensor);

  [[nodiscard]] double elements(std::int64_t width) const {
    return 1.0 * linear_.active_experts * linear_.tokens * width;
  }
  /// Of a tensor that is gathered under the split `gathered_by`: the rank's own part of the sequence.
  [[nodiscard]] double own_elements(std::int64_t width, Linear::Split gathered_by) const {
    return elements(width) * (layout_.sequence_parallel && split_ == gathered_by ? 1.0 / layout_.tp : 1);
  }
  [[nodiscard]] double own_inputs() const { return own_elements(linear_.inputs, Linear::Split::column); }
  [[nodiscard]] Block cast(double count) const { return quantised_ ? Block{ops_.cast(count)} : Block{}; }
  [[nodiscard]] Op product(std::int64_t tokens, std::int64_t from, std::int64_t to) const {
    return ops_.gemm(
        {.m = tokens, .n = to, .k = from, .batch = linear_.active_experts, .precision = precision_});
  }
  [[nodiscard]] Op weight_gradient() const {
    const catalog::FrameworkSpec& framework = ops_.config().framework;
    return ops_.gemm({.m = outputs_,
                      .n = linear_.inputs,
                      .k = linear_.tokens,
                      .batch = linear_.active_experts,
                      .precision = precision_,
                      .accumulate_fp32 = framework.fused_accumulation && framework.fp32_gradients});
  }
  [[nodiscard]] Op gather(std::int64_t width) const {
    return ops_.collective(role::tensor, collective::CollectiveOp::all_gather,
                           elements(width) * element_bytes(precision_), Account::tensor);
  }
  [[nodiscard]] Op reduce(std::int64_t width) const {
    return ops_.collective(role::tensor,
                           layout_.sequence_parallel ? collective::CollectiveOp::reduce_scatter
                                                     : collective::CollectiveOp::all_reduce,
                           elements(width) * ops_.config().activation_bytes(), Account::tensor);
  }

  /// When pipelined, only the last part of the sequence to arrive has to wait for the gather.
  [[nodiscard]] Block gather_then_multiply(std::int64_t from, std::int64_t to) const {
    const std::int64_t part = linear_.tokens / layout_.tp;
    if (!layout_.sequence_parallel) {
      return {product(linear_.tokens, from, to)};
    }
    if (!pipelined_) {
      return {gather(from), product(linear_.tokens, from, to)};
    }
    return {on_stream(role::layer_stream, gather(from)), product(linear_.tokens - part, from, to), await,
            product(part, from, to)};
  }

  /// When pipelined, the reduction begins once the first part of the sequence is ready.
  [[nodiscard]] Block multiply_then_reduce(std::int64_t from, std::int64_t to) const {
    const std::int64_t part = linear_.tokens / layout_.tp;
    if (!pipelined_) {
      return {product(linear_.tokens, from, to), reduce(to)};
    }
    return {product(part, from, to), on_stream(role::layer_stream, reduce(to)),
            product(linear_.tokens - part, from, to), await};
  }

  [[nodiscard]] Block forward_gemm() const {
    if (split_ == Linear::Split::none) {
      return {product(linear_.tokens, linear_.inputs, outputs_)};
    }
    return split_ == Linear::Split::column ? gather_then_multiply(linear_.inputs, outputs_)
                                           : multiply_then_reduce(linear_.inputs, outputs_);
  }

  const OpMaker& ops_;
  const TrainLayout& layout_;
  const Linear& linear_;
  /// With their padding.
  std::int64_t outputs_;
  Linear::Split split_;
  bool quantised_;
  Precision precision_;
  bool pipelined_;
};

} // namespace

void UnitWriter::project(const Linear& linear, std::optional<double> saved_bytes) {
  const LinearOps gemms{ops_, linear};
  const Block forward = gemms.forward();
  const LinearBackward backward = gemms.backward();
  add_step(forward, backward.whole, backward.input_gradient, backward.weight_gradient);

  const double copies = std::max(linear.experts, 1);
  const double matrix = 1.0 * linear.inputs * linear.outputs;
  (linear.experts > 0 ? unit_.parameters.expert : unit_.parameters.dense) +=
      copies * ((linear.tied ? 0 : matrix) + (linear.bias ? 1.0 * linear.outputs : 0));
  if (linear.quantisable) {
    const bool expert = linear.experts > 0;
    const int parts = expert ? rank().expert_tp : linear.split == Linear::Split::none ? 1 : rank().tp;
    const bool by_outputs = expert ? linear.inputs == model().hidden : linear.split == Linear::Split::column;
    unit_.matrices.push_back({linear.outputs, linear.inputs, static_cast<int>(copies), expert,
                              by_outputs ? parts : 1, by_outputs ? 1 : parts});
  }
  unit_.quantised_parameters += gemms.quantised() ? copies * matrix : 0;
  unit_.flops += 2 * matrix * linear.active_experts * linear.tokens * linear.fill;
  const double saved = saved_bytes.value_or(gemms.input_bytes());
  unit_.saved_bytes += saved;
  unit_.weight_gradient_bytes += saved + gemms.gradient_bytes();
}

} // namespace rackcast::workload
