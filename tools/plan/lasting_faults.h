#pragma once

#include "models/scenario/faults.h"

#include <algorithm>

namespace rackcast::plan {

/// Leaves a cluster as it is in the end: with the faults that never pass, all from time zero.
inline void keep_lasting_faults(std::vector<scenario::Fault>& faults) {
  std::erase_if(faults, [](const scenario::Fault& fault) { return fault.duration.has_value(); });
  std::ranges::stable_sort(faults, {}, &scenario::Fault::at);
  for (scenario::Fault& fault : faults) {
    fault.at = {};
  }
}

} // namespace rackcast::plan
