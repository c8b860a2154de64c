#include "models/workload/layers/transformer.h"
#include "sim/arithmetic.h"

// What a multi-token-prediction module runs before and after its layer, as in Megatron's
// MultiTokenPredictionLayer. It uses the model's own embedding and output layer.
namespace rackcast::workload {
namespace {

/// The next tokens' embeddings and the residual stream are each normalised, joined, and projected to one
/// width.
void describe_mtp_input(PartWriter& out) {
  constexpr Pointwise concatenate{.fused = {.forward = 2, .backward = 2}};
  const catalog::ModelShape& model = out.model();
  const RankShape& rank = out.rank();
  // A last stage that lacks the table gets one copy for all its modules.
  const bool first_module = out.part().variant == 0;
  embed_tokens(out, rank.ends_together || model.tied_embeddings || !first_module);
  const NormRows stream{rank.resident(rank.tokens), model.hidden};
  add_norm(out, {}, stream, stream);
  out.pointwise(concatenate, {2 * out.stream()});
  out.linear({rank.tokens, 2L * model.hidden, ceil_div(model.hidden, rank.tp), Linear::Split::column});
  out.exchange({LayerExchange::Group::tensor, collective::CollectiveOp::all_gather,
                rank.activation_bytes * rank.tokens * model.hidden});
}

} // namespace

PartKind multi_token_part() {
  return {.applies =
              [](const catalog::ModelShape& /*model*/, PartPlace place, int /*layer*/) {
                return place == PartPlace::mtp_input || place == PartPlace::mtp_output;
              },
          .describe =
              [](PartWriter& out) {
                out.part().place == PartPlace::mtp_input ? describe_mtp_input(out)
                                                         : predict_tokens(out, true);
              },
          .variant = [](const catalog::ModelShape& model, int layer) { return layer - model.layers; }};
}

} // namespace rackcast::workload
