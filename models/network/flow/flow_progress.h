#pragma once

#include "models/network/rate_history.h"
#include "sim/callback.h"

#include <limits>

namespace rackcast::network {

inline constexpr Time never = Time::from_picoseconds(std::numeric_limits<std::int64_t>::max());

/// A transfer on the flow back end.
struct FlowProgress {
  /// Those left at `since`.
  double bytes = 0;
  Time latency;
  /// Empty once it has ended.
  Callback done;
  Time start;
  Time since;
  /// Its max-min rate, and what its congestion control makes of that.
  double fair_rate = 0;
  double rate = 0;
  Time end = never;
  /// Of the event that counts. It is not moved when the flow slows down, and is after `end` only while the
  /// flow is `hastened`.
  Time wake = never;
  /// The bytes that its max-min rate should have moved beyond those that it did. See ChangeBatch.
  double owed = 0;
  RateHistory* history = nullptr;
  bool hastened = false;
  bool coupled = false;
};

} // namespace rackcast::network
