#include "tools/plan/serving/frontier.h"

#include "sim/arithmetic.h"

#include <algorithm>
#include <cmath>

namespace rackcast::plan {
namespace {

FrontierPoint point_at(const ServiceDesign& design, const workload::ServeOutcome& served, double gpus) {
  return {design, std::nullopt, 1 / served.per_token.mean, served.output_tokens_per_s / gpus,
          served.first_token.p99};
}

/// One replica, or the fewest that decode which keep a prefill replica busy.
ServiceDesign smallest_unit(ServiceDesign design) {
  design.pool.replicas = ceil_div(design.pool.replicas, design.prefill.value_or(design.pool).replicas);
  return design;
}

/// The best of shared layouts and of separate pools, and the second of each unless it is far behind.
std::vector<ServiceDesign> leading_units(const ServiceFindings& found) {
  constexpr double close = 1.5;
  int shared = 0;
  int separate = 0;
  std::vector<ServiceDesign> designs;
  for (const ServiceCandidate& candidate : found.candidates) {
    const int place = (candidate.design.prefill ? separate : shared)++;
    if (place == 0 || (place == 1 && candidate.gpus <= close * found.candidates.front().gpus)) {
      designs.push_back(smallest_unit(candidate.design));
    }
  }
  return designs;
}

class FrontierTracer {
public:
  FrontierTracer(ServiceTrials& trials, const Demand& demand, const ServiceCandidate& winner)
      : trials_(trials), demand_(demand), winner_(winner.verdict.served), points_{*point_of(winner)} {}

  /// From one client for each queue until more bring little. A design that is only there for its speed stops
  /// sooner, once it is beaten. A pool for prefill is scaled from the planned load to each of these.
  void load(ServiceDesign design, bool for_speed) {
    constexpr int load_step = 3;
    constexpr int most_clients_a_queue = 4096;
    constexpr double least_gain = 1.1;
    constexpr double far_slower = 4;
    const int queues = design.pool.replicas * design.pool.layout.attention_dp;
    const int planned_prefill = design.prefill.value_or(design.pool).replicas;
    double answer_s = winner_.latency.mean;
    double last = 0;
    for (int each = 1; each <= most_clients_a_queue; each *= load_step) {
      if (design.prefill) {
        const double of_planned_load = each * queues / answer_s / winner_.requests_per_s;
        design.prefill->replicas = static_cast<int>(std::ceil(planned_prefill * of_planned_load));
      }
      const std::optional<ServiceTrial> trial = simulate(design, each * queues);
      if (!trial) {
        return;
      }
      const workload::ServeOutcome& served = trial->verdict.served;
      FrontierPoint& point = points_.emplace_back(point_at(design, served, trial->gpus()));
      point.clients = each * queues;
      // Clients that find the cache full only queue.
      const bool queueing = served.queue.mean > served.latency.mean / 4;
      const bool may_stop = for_speed || point.per_user < points_.front().per_user / far_slower;
      if (queueing || point.per_gpu < least_gain * last || (may_stop && is_beaten(point))) {
        return;
      }
      last = point.per_gpu;
      // More clients will each wait longer.
      constexpr double usual_slowing = 1.3;
      answer_s = usual_slowing * (served.latency.mean - served.queue.mean);
    }
  }

  [[nodiscard]] std::vector<FrontierPoint> frontier() const {
    std::vector<FrontierPoint> kept = points_;
    std::erase_if(kept, [this](const FrontierPoint& point) { return is_beaten(point); });
    std::ranges::stable_sort(kept, {}, &FrontierPoint::per_user);
    return kept;
  }

private:
  /// Nothing if the model does not fit or suit the layout.
  std::optional<ServiceTrial> simulate(const ServiceDesign& design, int clients) {
    try {
      ServiceTrial trial = trials_.run(design, demand_.from_clients(clients), Surroundings::none);
      return trial.verdict.served.per_token.mean > 0 ? std::optional{std::move(trial)} : std::nullopt;
    } catch (const Error&) {
      trials_.progress().throw_if_stopped();
      return std::nullopt;
    }
  }

  [[nodiscard]] bool is_beaten(const FrontierPoint& point) const {
    return std::ranges::any_of(points_, [&point](const FrontierPoint& other) {
      return other.per_user >= point.per_user && other.per_gpu >= point.per_gpu &&
             (other.per_user > point.per_user || other.per_gpu > point.per_gpu);
    });
  }

  ServiceTrials& trials_;
  const Demand& demand_;
  const workload::ServeOutcome& winner_;
  /// The winner's is the first.
  std::vector<FrontierPoint> points_;
};

} // namespace

std::optional<FrontierPoint> point_of(const ServiceCandidate& candidate) {
  const workload::ServeOutcome& served = candidate.verdict.served;
  return served.per_token.mean > 0 ? std::optional{point_at(candidate.design, served, candidate.gpus)}
                                   : std::nullopt;
}

std::vector<FrontierPoint> trace_frontier(ServiceTrials& trials, const Demand& demand,
                                          const ServiceFindings& found) {
  if (!point_of(found.candidates.front())) {
    return {};
  }
  std::vector<ServiceDesign> designs = leading_units(found);
  const std::size_t leaders = designs.size();
  const OpenService& service = trials.service();
  const std::vector<ReplicaLayout> layouts = service.layouts(service.fixed_pool);
  for (const ReplicaLayout& layout : layouts) {
    const auto is_it = [&layout](const ServiceDesign& one) {
      return !one.prefill && one.pool.layout == layout;
    };
    if (service.may_share && layout.attention_dp == layouts.front().attention_dp &&
        std::ranges::none_of(designs, is_it)) {
      designs.push_back({{layout}});
    }
  }
  FrontierTracer tracer{trials, demand, found.candidates.front()};
  for (std::size_t i = 0; i < designs.size(); ++i) {
    trials.progress().report(1.0 * i / designs.size(), "");
    tracer.load(designs[i], i >= leaders && designs[i].devices() > designs.front().devices());
  }
  return tracer.frontier();
}

} // namespace rackcast::plan
