#include "validation/rows/rows.h"

namespace rackcast {

RowScenario collective_row(const Row& row, const Catalog& /*catalog*/) {
  row.fail("collective rows cannot be predicted yet");
}

} // namespace rackcast
