#include "models/topology/path_builder.h"

#include "models/topology/strands.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace rackcast::topology {

/// What it takes to make a path again: the connections that a fault may move, and the links that stay.
struct Rerouting {
  struct Movable {
    Connection connection;
    double weight;
  };
  std::vector<Movable> movable;
  std::vector<LinkShare> fixed;
  /// As of this version of the graph.
  std::shared_ptr<const ReroutedPath> now;
  int version = 0;
};

namespace {
/// The links of a send or two are found sooner by looking through them.
constexpr std::size_t most_unindexed = 32;
constexpr std::size_t fewest_slots = 8 * most_unindexed;

std::size_t first_slot(LinkId link, std::size_t slots) {
  return (static_cast<std::uint64_t>(link) * 0x9e3779b97f4a7c15U) >> std::countl_zero(slots - 1);
}

} // namespace

void LinkSum::prefetch(std::span<const LinkId> links) const {
  constexpr std::size_t most_cached_slots = 1 << 15;
  for (const LinkId link : slots_.size() > most_cached_slots ? links : links.first(0)) {
    __builtin_prefetch(&slots_[first_slot(link, slots_.size())]);
  }
  asm volatile(""); // Or GCC takes this for a function with no effect, and drops its calls.
}

LinkSum::Slot& LinkSum::slot(LinkId link) {
  const std::size_t mask = slots_.size() - 1;
  std::size_t index = first_slot(link, slots_.size());
  while (slots_[index].link != link && slots_[index].link != Slot::vacant) {
    index = (index + 1) & mask;
  }
  return slots_[index];
}

std::size_t LinkSum::find_and_add(LinkId link, double weight) {
  if (shares_.size() < most_unindexed) {
    shares_.reserve(most_unindexed);
    const std::size_t place = std::ranges::find(shares_, link, &LinkShare::link) - shares_.begin();
    (place < shares_.size() ? shares_[place] : shares_.emplace_back(LinkShare{link, 0})).weight += weight;
    return place;
  }
  if (2 * shares_.size() >= slots_.size()) {
    slots_.assign(std::max(fewest_slots, 4 * slots_.size()), {});
    for (std::int32_t place = 0; place < std::ssize(shares_); ++place) {
      slot(shares_[place].link) = {shares_[place].link, place};
    }
  }
  Slot& found = slot(link);
  if (found.link == Slot::vacant) {
    found = {link, static_cast<std::int32_t>(shares_.size())};
    shares_.push_back({link, weight});
  } else {
    shares_[found.place].weight += weight;
  }
  return found.place;
}

void LinkSum::add(std::span<const LinkShare> shares) {
  for (const LinkShare& share : shares) {
    add(share.link, share.weight);
  }
}

std::vector<LinkShare> LinkSum::take() {
  std::vector<LinkShare> taken = shares_; // A copy has no spare room, and paths are kept in their millions.
  shares_.clear();
  slots_.clear();
  return taken;
}

void RouteSum::add(const Route& route, double weight) {
  links_.prefetch(route.links);
  for (std::size_t hop = 0; hop < route.links.size(); ++hop) {
    std::size_t& place = last_places_[hop % last_places_.size()];
    place = links_.add(route.links[hop], weight, place);
  }
  for (const LinkShare& share : route.shares) {
    links_.add(share.link, share.weight * weight);
  }
  if (route.fan) {
    fans_[{route.fan->second, route.fan->first}] += weight;
  }
}

std::vector<LinkShare> RouteSum::take(const Topology& topology) {
  if (!fans_.empty()) {
    topology.fabric().add_fans(std::exchange(fans_, {}), links_);
  }
  return links_.take();
}

const Route& PathBuilder::add(const Connection& connection, double weight) {
  topology_->route(connection, route_);
  path_.latency = std::max(path_.latency, route_.latency);
  path_.long_haul = std::max(path_.long_haul, route_.long_haul);
  path_.connection = ++connections_ == 1 ? std::optional{connection} : std::nullopt;
  if (connections_ % 65536 == 0) {
    topology_->poll();
  }
  if (weight <= 0) {
    return route_;
  }
  if (topology_->keeps_strands() && !strands_lost_ && route_.kind == RouteKind::fabric) {
    keep_strands(connection, weight);
  }
  const auto will_change = [this](LinkId link) { return topology_->will_change(link); };
  const bool movable = topology_->will_change() && route_.kind == RouteKind::fabric &&
                       (route_.detour || route_.fan || std::ranges::any_of(route_.links, will_change) ||
                        std::ranges::any_of(route_.shares, will_change, &LinkShare::link));
  if (!movable) {
    fixed_.add(route_, weight);
    return route_;
  }
  if (!path_.rerouting) {
    path_.rerouting = std::make_shared<Rerouting>();
  }
  path_.rerouting->movable.push_back({connection, weight});
  for (const LinkId link : route_.links) {
    if (!topology_->on_fabric(link)) {
      fixed_.add(std::array{LinkShare{link, weight}});
    }
  }
  return route_;
}

void PathBuilder::keep_strands(const Connection& connection, double weight) {
  constexpr std::size_t most_strands = 1 << 14;
  std::vector<LinkShare> links = route_.shares;
  for (const LinkId link : route_.links) {
    links.push_back({link, 1});
  }
  std::vector<Strand> found;
  strands_lost_ =
      route_.fan || !add_strands(links, weight, *topology_, found) || strands_.size() > most_strands;
  for (Strand& strand : found) {
    strands_[{connection.flow, std::move(strand.links)}] += strand.weight;
  }
}

Path PathBuilder::take() {
  if (!std::exchange(strands_lost_, false) && connections_ > 1 && !strands_.empty()) {
    std::vector<Strand> strands;
    strands.reserve(strands_.size());
    for (const auto& [key, weight] : strands_) {
      strands.push_back({key.second, weight});
    }
    path_.strands = std::make_shared<const std::vector<Strand>>(std::move(strands));
  }
  strands_.clear();
  path_.links = fixed_.take(*topology_);
  if (path_.rerouting) {
    path_.rerouting->fixed = path_.links;
    path_.links = path_now(path_, *topology_)->whole.links;
  }
  connections_ = 0;
  return std::exchange(path_, {});
}

Path path_of(const Topology& topology, const Connection& connection) {
  PathBuilder builder{topology};
  builder.add(connection);
  return builder.take();
}

std::shared_ptr<const ReroutedPath> path_now(const Path& path, const Topology& topology) {
  Rerouting& rerouting = *path.rerouting;
  if (!rerouting.now || rerouting.version != topology.graph().version()) {
    RouteSum sum;
    Route route;
    for (const auto& [connection, weight] : rerouting.movable) {
      topology.route(connection, route);
      std::erase_if(route.links, [&topology](LinkId link) { return !topology.on_fabric(link); });
      sum.add(route, weight);
    }
    ReroutedPath now{.movable = sum.take(topology)};
    sum.add(rerouting.fixed);
    sum.add(now.movable);
    now.whole.links = sum.take(topology);
    now.whole.connection = path.connection;
    rerouting.now = std::make_shared<const ReroutedPath>(std::move(now));
    rerouting.version = topology.graph().version();
  }
  return rerouting.now;
}

std::span<const LinkShare> fixed_links(const Path& path) {
  return path.rerouting ? path.rerouting->fixed : path.links;
}

} // namespace rackcast::topology
