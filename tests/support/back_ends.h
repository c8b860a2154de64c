#pragma once

#include <string>
#include <vector>

namespace rackcast {

/// The back ends of this build that move bytes as a fluid, by their names in a scenario.
inline std::vector<std::string> fluid_back_ends() {
  return {"analytic", "flow"};
}

} // namespace rackcast
