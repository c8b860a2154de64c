#include "models/workload/layers/attention_heads.h"
#include "models/workload/layers/transformer.h"

namespace rackcast::workload {
namespace {

/// Multi-head or grouped-query attention, over all keys or some.
void describe_attention(PartWriter& out) {
  const GroupedHeads heads{out};
  add_stream_norm(out);
  out.linear(heads.projection());
  heads.prepare();
  attend(out, heads.core());
  add_residual(out);
}

} // namespace

PartKind attention_part() {
  return {.applies =
              [](const catalog::ModelShape& model, PartPlace place, int layer) {
                return place == PartPlace::mixer && model.is_transformer() &&
                       is_attention(model.mixer_of(layer));
              },
          .describe = describe_attention,
          .variant = mixer_variant};
}

} // namespace rackcast::workload
