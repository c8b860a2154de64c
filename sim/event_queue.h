#pragma once

#include "rackcast/units.h"
#include "sim/callback.h"

#include <array>
#include <bit>
#include <vector>

namespace rackcast {

/// A radix heap: events leave by time, then in the order that they were added. Ranks in lockstep make large
/// runs of equal times, which cost nothing to order here. No event may be earlier than now().
class EventQueue {
public:
  void push(Time time, Callback callback) {
    const auto bucket = std::bit_width(static_cast<std::uint64_t>(time.picoseconds() ^ now_.picoseconds()));
    const std::uint64_t bit = std::uint64_t{1} << bucket;
    if ((occupied_ & bit) == 0 || time < earliest_[bucket]) {
      earliest_[bucket] = time;
    }
    occupied_ |= bit;
    buckets_[bucket].push_back({time, callback});
  }

  [[nodiscard]] Time now() const { return now_; }
  [[nodiscard]] bool empty() const { return occupied_ == 0; }
  [[nodiscard]] bool due_now() const { return (occupied_ & 1U) != 0; }
  /// The queue must not be empty.
  [[nodiscard]] Time next_time() const { return earliest_[std::countr_zero(occupied_)]; }

  /// Removes the first event and moves now() to its time. The queue must not be empty.
  Callback pop() {
    if (!due_now()) {
      advance();
    }
    const Callback callback = buckets_[0][head_++].callback;
    if (head_ == buckets_[0].size()) {
      buckets_[0].clear();
      head_ = 0;
      occupied_ &= ~std::uint64_t{1};
    }
    return callback;
  }

private:
  struct Event {
    Time time;
    Callback callback;
  };

  void advance() {
    const int first = std::countr_zero(occupied_);
    now_ = earliest_[first];
    occupied_ &= occupied_ - 1;
    for (const Event& event : buckets_[first]) {
      push(event.time, event.callback);
    }
    buckets_[first].clear();
  }

  /// Bucket b holds the events whose time first differs from now in bit b - 1.
  std::array<std::vector<Event>, 64> buckets_;
  std::array<Time, 64> earliest_{};
  std::uint64_t occupied_ = 0;
  std::size_t head_ = 0;
  Time now_;
};

} // namespace rackcast
