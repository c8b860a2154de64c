#include "models/workload/shortcuts/symmetry.h"

#include "models/topology/link_role.h"
#include "sim/hash.h"

#include <algorithm>
#include <bit>
#include <map>
#include <unordered_map>
#include <utility>

namespace rackcast::workload {
namespace {

using Colour = std::uint64_t;

/// A colour is a hash already, so one round of mixing is enough.
Colour weighted(Colour colour, double weight) {
  return mix(colour ^ std::bit_cast<Colour>(weight));
}

/// A GPU whose speed will change is like no other.
Colour speed_of(GpuId gpu, gpu::Devices& devices) {
  const bool made = devices.is_made(gpu);
  return hash_of(made ? devices[gpu].slowdown() : 1.0, made && !devices[gpu].steady() ? gpu : -1);
}

/// Things of equal colour, with classes numbered in order of first appearance.
struct Classes {
  std::vector<int> class_of;
  std::vector<int> first;
  std::vector<int> size;

  explicit Classes(const std::vector<Colour>& colours) {
    std::unordered_map<Colour, int> numbers;
    class_of.reserve(colours.size());
    for (int i = 0; i < std::ssize(colours); ++i) {
      const auto [entry, fresh] = numbers.try_emplace(colours[i], static_cast<int>(first.size()));
      if (fresh) {
        first.push_back(i);
        size.push_back(0);
      }
      class_of.push_back(entry->second);
      ++size[entry->second];
    }
  }
};

class Refinement {
public:
  Refinement(const RankMap& rank_map, const Environment& environment, PairRoutes routes)
      : rank_map_(rank_map), environment_(environment), routes_(routes),
        link_numbers_(environment.topology.link_count(), -1) {
    for (LinkId link = 0; routes == PairRoutes::dropped && link < environment.topology.link_count(); ++link) {
      between_switches_.push_back(joins_switches(environment.topology, link));
    }
    ranks_.reserve(rank_map.ranks().size());
    groups_.reserve(rank_map.groups().size());
    link_ids_.reserve(link_numbers_.size());
    links_.reserve(link_numbers_.size());
    for (const Rank& rank : rank_map.ranks()) {
      ranks_.push_back(hash_of(rank.program, speed_of(rank.gpu, environment.devices)));
    }
    for (const RankGroup& group : rank_map.groups()) {
      colour_group(group);
    }
  }

  /// Returns whether the colours settled while still worth using.
  bool settle() {
    constexpr int most_rounds = 64;
    std::size_t classes = 0;
    for (int round = 0; round < most_rounds; ++round) {
      environment_.engine.poll();
      refine();
      const std::size_t rank_classes = Classes{ranks_}.first.size();
      if (2 * rank_classes > ranks_.size()) {
        return false;
      }
      const std::size_t now = rank_classes + Classes{groups_}.first.size() + Classes{links_}.first.size();
      if (std::exchange(classes, now) == now) {
        return true;
      }
    }
    return false;
  }

  [[nodiscard]] FoldedRanks fold() const {
    const Classes ranks{ranks_};
    const Classes groups{groups_};
    const Classes links{links_};
    std::vector<Rank> kept;
    kept.reserve(ranks.first.size());
    for (const int rank : ranks.first) {
      kept.push_back(rank_map_.ranks()[rank]);
    }
    RankMap folded{std::move(kept), rank_map_.slots()};
    for (std::size_t i = 0; i < groups.first.size(); ++i) {
      folded.add_group(fold_group(rank_map_.groups()[groups.first[i]], groups.size[i], ranks, links));
    }
    return {std::move(folded), ranks.class_of, groups.class_of};
  }

private:
  /// A path, and a colour for all that its group sends over it.
  struct Use {
    const topology::Path* path;
    GroupId group;
    bool drops_route;
    Colour colour;
  };

  [[nodiscard]] bool drops_route(const RankGroup& group) const {
    return routes_ == PairRoutes::dropped && is_pair(group);
  }

  /// Calls `visit(link, weight)`.
  template <class Visit>
  void for_each_kept(const topology::Path& path, bool drops_route, const Visit& visit) const {
    for (const auto& [link, weight] : path.links) {
      if (!drops_route || !between_switches_[link]) {
        visit(link, weight);
      }
    }
  }

  void colour_group(const RankGroup& group) {
    const std::size_t first_use = uses_.size();
    for (const topology::Path* path : group.paths()) {
      const Use& use = uses_.emplace_back(Use{path, static_cast<GroupId>(groups_.size()), drops_route(group),
                                              drops_route(group) ? slowest_on_route(*path) : 0});
      for_each_kept(*path, use.drops_route, [this](LinkId link, double /*weight*/) { colour_link(link); });
    }
    Colour colour = 0;
    for (std::size_t i = 0; i < group.plans.size(); ++i) {
      colour += hash_of(group.calls[i], timing_hash(group.plans[i]));
      for (const collective::Lane& lane : group.plans[i].lanes) {
        std::ranges::find(std::span{uses_}.subspan(first_use), lane.path.get(), &Use::path)->colour +=
            hash_of(group.calls[i], timing_hash(lane));
      }
    }
    groups_.push_back(colour);
  }

  /// A route over a damaged cable is unlike the others by more than chance.
  [[nodiscard]] Colour slowest_on_route(const topology::Path& path) const {
    Rate slowest = Rate::unlimited();
    for (const topology::LinkShare& share : path.links) {
      slowest = between_switches_[share.link] ? std::min(slowest, environment_.topology.capacity(share.link))
                                              : slowest;
    }
    return hash_of(slowest.bytes_per_s());
  }

  void colour_link(LinkId id) {
    if (link_numbers_[id] < 0) {
      // Back ends tell congestion by what a link joins, so a NIC's port must not stand for a switch's.
      const topology::Graph& graph = environment_.topology.graph();
      const topology::Link& link = graph.typical(id);
      link_numbers_[id] = static_cast<int>(links_.size());
      link_ids_.push_back(id);
      links_.push_back(hash_of(graph.capacity(id).bytes_per_s(), link.kind, link.from < link.to,
                               role_of(environment_.topology, id)));
    }
  }

  /// Sums of hashes stand for unordered collections.
  void refine() {
    std::vector<Colour> link_users(links_.size());
    std::vector<Colour> group_parts(groups_.size());
    for (const Use& use : uses_) {
      Colour colour = hash_of(use.colour, groups_[use.group]);
      for_each_kept(*use.path, use.drops_route, [&](LinkId link, double weight) {
        colour += weighted(links_[link_numbers_[link]], weight);
      });
      for_each_kept(*use.path, use.drops_route, [&](LinkId link, double weight) {
        link_users[link_numbers_[link]] += weighted(colour, weight);
      });
      group_parts[use.group] += mix(colour);
    }
    std::ranges::transform(links_, link_users, links_.begin(), hash_of<Colour, Colour>);

    std::vector<Colour> rank_groups(ranks_.size());
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      const std::vector<RankGroup::Member>& members = rank_map_.groups()[group].members;
      for (const RankGroup::Member& member : members) {
        group_parts[group] += hash_of(ranks_[member.rank], member.slot);
      }
      groups_[group] = hash_of(groups_[group], group_parts[group]);
      for (const RankGroup::Member& member : members) {
        rank_groups[member.rank] += hash_of(groups_[group], member.slot);
      }
    }
    std::ranges::transform(ranks_, rank_groups, ranks_.begin(), hash_of<Colour, Colour>);
  }

  /// One link of a class carries its share of what all the `copies` of the group send.
  [[nodiscard]] std::shared_ptr<const topology::Path> fold_path(const topology::Path& path, bool drops_route,
                                                                int copies, const Classes& links) const {
    std::map<int, double> weights;
    for_each_kept(path, drops_route, [&](LinkId link, double weight) {
      weights[links.class_of[link_numbers_[link]]] += weight;
    });
    topology::Path folded{.latency = path.latency};
    for (const auto& [link, weight] : weights) {
      folded.links.push_back({link_ids_[links.first[link]], weight * copies / links.size[link]});
    }
    return std::make_shared<topology::Path>(std::move(folded));
  }

  [[nodiscard]] RankGroup fold_group(const RankGroup& group, int copies, const Classes& ranks,
                                     const Classes& links) const {
    RankGroup folded{{}, group.calls, group.plans};
    for (const RankGroup::Member& member : group.members) {
      folded.members.push_back({ranks.class_of[member.rank], member.slot});
    }
    std::ranges::sort(folded.members);
    folded.members.erase(std::ranges::unique(folded.members).begin(), folded.members.end());
    std::map<const topology::Path*, std::shared_ptr<const topology::Path>> paths;
    for (collective::CollectivePlan& plan : folded.plans) {
      for (collective::Lane& lane : plan.lanes) {
        std::shared_ptr<const topology::Path>& path = paths[lane.path.get()];
        path = path ? path : fold_path(*lane.path, drops_route(group), copies, links);
        lane.path = path;
      }
    }
    return folded;
  }

  const RankMap& rank_map_;
  const Environment& environment_;
  PairRoutes routes_;
  /// By link. Empty while routes are kept.
  std::vector<bool> between_switches_;
  std::vector<Colour> ranks_;
  std::vector<Colour> groups_;
  /// Only the links in use have a number and a colour.
  std::vector<int> link_numbers_;
  std::vector<LinkId> link_ids_;
  std::vector<Colour> links_;
  std::vector<Use> uses_;
};

} // namespace

std::optional<FoldedRanks> fold_alike(const RankMap& rank_map, const Environment& environment,
                                      PairRoutes routes) {
  if (!environment.only_job || !environment.network.fluid() || environment.topology.will_change() ||
      environment.topology.takes_detours()) {
    return std::nullopt;
  }
  Refinement refinement{rank_map, environment, routes};
  return refinement.settle() ? std::optional{refinement.fold()} : std::nullopt;
}

} // namespace rackcast::workload
