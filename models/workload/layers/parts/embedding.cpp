#include "models/workload/layers/transformer.h"

namespace rackcast::workload {

PartKind embedding_part() {
  return {.applies = [](const catalog::ModelShape& model, PartPlace place,
                        int /*layer*/) { return place == PartPlace::input && model.is_transformer(); },
          .describe = [](PartWriter& out) { embed_tokens(out, false); }};
}

} // namespace rackcast::workload
