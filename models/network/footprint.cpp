#include "models/network/footprint.h"

#include "models/network/packet/port.h"
#include "models/network/packet/queue_pair.h"
#include "models/network/packet/statistics.h"

namespace rackcast::network {

void estimate_memory(BackEnd kind, std::int64_t links, NetworkLoad load, MemoryEstimate& estimate) {
  // A route has at least four links, which its path and the back end both list.
  constexpr double transfer = sizeof(Transfer) + sizeof(topology::Path) + sizeof(topology::LinkShare) * 2 * 4;
  estimate.add({load.transfers * transfer, "the flows under way", "use fewer ranks or flows"});
  if (kind != BackEnd::packet) {
    return;
  }
  using namespace packet;
  constexpr double port = sizeof(Port) + sizeof(PortLane) + sizeof(PauseState) + 2 * sizeof(PortCounts) +
                          sizeof(DepthHistory) + sizeof(PortHistory);
  estimate.add({static_cast<double>(links) * port, "the packet back end's ports",
                "use network: flow, simulate fewer nodes"});
  estimate.add({load.connections * (sizeof(QueuePair) + sizeof(Message)), "the packet back end's queue pairs",
                "use network: flow, use fewer ranks"});
}

} // namespace rackcast::network
