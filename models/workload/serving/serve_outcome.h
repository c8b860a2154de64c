#pragma once

#include "models/workload/serving/config.h"
#include "sim/io/record.h"

namespace rackcast::workload {

/// Seconds over the requests that were answered. With none, all are zero.
struct LatencySpread {
  double p50 = 0;
  double p90 = 0;
  double p95 = 0;
  double p99 = 0;
  double max = 0;
  double mean = 0;

  void report(const Record& record) const;
};

/// Sorts `seconds`.
LatencySpread spread_of(std::vector<double>& seconds);

/// Replicas that are alike.
struct PoolOutcome {
  /// Where the run's seconds go, as the mean over their stages.
  double compute_s = 0;
  double communication_s = 0;
  double host_s = 0;
  double idle_s = 0;
  /// Of the fullest GPU.
  double peak_bytes = 0;
  double gpus = 0;

  [[nodiscard]] double busy_fraction() const {
    const double busy_s = compute_s + communication_s + host_s;
    return busy_s / (busy_s + idle_s);
  }
};

/// How a service fared against its `target`.
struct TargetOutcome {
  struct Limit {
    /// Its key under `target`.
    std::string_view name;
    double seconds = 0;
    /// The share of all requests that met it.
    double attainment = 0;
  };

  double percentile = 0;
  std::vector<Limit> limits;
  bool met = true;
};

struct ServeOutcome {
  std::int64_t requests = 0;
  std::int64_t rejected_requests = 0;
  std::int64_t input_tokens = 0;
  std::int64_t output_tokens = 0;
  double requests_per_s = 0;
  double input_tokens_per_s = 0;
  double output_tokens_per_s = 0;
  LatencySpread first_token;
  /// An answer of one token has no time per token.
  LatencySpread per_token;
  LatencySpread latency;
  LatencySpread queue;
  /// Whether requests came faster than they were served, so that a longer run would show longer waits.
  bool overloaded = false;
  std::optional<TargetOutcome> target;
  /// The job's own replicas, and those that only prefill.
  PoolOutcome own;
  std::optional<PoolOutcome> prefill;
  /// The mean over all GPUs.
  double idle_s = 0;
  /// Of the fullest GPU.
  double peak_bytes = 0;
  /// In whole GPUs, so that a share counts as a fraction.
  double gpus = 0;
  /// In order of arrival, if the spec `keeps_requests`.
  std::vector<ServedRequest> each_request;

  /// Fills in what the clients saw: the latencies, `overloaded` and `target`.
  void judge(std::span<const ServedRequest> served, const ServeConfig& config);
  /// Writes the counts, the rates and what the clients saw.
  void report(const Record& record) const;
};

} // namespace rackcast::workload
