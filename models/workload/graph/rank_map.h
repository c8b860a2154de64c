#pragma once

#include "models/collective/communicator.h"
#include "models/workload/graph/program.h"
#include "sim/engine.h"

namespace rackcast::workload {

using RankId = std::int32_t;
using GroupId = std::int32_t;

struct Rank {
  GpuId gpu = 0;
  /// A position in the script's programs.
  int program = 0;
};

/// A communicator.
struct RankGroup {
  struct Member {
    RankId rank;
    Slot slot;
    auto operator<=>(const Member&) const = default;
  };

  std::vector<Member> members;
  /// The calls that its members make, as positions in the script, and the plan for each.
  std::vector<int> calls;
  std::vector<collective::CollectivePlan> plans;

  [[nodiscard]] std::size_t position_of(int call) const;
  /// Each path of its plans, once.
  [[nodiscard]] std::vector<const topology::Path*> paths() const;
  /// Whether it has paths, and none of them reaches the fabric.
  [[nodiscard]] bool stays_off_fabric(const Topology& topology) const;
};

/// A barrier, or the sum of one number, costs latency and no bandwidth worth the name. Leaving its tree off
/// the links keeps ranks alike that differ only in their place in it.
void unload_if_tiny(collective::CollectivePlan& plan);

/// Equal for plans, or lanes, that take the same time apart from their lanes, or paths.
std::uint64_t timing_hash(const collective::CollectivePlan& plan);
std::uint64_t timing_hash(const collective::Lane& lane);

/// Who runs a script, and in which groups.
class RankMap {
public:
  static constexpr GroupId no_group = -1;

  RankMap(std::vector<Rank> ranks, std::size_t slots);

  void add_group(RankGroup group);
  /// A group whose members all use the same slot.
  void add_group(Slot slot, std::span<const RankId> members);
  /// Fills in each group's calls and plans. `salt` tells this job's communicators from another's.
  void plan_groups(const Script& script, const collective::Nccl& nccl, std::uint64_t salt,
                   const Engine& engine, collective::Purpose (*purpose_of)(Slot) = nullptr);

  [[nodiscard]] const std::vector<Rank>& ranks() const { return ranks_; }
  [[nodiscard]] const std::vector<RankGroup>& groups() const { return groups_; }
  [[nodiscard]] std::size_t slots() const { return slots_; }
  [[nodiscard]] GroupId group_of(RankId rank, Slot slot) const { return memberships_[rank * slots_ + slot]; }

private:
  std::vector<Rank> ranks_;
  std::vector<RankGroup> groups_;
  std::size_t slots_;
  std::vector<GroupId> memberships_;
};

} // namespace rackcast::workload
