#pragma once

#include "rackcast/units.h"

#include <vector>

namespace rackcast {

/// Numbered across the cluster, node by node.
using GpuId = std::int32_t;
/// A directed link, or a pool of parallel links that traffic is spread over.
using LinkId = std::int32_t;

struct LinkShare {
  LinkId link;
  /// Bytes on the link for each byte of the transfer.
  double weight;
};

/// The links that one transfer crosses, each listed once. A Path with only `links` set is valid, and is never
/// routed again.
struct Path {
  std::vector<LinkShare> links;
  /// Of its slowest route.
  Time latency;
};

} // namespace rackcast
