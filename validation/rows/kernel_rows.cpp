#include "validation/rows/rows.h"

namespace rackcast {

RowScenario gemm_row(const Row& row, const Catalog& /*catalog*/) {
  row.fail("gemm rows cannot be predicted yet");
}

RowScenario attention_row(const Row& row, const Catalog& /*catalog*/) {
  row.fail("attention rows cannot be predicted yet");
}

RowScenario memory_row(const Row& row, const Catalog& /*catalog*/) {
  row.fail("memory rows cannot be predicted yet");
}

} // namespace rackcast
