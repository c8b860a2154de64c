#include "models/workload/layers/attention_heads.h"
#include "models/workload/layers/transformer.h"
#include "sim/arithmetic.h"

namespace rackcast::workload {
namespace {

/// Attention and the MLP read one norm's output and add to one sum. Their first projections are then one GEMM
/// and so are their last, which halves the layer's tensor-parallel collectives.
void describe_parallel_block(PartWriter& out) {
  const catalog::ModelShape& model = out.model();
  const GroupedHeads heads{out};
  const std::int64_t width = ceil_div(model.ffn_width(), out.rank().tp);
  Linear both = heads.projection();
  both.outputs += model.gated_mlp ? 2 * width : width;
  both.pieces.insert(both.pieces.end(), model.gated_mlp ? 2 : 1, width);

  add_stream_norm(out);
  out.linear(both);
  heads.prepare();
  attend_heads(out, heads.core());
  out.within(catalog::Module::mlp, [&] { activate(out, 1.0 * both.tokens * width); });
  out.linear({both.tokens, heads.core().heads * heads.core().value_dim + width, model.hidden,
              Linear::Split::row, model.bias});
  add_residual(out);
}

} // namespace

PartKind parallel_block_part() {
  return {.applies =
              [](const catalog::ModelShape& model, PartPlace place, int /*layer*/) {
                return place == PartPlace::mixer && model.is_transformer() && model.parallel_block;
              },
          .describe = describe_parallel_block,
          .precedence = 1,
          .variant = mixer_variant};
}

} // namespace rackcast::workload
