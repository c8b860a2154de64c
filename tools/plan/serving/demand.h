#pragma once

#include "models/workload/serving/config.h"

namespace rackcast::plan {

/// The seconds for which a request is in service, which set how long a service takes to fill.
struct Lifetime {
  double mean = 0;
  /// The 99th percentile.
  double longest = 0;
};

/// The requests of one simulation, and how to judge them.
struct RequestSample {
  workload::RequestSource source;
  workload::LatencyTarget target;
  /// Whether its answers are one token long, to try a replica that only prefills.
  bool for_prefill = false;
  /// Whether it stands for the steady state. Its first `warm_up` requests then only fill the service, and its
  /// last `cool_down` keep it full.
  bool steady = false;
  int warm_up = 0;
  int cool_down = 0;
  /// Whether it must meet the target by more than its own sampling error.
  bool with_margin = false;
  /// Whether it looks for the least latency, so that no request is held for its batch to fill.
  bool at_once = false;
};

/// What is asked of a service, from which a plan draws samples. Requests at a rate are a stream without end,
/// whatever their duration or count. A trace's own times, a concurrency and a count all at once are taken as
/// they are written, since their bursts are what the service must bear.
class Demand {
public:
  /// Throws BadSetting for requests that cannot be drawn.
  Demand(const workload::ServeConfig& config, std::uint64_t seed);

  /// What a pool that only prefills is asked: the same prompts, within a part of the target.
  [[nodiscard]] Demand prompts_only() const;

  /// A few requests one at a time, with their answers cut short.
  [[nodiscard]] RequestSample unloaded() const;
  /// A short sample of what one of `replicas` gets when they take turns.
  [[nodiscard]] RequestSample share(int replicas, const Lifetime& lifetime) const;
  /// What decides whether a whole service of `replicas` meets the target.
  [[nodiscard]] RequestSample whole(int replicas, const Lifetime& lifetime) const;
  /// The steady state under a fixed number of clients.
  [[nodiscard]] RequestSample from_clients(int clients) const;
  /// For a concurrency, which must also be met once its first burst has passed.
  [[nodiscard]] std::optional<RequestSample> after_the_burst() const;
  [[nodiscard]] RequestSample as_written() const { return {source_, target_, for_prefill_}; }

  /// Of requests whose first token and each later one take these seconds.
  [[nodiscard]] Lifetime lifetime(double first_token_s, double per_token_s) const;
  /// Where to begin a search, for replicas that take `first_token_s` for a prompt and have `queues` each.
  [[nodiscard]] int guess_replicas(double first_token_s, const Lifetime& lifetime, int queues) const;
  /// More than this many would have nothing to do.
  [[nodiscard]] int most_replicas() const;
  /// The length of answer that the target's share of requests stay within.
  [[nodiscard]] double output_at_percentile() const { return output_quantile(share_to_meet()); }
  [[nodiscard]] double mean_output() const { return mean_output_; }
  [[nodiscard]] double share_to_meet() const { return target_.percentile.value_or(99) / 100; }
  [[nodiscard]] const workload::LatencyTarget& target() const { return target_; }
  /// Whether a request's time depends on which ones came before it to the same replica.
  [[nodiscard]] bool reuses_prefixes() const { return reuses_prefixes_; }

private:
  /// How long a steady sample is.
  struct Effort;

  [[nodiscard]] double output_quantile(double share) const;
  /// The lengths of `count` requests, with nothing to space them.
  [[nodiscard]] workload::RequestSource lengths_of(int count) const;
  [[nodiscard]] RequestSample stream(int thinning, int replicas, const Lifetime& lifetime,
                                     const Effort& effort) const;

  workload::RequestSource source_;
  workload::LatencyTarget target_;
  std::uint64_t seed_;
  bool reuses_prefixes_;
  bool for_prefill_ = false;
  /// The requests as written, and the second at which the last comes.
  int count_ = 0;
  double last_second_ = 0;
  /// Lengths of answers that stand for all, rising.
  std::vector<double> outputs_;
  double mean_output_ = 1;
};

} // namespace rackcast::plan
