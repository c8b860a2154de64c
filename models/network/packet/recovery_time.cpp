#include "models/network/packet/recovery_time.h"

#include "sim/literals.h"

namespace rackcast::network::packet {

Time recovery_time(const Settings& settings, Rate line_rate) {
  constexpr int bursts = 8;
  constexpr int notifications_in_a_burst = 32;
  constexpr double recovered = 0.9;
  constexpr double growth = 1.25;
  if (!settings.needs.notification_interval) {
    return {};
  }
  const Time round_trip = 10_us;
  const std::unique_ptr<CongestionControl> control =
      settings.control.make({.line_rate = line_rate,
                             .round_trip = round_trip,
                             .longest_round_trip = round_trip,
                             .packet = Bytes{settings.mtu + settings.header}});
  // A control may undo one burst at once, and lower its sights only when another follows.
  Time now;
  for (int burst = 0; burst < bursts; ++burst) {
    now += settings.needs.settling_time.value_or(Time{});
    for (int count = 0; count < notifications_in_a_burst; ++count) {
      now += std::max(*settings.needs.notification_interval, 1_us);
      control->on_feedback(now, {.kind = Feedback::Kind::notification});
    }
  }
  for (Time waited = round_trip; waited < 1000_ms; waited = waited * growth) {
    if (control->allowance(now + waited).rate >= line_rate * recovered) {
      return waited;
    }
  }
  return Time::horizon();
}

} // namespace rackcast::network::packet
