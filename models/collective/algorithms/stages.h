#pragma once

#include "models/collective/algorithms/algorithm.h"

#include <functional>

namespace rackcast::collective {

/// The hierarchical all-reduces are made of stages. Each reduces in one phase and copies the result back in a
/// later one: inside the domains in the outer phases, and between them in these two.
inline constexpr int fabric_up_phase = 2;
inline constexpr int fabric_down_phase = 3;

/// Reduces along `up`, and copies the result back in `down_phase`.
void add_round_trip(Schedule& schedule, Edge up, int down_phase);

/// Where heads each take a block: one for each NIC across the fabric, and else one for each rank, within
/// NCCL's limit.
int head_blocks(const Layout& layout);
int head_of_block(const Layout& layout, const Domain& domain, int block);

/// All-reduces one block among the domains' heads on one rail.
using FabricStage = std::function<void(Schedule& schedule, int rail, int block)>;

/// `second` picks the other tree of the double binary tree.
FabricStage tree_stage(const Layout& layout, bool second);
FabricStage sharp_stage(const Layout& layout);

/// A chain through each domain to its head on `rail`, and `across` between the heads.
Schedule chained_all_reduce(const Layout& layout, int rail, const FabricStage& across);
/// Each domain's NVSwitches reduce one block to each of its heads, with `across` between the heads.
Schedule switched_all_reduce(const Layout& layout, const FabricStage& across);

enum class LocalStage { nvswitch, direct };
/// An all-gather in which SHARP gathers among the ranks of each rail, and each rank then passes that on
/// within its domain. A reduce-scatter is the same run backwards.
Schedule gather_by_rails(const Layout& layout, CollectiveOp op, LocalStage local);

/// Whether SHARP can take over from GPUs that reach their heads without the NVSwitches' help.
Fitness collnet_fitness(const Layout& layout);
/// Adds what gather_by_rails() needs.
Fitness with_rail_for_each_rank(Fitness fitness, const Layout& layout);

} // namespace rackcast::collective
