#include "models/workload/layers/transformer.h"

namespace rackcast::workload {

PartKind mlp_part() {
  return {.applies =
              [](const catalog::ModelShape& model, PartPlace place, int layer) {
                return place == PartPlace::feed_forward && model.is_transformer() && !model.parallel_block &&
                       model.feed_forward_of(layer) == catalog::FeedForward::dense;
              },
          .describe =
              [](PartWriter& out) {
                add_stream_norm(out);
                out.within(catalog::Module::mlp, [&] { dense_feed_forward(out, out.model().ffn_width()); });
                add_residual(out);
              }};
}

} // namespace rackcast::workload
