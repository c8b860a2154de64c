#include "models/workload/shortcuts/cliques.h"

#include "sim/hash.h"
#include "sim/paged_table.h"

#include <algorithm>
#include <utility>

namespace rackcast::workload {
namespace {

bool stays_local(const RankGroup& group, const RankMap& rank_map, const Topology& topology) {
  const auto like_first = [&](const RankGroup::Member& member) {
    return rank_map.ranks()[member.rank].program == rank_map.ranks()[group.members[0].rank].program;
  };
  return std::ranges::all_of(group.members, like_first) &&
         (group.paths().empty() || group.stays_off_fabric(topology));
}

class CliqueFinder {
public:
  CliqueFinder(const RankMap& rank_map, std::uint32_t slots, const Environment& environment)
      : rank_map_(rank_map), slots_(slots), environment_(environment),
        clique_of_rank_(rank_map.ranks().size(), -1), is_inner_(rank_map.groups().size()) {}

  std::vector<Clique> find(const Script& script) {
    for (RankId rank = 0; rank < std::ssize(rank_map_.ranks()); ++rank) {
      if (clique_of_rank_[rank] < 0) {
        gather(rank);
        examine_ranks(cliques_.back());
        examine_groups(cliques_.back());
      }
    }
    if (slots_ != 0) {
      find_rivals(script);
    }
    return std::move(cliques_);
  }

private:
  struct Owner {
    int clique = -1;
    /// Numbered within the clique, so that signatures do not depend on where the clique is.
    int number = 0;
  };

  void gather(RankId first) {
    Clique& clique = cliques_.emplace_back();
    const auto join = [&](RankId rank) {
      if (std::exchange(clique_of_rank_[rank], static_cast<int>(cliques_.size() - 1)) < 0) {
        clique.ranks.push_back(rank);
      }
    };
    join(first);
    for (std::size_t next = 0; next < clique.ranks.size();
         ++next) { // NOLINT(modernize-loop-convert): it grows
      for (std::uint32_t left = slots_; left != 0; left &= left - 1) {
        const GroupId group =
            rank_map_.group_of(clique.ranks[next], static_cast<Slot>(std::countr_zero(left)));
        if (group != RankMap::no_group && !is_inner_[group]) {
          is_inner_[group] = true;
          clique.groups.push_back(group);
          std::ranges::for_each(rank_map_.groups()[group].members, join, &RankGroup::Member::rank);
        }
      }
    }
  }

  void examine_ranks(Clique& clique) const {
    const double slowdown = environment_.devices[rank_map_.ranks()[clique.ranks[0]].gpu].slowdown();
    clique.signature = hash_of(slowdown, clique.ranks.size());
    for (const RankId rank : clique.ranks) {
      const GpuId gpu = rank_map_.ranks()[rank].gpu;
      const gpu::Device& device = environment_.devices[gpu];
      clique.reusable = clique.reusable && device.steady() && device.slowdown() == slowdown &&
                        environment_.jobs_on_node[environment_.topology.node_of(gpu)] <= 1;
    }
  }

  void examine_groups(Clique& clique) {
    int links = 0;
    for (const GroupId id : clique.groups) {
      const RankGroup& group = rank_map_.groups()[id];
      clique.reusable = clique.reusable && stays_local(group, rank_map_, environment_.topology);
      clique.signature = hash_of(clique.signature, group.members[0].slot, group.members.size());
      for (std::size_t i = 0; i < group.plans.size(); ++i) {
        clique.signature = hash_of(clique.signature, group.calls[i], timing_hash(group.plans[i]));
        for (const collective::Lane& lane : group.plans[i].lanes) {
          clique.signature = hash_of(clique.signature, timing_hash(lane));
          claim_links(clique, *lane.path, links);
        }
      }
    }
  }

  void claim_links(Clique& clique, const topology::Path& path, int& links) {
    const int self = static_cast<int>(cliques_.size() - 1);
    for (const topology::LinkShare& share : path.links) {
      Owner& owner = owners_[share.link];
      if (owner.clique >= 0 && owner.clique != self) {
        clique.reusable = cliques_[owner.clique].reusable = false;
      }
      if (owner.clique != self) {
        owner = {self, links++};
      }
      clique.reusable = clique.reusable && !environment_.topology.will_change(share.link);
      clique.signature = hash_of(clique.signature, owner.number, share.weight,
                                 environment_.topology.capacity(share.link).bytes_per_s());
    }
  }

  /// Another group on a clique's links is harmless while a member in the clique has yet to join it. One with
  /// no member there can start at any time.
  void find_rivals(const Script& script) {
    std::array<std::uint32_t, 32> streams_of_slot{};
    for (const Block& block : script.blocks) {
      for (const Op& op : block) {
        streams_of_slot[op.target] |= op.kind == Op::Kind::collective ? 1U << op.stream : 0;
      }
    }
    std::vector<std::pair<GroupId, Slot>> joined(cliques_.size(), {RankMap::no_group, 0});
    for (GroupId id = 0; id < std::ssize(rank_map_.groups()); ++id) {
      if (is_inner_[id]) {
        continue;
      }
      for (const RankGroup::Member& member : rank_map_.groups()[id].members) {
        joined[clique_of_rank_[member.rank]] = {id, member.slot};
      }
      for (const topology::Path* path : rank_map_.groups()[id].paths()) {
        for (const topology::LinkShare& share : path->links) {
          if (const int owner = owners_[share.link].clique; owner >= 0) {
            cliques_[owner].reusable = cliques_[owner].reusable && joined[owner].first == id;
            cliques_[owner].rival_streams |= streams_of_slot[joined[owner].second];
          }
        }
      }
    }
  }

  const RankMap& rank_map_;
  std::uint32_t slots_;
  const Environment& environment_;
  std::vector<Clique> cliques_;
  std::vector<int> clique_of_rank_;
  std::vector<bool> is_inner_;
  /// By link.
  PagedTable<Owner> owners_;
};

} // namespace

std::uint32_t find_local_slots(const RankMap& rank_map, const Topology& topology) {
  std::array<int, 32> balance{};
  for (const RankGroup& group : rank_map.groups()) {
    // A barrier has no links, but would tie all its ranks into one clique.
    balance[group.members[0].slot] +=
        !group.paths().empty() && stays_local(group, rank_map, topology) ? 1 : -1;
  }
  std::uint32_t slots = 0;
  for (std::size_t slot = 0; slot < rank_map.slots(); ++slot) {
    slots |= balance[slot] > 0 ? 1U << slot : 0;
  }
  return slots;
}

std::vector<Clique> find_cliques(const Script& script, const RankMap& rank_map, std::uint32_t slots,
                                 const Environment& environment) {
  return CliqueFinder{rank_map, slots, environment}.find(script);
}

} // namespace rackcast::workload
