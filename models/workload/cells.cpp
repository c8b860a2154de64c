#include "models/workload/cells.h"

#include "sim/hash.h"

#include <algorithm>
#include <utility>

namespace rackcast {
namespace {

bool stays_local(const RankGroup& group, const Cast& cast, const Topology& topology) {
  const auto like_first = [&](const RankGroup::Member& member) {
    return cast.ranks()[member.rank].program == cast.ranks()[group.members[0].rank].program;
  };
  const auto off_fabric = [&](const Path* path) {
    return std::ranges::none_of(path->links,
                                [&](const LinkShare& share) { return topology.on_fabric(share.link); });
  };
  return std::ranges::all_of(group.members, like_first) && std::ranges::all_of(group.paths(), off_fabric);
}

class CellFinder {
public:
  CellFinder(const Cast& cast, std::uint32_t slots, const Environment& environment)
      : cast_(cast), slots_(slots), environment_(environment), cell_of_rank_(cast.ranks().size(), -1),
        is_inner_(cast.groups().size()), owners_(slots == 0 ? 0 : environment.topology.link_count()) {}

  std::vector<Cell> find(const Script& script) {
    for (RankId rank = 0; rank < std::ssize(cast_.ranks()); ++rank) {
      if (cell_of_rank_[rank] < 0) {
        gather(rank);
        examine_ranks(cells_.back());
        examine_groups(cells_.back());
      }
    }
    if (slots_ != 0) {
      find_rivals(script);
    }
    return std::move(cells_);
  }

private:
  struct Owner {
    int cell = -1;
    /// Numbered within the cell, so that signatures do not depend on where the cell is.
    int number = 0;
  };

  void gather(RankId first) {
    Cell& cell = cells_.emplace_back();
    const auto join = [&](RankId rank) {
      if (std::exchange(cell_of_rank_[rank], static_cast<int>(cells_.size() - 1)) < 0) {
        cell.ranks.push_back(rank);
      }
    };
    join(first);
    for (std::size_t next = 0; next < cell.ranks.size(); ++next) { // NOLINT(modernize-loop-convert): it grows
      for (std::uint32_t left = slots_; left != 0; left &= left - 1) {
        const GroupId group = cast_.group_of(cell.ranks[next], static_cast<Slot>(std::countr_zero(left)));
        if (group != Cast::no_group && !is_inner_[group]) {
          is_inner_[group] = true;
          cell.groups.push_back(group);
          std::ranges::for_each(cast_.groups()[group].members, join, &RankGroup::Member::rank);
        }
      }
    }
  }

  void examine_ranks(Cell& cell) const {
    const double slowdown = environment_.devices[cast_.ranks()[cell.ranks[0]].gpu].slowdown();
    cell.signature = hash_of(slowdown, cell.ranks.size());
    for (const RankId rank : cell.ranks) {
      const GpuId gpu = cast_.ranks()[rank].gpu;
      const Device& device = environment_.devices[gpu];
      cell.reusable = cell.reusable && device.steady() && device.slowdown() == slowdown &&
                      environment_.jobs_on_node[environment_.topology.node_of(gpu)] <= 1;
    }
  }

  void examine_groups(Cell& cell) {
    int links = 0;
    for (const GroupId id : cell.groups) {
      const RankGroup& group = cast_.groups()[id];
      cell.reusable = cell.reusable && stays_local(group, cast_, environment_.topology);
      cell.signature = hash_of(cell.signature, group.members[0].slot, group.members.size());
      for (std::size_t i = 0; i < group.plans.size(); ++i) {
        cell.signature = hash_of(cell.signature, group.calls[i], timing_hash(group.plans[i]));
        for (const Lane& lane : group.plans[i].lanes) {
          cell.signature = hash_of(cell.signature, timing_hash(lane));
          claim_links(cell, *lane.path, links);
        }
      }
    }
  }

  void claim_links(Cell& cell, const Path& path, int& links) {
    const int self = static_cast<int>(cells_.size() - 1);
    for (const LinkShare& share : path.links) {
      Owner& owner = owners_[share.link];
      if (owner.cell >= 0 && owner.cell != self) {
        cell.reusable = cells_[owner.cell].reusable = false;
      }
      if (owner.cell != self) {
        owner = {self, links++};
      }
      cell.reusable = cell.reusable && !environment_.topology.will_change(share.link);
      cell.signature = hash_of(cell.signature, owner.number, share.weight,
                               environment_.topology.capacity(share.link).bytes_per_s());
    }
  }

  /// Another group on a cell's links is harmless while a member in the cell has yet to join it. One with no
  /// member there can start at any time.
  void find_rivals(const Script& script) {
    std::array<std::uint32_t, 32> streams_of_slot{};
    for (const Block& block : script.blocks) {
      for (const Op& op : block) {
        streams_of_slot[op.target] |= op.kind == Op::Kind::collective ? 1U << op.stream : 0;
      }
    }
    std::vector<std::pair<GroupId, Slot>> joined(cells_.size(), {Cast::no_group, 0});
    for (GroupId id = 0; id < std::ssize(cast_.groups()); ++id) {
      if (is_inner_[id]) {
        continue;
      }
      for (const RankGroup::Member& member : cast_.groups()[id].members) {
        joined[cell_of_rank_[member.rank]] = {id, member.slot};
      }
      for (const Path* path : cast_.groups()[id].paths()) {
        for (const LinkShare& share : path->links) {
          if (const int owner = owners_[share.link].cell; owner >= 0) {
            cells_[owner].reusable = cells_[owner].reusable && joined[owner].first == id;
            cells_[owner].rival_streams |= streams_of_slot[joined[owner].second];
          }
        }
      }
    }
  }

  const Cast& cast_;
  std::uint32_t slots_;
  const Environment& environment_;
  std::vector<Cell> cells_;
  std::vector<int> cell_of_rank_;
  std::vector<bool> is_inner_;
  /// By link.
  std::vector<Owner> owners_;
};

} // namespace

std::uint32_t find_local_slots(const Cast& cast, const Topology& topology) {
  std::array<int, 32> balance{};
  for (const RankGroup& group : cast.groups()) {
    // A barrier has no links, but would tie all its ranks into one cell.
    balance[group.members[0].slot] += !group.paths().empty() && stays_local(group, cast, topology) ? 1 : -1;
  }
  std::uint32_t slots = 0;
  for (std::size_t slot = 0; slot < cast.slots(); ++slot) {
    slots |= balance[slot] > 0 ? 1U << slot : 0;
  }
  return slots;
}

std::vector<Cell> find_cells(const Script& script, const Cast& cast, std::uint32_t slots,
                             const Environment& environment) {
  return CellFinder{cast, slots, environment}.find(script);
}

} // namespace rackcast
