// From tokens to the residual stream, and back.

#include "models/workload/layers/transformer.h"
#include "sim/arithmetic.h"

namespace rackcast::workload {
namespace {

/// Unless it is fused, the loss keeps its softmax in FP32, beside the logits. Ranks agree on each token's
/// largest logit, and then on its sum.
void cross_entropy(PartWriter& out, std::int64_t tokens, std::int64_t words) {
  const double fp32 = out.rank().fp32();
  const Pointwise loss{
      .fused = {.forward = 2 + fp32, .backward = 1 + fp32, .saved = fp32, .scratch = 1},
      .unfused = {{.forward = 1 + 4 * fp32, .backward = 1 + 5 * fp32, .saved = fp32, .scratch = 2 * fp32}}};
  constexpr Pointwise fused_loss{.fused = {.forward = 2, .backward = 2, .saved = 1, .scratch = 1}};
  out.pointwise(out.rank().fused_loss ? fused_loss : loss, {1.0 * tokens * words});
  const LayerExchange agree{LayerExchange::Group::tensor, collective::CollectiveOp::all_reduce, 4.0 * tokens};
  out.exchange(agree);
  out.exchange(agree);
}

/// Every rank gathers the logits, widens them to FP32, and draws from them.
void sample_tokens(PartWriter& out, std::int64_t tokens, std::int64_t words) {
  const RankShape& rank = out.rank();
  const double logits = 1.0 * tokens * out.model().vocab;
  out.exchange({LayerExchange::Group::tensor, collective::CollectiveOp::all_gather,
                rank.activation_bytes * tokens * words * rank.tp});
  out.pointwise({.served = {.fused = 1 + rank.fp32(), .scratch = 1 + rank.fp32()}}, {logits});
  out.pointwise({.served = {.fused = rank.fp32()}}, {logits});
}

} // namespace

/// Tensor-parallel ranks split the vocabulary, so each finds some of the tokens, and they add up what they
/// found.
void embed_tokens(PartWriter& out, bool tied) {
  constexpr Pointwise look_up{.fused = {.forward = 2, .backward = 2}, .served = {.fused = 2}};
  const catalog::ModelShape& model = out.model();
  const RankShape& rank = out.rank();
  const double elements = 1.0 * rank.tokens * model.hidden;
  out.embedding({.words = 1.0 * ceil_div(model.vocab, rank.tp) * model.hidden,
                 .positions = 1.0 * model.learned_positions * model.hidden,
                 .tied = tied});
  out.pointwise(look_up, {elements});
  out.exchange({LayerExchange::Group::tensor,
                rank.sequence_parallel ? collective::CollectiveOp::reduce_scatter
                                       : collective::CollectiveOp::all_reduce,
                elements * rank.activation_bytes});
}

void predict_tokens(PartWriter& out, bool tied) {
  // An engine adds the last layer's residual here, and has no use for the sum.
  constexpr ServingTraffic last_norm{.fused = 3};
  const catalog::ModelShape& model = out.model();
  const RankShape& rank = out.rank();
  std::int64_t tokens = rank.answers;
  add_norm(out, last_norm, {rank.resident(tokens), model.hidden});

  if (model.family == catalog::ModelFamily::encoder) {
    // BERT answers with its pooler. It learns from the 15% of tokens that were masked, after a projection of
    // the same size.
    tokens = rank.labelled ? round_up(ceil_div(tokens * 15, 100), rank.tp) : tokens;
    out.linear({.tokens = tokens,
                .inputs = model.hidden,
                .outputs = model.hidden,
                .bias = true,
                .quantisable = false});
    if (!rank.labelled) {
      return;
    }
  }

  const std::int64_t words = ceil_div(model.vocab, rank.tp);
  out.linear({.tokens = tokens,
              .inputs = model.hidden,
              .outputs = words,
              .split = Linear::Split::column,
              .quantisable = false,
              .padding = round_up(words, 64) - words,
              .tied = tied});
  (rank.labelled ? cross_entropy : sample_tokens)(out, tokens, words);
}

} // namespace rackcast::workload
