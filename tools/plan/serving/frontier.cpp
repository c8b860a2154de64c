#include "tools/plan/serving/frontier.h"

#include <algorithm>
#include <cmath>

namespace rackcast::plan {
namespace {

FrontierPoint point_at(const ServiceDesign& design, const workload::ServeOutcome& served, double gpus) {
  return {design, std::nullopt, 1 / served.per_token.mean, served.output_tokens_per_s / gpus,
          served.first_token.p99};
}

/// One replica, or the fewest of two pools that keep about their ratio.
ServiceDesign smallest_unit(ServiceDesign design) {
  const double units = std::min(design.pool.replicas, design.prefill.value_or(design.pool).replicas);
  design.pool.replicas = static_cast<int>(std::lround(design.pool.replicas / units));
  if (design.prefill) {
    design.prefill->replicas = static_cast<int>(std::lround(design.prefill->replicas / units));
  }
  return design;
}

/// The best few shared layouts, the best separate pools and the quickest layout.
std::vector<ServiceDesign> designs_to_load(const ServiceFindings& found) {
  int shared = 3;
  int separate = 1;
  std::vector<ServiceDesign> designs;
  for (const ServiceCandidate& candidate : found.candidates) {
    if ((candidate.design.prefill ? separate : shared)-- > 0) {
      designs.push_back(smallest_unit(candidate.design));
    }
  }
  const auto is_quickest = [&](const ServiceDesign& one) {
    return !one.prefill && one.pool.layout == found.quickest;
  };
  if (found.quickest && std::ranges::none_of(designs, is_quickest)) {
    designs.push_back({{*found.quickest}});
  }
  return designs;
}

void add_loads(ServiceTrials& trials, const Demand& demand, const ServiceDesign& design,
               std::vector<FrontierPoint>& points) {
  constexpr int load_step = 3;
  constexpr int most_clients_a_queue = 4096;
  constexpr double least_gain = 1.15;
  const int queues = design.pool.replicas * design.pool.layout.attention_dp;
  double last = 0;
  for (int each = 1; each <= most_clients_a_queue; each *= load_step) {
    const ServiceTrial trial = trials.run(design, demand.from_clients(each * queues), Surroundings::none);
    const workload::ServeOutcome& served = trial.verdict.served;
    if (served.per_token.mean <= 0) {
      return;
    }
    FrontierPoint& point = points.emplace_back(point_at(design, served, trial.gpus()));
    point.clients = each * queues;
    // Clients that find the cache full only queue.
    const bool queueing = served.queue.mean > served.latency.mean / 4;
    if (queueing || point.per_gpu < least_gain * last) {
      return;
    }
    last = point.per_gpu;
  }
}

} // namespace

std::optional<FrontierPoint> point_of(const ServiceCandidate& candidate) {
  const workload::ServeOutcome& served = candidate.verdict.served;
  return served.per_token.mean > 0 ? std::optional{point_at(candidate.design, served, candidate.gpus)}
                                   : std::nullopt;
}

std::vector<FrontierPoint> trace_frontier(ServiceTrials& trials, const Demand& demand,
                                          const ServiceFindings& found) {
  std::vector<FrontierPoint> points;
  if (!point_of(found.candidates.front())) {
    return points;
  }
  for (const ServiceCandidate& candidate : found.candidates) {
    if (const std::optional<FrontierPoint> point = point_of(candidate); point && candidate.confirmed) {
      points.push_back(*point);
    }
  }
  const std::vector<ServiceDesign> designs = designs_to_load(found);
  for (std::size_t i = 0; i < designs.size(); ++i) {
    trials.progress().report(1.0 * i / designs.size(), "");
    try {
      add_loads(trials, demand, designs[i], points);
    } catch (const Error& /*a_longer_request_does_not_fit*/) {
      trials.progress().throw_if_stopped();
    }
  }
  std::ranges::stable_sort(points, std::greater{},
                           [](const FrontierPoint& one) { return std::pair{one.per_user, one.per_gpu}; });
  std::vector<FrontierPoint> frontier;
  for (const FrontierPoint& point : points) {
    if (frontier.empty() || point.per_gpu > frontier.back().per_gpu) {
      frontier.push_back(point);
    }
  }
  std::ranges::reverse(frontier);
  return frontier;
}

} // namespace rackcast::plan
