#pragma once

#include <concepts>

namespace rackcast {

template <std::integral A, std::integral B>
constexpr auto ceil_div(A value, B divisor) {
  return (value + divisor - 1) / divisor;
}

template <std::integral A, std::integral B>
constexpr auto round_up(A value, B multiple) {
  return ceil_div(value, multiple) * multiple;
}

} // namespace rackcast
