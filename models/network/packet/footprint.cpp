#include "models/network/packet/footprint.h"

#include "models/network/packet/rehearsal.h"
#include "models/topology/link_role.h"

#include <cmath>
#include <map>
#include <stdexcept>

namespace rackcast::network::packet {
namespace {

/// In a shorter time, the order in which single packets meet still counts.
constexpr double least_packet_times = 1000;

double rate_of(const Port& port) {
  return 1e12 / port.picoseconds_per_byte;
}

} // namespace

std::optional<Ends> ends_of(const topology::Path& path, const Topology& topology) {
  if (const auto nics = path.connection ? topology.nics_of(*path.connection) : std::nullopt) {
    return Ends{nics->first, nics->second, path.connection->flow, none, path.connection->traffic_class};
  }
  if (std::ranges::none_of(path.links, [&topology](const topology::LinkShare& share) {
        return topology.on_fabric(share.link);
      })) {
    return std::nullopt;
  }
  if (path.links.size() > 1) {
    throw std::logic_error("the packet back end was given a sum of connections");
  }
  const topology::Connection tag = path.connection.value_or(topology::Connection{});
  return Ends{none, none, tag.flow, path.links.front().link, tag.traffic_class};
}

/// All that one queue pair sends.
struct Surveyor::Flow {
  QueuePairId id = none;
  double payload = 0;
  double packets = 0;
  double bytes = 0;
  double ack_bytes = 0;
  /// On the wire, in bytes a second.
  double rate = 0;
};

Surveyor::Surveyor(Nics& nics, const Topology& topology, const Settings& settings, bool marks_linger)
    : nics_(nics), topology_(topology), settings_(settings), marks_linger_(marks_linger),
      local_(settings.routing_traits.pinned && !settings.times_losses && !topology.takes_detours() &&
             topology.cluster().fabric.planes == 1) {
  if (local_ && settings.flow_control == FlowControl::pfc) {
    buffers_ = shared_buffers(topology, settings);
  }
}

Footprint Surveyor::survey(std::span<const Recurrences::Messages> messages,
                           const Recurrences::Rehearse& rehearse) const {
  constexpr double most_latency = 0.2;
  if (!local_) {
    return {.demands = {{.link = whole_fabric(), .queue_pairs = 1}}};
  }
  const std::vector<Flow> flows = flows_of(messages);
  Footprint footprint{.local = true,
                      .traffic_class = nics_.fabric.router.ends(flows.front().id).traffic_class};
  add_up(flows, footprint);
  const std::span<const Port> ports = nics_.fabric.ports();
  if (std::ranges::any_of(footprint.demands, [&](const Demand& demand) { return !ports[demand.link].up; })) {
    return footprint;
  }
  footprint.paced = std::ranges::all_of(footprint.demands, [this](const Demand& demand) {
    return demand.load <= full_load && absorbs(demand.link, demand.queue_pairs);
  });
  if (footprint.paced) {
    Rehearsal rehearsal{nics_, topology_, settings_, false};
    footprint.idle_time = rehearse(rehearsal.engine, rehearsal, true);
  } else {
    time_bursts(rehearse, footprint);
  }

  double sending_s = 0;
  double packet_s = 0;
  for (const Flow& flow : flows) {
    sending_s = std::max(sending_s, flow.bytes / flow.rate);
    packet_s = std::max(packet_s, settings_.mtu / rate_of(ports[nics_.fabric.router.links(flow.id).front()]));
  }
  if (footprint.idle_time && footprint.idle_time->whole.seconds() < least_packet_times * packet_s) {
    footprint.idle_time.reset();
  }
  footprint.paced = footprint.paced && footprint.idle_time;
  footprint.fluid = footprint.paced && sending_s >= (1 - most_latency) * footprint.idle_time->whole.seconds();
  return footprint;
}

std::vector<Surveyor::Flow> Surveyor::flows_of(std::span<const Recurrences::Messages> messages) const {
  constexpr double acks_for_a_credit = 4;
  const double mtu = settings_.mtu;
  std::map<QueuePairId, Flow> by_id;
  for (const auto& [each, count] : messages) {
    const QueuePairId id = nics_.connect(ends_of(*each.path, topology_).value());
    const double payload = std::round(each.bytes);
    const double packets = std::max(std::ceil(payload / mtu), 1.0);
    const double bytes = payload + packets * settings_.header + settings_.first_header;
    const double ack_every =
        std::clamp<double>(std::ceil(each.credit / acks_for_a_credit / mtu), 1, settings_.ack_every);
    const double line_rate = rate_of(nics_.fabric.ports()[nics_.fabric.router.links(id).front()]);
    Flow& flow = by_id[id];
    flow.id = id;
    flow.payload += count * payload;
    flow.packets += count * packets;
    flow.bytes += count * bytes;
    flow.ack_bytes += count * std::ceil(packets / ack_every) * settings_.ack_size;
    flow.rate =
        std::max(flow.rate,
                 std::min(each.cap.bytes_per_s() * std::max(bytes, 1.0) / std::max(payload, 1.0), line_rate));
  }
  std::vector<Flow> flows;
  flows.reserve(by_id.size());
  for (const auto& [id, flow] : by_id) {
    flows.push_back(flow);
  }
  return flows;
}

void Surveyor::add_up(std::span<const Flow> flows, Footprint& footprint) const {
  struct Sum {
    int queue_pairs = 0;
    double rate = 0;
    PortCounts counts;
  };
  std::map<LinkId, Sum> sums;
  for (const Flow& flow : flows) {
    const std::span<const LinkId> route = nics_.fabric.router.links(flow.id);
    footprint.senders.emplace_back(flow.id, Rate::from_bytes_per_s(flow.rate));
    footprint.sending_ports.push_back(route.front());
    footprint.traffic.totals.packet_hops += flow.packets * static_cast<double>(route.size());
    for (const LinkId link : route) {
      Sum& out = sums[link];
      ++out.queue_pairs;
      out.rate += flow.rate;
      out.counts.bytes += flow.bytes;
      out.counts.payload += flow.payload;
      Sum& back = sums[topology::reverse(link)];
      back.rate += flow.rate * flow.ack_bytes / std::max(flow.bytes, 1.0);
      back.counts.bytes += flow.ack_bytes;
    }
  }
  std::ranges::sort(footprint.sending_ports);
  footprint.sending_ports.erase(std::ranges::unique(footprint.sending_ports).begin(),
                                footprint.sending_ports.end());
  for (const auto& [link, sum] : sums) {
    if (sum.queue_pairs > 0) {
      footprint.demands.push_back({link, sum.queue_pairs, sum.rate / rate_of(nics_.fabric.ports()[link])});
      footprint.traffic.ports.push_back({link, sum.counts});
    }
  }
  for (const auto& [link, sum] : sums) {
    if (sum.queue_pairs == 0) {
      footprint.traffic.ports.push_back({link, sum.counts});
    }
  }
}

/// Bursts do no harm if every link has time to spare for them, and their queues bring no pause and hardly a
/// mark.
void Surveyor::time_bursts(const Recurrences::Rehearse& rehearse, Footprint& footprint) const {
  constexpr double most_busy = 0.95;
  const double most_marked = marks_linger_ ? 0 : 1e-3;
  Rehearsal rehearsal{nics_, topology_, settings_, true};
  const std::optional<Recurrences::Timing> time = rehearse(rehearsal.engine, rehearsal, false);
  if (!time) {
    return;
  }
  const std::span<Tally::Entry> ports = std::span{footprint.traffic.ports}.first(footprint.demands.size());
  const auto switch_of = [this](LinkId link) { return topology_.graph().link(link).from; };
  std::map<topology::VertexId, std::int64_t> held;
  for (const Tally::Entry& port : ports) {
    held[switch_of(port.link)] += rehearsal.queue(port.link).peak;
  }
  for (const Tally::Entry& port : ports) {
    const Rehearsal::Queue& queue = rehearsal.queue(port.link);
    if (port.counts.bytes > most_busy * rate_of(nics_.fabric.ports()[port.link]) * time->whole.seconds() ||
        queue.marked_share() > most_marked ||
        (queue.peak > 0 && queue.peak > room(port.link, held[switch_of(port.link)]))) {
      return;
    }
  }
  for (Tally::Entry& port : ports) {
    port.peak = rehearsal.queue(port.link).peak;
    port.counts.marks =
        rehearsal.queue(port.link).marked_share() * port.counts.bytes / settings_.largest_packet;
  }
  footprint.idle_time = time;
  footprint.first_queue = rehearsal.first_queue();
}

bool Surveyor::absorbs(LinkId link, int queue_pairs) const {
  if (role_of(topology_, link) == topology::LinkRole::nic_port) {
    return settings_.flow_control == FlowControl::pfc || room(link, 0) >= settings_.largest_packet;
  }
  const std::int64_t depth = std::int64_t{queue_pairs} * settings_.largest_packet;
  return depth <= room(link, depth) && (!settings_.marks || depth <= settings_.ecn.kmin.count());
}

std::int64_t Surveyor::room(LinkId link, std::int64_t held) const {
  const topology::Link& cable = topology_.graph().link(link);
  if (settings_.flow_control == FlowControl::pfc) {
    return buffers_[cable.from].pause_threshold(held);
  }
  // The credits that are on their way are of no use to a queue.
  return settings_.lane_buffer(cable) - std::llround(2 * cable.latency.seconds() * cable.rate.bytes_per_s()) -
         std::int64_t{4} * settings_.largest_packet;
}

} // namespace rackcast::network::packet
