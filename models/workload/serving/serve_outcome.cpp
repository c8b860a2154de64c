#include "models/workload/serving/serve_outcome.h"

#include "models/workload/serving/service_log.h"
#include "sim/statistics.h"

#include <algorithm>

namespace rackcast::workload {

LatencySpread spread_of(std::vector<double>& seconds) {
  if (seconds.empty()) {
    return {};
  }
  std::sort(seconds.begin(), seconds.end());
  const auto at = [&seconds](double share) { return quantile_of_sorted(seconds, share); };
  return {at(0.5), at(0.9), at(0.95), at(0.99), at(1), mean_of(seconds)};
}

void LatencySpread::report(const Record& record) const {
  for (const auto& [key, seconds] :
       {std::pair{"p50", p50}, {"p90", p90}, {"p95", p95}, {"p99", p99}, {"max", max}, {"mean", mean}}) {
    record.set(key, seconds);
  }
}

void ServeOutcome::judge(std::span<const ServedRequest> served, const ServeConfig& config) {
  std::vector<double> first;
  std::vector<double> later;
  std::vector<double> whole;
  std::vector<double> queued;
  for (const ServedRequest& request : served) {
    if (!request.ended) {
      continue;
    }
    first.push_back((request.first_token - request.arrival).seconds());
    whole.push_back((*request.ended - request.arrival).seconds());
    queued.push_back((*request.started - request.arrival).seconds());
    if (request.output_tokens > 1) {
      later.push_back((*request.ended - request.first_token).seconds() / (request.output_tokens - 1));
    }
  }
  first_token = spread_of(first);
  per_token = spread_of(later);
  latency = spread_of(whole);
  queue = spread_of(queued);
  overloaded = !config.requests.concurrency && falls_behind(served);
  if (!config.target.any()) {
    return;
  }

  target = {.percentile = config.target.percentile.value_or(99),
            .met = !(overloaded && config.requests.per_second)};
  const auto hold_to = [&](std::string_view name, std::optional<Time> limit,
                           const std::vector<double>& sorted) {
    if (!limit) {
      return;
    }
    // A request that was turned away has missed every limit.
    const auto within = std::ranges::upper_bound(sorted, limit->seconds()) - sorted.begin();
    const std::int64_t all = std::ssize(sorted) + std::ssize(served) - std::ssize(whole);
    target->limits.push_back({name, limit->seconds(), all == 0 ? 1 : 1.0 * within / all});
    target->met = target->met && 100.0 * within >= target->percentile * all;
  };
  hold_to("first_token", config.target.first_token, first);
  hold_to("per_token", config.target.per_token, later);
  hold_to("latency", config.target.latency, whole);
}

void ServeOutcome::report(const Record& record) const {
  record.set("requests", requests);
  record.set("rejected_requests", rejected_requests);
  record.set("input_tokens", input_tokens);
  record.set("output_tokens", output_tokens);
  record.set("requests_per_s", requests_per_s);
  record.set("input_tokens_per_s", input_tokens_per_s);
  record.set("output_tokens_per_s", output_tokens_per_s);
  first_token.report(record.child("first_token_s"));
  per_token.report(record.child("per_token_s"));
  latency.report(record.child("latency_s"));
  queue.report(record.child("queue_s"));
  record.set("overloaded", overloaded);
  if (target) {
    const Record judged = record.child("target");
    judged.set("percentile", target->percentile);
    for (const TargetOutcome::Limit& limit : target->limits) {
      judged.child(limit.name).set("limit_s", limit.seconds);
      judged.child(limit.name).set("attainment", limit.attainment);
    }
    judged.set("met", target->met);
  }
}

} // namespace rackcast::workload
