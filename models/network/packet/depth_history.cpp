#include "models/network/packet/depth_history.h"

#include "sim/arithmetic.h"
#include "sim/literals.h"

#include <algorithm>

namespace rackcast::packet {

Time DepthHistory::interval_for(Time duration) {
  Time interval = 1_us;
  while (duration.picoseconds() / interval.picoseconds() >= most_intervals) {
    interval += interval;
  }
  return interval;
}

void DepthHistory::extend(Time now) {
  closed_.push_back(peak_);
  const Time wanted = interval_for(now);
  for (interval_ = std::max(interval_, 1_us); interval_ < wanted; interval_ += interval_) {
    closed_.resize(round_up(closed_.size(), 2U), depth_);
    for (std::size_t i = 0; i < closed_.size() / 2; ++i) {
      closed_[i] = std::max(closed_[2 * i], closed_[2 * i + 1]);
    }
    closed_.resize(closed_.size() / 2);
  }
  const std::int64_t open = now.picoseconds() / interval_.picoseconds();
  closed_.resize(open + 1, depth_);
  peak_ = closed_.back();
  closed_.pop_back();
  interval_ends_ = Time::from_picoseconds((open + 1) * interval_.picoseconds());
}

std::vector<std::int64_t> DepthHistory::peaks(Time end) const {
  DepthHistory whole = *this;
  whole.extend(end);
  whole.closed_.push_back(whole.peak_);
  return whole.closed_;
}

} // namespace rackcast::packet
