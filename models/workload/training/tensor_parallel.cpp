// How training runs a projection: its three GEMMs, its casts, and its tensor-parallel collectives.

#include "models/workload/training/roles.h"
#include "models/workload/training/unit_writer.h"

#include <algorithm>

namespace rackcast::workload {
namespace {

/// The backward pass of a projection: whole, with its overlap, and as two halves.
struct LinearBackward {
  Block whole;
  Block input_gradient;
  Block weight_gradient;
};

struct LinearUse {
  /// Its weights get no gradient.
  bool frozen = false;
  /// The kernel before it leaves its input, or its output's gradient, already cast.
  bool narrow_input = false;
  bool narrow_gradient = false;
};

class LinearOps {
public:
  LinearOps(const OpMaker& ops, const Linear& linear, LinearUse use)
      : ops_(ops), layout_(ops.layout()), linear_(linear), use_(use),
        outputs_(linear.outputs + linear.padding),
        split_(layout_.tp > 1 ? linear.split : Linear::Split::none),
        quantised_(linear.quantisable && ops.config().quantised()),
        precision_(quantised_ ? ops.config().precision : ops.config().base_precision()),
        pipelined_(layout_.sequence_parallel && ops.config().framework.overlap.tensor) {}

  [[nodiscard]] bool quantised() const { return quantised_; }
  [[nodiscard]] double input_bytes() const { return input_elements() * element_bytes(precision_); }
  [[nodiscard]] double gradient_bytes() const { return elements(outputs_) * element_bytes(precision_); }

  [[nodiscard]] double input_elements() const { return own_elements(linear_.inputs, Linear::Split::column); }
  [[nodiscard]] double output_elements() const { return own_elements(outputs_, Linear::Split::row); }

  [[nodiscard]] Block cast_input() const { return use_.narrow_input ? Block{} : cast(input_elements()); }
  [[nodiscard]] Block forward() const { return joined({cast_input(), forward_gemm()}); }

  [[nodiscard]] LinearBackward backward() const {
    const Block inputs = split_ == Linear::Split::row
                             ? gather_then_multiply(outputs_, linear_.inputs)
                             : Block{product(linear_.tokens, outputs_, linear_.inputs)};
    const Block narrow = use_.narrow_gradient ? Block{} : cast(output_elements());
    if (use_.frozen) {
      const Block whole =
          joined({narrow, inputs, split_ == Linear::Split::column ? Block{reduce(linear_.inputs)} : Block{}});
      return {whole, whole, {}};
    }
    const Block weights{weight_gradient()};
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
  [[nodiscard]] Block cast(double count) const {
    if (!quantised_) {
      return {};
    }
    return {linear_.experts > 0 ? ops_.for_experts(ops_.cast(count), linear_.experts) : ops_.cast(count)};
  }
  /// `tokens` says which of the GEMM's sizes they are.
  [[nodiscard]] Op multiply(gpu::Gemm gemm, gpu::Gemm::Ragged tokens) const {
    gemm.batch = linear_.active_experts;
    gemm.precision = precision_;
    gemm.ragged = linear_.ragged ? tokens : gpu::Gemm::Ragged::none;
    return linear_.experts > 0 ? ops_.expert_gemms(gemm) : ops_.gemm(gemm);
  }
  [[nodiscard]] Op product(std::int64_t tokens, std::int64_t from, std::int64_t to) const {
    return multiply({.m = tokens, .n = to, .k = from}, gpu::Gemm::Ragged::m);
  }
  [[nodiscard]] Op weight_gradient() const {
    const catalog::FrameworkSpec& framework = ops_.config().framework;
    return multiply({.m = outputs_,
                     .n = linear_.inputs,
                     .k = linear_.tokens,
                     .accumulate_fp32 = framework.fused_accumulation && framework.fp32_gradients},
                    gpu::Gemm::Ragged::k);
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
  LinearUse use_;
  /// With their padding.
  std::int64_t outputs_;
  Linear::Split split_;
  bool quantised_;
  Precision precision_;
  bool pipelined_;
};

/// Recomputation per operator keeps the result of every second matrix product, as torchtitan does. `products`
/// counts them through the layer. Returns the outputs that are not kept.
std::int64_t outputs_not_kept(const Linear& linear, int& products) {
  std::int64_t outputs = 0;
  for (const std::int64_t piece : linear.pieces.empty() ? std::vector{linear.outputs} : linear.pieces) {
    outputs += ++products % 2 == 0 ? piece : 0;
  }
  return outputs;
}

/// Whether a projection keeps no narrow copy of its input, since attention or the router keeps that tensor
/// already. Megatron then casts it again for the weights' gradient, which delayed scaling cannot do.
bool shares_saved_input(const OpMaker& ops, const Linear& linear, catalog::ModuleSet modules,
                        std::span<const UnitStep> before) {
  const TrainConfig& config = ops.config();
  if (!config.quantised() || config.scaling_or_default() == Scaling::delayed) {
    return false;
  }
  if (modules.has(catalog::Module::shared_experts)) {
    return linear.split == Linear::Split::column;
  }
  const auto keeper =
      std::find_if(before.rbegin(), before.rend(), [](const UnitStep& step) { return step.saved_bytes > 0; });
  const bool swapped = ops.layout().cp > 1 && config.parallel.context_exchange == ContextExchange::all_to_all;
  return linear.split == Linear::Split::row && keeper != before.rend() &&
         keeper->modules.has(catalog::Module::core_attn) && !swapped &&
         !config.parts_recomputed().has(catalog::Module::core_attn);
}

} // namespace

void UnitWriter::project(const Linear& linear, std::optional<double> saved_bytes) {
  const TrainConfig& config = ops_.config();
  // A fused expert kernel has the activation and the casts on either side of it as its epilogues.
  const bool fused = linear.experts > 0 && config.experts.gemm == ExpertGemm::fused;
  const bool widens = modules_.has(catalog::Module::expert_fc1);
  const LinearUse use{config.lora_rank > 0, fused && !widens, fused && widens};
  const LinearOps gemms{ops_, linear, use};
  LinearBackward backward = gemms.backward();
  const double saved = use.frozen ? 0 : saved_bytes.value_or(gemms.input_bytes());
  const double own = shares_saved_input(ops_, linear, modules_, steps_) ? 0 : saved;
  UnitStep step{.forward = gemms.forward(),
                .backward = std::move(backward.whole),
                .input_gradient = std::move(backward.input_gradient),
                .weight_gradient = std::move(backward.weight_gradient),
                .saved_bytes = own,
                .saved_input_bytes = own,
                .save_input = gemms.cast_input(),
                .input_bytes = gemms.input_elements() * config.activation_bytes()};
  if (config.recomputes_per_operator() && linear.experts == 0) {
    Linear again = linear;
    again.outputs = outputs_not_kept(linear, products_);
    step.replay = again.outputs > 0 ? LinearOps{ops_, again, use}.forward() : Block{};
    step.checkpoint_bytes =
        gemms.output_elements() * config.activation_bytes() * (1 - 1.0 * again.outputs / linear.outputs);
  }
  if (part().place == PartPlace::mixer) {
    step.modules.add(linear.split == Linear::Split::row ? catalog::Module::attn_proj
                                                        : catalog::Module::qkv_linear);
  }
  add_step(std::move(step));
  unit_.weight_gradient_bytes += use.frozen ? 0 : saved + gemms.gradient_bytes();
  add_weights(linear, gemms.quantised());
}

void UnitWriter::add_weights(const Linear& linear, bool quantised) {
  const bool frozen = ops_.config().lora_rank > 0;
  const double copies = std::max(linear.experts, 1);
  const double matrix = 1.0 * linear.inputs * linear.outputs;
  const double held = copies * ((linear.tied ? 0 : matrix) + (linear.bias ? 1.0 * linear.outputs : 0));
  const double flops = 2 * matrix * linear.active_experts * linear.tokens * linear.fill;
  add_frozen_under_lora(linear.experts > 0 ? Parameters{.expert = held} : Parameters{.dense = held});
  unit_.quantised_parameters += quantised ? copies * matrix : 0;
  unit_.flops += flops;
  unit_.frozen_flops += frozen ? flops : 0;
  if (linear.quantisable && frozen) {
    add_adapter(linear);
  } else if (linear.quantisable) {
    const bool expert = linear.experts > 0;
    const int parts = expert ? rank().expert_tp : linear.split == Linear::Split::none ? 1 : rank().tp;
    const bool by_outputs =
        expert ? modules_.has(catalog::Module::expert_fc1) : linear.split == Linear::Split::column;
    unit_.matrices.push_back({linear.outputs, linear.inputs, static_cast<int>(copies), expert,
                              by_outputs ? parts : 1, by_outputs ? 1 : parts});
  }
}

/// It stays in 16 bits, and works on the tensors that the frozen projection has on this rank (Hu et al.,
/// 2021).
void UnitWriter::add_adapter(const Linear& linear) {
  const double element = rank().activation_bytes;
  const double rows = 1.0 * linear.active_experts * linear.tokens;
  const int copies = std::max(linear.experts, 1);
  const int low_rank = ops_.config().lora_rank;
  Linear half = linear;
  half.split = Linear::Split::none;
  half.quantisable = false;
  for (const bool narrows : {true, false}) {
    half.inputs = narrows ? linear.inputs : low_rank;
    half.outputs = narrows ? low_rank : linear.outputs;
    const LinearOps gemms{ops_, half, {}};
    const LinearBackward backward = gemms.backward();
    // Tensor-parallel ranks divide the half that the projection's own split would leave whole.
    const Linear::Split whole_under = narrows ? Linear::Split::column : Linear::Split::row;
    const double share = linear.split == whole_under ? 1.0 / rank().tp : 1;
    const double saved = gemms.input_bytes() * (rank().sequence_parallel && narrows ? share : 1);
    add_step(
        {gemms.forward(), backward.whole, backward.input_gradient, backward.weight_gradient, saved, saved});
    const double matrix = share * half.inputs * half.outputs;
    (linear.experts > 0 ? unit_.parameters.expert : unit_.parameters.dense) += copies * matrix;
    unit_.matrices.push_back({half.outputs, half.inputs, copies, linear.experts > 0});
    unit_.flops += 2 * matrix * rows * linear.fill;
    unit_.weight_gradient_bytes += saved + gemms.gradient_bytes();
  }
  // The two outputs are added, and so are the two gradients of the input.
  add_step(UnitStep::of({ops_.pointwise(3 * rows * linear.outputs * element)},
                        {ops_.pointwise(3 * rows * linear.inputs * element)}));
}

} // namespace rackcast::workload
