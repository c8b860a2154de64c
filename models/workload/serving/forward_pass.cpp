#include "models/workload/serving/forward_pass.h"

#include "models/workload/layers/dispatchers.h"
#include "sim/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace rackcast::workload {
namespace {

RankShape rank_shape(const ServeConfig& config, const BatchShape& shape, Precision base) {
  RankShape rank{.tokens = shape.tokens,
                 .answers = shape.answers,
                 .tp = config.tp,
                 .ep = config.ep,
                 .expert_tp = config.gpus_per_stage() / config.ep,
                 .ends_together = config.pp == 1,
                 .activation_bytes = element_bytes(base),
                 .operand_bytes = element_bytes(config.precision),
                 .dispatcher = &replicated_dispatcher,
                 .routing_skew = config.engine.routing_skew,
                 .balanced = config.experts.is_balanced(config.ep),
                 .routed_tokens = config.attention_dp > 1 && shape.all_tokens > 0
                                      ? shape.all_tokens
                                      : shape.tokens * config.attention_dp};
  if (config.dispatches_tokens()) {
    rank.dispatcher = &served_exchange_dispatcher;
    rank.experts.dispatcher = shape.prompts > 0 ? config.experts.prompts : config.experts.decoding;
    rank.experts.fp8_dispatch = rank.experts.dispatcher.fp8_dispatch && rank.operand_bytes < 2;
    rank.token_holders = config.tp;
    rank.share = shape.tokens > 0 ? 1.0 * rank.routed_tokens / (shape.tokens * config.attention_dp) : 1;
  }
  return rank;
}

/// Turns the description of a layer into what an engine runs for one batch. It leaves out the bytes of a
/// transformer's norms and biases.
class ForwardWriter final : public PartWriter {
public:
  /// Each decoding sequence has `queries` tokens in the batch.
  ForwardWriter(const ServeConfig& config, const GpuSpec& gpu, const BatchShape& shape, int queries)
      : PartWriter(config.model, rank_shape(config, shape, unquantised_precision(config, gpu))),
        config_(config), engine_(config.engine), gpu_(gpu), shape_(shape), queries_(queries),
        base_(unquantised_precision(config, gpu)), wide_(rank().activation_bytes),
        narrow_(rank().operand_bytes) {}

  ForwardUnit write(const ModelLayer& layer, int repeats) {
    unit_ = {.repeats = repeats};
    describe(layer);
    return std::move(unit_);
  }

private:
  void linear(const Linear& linear) override {
    const LinearFormat format = linear_format(config_, gpu_, linear, part().place);
    const std::int64_t outputs = format.outputs;
    unit_.weight_bytes +=
        linear.tied ? 0 : format.weight_bytes * std::max(linear.experts, 1) * format.inputs * outputs;
    const double rows = 1.0 * linear.active_experts * linear.tokens;
    hold(wide_ * (2 * stream() + rows * (linear.inputs + 1.5 * outputs)));
    gpu::Gemm gemm{linear.tokens, outputs, format.inputs, linear.active_experts, format.gemm};
    gemm.packed_bytes = format.weight_bytes;
    gemm.scaled_in_loop = format.scaled_in_loop;
    gemm.ragged = linear.ragged ? gpu::Gemm::Ragged::m : gpu::Gemm::Ragged::none;
    // Tensor cores that apply block scales take four-bit weights as they are.
    gemm.unpacks = format.weight_bytes < element_bytes(format.gemm) &&
                   (!gpu_.generation.block_scales || element_bytes(format.gemm) >= 2);
    gemm.loop_efficiency = (linear.experts > 0 ? engine_.expert_efficiency : 1) *
                           (gemm.unpacks ? engine_.unpacking_efficiency : 1);
    if (format.scaled_in_loop) {
      // A kernel of its own finds the scale of each block of the input.
      move_bytes(rows * linear.inputs * (wide_ + narrow_));
    }
    multiply(gemm);
    partial_sums_ = partial_sums_ || linear.split == Linear::Split::row;
  }

  /// Engines pad the channels to suit the tensor cores.
  void convolution(const Convolution& convolution) override {
    const int channels = round_up(convolution.channels, 32);
    unit_.weight_bytes += narrow_ * (convolution.inputs * convolution.channels + convolution.vectors);
    hold(3 * wide_ * convolution.pixels * channels);
    multiply({convolution.pixels, channels, round_up(convolution.inputs, 32), 1, config_.precision});
  }

  void embedding(const EmbeddingTable& table) override {
    unit_.weight_bytes += table.tied ? 0 : wide_ * (table.words + table.positions);
  }

  void attention(const AttentionCore& core) override {
    keep_in_cache(core);
    const auto full = [&] {
      return core.masked({.implementation = config_.attention,
                          .heads = core.heads,
                          .kv_heads = core.kv_heads,
                          .head_dim = core.head_dim,
                          .value_dim = core.value_dim,
                          .sustained = true});
    };
    const double time_scale = 1 / engine_.attention_efficiency;
    if (shape_.prompt_tokens > 0) {
      unit_.steps.emplace_back(core_kernel(core, prompt_attention(full())), time_scale);
    }
    if (shape_.decodes > 0) {
      unit_.steps.emplace_back(core_kernel(core, decode_attention(full())), time_scale);
    }
  }

  void pointwise(const Pointwise& step, std::initializer_list<double> tensors) override {
    const ServingTraffic& traffic = step.served;
    const double elements = std::accumulate(tensors.begin(), tensors.end(), 0.0);
    const double cached = config_.generates() ? static_cast<double>(traffic.cached_width) : 0;
    const double kv_element = element_bytes(*config_.kv_precision);
    const double stored = shape_.tokens * cached * (wide_ + kv_element);
    const bool quantises = traffic.feeds_gemm && narrow_ < wide_;
    if (traffic.scratch > 0) {
      unit_.activation_bytes = traffic.scratch * wide_ * elements;
    }
    if (engine_.fusion) {
      const double spared = quantises && traffic.fused > 0 ? wide_ - narrow_ : 0;
      move_bytes(elements * (traffic.fused * wide_ - spared) + stored);
      return;
    }
    for (const double each : traffic.unfused.value_or(std::array<double, 4>{traffic.fused})) {
      move_bytes(elements * each * wide_);
    }
    move_bytes(quantises ? elements * (wide_ + narrow_) : 0);
    move_bytes(stored);
  }

  void exchange(const LayerExchange& exchange) override {
    const bool whole_stage = exchange.group == LayerExchange::Group::expert;
    const collective::CollectiveCall call =
        exchange.tokens ? exchange.tokens->forward
                        : collective::CollectiveCall{exchange.op, Bytes{std::llround(exchange.bytes)}};
    // An expert that tokens are sent to is on one rank.
    if (call.size > Bytes{} &&
        (whole_stage || (exchange.group == LayerExchange::Group::tensor && config_.tp > 1))) {
      unit_.steps.emplace_back(StageCall{call, whole_stage});
    }
  }

  /// One all-reduce serves all of a part's row-split projections.
  void end_part() override {
    if (std::exchange(partial_sums_, false)) {
      exchange({LayerExchange::Group::tensor, collective::CollectiveOp::all_reduce, wide_ * stream()});
    }
  }

  void hold(double bytes) { unit_.activation_bytes = std::max(unit_.activation_bytes, bytes); }

  void move_bytes(double bytes) {
    if (bytes > 0) {
      unit_.steps.emplace_back(gpu::Kernel{gpu::MemoryBound{.bytes = bytes * engine_.pointwise_traffic}}, 1,
                               engine_.step_time.seconds());
    }
  }

  void multiply(gpu::Gemm gemm) {
    gemm.sustained = true;
    if (gemm.m > 0) {
      unit_.steps.emplace_back(gpu::Kernel{gemm}, 1 / engine_.matmul_efficiency);
    }
  }

  void keep_in_cache(const AttentionCore& core) {
    if (!config_.generates()) {
      return;
    }
    // An indexer's key is in 8 bits, with one scale in FP32.
    const double bytes = core.indexes ? core.cached_width + element_bytes(Precision::fp32)
                                      : core.cached_width * element_bytes(*config_.kv_precision);
    const bool bounded =
        core.reach == AttentionCore::Reach::window || core.reach == AttentionCore::Reach::chunk;
    unit_.cache.add({bounded ? 0 : bytes, bounded ? bytes : 0, bounded ? core.span : 0, core.state_bytes}, 1);
  }

  [[nodiscard]] gpu::Kernel core_kernel(const AttentionCore& core, gpu::Attention kernel) const {
    // Sequences that go on past their first chunk are anywhere within one, so they see half of it on average.
    if (kernel.chunk > 0 && kernel.seq_kv > std::max(kernel.chunk, kernel.seq_q)) {
      kernel.window = ceil_div(std::exchange(kernel.chunk, 0), 2);
    }
    if (core.reach == AttentionCore::Reach::state) {
      kernel.precision = base_;
    } else if (core.indexes && gpu_.peak_flops(Precision::fp8) > 0) {
      kernel.precision = Precision::fp8;
    }
    return core.kernel(model(), std::move(kernel));
  }

  /// One kernel for the prompts, as if they were alike with the same scores in all.
  [[nodiscard]] gpu::Attention prompt_attention(gpu::Attention kernel) const {
    kernel.batch = shape_.prompts;
    kernel.causal = config_.generates();
    kernel.seq_q = ceil_div(shape_.prompt_tokens, shape_.prompts);
    const double masked = kernel.causal ? (kernel.seq_q - 1) / 2.0 : 0;
    kernel.seq_kv = std::max<std::int64_t>(
        std::llround(shape_.prompt_scores / (1.0 * kernel.batch * kernel.seq_q) + masked), kernel.seq_q);
    const bool in_fp8 = config_.kv_precision == Precision::fp8 && gpu_.peak_flops(Precision::fp8) > 0;
    kernel.precision = in_fp8 ? Precision::fp8 : base_;
    return kernel;
  }

  /// One kernel for the decoding sequences, at their mean length.
  [[nodiscard]] gpu::Attention decode_attention(gpu::Attention kernel) const {
    kernel.pass = gpu::AttentionPass::decode;
    kernel.batch = shape_.decodes;
    kernel.seq_q = queries_;
    kernel.seq_kv = shape_.decode_keys / shape_.decodes;
    // A cache in a format that the tensor cores lack is still read at its own width.
    kernel.precision = *config_.kv_precision;
    for (const Precision other : {Precision::int8, Precision::fp16}) {
      const bool stands_in = element_bytes(other) == element_bytes(kernel.precision);
      kernel.precision = stands_in && gpu_.peak_flops(kernel.precision) == 0 ? other : kernel.precision;
    }
    return kernel;
  }

  const ServeConfig& config_;
  const catalog::EngineSpec& engine_;
  const GpuSpec& gpu_;
  BatchShape shape_;
  int queries_;
  Precision base_;
  /// Bytes of an activation, and of a GEMM's operand.
  double wide_;
  double narrow_;
  ForwardUnit unit_;
  bool partial_sums_ = false;
};

/// The draft's first pass follows the model over the whole batch. Each later one adds a token to every
/// sequence, with the same weights and cache.
void add_draft(const ServeConfig& config, const GpuSpec& gpu, const BatchShape& shape,
               std::vector<ForwardUnit>& units) {
  const int tokens = config.speculation->tokens;
  BatchShape whole = shape;
  whole.answers = shape.drafted;
  ForwardWriter first{config, gpu, whole, config.tokens_per_decode()};
  ForwardWriter later{config, gpu, {shape.drafted, shape.drafted, shape.decodes, shape.decode_keys}, 1};
  for (const ModelLayer& layer : config.layers.mtp) {
    units.push_back(first.write(layer, 1));
  }
  for (std::size_t layer = 0; tokens > 1 && layer < config.layers.mtp.size(); ++layer) {
    units.push_back({.steps = later.write(config.layers.mtp[layer], 1).steps, .repeats = tokens - 1});
  }
}

} // namespace

int first_layer_of(int layers, int pp, int stage) {
  return layers / pp * stage + std::min(stage, layers % pp);
}

HostBytes host_bytes(const ServeConfig& config, int stage, const BatchShape& shape) {
  const catalog::ModelShape& model = config.model;
  // Of a token's number, its position, or an output in FP32.
  constexpr double word = 4;
  if (model.family == catalog::ModelFamily::resnet) {
    const double pixels = 3.0 * model.image_size * model.image_size;
    return {shape.tokens * pixels * element_bytes(config.precision), word * shape.answers * model.classes};
  }
  // The first stage is told the tokens, and the others their positions. An encoder answers with its pooled
  // vector.
  const double answer = word * (config.generates() ? 1 : model.hidden);
  return {word * shape.tokens, stage == config.pp - 1 ? answer * shape.answers : 0};
}

std::vector<ForwardUnit> forward_pass(const ServeConfig& config, const GpuSpec& gpu, int stage,
                                      const BatchShape& shape) {
  const ModelLayers& layers = config.layers;
  const auto count = static_cast<int>(layers.kind_of_layer.size());
  const auto first = layers.kind_of_layer.begin() + first_layer_of(count, config.pp, stage);
  const auto last = layers.kind_of_layer.begin() + first_layer_of(count, config.pp, stage + 1);
  ForwardWriter writer{config, gpu, shape, config.tokens_per_decode()};
  std::vector<ForwardUnit> units;
  units.reserve(layers.kinds.size() + 2);
  if (stage == 0 && shape.tokens > 0) {
    units.push_back(writer.write(layers.input, 1));
  }
  for (int kind = 0; kind < std::ssize(layers.kinds); ++kind) {
    if (const auto repeats = static_cast<int>(std::count(first, last, kind)); repeats > 0) {
      units.push_back(writer.write(layers.kinds[kind], repeats));
    }
  }
  if (stage == config.pp - 1 && (shape.tokens > 0 || shape.answers > 0)) {
    units.push_back(writer.write(layers.output, 1));
  }
  if (stage == config.pp - 1 && config.speculation) {
    add_draft(config, gpu, shape, units);
  }
  return units;
}

} // namespace rackcast::workload
