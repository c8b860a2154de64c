#include "validation/scores/rankings.h"

#include "sim/statistics.h"
#include "validation/grouping.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rackcast::validation {
namespace {

/// Ranks less their mean.
std::vector<double> centred_ranks(std::span<const double> values) {
  std::vector<double> sorted{values.begin(), values.end()};
  std::ranges::sort(sorted);
  std::vector<double> ranks;
  for (const double value : values) {
    const auto [first, last] = std::ranges::equal_range(sorted, value);
    ranks.push_back(static_cast<double>((first - sorted.begin()) - (sorted.end() - last)) / 2);
  }
  return ranks;
}

double dot_product(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// Rows with the same workload on the same machine differ only in their layout.
std::string workload_name(const Comparison& each) {
  std::string name = each.of->source;
  for (const std::string_view column :
       {"model", "layers", "hidden", "gpu", "gpus", "seq_len", "global_batch", "precision"}) {
    name += fmt::format(",{}", each.of->row.text(column));
  }
  return name;
}

std::string model_and_length(const Comparison& each) {
  const Row& row = each.of->row;
  return fmt::format("{},{},{},{}", row.text("model"), row.text("layers"), row.text("hidden"),
                     row.text("seq_len"));
}

} // namespace

void write_layout_ranking(const Record& list, const Comparisons& step_times) {
  constexpr std::size_t fewest_layouts = 4;
  for (const auto& [source, rows] :
       group_by(step_times, [](const Comparison& each) { return each.of->source; })) {
    std::vector<double> correlations;
    std::size_t layouts = 0;
    for (const auto& [workload, members] : group_by(rows, workload_name)) {
      std::vector<double> measured;
      std::vector<double> predicted;
      for (const Comparison& each : members) {
        measured.push_back(*each.of->measured[each.output]);
        predicted.push_back(each.of->predicted[each.output]);
      }
      if (const auto found = rank_correlation(measured, predicted);
          found && members.size() >= fewest_layouts) {
        correlations.push_back(*found);
        layouts += members.size();
      }
    }
    if (!correlations.empty()) {
      const Record record = list.append();
      record.set("source", source);
      record.set("workloads", correlations.size());
      record.set("layouts", layouts);
      record.set("rank_correlation", mean_of(correlations));
    }
  }
}

void write_pair_ranking(const Record& record, const Comparisons& step_times) {
  constexpr double least_ratio = 1.1;
  struct Speed {
    double measured;
    double predicted;
  };
  std::int64_t pairs = 0;
  std::int64_t right = 0;
  for (const auto& [model, members] : group_by(step_times, model_and_length)) {
    std::vector<Speed> speeds;
    for (const Comparison& each : members) {
      if (each.of->graded) {
        const double sequences = each.of->row.get<double>("global_batch") / each.of->row.get<double>("gpus");
        speeds.push_back(
            {sequences / *each.of->measured[each.output], sequences / each.of->predicted[each.output]});
      }
    }
    std::ranges::sort(speeds, {}, &Speed::measured);
    // The predictions of the runs that are clearly slower than the one in hand, in order.
    std::vector<double> slower;
    for (const Speed& speed : speeds) {
      while (speeds[slower.size()].measured * least_ratio < speed.measured) {
        const double predicted = speeds[slower.size()].predicted;
        slower.insert(std::ranges::lower_bound(slower, predicted), predicted);
      }
      pairs += std::ssize(slower);
      right += std::ranges::lower_bound(slower, speed.predicted) - slower.begin();
    }
  }
  record.set("pairs", pairs);
  record.set("in_order", right);
}

std::optional<double> rank_correlation(std::span<const double> a, std::span<const double> b) {
  const std::vector<double> x = centred_ranks(a);
  const std::vector<double> y = centred_ranks(b);
  const double spread = std::sqrt(dot_product(x, x) * dot_product(y, y));
  return spread > 0 ? std::optional{dot_product(x, y) / spread} : std::nullopt;
}

} // namespace rackcast::validation
