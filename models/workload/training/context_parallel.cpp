// How training runs the core of any attention, alone or among context-parallel ranks.

#include "models/workload/training/roles.h"
#include "models/workload/training/unit_writer.h"
#include "sim/arithmetic.h"

namespace rackcast::workload {
namespace {

/// Attention over a rank's heads and its part of the sequence.
gpu::Attention local_attention(const TrainConfig& config, const TrainLayout& layout,
                               const AttentionCore& core) {
  return core.masked({.implementation = config.attention,
                      .batch = layout.micro_batch,
                      .heads = core.heads,
                      .kv_heads = core.kv_heads,
                      .seq_q = layout.seq_len / layout.cp,
                      .seq_kv = layout.seq_len / layout.cp,
                      .head_dim = core.head_dim,
                      .value_dim = core.value_dim,
                      .causal = config.model.family == catalog::ModelFamily::decoder,
                      .dropout = config.model.dropout,
                      .precision = config.fp8_attention && core.reach != AttentionCore::Reach::state
                                       ? Precision::fp8
                                       : config.base_precision(),
                      .sustained = true});
}

Op core_kernel(const OpMaker& ops, const AttentionCore& core, const gpu::Attention& full) {
  return ops.attention(core.kernel(ops.config().model, full));
}

/// Elements of one micro-batch.
struct AttentionTensors {
  double queries;
  double keys_and_values;
  double outputs;

  AttentionTensors(const AttentionCore& core, const gpu::Attention& local)
      : queries(local.queries() * local.head_dim),
        keys_and_values(1.0 * local.batch * local.kv_heads * local.seq_kv * local.width()),
        outputs(local.queries() * *local.value_dim) {
    // Heads with a state have values of their own, and share queries as well as keys.
    if (core.reach == AttentionCore::Reach::state) {
      queries = queries * local.kv_heads / local.heads;
      keys_and_values = queries + outputs;
    }
  }
};

/// Each rank meets every other's keys and values in turn, and passes them on while it computes. Ranks hold
/// the two ends of a causal sequence in pairs, so after its own block each does half of one (Liu et al.,
/// 2023).
Block ring_attention(const OpMaker& ops, const AttentionCore& core, const gpu::Attention& local) {
  const AttentionTensors tensors{core, local};
  // The backward pass sends their gradients along too.
  const double bytes = tensors.keys_and_values * element_bytes(local.precision) *
                       (local.pass == gpu::AttentionPass::forward ? 1 : 2);
  const Op pass_on =
      on_stream(role::layer_stream,
                ops.collective(role::context, collective::CollectiveOp::send_recv, bytes, Account::context));
  gpu::Attention remote = local;
  remote.causal = false;
  remote.seq_kv = local.causal ? ceil_div(local.seq_kv, 2) : local.seq_kv;
  const Op later = core_kernel(ops, core, remote);
  const Op merge = ops.pointwise(3 * tensors.outputs * ops.config().activation_bytes());
  const Op await = wait_for(role::layer_stream, Account::context);
  Block block{pass_on, core_kernel(ops, core, local), await};
  for (int step = 2; step < ops.layout().cp; ++step) {
    block.insert(block.end(), {pass_on, later, merge, await});
  }
  block.insert(block.end(), {later, merge});
  return block;
}

/// Ranks trade their part of the sequence for a part of the heads, and back (Jacobs et al., 2023).
Block head_exchange_attention(const OpMaker& ops, const AttentionCore& core, const gpu::Attention& local) {
  const AttentionTensors tensors{core, local};
  const int cp = ops.layout().cp;
  const auto exchange = [&ops](double elements) {
    const double bytes = elements * ops.config().activation_bytes();
    return Block{ops.pointwise(2 * bytes),
                 ops.collective(role::context, collective::CollectiveOp::all_to_all, bytes, Account::context),
                 ops.pointwise(2 * bytes)};
  };
  gpu::Attention whole = local;
  whole.heads /= cp;
  whole.kv_heads = ceil_div(local.kv_heads, cp);
  whole.seq_q = whole.seq_kv = ops.layout().seq_len;
  const Block inputs = exchange(tensors.queries + tensors.keys_and_values);
  const Block outputs = exchange(tensors.outputs);
  return local.pass == gpu::AttentionPass::forward
             ? joined({inputs, {core_kernel(ops, core, whole)}, outputs})
             : joined({outputs, {core_kernel(ops, core, whole)}, inputs});
}

/// An indexer may choose any key, so each rank gathers all that a cache would keep. Ranks hold the two ends
/// of the sequence in pairs, so their queries see half of it on average.
Block gathered_attention(const OpMaker& ops, const AttentionCore& core, gpu::Attention local) {
  const int seq_len = ops.layout().seq_len;
  const double bytes = 1.0 * local.batch * seq_len * core.cached_width * ops.config().activation_bytes();
  const Op gather =
      ops.collective(role::context, collective::CollectiveOp::all_gather, bytes, Account::context);
  local.seq_kv = (seq_len + local.seq_q) / 2;
  Block block{gather, core_kernel(ops, core, local)};
  if (local.pass == gpu::AttentionPass::backward) {
    block.push_back(
        ops.collective(role::context, collective::CollectiveOp::reduce_scatter, bytes, Account::context));
  }
  return block;
}

/// A ring passes whole blocks of keys, so a window, a chunk or a state swaps heads whatever the job asks.
bool swaps_heads(const OpMaker& ops, const AttentionCore& core) {
  return ops.layout().cp > 1 && !core.indexes && core.reach != AttentionCore::Reach::chosen &&
         (core.reach != AttentionCore::Reach::all ||
          ops.config().parallel.context_exchange == ContextExchange::all_to_all);
}

Block attention_pass(const OpMaker& ops, const AttentionCore& core, gpu::Attention local,
                     gpu::AttentionPass pass) {
  local.pass = pass;
  if (ops.layout().cp == 1) {
    return {core_kernel(ops, core, local)};
  }
  if (core.indexes || core.reach == AttentionCore::Reach::chosen) {
    return gathered_attention(ops, core, local);
  }
  return swaps_heads(ops, core) ? head_exchange_attention(ops, core, local)
                                : ring_attention(ops, core, local);
}

/// The share of AttentionCore::query_flops() that a causal mask saves. It cuts a window only at the start of
/// the sequence.
double masked_share(const AttentionCore& core, int length) {
  const bool slides = core.span > 0 && core.reach != AttentionCore::Reach::chunk;
  return core.reach == AttentionCore::Reach::state ? 0
         : slides                                  ? 0.5 * std::min(core.span, length) / length
                                                   : 0.5;
}

} // namespace

void UnitWriter::attention(const AttentionCore& core) {
  const TrainConfig& config = ops_.config();
  const gpu::Attention local = local_attention(config, ops_.layout(), core);
  const AttentionTensors tensors{core, local};
  const double inputs = tensors.queries + tensors.keys_and_values;
  const auto cast = [&](double elements) {
    return local.precision == Precision::fp8 ? Block{ops_.cast(elements)} : Block{};
  };
  UnitStep step = UnitStep::of(
      joined({cast(inputs), attention_pass(ops_, core, local, gpu::AttentionPass::forward)}),
      joined({cast(tensors.outputs), attention_pass(ops_, core, local, gpu::AttentionPass::backward)}));

  const double scores = local.queries() * ops_.layout().seq_len;
  const auto count_flops = [&](const AttentionCore& pass, double share) {
    const double flops = share * local.queries() * pass.query_flops(ops_.layout().seq_len);
    unit_.flops += flops;
    unit_.masked_flops += local.causal ? flops * masked_share(pass, ops_.layout().seq_len) : 0;
  };
  if (core.indexes) {
    // A step counts as three forward passes, but an indexer's backward pass covers only the chosen keys.
    AttentionCore chosen = core;
    chosen.span = config.model.indexer.top_k;
    count_flops(core, 1.0 / 3);
    count_flops(chosen, 2.0 / 3);
  } else {
    count_flops(core, 1);
  }
  // The output is the next projection's input, and kept by it, unless that keeps another form of it.
  const double own_outputs = config.quantised() || swaps_heads(ops_, core) ? tensors.outputs : 0;
  // Unfused attention keeps its probabilities, and with dropout its mask and output (Korthikanti et al.,
  // 2022).
  const double score_bytes = local.dropout ? 2 * config.activation_bytes() + 1 : config.activation_bytes();
  const bool fused = local.implementation.fused || core.indexes || core.reach == AttentionCore::Reach::state;
  const double kept = fused ? 4 * local.queries() : scores * score_bytes;
  step.saved_bytes = (inputs + own_outputs) * element_bytes(local.precision) + kept;
  step.saved_input_bytes = inputs * element_bytes(local.precision);
  step.save_input = cast(inputs);
  step.input_bytes = inputs * config.activation_bytes();
  if (fused) {
    step.replay.emplace();
    step.checkpoint_bytes = tensors.outputs * config.activation_bytes() + kept;
  }
  add_step(std::move(step));
}

} // namespace rackcast::workload
