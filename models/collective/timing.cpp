#include "models/collective/timing.h"

#include "sim/format.h"
#include "sim/input/strings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace rackcast {
namespace {

std::string_view local_interconnect(const Topology& topology) {
  if (topology.interior() == Interior::pcie || topology.interior() == Interior::pairs) {
    return "pcie";
  }
  const double capability = topology.gpu().compute_capability;
  return capability >= 10 ? "nvlink5" : capability >= 9 ? "nvlink4" : capability >= 8 ? "nvlink3" : "nvlink2";
}

InterconnectSpec fabric_interconnect(const Topology& topology, const Catalog& catalog,
                                     const std::optional<std::string>& transport) {
  if (transport && !catalog.lookup(InterconnectSpec::section, *transport)) {
    throw BadSetting("transport", fmt::format("'{}' is not among the catalog's interconnects; {}",
                                              printable(transport->substr(0, 80)),
                                              suggest(*transport, catalog.names(InterconnectSpec::section))));
  }
  return catalog.get<InterconnectSpec>(transport ? *transport : name_of(topology.fabric_kind()));
}

double efficiency_of(const InterconnectSpec& link, Traffic traffic) {
  return link.efficiency * (traffic == Traffic::tree       ? link.tree_efficiency
                            : traffic == Traffic::switched ? link.switch_efficiency
                                                           : 1);
}

/// The time through two stages of a pipeline with small buffers. It is the slower one's when they differ, and
/// 4% more when they are equal, since each then stalls the other.
double in_tandem(double first, double second) {
  const auto [fast, slow] = std::minmax(first, second);
  constexpr double sharpness = 16;
  return fast <= 0 ? slow : slow * std::pow(1 + std::pow(fast / slow, sharpness), 1 / sharpness);
}

/// Adds a ring's last step, and the wait for the slowest channel: a random walk's spread once the transfer is
/// long.
double stretched(double seconds, const InterconnectSpec& link, int steps) {
  const double skew = link.skew.seconds();
  seconds *= steps > 0 ? 1 + link.last_step / steps : 1;
  return seconds + std::sqrt(skew * (skew + seconds)) - skew;
}

/// A ring's chunks are as large as its buffers allow. A tree's are cut smaller, so that it fills sooner.
double chunk_bytes(const Demand& demand, const ProtocolSpec& protocol) {
  constexpr double least_tree_chunk = 32 << 10;
  constexpr double chunks_per_hop = 4;
  const double most =
      demand.lockstep
          ? protocol.step.real() * protocol.ring_chunk_steps
          : std::min(protocol.step.real(),
                     std::max(least_tree_chunk, demand.block_bytes / chunks_per_hop / demand.hops.total()));
  return std::min(most, demand.block_bytes);
}

} // namespace

CostModel::CostModel(const Topology& topology, const Catalog& catalog,
                     const std::optional<std::string>& transport, bool overheads)
    : overheads_(overheads), hbm_rate_(topology.gpu().memory_bandwidth.bytes_per_s()),
      local_(catalog.get<InterconnectSpec>(local_interconnect(topology))),
      fabric_(fabric_interconnect(topology, catalog, transport)) {
  std::ranges::transform(names_of(Protocol{}), protocols_.begin(),
                         [&catalog](std::string_view name) { return catalog.get<ProtocolSpec>(name); });
}

int CostModel::channels_worth(double bytes, Protocol protocol, int most) const {
  const double worth = overheads_ ? bytes / spec(protocol).channel_threshold.real() : most;
  return static_cast<int>(std::clamp<double>(worth, 1, most));
}

double CostModel::local_drain(const Demand& demand, const ProtocolSpec& protocol) const {
  const double links =
      demand.ports.local / protocol.payload_share / efficiency_of(local_, demand.inside_domains);
  const double sms = demand.channel_bytes / (local_.channel_rate.bytes_per_s() * protocol.rate_factor);
  return stretched(std::max(in_tandem(links, sms), demand.hbm_bytes / hbm_rate_), local_, demand.steps);
}

double CostModel::fabric_drain(const Demand& demand, const ProtocolSpec& protocol) const {
  const double nics =
      demand.ports.nic / protocol.payload_share / efficiency_of(fabric_, demand.between_domains);
  const double rate = std::min(demand.point_to_point ? fabric_.peer_channel_rate : Rate::unlimited(),
                               fabric_.channel_rate * protocol.fabric_rate_factor)
                          .bytes_per_s();
  return stretched(in_tandem(nics, demand.fabric_channel_bytes / rate), fabric_, demand.steps);
}

Timing CostModel::time_with_overheads(const Demand& demand, const ProtocolSpec& protocol) const {
  const Hops& hops = demand.hops;
  const bool remote = hops.fabric + hops.sharp > 0;
  const double post = remote && demand.lockstep ? fabric_.post.seconds() * protocol.fabric_hop_factor : 0;
  const double local_hop = std::max(local_.hop.seconds() * protocol.hop_factor, post);
  const double fabric_hop = fabric_.hop.seconds() * protocol.fabric_hop_factor;
  const double latency = demand.wire.seconds() + hops.local * local_hop + hops.fabric * fabric_hop +
                         hops.nvswitch * local_.switch_hop.seconds() +
                         hops.sharp * fabric_.switch_hop.seconds();
  const double chunk = chunk_bytes(demand, protocol);
  const double across = fabric_drain(demand, protocol);

  Timing timing;
  timing.launch = (local_.launch + protocol.setup + (remote ? fabric_.launch : Time{})).seconds() +
                  demand.more_local_peers * local_.message.seconds() +
                  demand.more_remote_peers * fabric_.message.seconds();
  timing.drain = in_tandem(local_drain(demand, protocol), across);
  if (demand.lockstep) {
    timing.floor = demand.block_bytes / chunk * latency + protocol.serial_share * timing.drain;
    timing.tail = latency / hops.total();
  } else if (demand.point_to_point) {
    timing.tail = latency;
  } else {
    const double stored_locally = protocol.cut_through ? 0 : std::max(hops.local - 1, 0);
    const double stored_remotely = std::max(hops.fabric + hops.sharp - 1, 0);
    timing.tail =
        latency + stored_locally * chunk / local_.channel_rate.bytes_per_s() +
        stored_remotely * chunk / (fabric_.channel_rate.bytes_per_s() * protocol.fabric_rate_factor);
  }
  timing.chunking = {Bytes{std::llround(std::ceil(chunk))}, protocol.payload_share,
                     Time::from_seconds(local_hop), Time::from_seconds(fabric_hop),
                     Time::from_seconds(timing.drain)};
  return timing;
}

Timing CostModel::time(const Demand& demand, Protocol protocol) const {
  if (overheads_) {
    return time_with_overheads(demand, spec(protocol));
  }
  const double wire = demand.wire.seconds();
  return {.floor = wire,
          .drain = std::max(demand.ports.local, demand.ports.nic),
          .tail = demand.lockstep ? wire / demand.hops.total() : wire,
          .chunking = {Bytes{std::llround(std::ceil(chunk_bytes(demand, spec(protocol))))}}};
}

} // namespace rackcast
