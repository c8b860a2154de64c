#pragma once

#include <optional>
#include <span>
#include <vector>

namespace rackcast {

/// These need at least one value. Quantiles interpolate between neighbours.
double mean_of(std::span<const double> values);
double quantile_of(std::vector<double> values, double share);

/// Spearman's correlation, with ties given their mean rank. Nothing if either side is constant.
std::optional<double> rank_correlation(std::span<const double> a, std::span<const double> b);

} // namespace rackcast
