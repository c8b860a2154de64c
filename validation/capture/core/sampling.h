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

/// Under a power limit the clock of back-to-back GEMMs swings for up to about 3 s (CUTLASS, "GEMM Performance
/// Measurement Methodology Guidelines"). Follows a warm-up, and says when its pace has stopped changing.
class Settling {
public:
  static constexpr double window_s = 0.15;
  static constexpr int steady_windows = 3;
  static constexpr double steady_within = 0.01;
  static constexpr double longest_s = 3;

  /// Takes the time of the next of a run of equal samples.
  void add(double seconds) {
    total_s_ += seconds;
    open_s_ += seconds;
    ++open_samples_;
    if (open_s_ >= window_s) {
      paces_.push_back(open_s_ / open_samples_);
      open_s_ = 0;
      open_samples_ = 0;
    }
  }

  [[nodiscard]] bool is_done() const {
    if (total_s_ >= longest_s || paces_.size() < steady_windows) {
      return total_s_ >= longest_s;
    }
    const auto [fastest, slowest] = std::minmax_element(paces_.end() - steady_windows, paces_.end());
    return *slowest <= *fastest * (1 + steady_within);
  }

private:
  double total_s_ = 0;
  /// The window that is being filled.
  double open_s_ = 0;
  int open_samples_ = 0;
  /// The mean sample of each full window.
  std::vector<double> paces_;
};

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
