#pragma once

#include "models/workload/serving/serve_outcome.h"
#include "tools/plan/serving/demand.h"

namespace rackcast::plan {

/// How a service fared on a sample of requests.
struct ServiceVerdict {
  /// For a steady sample, its rates, latencies and target are those of the judged requests alone.
  workload::ServeOutcome served;
  bool met = true;
  /// Whether a backlog grows.
  bool falls_behind = false;
  /// A guess at the replicas that would just meet the target, over those that it had.
  double pressure = 1;
  /// Whether that guess is set by the wait for the first token.
  bool first_token_binds = false;
  Lifetime lifetime;

  /// The share of requests that met the limit which the fewest met.
  [[nodiscard]] double attainment() const;
  /// Why it missed, such as "97.1% of requests meet the limit on per_token".
  [[nodiscard]] std::string shortfall() const;
};

/// `served` has `each_request` of `sample`. `config` is the one that ran.
ServiceVerdict judge_service(const workload::ServeOutcome& served, const RequestSample& sample,
                             const workload::ServeConfig& config);

} // namespace rackcast::plan
