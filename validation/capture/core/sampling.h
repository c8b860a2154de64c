#pragma once

// How a case is timed. A sample is a number of calls back to back, between two CUDA events.

#include "core/elements.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace rackcast::capture {

constexpr int warm_up_samples = 3;
constexpr int timed_samples = 7;
constexpr double sample_s = 0.015;

/// Enough calls of `call_s` each to last `span_s`, within what a graph or a launch queue holds with ease.
inline int calls_to_fill(double span_s, double call_s) {
  return static_cast<int>(std::clamp(std::ceil(span_s / std::max(call_s, 1e-6)), 1.0, 500.0));
}

/// Every rank must make the same calls, so their number comes from the size and not from a trial.
constexpr int calls_per_exchange_sample(std::int64_t bytes) {
  return static_cast<int>(std::clamp<std::int64_t>(512 * mib / bytes, 2, 20));
}

struct SampleSummary {
  double median;
  /// The range of the samples over their median.
  double spread;
};

/// Of an odd number of samples.
inline SampleSummary summarise(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  const double median = samples[samples.size() / 2];
  return {median, (samples.back() - samples.front()) / median};
}

} // namespace rackcast::capture
