#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

namespace rackcast {

/// These need at least one value.
inline double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// On the straight line between the two nearest of the values, which are in rising order.
inline double quantile_of_sorted(std::span<const double> sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)], place - std::floor(place));
}

/// The same for values in any order.
inline double quantile_of(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return quantile_of_sorted(values, share);
}

/// The mean of the largest of `draws` standard normal values, to about 0.03. It is the quantile at Blom's
/// plotting position, by Tukey's lambda distribution.
inline double expected_largest_normal(int draws) {
  const double share = (draws - 0.375) / (draws + 0.25);
  return 4.91 * (std::pow(share, 0.14) - std::pow(1 - share, 0.14));
}

} // namespace rackcast
