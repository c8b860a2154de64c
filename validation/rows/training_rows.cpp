#include "validation/rows/rows.h"

namespace rackcast {

RowScenario training_row(const Row& row, const Catalog& /*catalog*/) {
  row.fail("training rows cannot be predicted yet");
}

RowScenario ddp_scaling_row(const Row& row, const Catalog& /*catalog*/) {
  row.fail("ddp_scaling rows cannot be predicted yet");
}

} // namespace rackcast
