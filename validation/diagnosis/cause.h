#pragma once

#include <optional>
#include <string_view>

namespace rackcast::validation::diagnosis {

/// A defect that accounts for a fault.
struct Cause {
  /// A fixed word for scripts, such as "slow_nic".
  std::string_view name;
  /// The fraction of its rate that the part has left, where the defect has a severity.
  std::optional<double> capacity;
};

} // namespace rackcast::validation::diagnosis
