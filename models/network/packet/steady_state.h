#pragma once

#include "models/network/packet/nics.h"

namespace rackcast::network::packet {

/// Skips ahead once rates and queues have settled. The packets under way stay where they are while their
/// clock stands still, and each message loses the packets that would have passed meanwhile.
class SteadyState {
public:
  /// `recovery` is the congestion control's recovery_time().
  SteadyState(Nics& nics, const Settings& settings, Time packet_time, Time recovery);

  /// A message has begun or ended, or the fabric has changed. `now` is on the packets' clock.
  void disturb(Time now) {
    if (!looks_.empty()) {
      book();
      looks_.clear();
      allowed_ = {};
    }
    window_ = first_window_;
    next_look_ = now + window_;
  }

  [[nodiscard]] bool may_skip() const { return allowed_ > Time{}; }

  /// Called between slots, with the number of events so far. Skips no more than `most`.
  void advance(Time now, std::int64_t events, Time most) {
    if (allowed_ > Time{}) {
      skip(now, most);
    } else if (now >= next_look_ && events >= next_look_events_) {
      look(now, events);
    }
  }

private:
  struct Progress {
    std::int64_t sent = 0;
    std::int64_t delivered = 0;
  };
  struct Look {
    Time time;
    Counts counts;
    /// By queue pair.
    std::vector<Progress> progress;
    /// Since the look before.
    Peaks peaks;
  };
  struct Flow {
    QueuePairId id = 0;
    double packets_per_s = 0;
    /// The fraction of a packet that earlier skips left over.
    double carry = 0;
  };

  void look(Time now, std::int64_t events);
  /// Fills flows_ if the last two windows agree.
  bool settled();
  [[nodiscard]] bool held_back(QueuePairId id) const;
  void skip(Time now, Time most);
  void book();

  Nics& nics_;
  Time recovery_;
  Time first_window_;
  Time window_;
  Time next_look_;
  std::int64_t next_look_events_ = 0;
  /// The latest three, which bound two windows.
  std::vector<Look> looks_;
  std::vector<Flow> flows_;
  /// How much more may be skipped before the rates are measured again, and how much the counts have yet to
  /// get.
  Time allowed_;
  Time unbooked_;
  /// On the run's clock.
  Time unbooked_from_;
  Time unbooked_until_;
};

} // namespace rackcast::network::packet
