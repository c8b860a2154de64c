#include "models/network/packet/router.h"

#include "sim/hash.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::network::packet {
namespace {

class PortHops final : public NextHops {
public:
  PortHops(std::span<const LinkId> links, std::span<const Port> ports)
      : NextHops(links.size()), links_(links), ports_(ports) {}

  [[nodiscard]] int port(std::size_t hop) const override { return links_[hop]; }
  [[nodiscard]] Bytes queued(std::size_t hop) const override { return Bytes{ports_[links_[hop]].queued}; }
  [[nodiscard]] Rate rate(std::size_t hop) const override {
    return Rate::from_bytes_per_s(1e12 / ports_[links_[hop]].picoseconds_per_byte);
  }

private:
  std::span<const LinkId> links_;
  std::span<const Port> ports_;
};

/// A switch's hash of an entropy value. Like a CRC, and unlike a random function, it gives each hop one of a
/// block of consecutive values; which one is a matter of chance.
std::uint32_t hash_entropy(std::uint32_t value, std::uint64_t salt, std::uint32_t hops) {
  constexpr unsigned dropped_bits = 33; // So that the sum does not wrap.
  return value + static_cast<std::uint32_t>(mix(mix(salt) + value / hops) >> dropped_bits);
}

[[noreturn, gnu::noinline]] void refuse_hop(const catalog::FabricSpec& fabric, std::size_t hop,
                                            std::size_t count) {
  fabric.routing_policy.name.fail(fmt::format(
      "this routing policy chose hop {} of {}; its choose() must return less than hops.size()", hop, count));
}

} // namespace

void Router::add(const Ends& ends) {
  find_route(ends);
  const auto entropy = static_cast<std::uint32_t>(hash_of(ends.from, ends.to, ends.flow));
  keep_route(ways_.emplace_back(
      Way{.ends = ends, .entropy = entropy, .flow = hash_of(seed_, ends.from, ends.to, ends.flow)}));
}

void Router::refresh() {
  for (QueuePairId id = 0; id < std::ssize(ways_); ++id) {
    find_route(ways_[id].ends);
    if (!std::ranges::equal(route_.links, links(id))) {
      keep_route(ways_[id]);
    }
  }
}

void Router::find_route(const Ends& ends) {
  route_.links.clear();
  if (ends.link == none) {
    topology_.fabric().pin(ends.from, ends.to, ends.flow, route_, ends.plane);
  } else {
    route_.links.push_back(ends.link);
  }
}

void Router::keep_route(Way& way) {
  way.out = static_cast<std::uint32_t>(steps_.size());
  steps_.insert(steps_.end(), route_.links.begin(), route_.links.end());
  steps_.push_back(arrived);
  way.first = steps_[way.out];
  way.back = static_cast<std::uint32_t>(steps_.size());
  std::transform(route_.links.rbegin(), route_.links.rend(), std::back_inserter(steps_), topology::reverse);
  steps_.push_back(arrived);
}

/// The packet's `step` holds its way, so the policy picks only among parallel cables, and with other entropy.
[[gnu::noinline]] LinkId Router::follow_detour(Packet& packet, const Port& in, std::span<const Port> ports,
                                               Time now) {
  const Way& way = ways_[packet.queue_pair];
  if (&in == &ports[way.first]) {
    detours_->plan(packet, way.flow, in.peer, way.ends.to, ports);
  }
  const std::span<const LinkId> hops = detours_->next_hops(packet, way.flow, in.peer, way.ends.to, ports);
  if (hops.size() <= 1) {
    return hops.empty() ? no_way : hops.front();
  }
  const RoutedPacket routed{.now = now,
                            .at = in.peer,
                            .flow = way.flow,
                            .entropy =
                                static_cast<std::uint32_t>(hash_of(way.flow, packet.sequence, in.peer)),
                            .size = Bytes{packet.size},
                            .largest = Bytes{settings_.largest_packet}};
  return hops[settings_.routing->choose(routed, PortHops{hops, ports})];
}

LinkId Router::choose(Packet& packet, const Port& in, std::span<const Port> ports, Time now) {
  if (detours_ && !packet.is_reply()) [[unlikely]] {
    return follow_detour(packet, in, ports, now);
  }
  const topology::VertexId at = in.peer;
  const Way& way = ways_[packet.queue_pair];
  const std::span<const LinkId> hops =
      topology_.fabric().next_hops(at, packet.is_reply() ? way.ends.from : way.ends.to);
  const auto count = static_cast<std::uint32_t>(hops.size());
  if (count <= 1) {
    return count == 0 ? no_way : hops.front();
  }
  if (packet.is_reply()) { // It joins no queue, so there is nothing for a policy to weigh.
    return hops[mix(way.flow + at + now.picoseconds()) % count];
  }
  const bool in_turn = settings_.entropy == catalog::Entropy::in_turn;
  const RoutedPacket routed{.now = now,
                            .at = at,
                            .flow = way.flow,
                            .entropy =
                                in_turn ? packet.step : hash_entropy(packet.step, way.flow + at, count),
                            .size = Bytes{packet.size},
                            .largest = Bytes{settings_.largest_packet}};
  if (in_turn) { // Each switch uses up one digit of the entropy, so consecutive packets take every way.
    packet.step /= count;
  }
  const std::size_t hop = settings_.routing->choose(routed, PortHops{hops, ports});
  if (hop >= count) [[unlikely]] {
    refuse_hop(topology_.cluster().fabric, hop, count);
  }
  return hops[hop];
}

} // namespace rackcast::network::packet
