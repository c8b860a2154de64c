#include "models/collective/algorithm.h"

#include <algorithm>

namespace rackcast {

bool Algorithm::does(CollectiveOp op) const {
  return std::ranges::find(ops, op) != ops.end();
}

std::span<const Algorithm> algorithms() {
  static const std::array table{
      ring_algorithm(),      //
      tree_algorithm(),      //
      nvls_algorithm(),      //
      nvls_tree_algorithm(), //
      sharp_algorithm(),     //
      pat_algorithm(),       //
  };
  return table;
}

} // namespace rackcast
