#pragma once

#include "validation/acceptance/curve.h"

#include <map>

namespace rackcast::validation {

/// For each row, a number that it shares with the rows that should take equally long.
using WorkNumbers = std::map<const Case*, std::size_t>;

/// How much single rows vary by chance. Among thousands of noisy bands some would pass any fixed limit.
///
/// Noise is taken from how siblings differ in the step from one size to the next. A fault slows neighbouring
/// sizes alike, and so does not count as noise.
class Noise {
public:
  Noise(std::span<const Curve> curves, const WorkNumbers& works);

  /// The factor by which chance may move the median of `rows` rows of a band, anywhere among all the curves.
  /// With `siblings`, it is of that median over theirs. One, where too few siblings show the noise.
  [[nodiscard]] double reach(const Curve& curve, SizeBand band, std::size_t rows,
                             std::size_t siblings = 0) const;

private:
  /// By table and band, the standard deviation of the logarithm of a row's time.
  std::map<std::string_view, std::map<SizeBand, double>> of_a_row_;
  /// How many standard deviations the worst of all the bands is unlikely to reach.
  double deviations_ = 0;
};

} // namespace rackcast::validation
