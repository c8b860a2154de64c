#include "models/network/packet/nics.h"

#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::network::packet {
namespace {

/// For each blocked lane, the blocked lanes at its far switch that hold packets which it brought.
std::vector<std::vector<LaneId>> lanes_waited_for(const Forwarding& fabric) {
  std::vector<std::vector<LaneId>> waits(fabric.lanes().size());
  for (LaneId lane = 0; lane < std::ssize(waits); ++lane) {
    const PacketQueue& queue = fabric.lanes()[lane].packets;
    for (std::uint32_t place = 0; fabric.blocked(lane) && place < queue.size(); ++place) {
      const LaneId from = queue[place].ingress;
      if (from != none && fabric.blocked(from) && (waits[from].empty() || waits[from].back() != lane)) {
        waits[from].push_back(lane);
      }
    }
  }
  return waits;
}

/// A cycle of lanes that each wait for the next, or nothing.
std::vector<LaneId> find_deadlock(const Forwarding& fabric) {
  std::vector<std::vector<LaneId>> waits = lanes_waited_for(fabric);
  std::vector<bool> on_trail(waits.size());
  std::vector<LaneId> trail;
  for (LaneId start = 0; start < std::ssize(waits); ++start) {
    for (trail = {start}; !trail.empty();) { // A depth-first search that uses up each edge as it goes.
      const LaneId lane = trail.back();
      on_trail[lane] = !waits[lane].empty();
      if (waits[lane].empty()) {
        trail.pop_back();
        continue;
      }
      const LaneId next = waits[lane].back();
      waits[lane].pop_back();
      if (on_trail[next]) {
        return {std::ranges::find(trail, next), trail.end()};
      }
      trail.push_back(next);
    }
  }
  return {};
}

std::string describe_deadlock(const std::vector<LaneId>& cycle, const Forwarding& fabric,
                              const topology::Graph& graph, const Settings& settings) {
  std::vector<std::string> links;
  links.reserve(cycle.size());
  for (const LaneId lane : cycle) {
    links.push_back(graph.link_name(fabric.link_of(lane)));
  }
  const bool pfc = settings.flow_control == FlowControl::pfc;
  return fmt::format(
      "the fabric is in {} deadlock, in which {} each wait for the next; {}", pfc ? "PFC" : "credit",
      join_words(links, "and"),
      pfc ? "set cluster.fabric.buffer.watchdog, or use a congestion control that avoids pauses"
          : "the routes round a dead link form a cycle, so mend the link");
}

std::string cause_of_failure(QueuePairId id, const Forwarding& fabric, const topology::Graph& graph,
                             const Settings& settings) {
  for (const LinkId link : fabric.router.links(id)) {
    if (!graph.alive(link)) {
      return fmt::format("{} is dead and no other way is left; mend it sooner with another fault",
                         graph.link_name(link));
    }
  }
  if (const std::vector<LaneId> cycle = find_deadlock(fabric); !cycle.empty()) {
    return describe_deadlock(cycle, fabric, graph, settings);
  }
  for (LinkId link = 0; link < std::ssize(fabric.ports()); ++link) {
    if (const Port& port = fabric.ports()[link];
        port.to_nic && port.blocked != 0 && settings.flow_control == FlowControl::pfc) {
      return fmt::format("a pause storm from {} has stopped {}; end it sooner, or contain it with "
                         "cluster.fabric.buffer.watchdog",
                         graph.vertex_name(port.peer), graph.link_name(link));
    }
  }
  const Counts counts = fabric.counts();
  const auto worst = std::ranges::max_element(counts.ports, {}, &PortCounts::drops);
  if (worst->drops > 0) {
    return fmt::format("packets are being lost, most of them on {}; {}",
                       graph.link_name(static_cast<LinkId>(worst - counts.ports.begin())),
                       settings.loss_rate > 0 ? "lower cluster.fabric.loss_rate"
                                              : "turn on cluster.fabric.pfc, with enough headroom");
  }
  return "nothing was lost, but its packets take longer than that; raise "
         "cluster.fabric.transport.ack_timeout";
}

} // namespace

std::string explain_failure(QueuePairId id, const Forwarding& fabric, const Topology& topology,
                            const Settings& settings) {
  const topology::Graph& graph = topology.graph();
  const std::span<const LinkId> links = fabric.router.links(id);
  const catalog::TransportSpec& transport = settings.spec.transport;
  return fmt::format(
      "the queue pair from {} to {} gave up after {} of {}: {}",
      graph.vertex_name(graph.link(links.front()).from), graph.vertex_name(graph.link(links.back()).to),
      counted(transport.retry_limit + 1, "timeout"), format_seconds(transport.ack_timeout.seconds()),
      cause_of_failure(id, fabric, graph, settings));
}

} // namespace rackcast::network::packet
