#include "models/workload/layers/transformer.h"
#include "sim/arithmetic.h"

namespace rackcast::workload {
namespace {

/// Multi-head or grouped-query attention. A rank has at least one whole KV head.
void describe_attention(PartWriter& out) {
  const catalog::ModelShape& model = out.model();
  const std::int64_t tokens = out.rank().tokens;
  const std::int64_t heads = model.heads / out.rank().tp;
  const std::int64_t kv_heads = ceil_div(model.kv_head_count(), out.rank().tp);
  const int head_dim = model.query_dim();

  add_stream_norm(out);
  out.linear({.tokens = tokens,
              .inputs = model.hidden,
              .outputs = (heads + 2 * kv_heads) * head_dim,
              .split = Linear::Split::column,
              .bias = model.bias || model.qkv_bias,
              .pieces = {heads * head_dim, kv_heads * head_dim, kv_heads * head_dim}});
  if (model.qk_norm) {
    add_norm(out, {.fused = 2}, {tokens * heads, head_dim}, {tokens * kv_heads, head_dim});
  }
  attend(out, {.heads = heads,
               .kv_heads = kv_heads,
               .head_dim = head_dim,
               .value_dim = head_dim,
               .rotated_width = (heads + kv_heads) * head_dim,
               .cached_width = 2 * kv_heads * head_dim});
  add_residual(out);
}

} // namespace

PartKind attention_part() {
  return {.applies = [](const catalog::ModelShape& model, PartPlace place,
                        int /*layer*/) { return place == PartPlace::mixer && model.is_transformer(); },
          .describe = describe_attention};
}

} // namespace rackcast::workload
