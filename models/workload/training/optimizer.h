#pragma once

#include <array>

namespace rackcast::workload {

enum class Optimizer { adam, muon, lamb };
constexpr auto names_of(Optimizer /*tag*/) {
  return std::array{"adam", "muon", "lamb"};
}

} // namespace rackcast::workload
