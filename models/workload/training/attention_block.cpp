#include "models/workload/training/attention_block.h"

#include "models/workload/training/linear.h"
#include "models/workload/training/roles.h"
#include "sim/arithmetic.h"

namespace rackcast {
namespace {

/// Attention over a rank's heads and its part of the sequence.
Attention local_attention(const TrainConfig& config, const TrainLayout& layout) {
  const ModelShape& model = config.model;
  return {.implementation = config.attention,
          .batch = layout.micro_batch,
          .heads = model.heads / layout.tp,
          .kv_heads = ceil_div(model.latent.kv_rank > 0 ? model.heads : model.kv_head_count(), layout.tp),
          .seq_q = layout.seq_len / layout.cp,
          .seq_kv = layout.seq_len / layout.cp,
          .head_dim = model.query_dim(),
          .value_dim = model.value_dim(),
          .causal = model.family == ModelFamily::decoder,
          .dropout = model.dropout,
          .precision = config.base_precision()};
}

/// Elements of one micro-batch.
struct AttentionTensors {
  double queries;
  double keys_and_values;
  double outputs;

  explicit AttentionTensors(const Attention& local)
      : queries(local.queries() * local.head_dim),
        keys_and_values(1.0 * local.batch * local.kv_heads * local.seq_kv * local.width()),
        outputs(local.queries() * *local.value_dim) {}
};

/// Each rank meets every other's keys and values in turn, and passes them on while it computes. Ranks hold
/// the two ends of a causal sequence in pairs, so after its own block each does half of one (Liu et al.,
/// 2023).
Block ring_attention(const OpMaker& ops, const Attention& local) {
  const AttentionTensors tensors{local};
  // The backward pass sends their gradients along too.
  const double bytes = tensors.keys_and_values * ops.config().activation_bytes() *
                       (local.pass == AttentionPass::forward ? 1 : 2);
  const Op pass_on = on_stream(
      role::layer_stream, ops.collective(role::context, CollectiveOp::send_recv, bytes, Account::context));
  Attention remote = local;
  remote.causal = false;
  remote.seq_kv = local.causal ? ceil_div(local.seq_kv, 2) : local.seq_kv;
  const Op later = ops.attention(remote);
  const Op merge = ops.pointwise(3 * tensors.outputs * ops.config().activation_bytes());
  const Op await = wait_for(role::layer_stream, Account::context);
  Block block{pass_on, ops.attention(local), await};
  for (int step = 2; step < ops.layout().cp; ++step) {
    block.insert(block.end(), {pass_on, later, merge, await});
  }
  block.insert(block.end(), {later, merge});
  return block;
}

/// Ranks trade their part of the sequence for a part of the heads, and back (Jacobs et al., 2023).
Block head_exchange_attention(const OpMaker& ops, const Attention& local) {
  const AttentionTensors tensors{local};
  const int cp = ops.layout().cp;
  const auto exchange = [&ops](double elements) {
    const double bytes = elements * ops.config().activation_bytes();
    return Block{ops.pointwise(2 * bytes),
                 ops.collective(role::context, CollectiveOp::all_to_all, bytes, Account::context),
                 ops.pointwise(2 * bytes)};
  };
  Attention whole = local;
  whole.heads /= cp;
  whole.kv_heads = ceil_div(local.kv_heads, cp);
  whole.seq_q = whole.seq_kv = ops.layout().seq_len;
  const Block inputs = exchange(tensors.queries + tensors.keys_and_values);
  const Block outputs = exchange(tensors.outputs);
  return local.pass == AttentionPass::forward ? joined({inputs, {ops.attention(whole)}, outputs})
                                              : joined({outputs, {ops.attention(whole)}, inputs});
}

Block attention_pass(const OpMaker& ops, Attention local, AttentionPass pass) {
  local.pass = pass;
  if (ops.layout().cp == 1) {
    return {ops.attention(local)};
  }
  return ops.config().parallel.context_exchange == ContextExchange::ring
             ? ring_attention(ops, local)
             : head_exchange_attention(ops, local);
}

void write_attention_core(UnitWriter& writer, const Attention& local) {
  const OpMaker& ops = writer.ops();
  const TrainConfig& config = ops.config();
  const bool again = config.recompute == Recompute::selective;
  const Block forward = attention_pass(ops, local, AttentionPass::forward);
  writer.step(forward,
              joined({again ? forward : Block{}, attention_pass(ops, local, AttentionPass::backward)}));

  Unit& unit = writer.unit();
  const AttentionTensors tensors{local};
  const double scores = local.queries() * ops.layout().seq_len;
  unit.flops += 2 * scores * local.width();
  // The output is the next projection's input, and kept by it, unless that keeps another form of it.
  const bool swaps_heads =
      ops.layout().cp > 1 && config.parallel.context_exchange == ContextExchange::all_to_all;
  const double own_outputs = (config.quantised() || swaps_heads) && !again ? tensors.outputs : 0;
  unit.saved_bytes += (tensors.queries + tensors.keys_and_values + own_outputs) * config.activation_bytes();
  // Unfused attention keeps its probabilities, and with dropout its mask and output (Korthikanti et al.,
  // 2022).
  const double score_bytes = local.dropout ? 2 * config.activation_bytes() + 1 : config.activation_bytes();
  const double kept = local.implementation.fused ? 4 * local.queries() : scores * score_bytes;
  (again ? unit.scratch_bytes : unit.saved_bytes) += kept;
}

void write_projections(UnitWriter& writer, const Attention& local) {
  const ModelShape& model = writer.ops().config().model;
  const std::int64_t tokens = writer.ops().layout().tokens();
  write_linear(writer, {tokens, model.hidden, (local.heads + 2 * local.kv_heads) * local.head_dim,
                        Linear::Split::column, model.bias || model.qkv_bias});
  if (model.qk_norm) {
    write_norm(writer, 1.0 * tokens * local.heads, local.head_dim);
    write_norm(writer, 1.0 * tokens * local.kv_heads, local.head_dim);
  }
}

/// Every tensor-parallel rank projects its own tokens down, and all the tokens up to its own heads.
void write_latent_projections(UnitWriter& writer, const Attention& local) {
  const ModelShape& model = writer.ops().config().model;
  const TrainLayout& layout = writer.ops().layout();
  const LatentAttention& latent = model.latent;
  write_linear(
      writer, {layout.resident_tokens(), model.hidden, latent.query_rank + latent.kv_rank + latent.rope_dim});
  if (latent.query_rank > 0) {
    write_norm(writer, 1.0 * layout.resident_tokens(), latent.query_rank);
  }
  write_norm(writer, 1.0 * layout.resident_tokens(), latent.kv_rank);
  write_linear(writer, {layout.tokens(), latent.query_rank > 0 ? latent.query_rank : model.hidden,
                        local.heads * local.head_dim, Linear::Split::column});
  write_linear(writer,
               {layout.tokens(), latent.kv_rank,
                local.heads * (local.head_dim - latent.rope_dim + latent.value_dim), Linear::Split::column});
}

} // namespace

void write_norm(UnitWriter& writer, double rows, int width) {
  const NormKind kind = writer.ops().config().model.norm;
  // PyTorch has a fused LayerNorm, but builds RMSNorm from six kernels in FP32.
  constexpr UnitWriter::Traffic fused{2, 4, 1};
  writer.pointwise(rows * width, fused, kind == NormKind::layer ? fused : UnitWriter::Traffic{14, 26, 3});
  writer.unit().parameters.dense += kind == NormKind::layer ? 2 * width : width;
}

void write_attention(UnitWriter& writer) {
  const ModelShape& model = writer.ops().config().model;
  const TrainLayout& layout = writer.ops().layout();
  const Attention local = local_attention(writer.ops().config(), layout);
  (model.latent.kv_rank > 0 ? write_latent_projections : write_projections)(writer, local);
  const AttentionTensors tensors{local};
  if (model.learned_positions == 0) {
    writer.pointwise(tensors.queries + tensors.keys_and_values / 2, {2, 2}, {8, 8});
  }
  // The gradients of queries, keys and values are put back together.
  writer.pointwise(tensors.queries + tensors.keys_and_values, {0, 2});
  write_attention_core(writer, local);
  write_linear(writer, {layout.tokens(), local.heads * model.value_dim(), model.hidden, Linear::Split::row,
                        model.bias});
}

} // namespace rackcast
