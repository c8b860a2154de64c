#include "tools/plan/serving/demand.h"

#include "sim/arithmetic.h"
#include "sim/random.h"
#include "sim/statistics.h"

#include <algorithm>
#include <cmath>

namespace rackcast::plan {

struct Demand::Effort {
  /// The requests that are judged span this many mean lifetimes, after a warm-up of so many of the longest.
  double lifetimes;
  double warm_up_lifetimes;
  /// They are also enough for the target to allow this many misses, and for each replica's queue to settle,
  /// as far as `passes` of the model go.
  double misses;
  double passes;
  /// The least that are judged, and the most in all.
  double fewest;
  double most;
  /// The warm-up begins with a surge that lasts this many of the longest lifetimes.
  double surge_lifetimes = 0;
};

namespace {

using workload::RequestSource;
using workload::RequestTrace;

constexpr double requests_for_a_queue = 400;
constexpr double most_sampled = workload::most_requests / 2.0;

void change_trace(RequestSource& source, const auto& change) {
  if (source.recorded) {
    RequestTrace trace = *source.recorded;
    change(trace.entries);
    source.recorded = std::make_shared<const RequestTrace>(std::move(trace));
  }
}

/// `count` of the first `among` requests of a trace, evenly spread.
void thin_trace(RequestSource& source, std::size_t among, std::size_t count) {
  change_trace(source, [=](std::vector<RequestTrace::Entry>& entries) {
    for (std::size_t i = 0; i < count; ++i) {
      entries[i] = entries[i * among / count];
    }
    entries.resize(count);
  });
}

void cut_answers(RequestSource& source, int most) {
  if (std::optional<workload::TokenRange>& range = source.output_tokens) {
    range = {std::min(range->least, most), std::min(range->most, most)};
  }
  change_trace(source, [most](std::vector<RequestTrace::Entry>& entries) {
    for (RequestTrace::Entry& entry : entries) {
      entry.output_tokens = std::min(entry.output_tokens, most);
    }
  });
}

/// Every `thinning`th arrival of the random process. The gaps are scaled so that the judged requests come at
/// exactly `rate`, since a sample that is a little slow by chance would hide a slight overload.
std::vector<double> thinned_arrivals(const RequestSample& sample, double rate, int thinning, Random random) {
  // Gaps of more phases than this are as good as even.
  const int phases = std::min(thinning, 64);
  std::vector<double> seconds(*sample.source.count);
  for (std::size_t i = 1; i < seconds.size(); ++i) {
    seconds[i] = seconds[i - 1];
    for (int phase = 0; phase < phases; ++phase) {
      seconds[i] += sample.source.draw_gap(1, random);
    }
  }
  const std::size_t end = seconds.size() - sample.cool_down;
  const double scale = (end - sample.warm_up) / rate / (seconds[end] - seconds[sample.warm_up]);
  for (double& second : seconds) {
    second *= scale;
  }
  return seconds;
}

/// A replica can tip over for good: a batch that outgrows its CUDA graph is slower, and so stays too large.
/// Chance takes longer to do that than a sample lasts, so the first `count` requests come a tenth faster.
void begin_with_surge(std::vector<double>& seconds, std::size_t count) {
  constexpr double surge = 1.1;
  const double end = seconds[count];
  for (double& second : seconds) {
    second -= std::min(second, end) * (1 - 1 / surge);
  }
}

} // namespace

Demand::Demand(const workload::ServeConfig& config, std::uint64_t seed)
    : source_(config.requests), target_(config.target), seed_(seed),
      reuses_prefixes_(config.prefix_cache && source_.recorded && source_.recorded->has_prefixes) {
  const bool generates = config.generates();
  Warnings left_to_the_run;
  const auto draw = [&](const RequestSource& source) {
    return source.draw(seed, generates ? std::nullopt : std::optional{1}, left_to_the_run);
  };
  const std::vector<workload::ServedRequest> written = draw(source_);
  count_ = static_cast<int>(written.size());
  last_second_ = written.back().arrival.seconds();
  // A run leaves these out too, so a sample must not count on them.
  change_trace(source_, [generates](std::vector<RequestTrace::Entry>& entries) {
    std::erase_if(entries, [generates](const RequestTrace::Entry& entry) {
      return entry.input_tokens == 0 || (generates && entry.output_tokens == 0);
    });
  });
  constexpr int representative = 4000;
  for (const workload::ServedRequest& request : draw(lengths_of(representative))) {
    outputs_.push_back(std::max(request.output_tokens, 1));
  }
  std::ranges::sort(outputs_);
  mean_output_ = mean_of(outputs_);
}

Demand Demand::prompts_only() const {
  // The rest of each limit is for sending the cache, and for decoding.
  constexpr double of_first_token = 0.9;
  constexpr double of_latency = 0.5;
  Demand prompts = *this;
  cut_answers(prompts.source_, 1);
  prompts.for_prefill_ = true;
  prompts.outputs_ = {1};
  prompts.mean_output_ = 1;
  prompts.target_ = {};
  if (target_.first_token || target_.latency) {
    prompts.target_ = {.first_token = std::min(target_.first_token.value_or(Time::horizon()) * of_first_token,
                                               target_.latency.value_or(Time::horizon()) * of_latency),
                       .percentile = target_.percentile};
  }
  return prompts;
}

double Demand::output_quantile(double share) const {
  return quantile_of_sorted(outputs_, share);
}

RequestSource Demand::lengths_of(int count) const {
  RequestSource source = source_;
  source.count = count;
  source.concurrency = count;
  source.per_second.reset();
  source.duration.reset();
  source.arrivals.reset();
  source.burstiness.reset();
  source.speedup.reset();
  source.time_unit.reset();
  if (source.recorded && !reuses_prefixes()) {
    const std::size_t entries = source.recorded->entries.size();
    const std::size_t among = source_.per_second ? entries : std::min<std::size_t>(entries, count_);
    thin_trace(source, among, std::min<std::size_t>(among, count));
  }
  return source;
}

RequestSample Demand::unloaded() const {
  constexpr int requests = 64;
  constexpr int longest_answer = 16;
  RequestSample sample{lengths_of(source_.per_second ? requests : std::min(count_, requests)), target_,
                       for_prefill_};
  sample.source.concurrency = 1;
  sample.at_once = true;
  cut_answers(sample.source, longest_answer);
  return sample;
}

RequestSample Demand::stream(int thinning, int replicas, const Lifetime& lifetime,
                             const Effort& effort) const {
  const double rate = *source_.per_second / thinning;
  const double in_service = rate * lifetime.mean;
  const double affordable = effort.passes * std::max(in_service / replicas, 1.0) / mean_output_;
  const double for_the_tail = effort.misses / std::max(1 - share_to_meet(), 1e-4);
  const double judged =
      std::max({effort.fewest, effort.lifetimes * in_service,
                std::min(std::max(for_the_tail, requests_for_a_queue * replicas), affordable)});
  const double warm_up = std::max(effort.warm_up_lifetimes * rate * lifetime.longest, judged / 4);
  const double most = std::min(effort.most, rate * Time::horizon().seconds() / 2);
  const double scale = std::min(most / (warm_up + judged + in_service), 1.0);

  RequestSample sample{.target = target_,
                       .for_prefill = for_prefill_,
                       .steady = true,
                       .warm_up = static_cast<int>(scale * warm_up),
                       .cool_down = static_cast<int>(scale * in_service) + 1};
  sample.source =
      lengths_of(sample.warm_up + std::max(static_cast<int>(scale * judged), 1) + sample.cool_down);
  sample.source.concurrency.reset();
  sample.source.per_second = rate;
  sample.source.arrivals = source_.arrivals;
  sample.source.burstiness = source_.burstiness;
  if (source_.arrivals != workload::ArrivalPattern::even) {
    sample.source.arrival_seconds =
        thinned_arrivals(sample, rate, thinning, Random{seed_, "plan's arrivals"});
    begin_with_surge(sample.source.arrival_seconds,
                     static_cast<std::size_t>(scale * effort.surge_lifetimes * rate * lifetime.longest));
  }
  return sample;
}

RequestSample Demand::share(int replicas, const Lifetime& lifetime) const {
  if (source_.per_second && for_prefill_) {
    // Prompts alone take few passes, and their queue is slow to settle.
    RequestSample sample = stream(
        replicas, 1, lifetime,
        {.lifetimes = 8, .warm_up_lifetimes = 2, .misses = 25, .passes = 5e4, .fewest = 800, .most = 3e5});
    sample.with_margin = true;
    return sample;
  }
  if (source_.per_second) {
    return stream(
        replicas, 1, lifetime,
        {.lifetimes = 2, .warm_up_lifetimes = 1.25, .misses = 4, .passes = 5e4, .fewest = 100, .most = 3e5});
  }
  RequestSample sample = as_written();
  RequestSource& source = sample.source;
  source.count = ceil_div(count_, replicas);
  source.duration.reset();
  if (source.concurrency) {
    source.concurrency = ceil_div(*source.concurrency, replicas);
  }
  if (source.recorded) {
    const std::size_t among = std::min<std::size_t>(source.recorded->entries.size(), count_);
    thin_trace(source, among, std::min<std::size_t>(among, *source.count));
  }
  return sample;
}

RequestSample Demand::whole(int replicas, const Lifetime& lifetime) const {
  if (!source_.per_second) {
    return as_written();
  }
  RequestSample sample = stream(1, replicas, lifetime,
                                {.lifetimes = 8,
                                 .warm_up_lifetimes = 6,
                                 .misses = 100,
                                 .passes = 1e6,
                                 .fewest = 800,
                                 .most = most_sampled,
                                 .surge_lifetimes = 3});
  sample.with_margin = true;
  return sample;
}

RequestSample Demand::from_clients(int clients) const {
  constexpr int fewest = 8;
  const int each_end = std::min(clients, static_cast<int>(most_sampled / 4));
  RequestSample sample{.source = lengths_of(2 * each_end + std::max(2 * each_end, fewest)),
                       .target = target_,
                       .steady = true,
                       .warm_up = each_end,
                       .cool_down = each_end};
  sample.source.concurrency = each_end;
  return sample;
}

std::optional<RequestSample> Demand::after_the_burst() const {
  if (!source_.concurrency) {
    return std::nullopt;
  }
  constexpr double rounds = 8;
  constexpr double fewest = 2000;
  RequestSample sample = from_clients(std::min(*source_.concurrency, count_));
  const int clients = *sample.source.concurrency;
  const auto judged = static_cast<int>(std::clamp(rounds * clients, fewest, most_sampled / 2));
  sample.source = lengths_of(sample.warm_up + judged + sample.cool_down);
  sample.source.concurrency = clients;
  sample.with_margin = true;
  return sample;
}

Lifetime Demand::lifetime(double first_token_s, double per_token_s) const {
  return {first_token_s + per_token_s * (mean_output_ - 1),
          first_token_s + per_token_s * (output_quantile(0.99) - 1)};
}

int Demand::guess_replicas(double first_token_s, const Lifetime& lifetime, int queues) const {
  constexpr double usual_batch = 128;
  const double rate = source_.per_second.value_or(last_second_ > 0 ? count_ / last_second_ : 0);
  const double in_service = source_.concurrency.value_or(0) + rate * lifetime.mean;
  const double replicas = std::max(rate * first_token_s, in_service / usual_batch) / queues;
  return static_cast<int>(std::clamp(std::ceil(replicas), 1.0, 1.0 * most_replicas()));
}

int Demand::most_replicas() const {
  return source_.per_second ? workload::most_requests
                            : std::min(count_, source_.concurrency.value_or(count_));
}

} // namespace rackcast::plan
