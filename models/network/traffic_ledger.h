#pragma once

#include "models/topology/path.h"

namespace rackcast {

/// The bytes that jobs have moved. Jobs enter them, because shortcuts keep much of it from the back end.
struct TrafficLedger {
  /// By LinkId.
  std::vector<double> link_bytes;
  /// Payload, counted once.
  double delivered_bytes = 0;

  void add(const Path& path, double bytes) {
    for (const LinkShare& share : path.links) {
      link_bytes[share.link] += share.weight * bytes;
    }
  }
};

} // namespace rackcast
