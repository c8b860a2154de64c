#pragma once

#include "models/network/packet/detour_router.h"

#include <optional>

namespace rackcast::network::packet {

/// The two ends of a queue pair.
struct Ends {
  /// Both none for one that joins a switch, such as a branch of a reduction tree.
  NicId from = none;
  NicId to = none;
  std::uint64_t flow = 0;
  /// The one link of a queue pair that joins a switch.
  LinkId link = none;
  int traffic_class = 0;
  int plane = 0;

  bool operator==(const Ends&) const = default;
};

/// Where each packet goes next. A queue pair keeps to one way, as the fluid back ends route it, unless its
/// data is spread; ACKs retrace that way, unless they are selective and so may come in any order.
class Router {
public:
  Router(const Topology& topology, const Settings& settings, std::uint64_t seed)
      : topology_(topology), settings_(settings), seed_(seed) {
    if (topology.takes_detours()) {
      detours_.emplace(topology, settings);
    }
  }

  /// Queue pairs are numbered in the order that they are added.
  void add(const Ends& ends);
  /// Moves queue pairs off dead links and back on to mended ones. Packets under way keep their old routes.
  void refresh();

  [[nodiscard]] std::size_t queue_pairs() const { return ways_.size(); }
  [[nodiscard]] const Ends& ends(QueuePairId id) const { return ways_[id].ends; }
  /// The queue pair's one way, in order.
  [[nodiscard]] std::span<const LinkId> links(QueuePairId id) const {
    return {&steps_[ways_[id].out], ways_[id].back - ways_[id].out - 1};
  }

  [[nodiscard]] LinkId first_link(QueuePairId id) const { return ways_[id].first; }

  /// Puts a new packet on its route, and gives it its first link.
  void launch(Packet& packet) const {
    const Way& way = ways_[packet.queue_pair];
    const bool data = packet.kind == Packet::Kind::data;
    const std::uint32_t first = data ? way.out : way.back;
    packet.spread =
        (data ? !settings_.routing_traits.pinned : settings_.spreads_replies) && way.ends.link == none;
    if (!packet.spread) {
      packet.step = first + 1;
    } else if (settings_.entropy == catalog::Entropy::in_turn) { // Or else its sender has chosen one.
      packet.step = way.entropy + static_cast<std::uint32_t>(packet.sequence);
    }
    packet.egress = data ? way.first : steps_[first];
  }

  /// For a packet that keeps to one way: the link after its `egress`, or `arrived`.
  [[nodiscard]] LinkId next_step(const Packet& packet) const { return steps_[packet.step]; }
  void prefetch_step(const Packet& packet) const { fetch(steps_.data(), packet.spread ? 0 : packet.step); }
  /// For a packet that is spread, and has crossed `in` to a switch: the link to take, or `no_way`.
  [[gnu::noinline]] LinkId choose(Packet& packet, const Port& in, std::span<const Port> ports, Time now);
  static constexpr LinkId arrived = -1;
  static constexpr LinkId no_way = -2;

private:
  struct alignas(64) Way {
    Ends ends;
    /// Where its two directions begin in steps_.
    std::uint32_t out = 0;
    std::uint32_t back = 0;
    std::uint32_t entropy = 0;
    /// A copy of the step at `out`, so that a sender reads one cache line.
    LinkId first = none;
    /// As RoutedPacket has it.
    std::uint64_t flow = 0;
  };

  void find_route(const Ends& ends);
  void keep_route(Way& way);
  LinkId follow_detour(Packet& packet, const Port& in, std::span<const Port> ports, Time now);

  const Topology& topology_;
  const Settings& settings_;
  std::uint64_t seed_;
  std::optional<DetourRouter> detours_;
  std::vector<Way> ways_;
  /// Routes one after another, each closed by `arrived`.
  std::vector<LinkId> steps_;
  topology::Route route_;
};

} // namespace rackcast::network::packet
