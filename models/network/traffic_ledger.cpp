#include "models/network/traffic_ledger.h"

namespace rackcast::network {

void TrafficLedger::add(const topology::Path& path, double bytes, int user) {
  if (!link_bytes.empty()) {
    for (const topology::LinkShare& share : fixed_links(path)) {
      link_bytes[share.link] += share.weight * bytes;
    }
  }
  if (bytes_by_user && bytes > 0) {
    for (const topology::LinkShare& share : path.links) {
      (*bytes_by_user)[{share.link, user}] += share.weight * bytes;
    }
  }
}

} // namespace rackcast::network
