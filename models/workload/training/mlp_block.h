#pragma once

#include "models/workload/training/unit.h"

namespace rackcast {

/// The tokens that each expert-parallel rank receives, over the mean. Null where they are even.
using ExpertShares = std::shared_ptr<const std::vector<double>>;

/// Shares that fall geometrically from the busiest rank's, in an order drawn from `seed`.
ExpertShares draw_expert_shares(const TrainConfig& config, std::uint64_t seed);

void write_dense_mlp(UnitWriter& writer, int width);
/// Routing, dispatch, the experts of a rank that gets `share` of the mean load, and the way back.
void write_expert_mlp(UnitWriter& writer, const ExpertShares& shares, double share);

} // namespace rackcast
