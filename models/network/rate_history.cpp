#include "models/network/rate_history.h"

#include "sim/literals.h"

#include <algorithm>

namespace rackcast::network {

Time history_interval(Time duration) {
  Time interval = 1_us;
  while (duration.picoseconds() / most_intervals >= interval.picoseconds()) {
    interval += interval;
  }
  return interval;
}

void RateHistory::cover(Time duration) {
  if (duration.picoseconds() < interval_.picoseconds() * std::ssize(amounts_)) {
    return;
  }
  const Time wanted = history_interval(duration);
  for (interval_ = amounts_.empty() ? wanted : interval_; interval_ < wanted; interval_ += interval_) {
    amounts_.resize(amounts_.size() + amounts_.size() % 2);
    for (std::size_t i = 0; i < amounts_.size() / 2; ++i) {
      amounts_[i] = amounts_[2 * i] + amounts_[2 * i + 1];
    }
    amounts_.resize(amounts_.size() / 2);
  }
  amounts_.resize(duration.picoseconds() / interval_.picoseconds() + 1);
}

void RateHistory::add(Time from, Time to, double amount) {
  if (amount == 0) {
    return;
  }
  const std::int64_t begin = std::max(from - origin_, Time{}).picoseconds();
  const std::int64_t end = std::max((to - origin_).picoseconds(), begin + 1);
  // Most spans lie in the last interval, or in the one after it.
  const std::int64_t covered = interval_.picoseconds() * std::ssize(amounts_);
  if (begin >= covered && end <= covered + interval_.picoseconds() && std::ssize(amounts_) < most_intervals) {
    amounts_.push_back(amount);
    return;
  }
  if (begin >= covered - interval_.picoseconds() && end <= covered) {
    amounts_.back() += amount;
    return;
  }
  cover(Time::from_picoseconds(end - 1));
  const std::int64_t interval = interval_.picoseconds();
  const double density = amount / static_cast<double>(end - begin);
  for (std::int64_t index = begin / interval; index * interval < end; ++index) {
    amounts_[index] += density * static_cast<double>(std::min(end, (index + 1) * interval) -
                                                     std::max(begin, index * interval));
  }
}

Time RateHistory::boundary_after(Time now) const {
  const std::int64_t interval = history_interval(now - origin_).picoseconds();
  return origin_ + Time::from_picoseconds(((now - origin_).picoseconds() / interval + 1) * interval);
}

std::vector<double> RateHistory::amounts(Time end) const {
  RateHistory whole = *this;
  whole.cover(end - origin_);
  return std::move(whole.amounts_);
}

} // namespace rackcast::network
