#pragma once

#include "sim/io/record.h"
#include "validation/case.h"

// Whether predictions put training runs in the right order.
namespace rackcast::validation {

/// For each source, how well the predictions put the layouts of one workload in order.
void write_layout_ranking(const Record& list, const Comparisons& step_times);

/// Among the graded runs of one model and sequence length, the pairs whose tokens a second for each GPU
/// differ by over a tenth, and how many of those the predictions put in the same order.
void write_pair_ranking(const Record& record, const Comparisons& step_times);

/// Spearman's, with tied values sharing a rank. Nothing if either side is constant.
std::optional<double> rank_correlation(std::span<const double> a, std::span<const double> b);

} // namespace rackcast::validation
