#include "models/workload/training/unit_writer.h"

#include "models/workload/layers/dispatchers.h"
#include "models/workload/training/roles.h"

#include <algorithm>
#include <utility>

namespace rackcast::workload {

UnitWriter::UnitWriter(const OpMaker& ops, const ExpertShares& shares, double share)
    : PartWriter(ops.config().model, {.tokens = ops.layout().tokens(),
                                      .answers = ops.layout().tokens(),
                                      .labelled = true,
                                      .fused_loss = ops.config().framework.fused_loss,
                                      .tp = ops.layout().tp,
                                      .ep = ops.layout().ep,
                                      .expert_tp = ops.layout().expert_tp,
                                      .sequence_parallel = ops.layout().sequence_parallel,
                                      .ends_together = ops.layout().output_stage() == 0,
                                      .activation_bytes = ops.config().activation_bytes(),
                                      .operand_bytes = element_bytes(ops.config().precision),
                                      .dispatcher = &exchanging_dispatcher,
                                      .experts = ops.config().expert_options(),
                                      .shares = shares,
                                      .share = share}),
      ops_(ops) {}

Unit UnitWriter::write(const ModelLayer& layer) {
  const TrainConfig& config = ops_.config();
  input_elements_ = stream();
  products_ = 0;
  describe(layer);
  const double trained = unit_.parameters.total() - unit_.frozen.total();
  if (!config.framework.fused_accumulation && trained > 0 && !steps_.empty()) {
    const Op accumulate = ops_.pointwise(trained * (config.activation_bytes() + 2 * config.gradient_bytes()));
    steps_.front().backward.push_back(accumulate);
    steps_.front().weight_gradient.push_back(accumulate);
  }
  if (layer.front().place == PartPlace::mixer) {
    apply_recipe(config, input_elements_ * config.activation_bytes(), steps_, unit_);
  }
  UnitStep whole = merged(std::exchange(steps_, {}));
  unit_.forward = std::move(whole.forward);
  unit_.backward = std::move(whole.backward);
  unit_.input_gradient = std::move(whole.input_gradient);
  unit_.weight_gradient = std::move(whole.weight_gradient);
  unit_.saved_bytes = whole.saved_bytes;
  return std::exchange(unit_, {});
}

void UnitWriter::add_step(UnitStep step) {
  using catalog::Module;
  const bool mixes = part().place == PartPlace::mixer;
  step.modules.add(modules_);
  if (mixes) {
    step.modules.add(Module::attn);
  }
  if (modules_.has(Module::layernorm)) {
    step.modules.add(mixes ? Module::attn_norm : Module::mlp_norm);
  }
  unit_.modules.add(step.modules);
  steps_.push_back(std::move(step));
}

void UnitWriter::add_frozen_under_lora(Parameters parameters) {
  unit_.parameters += parameters;
  unit_.frozen += ops_.config().lora_rank > 0 ? parameters : Parameters{};
}

/// The window's copies of the input are never stored.
void UnitWriter::convolution(const Convolution& convolution) {
  project({convolution.pixels, convolution.inputs, convolution.channels},
          convolution.saved_inputs * rank().activation_bytes);
  vectors(convolution.vectors);
}

/// The weights' gradient fills a dense table and adds it to the running one.
void UnitWriter::embedding(const EmbeddingTable& table) {
  add_frozen_under_lora({table.tied ? 0 : table.words + table.positions});
  if (ops_.config().lora_rank > 0) {
    return;
  }
  const double element = rank().activation_bytes;
  const Block gradient{ops_.pointwise(table.words * (2 * element + 2 * ops_.config().gradient_bytes()))};
  add_step({.backward = gradient, .weight_gradient = gradient});
  unit_.tied_parameters += model().tied_embeddings || model().mtp_layers > 0 ? table.words : 0;
  unit_.scratch_bytes += table.words * element;
  unit_.weight_gradient_bytes += element * rank().tokens * model().hidden;
}

void UnitWriter::pointwise(const Pointwise& step, std::initializer_list<double> tensors) {
  const TrainConfig& config = ops_.config();
  const TrainingTraffic traffic = config.fuses_pointwise() ? step.fused : step.unfused.value_or(step.fused);
  const bool of_experts = modules_.has(catalog::Module::moe_act);
  const bool saves_fp8 = of_experts && config.quantised() && config.framework.fp8_expert_activations;
  const auto kernels = [&](double bytes) {
    if (bytes == 0 || (of_experts && config.experts.gemm == ExpertGemm::fused)) {
      return Block{};
    }
    Op kernel = ops_.pointwise(bytes);
    if (of_experts && config.experts.gemm == ExpertGemm::separate) {
      kernel = ops_.for_experts(kernel, model().experts / rank().ep);
    }
    return Block(traffic.kernels, kernel);
  };
  for (const double elements : tensors) {
    const double bytes = elements * rank().activation_bytes;
    const Block forward = kernels(traffic.forward * bytes);
    UnitStep one = UnitStep::of(
        forward, traffic.backward == traffic.forward ? forward : kernels(traffic.backward * bytes));
    one.saved_bytes = traffic.kernels * traffic.saved * (saves_fp8 ? elements : bytes);
    one.input_bytes = bytes;
    add_step(std::move(one));
    unit_.scratch_bytes += traffic.kernels * traffic.scratch * bytes;
  }
}

void UnitWriter::exchange(const LayerExchange& exchange) {
  struct Communicator {
    int ranks;
    Slot slot;
    Account account;
  };
  const std::array<Communicator, 3> by_group{{{rank().tp, role::tensor, Account::tensor},
                                              {rank().ep, role::expert, Account::expert},
                                              {rank().expert_tp, role::expert_tensor, Account::expert}}};
  const Communicator& group = by_group[static_cast<std::size_t>(exchange.group)];
  if (group.ranks == 1) {
    return;
  }
  if (exchange.tokens) {
    return exchange_tokens(*exchange.tokens, exchange.phase);
  }
  const auto call = [&](collective::CollectiveOp op) {
    return Block{ops_.collective(group.slot, op, exchange.bytes, group.account)};
  };
  switch (exchange.op) {
  case collective::CollectiveOp::all_gather:
    return add_step(UnitStep::of(call(exchange.op), call(collective::CollectiveOp::reduce_scatter)));
  case collective::CollectiveOp::reduce_scatter:
    return add_step(UnitStep::of(call(exchange.op), call(collective::CollectiveOp::all_gather)));
  case collective::CollectiveOp::all_reduce:
    return add_step(UnitStep::of(call(exchange.op), {}));
  default:
    return add_step(UnitStep::of(call(exchange.op), call(exchange.op)));
  }
}

void UnitWriter::exchange_tokens(const LayerExchange::Calls& calls, LayerExchange::Phase phase) {
  // To pair passes, Megatron cuts a layer into nodes at each exchange. The nodes on either side have their
  // own events, stream switches and calls to autograd, which cost the host about this many launches.
  constexpr std::uint16_t launches_at_a_cut = 6;
  Op forward = ops_.script().collective(role::expert, calls.forward, Account::expert);
  Op backward = ops_.script().collective(role::expert, calls.backward, Account::expert);
  forward.launches = backward.launches = ops_.config().experts.overlap ? 1 + launches_at_a_cut : 1;
  constexpr Op await = wait_for(role::expert_stream, Account::expert);
  switch (phase) {
  case LayerExchange::Phase::whole:
    return add_step(UnitStep::of({forward}, {backward}));
  case LayerExchange::Phase::start:
    return add_step(UnitStep::of({on_stream(role::expert_stream, forward)}, {await}));
  case LayerExchange::Phase::finish:
    return add_step(UnitStep::of({await}, {on_stream(role::expert_stream, backward)}));
  }
}

void UnitWriter::synchronise() {
  if (ops_.script().launch_time > Time{}) {
    add_step(UnitStep::of({ops_.script().delay(Time{})}, {}));
  }
}

} // namespace rackcast::workload
