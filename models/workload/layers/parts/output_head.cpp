#include "models/workload/layers/transformer.h"

namespace rackcast::workload {

/// On a stage without the embedding, the head keeps its own copy of tied weights.
PartKind output_head_part() {
  return {.applies = [](const catalog::ModelShape& model, PartPlace place,
                        int /*layer*/) { return place == PartPlace::output && model.is_transformer(); },
          .describe =
              [](PartWriter& out) {
                predict_tokens(out, out.model().tied_embeddings && out.rank().ends_together);
              }};
}

} // namespace rackcast::workload
