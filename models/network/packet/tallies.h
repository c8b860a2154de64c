#pragma once

#include "models/network/packet/footprint.h"

namespace rackcast::network::packet {

/// Measures what an episode does to the fabric's counters, and enters the like for one that is reused.
class Tallies {
public:
  Tallies(Forwarding& fabric, const EventWheel& wheel) : fabric_(fabric), wheel_(wheel) {}

  /// The counters of the footprint's ports so far, with what shortcuts have skipped.
  [[nodiscard]] Tally read(const Footprint& footprint) const;
  /// What has been added to an earlier reading by `share` of the footprint's traffic. If that is local, the
  /// bytes are left out, and a port's signals are divided among its users by their bytes.
  [[nodiscard]] Tally since(const Tally& before, const Footprint& footprint, double share) const;
  /// Enters `factor` times the tally, over a span of the run's clock.
  void enter(const Tally& tally, double factor, Time from, Time to) const;

private:
  Forwarding& fabric_;
  const EventWheel& wheel_;
};

} // namespace rackcast::network::packet
