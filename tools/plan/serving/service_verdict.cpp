#include "tools/plan/serving/service_verdict.h"

#include "sim/statistics.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace rackcast::plan {
namespace {

using workload::ServedRequest;
using JudgedRequests = std::span<const ServedRequest>;

/// Neighbouring requests fare alike, so errors are estimated from this many consecutive sections of a sample.
constexpr std::size_t sample_sections = 8;
/// Student's t for 95% on one side with 7 degrees of freedom, times the root of 2, since a later run errs as
/// this one does.
constexpr double standard_errors_to_spare = 1.895 * 1.414;

std::span<const double> section_of(std::span<const double> values, std::size_t section) {
  const std::size_t first = section * values.size() / sample_sections;
  return values.subspan(first, (section + 1) * values.size() / sample_sections - first);
}

/// Of the mean of the sections' `figures`.
double standard_error_of(std::span<const double> figures) {
  const double mean = mean_of(figures);
  double squares = 0;
  for (const double figure : figures) {
    squares += (figure - mean) * (figure - mean);
  }
  return std::sqrt(squares / (figures.size() * (figures.size() - 1.0)));
}

/// One limit of a target.
struct LatencyLimit {
  std::optional<Time> workload::LatencyTarget::* limit;
  /// Nothing for a request to which the limit does not apply.
  std::optional<double> (*seconds)(const ServedRequest&);
  /// Roughly the power of the load with which it grows. It only steers the search.
  double steepness;
};

constexpr std::array latency_limits{
    LatencyLimit{
        &workload::LatencyTarget::first_token,
        [](const ServedRequest& one) { return std::optional{(one.first_token - one.arrival).seconds()}; }, 4},
    LatencyLimit{&workload::LatencyTarget::per_token,
                 [](const ServedRequest& one) {
                   return one.output_tokens > 1 ? std::optional{(*one.ended - one.first_token).seconds() /
                                                                (one.output_tokens - 1)}
                                                : std::nullopt;
                 },
                 1},
    LatencyLimit{&workload::LatencyTarget::latency,
                 [](const ServedRequest& one) { return std::optional{(*one.ended - one.arrival).seconds()}; },
                 2}};

/// The time that the target's share of requests stay within, over the limit, with any margin added.
double strain_on(const LatencyLimit& kind, JudgedRequests requests, const RequestSample& sample) {
  // A request that was turned away counts as a clear miss, and no section counts as worse than one.
  constexpr double clear_miss = 2;
  const double limit = (sample.target.*kind.limit)->seconds();
  std::vector<double> strains;
  for (const ServedRequest& request : requests) {
    if (const auto seconds = request.ended ? kind.seconds(request) : clear_miss * limit) {
      strains.push_back(*seconds / limit);
    }
  }
  if (strains.empty()) {
    return 0;
  }
  const double share = sample.target.percentile.value_or(99) / 100;
  const double strain = quantile_of(strains, share);
  if (!sample.with_margin || strains.size() < sample_sections) {
    return strain;
  }
  std::array<double, sample_sections> sections{};
  for (std::size_t i = 0; i < sample_sections; ++i) {
    const std::span<const double> section = section_of(strains, i);
    sections[i] = std::min(quantile_of({section.begin(), section.end()}, share), clear_miss);
  }
  return strain + standard_errors_to_spare * standard_error_of(sections);
}

/// The seconds by which `waits` grow in each of the `span` seconds that they cover. Zero unless the growth is
/// beyond their noise, and is at least `least` seconds from the first half to the second.
double growth_of(std::span<const double> waits, double span, double least) {
  constexpr double significant = 3;
  constexpr std::size_t half = sample_sections / 2;
  if (waits.size() < 5 * sample_sections || span <= 0) {
    return 0;
  }
  std::array<double, sample_sections> means{};
  for (std::size_t i = 0; i < sample_sections; ++i) {
    means[i] = mean_of(section_of(waits, i));
  }
  const double rise = mean_of(std::span{means}.last(half)) - mean_of(std::span{means}.first(half));
  for (std::size_t i = 0; i < sample_sections; ++i) {
    means[i] -= rise * i / half;
  }
  // Each half has twice the variance of the whole.
  return rise > std::max(least, significant * 2 * standard_error_of(means)) ? rise / (span / 2) : 0;
}

/// How fast the waits grow before the first token and after it. That is the share of the load that is too
/// much.
std::pair<double, double> backlog_growth(JudgedRequests requests, const workload::ServeOutcome& served) {
  // A backlog that has grown since the start at least rises by this much of its mean. The time after the
  // first token is mostly service, which swings with the batch.
  constexpr double of_first_token = 0.25;
  constexpr double of_latency = 0.15;
  std::vector<double> before;
  std::vector<double> after;
  for (const ServedRequest& request : requests) {
    if (request.ended) {
      before.push_back((request.first_token - request.arrival).seconds());
      after.push_back((*request.ended - request.first_token).seconds() -
                      served.per_token.mean * std::max(request.output_tokens - 1, 0));
    }
  }
  const double span = (requests.back().arrival - requests.front().arrival).seconds();
  return {growth_of(before, span, of_first_token * served.first_token.mean),
          growth_of(after, span, of_latency * served.latency.mean)};
}

/// Replaces the rates of a whole run with those of the steady state.
void set_steady_rates(workload::ServeOutcome& served, JudgedRequests judged,
                      const workload::RequestSource& source) {
  double answered = 0;
  double inputs = 0;
  double outputs = 0;
  double seconds = 0;
  for (const ServedRequest& request : judged) {
    if (request.ended) {
      answered += 1;
      inputs += request.input_tokens;
      outputs += request.output_tokens;
      seconds += (*request.ended - request.arrival).seconds();
    }
  }
  // Clients each have one request under way at all times.
  seconds = source.concurrency ? seconds / *source.concurrency : judged.size() / *source.per_second;
  served.requests_per_s = answered / seconds;
  served.input_tokens_per_s = inputs / seconds;
  served.output_tokens_per_s = outputs / seconds;
}

Lifetime lifetime_of(JudgedRequests requests) {
  std::vector<double> seconds;
  for (const ServedRequest& request : requests) {
    if (request.ended) {
      seconds.push_back((*request.ended - *request.started).seconds());
    }
  }
  return seconds.empty() ? Lifetime{} : Lifetime{mean_of(seconds), quantile_of(seconds, 0.99)};
}

} // namespace

double ServiceVerdict::attainment() const {
  using Limit = workload::TargetOutcome::Limit;
  return served.target ? std::ranges::min(served.target->limits, {}, &Limit::attainment).attainment : 1;
}

std::string ServiceVerdict::shortfall() const {
  if (falls_behind || !served.target) {
    return "it falls behind its requests";
  }
  const auto weakest =
      std::ranges::min(served.target->limits, {}, &workload::TargetOutcome::Limit::attainment);
  return served.target->met ? "it meets the target too narrowly to rely on"
                            : fmt::format("{:.1f}% of requests meet the limit on {}",
                                          std::floor(1000 * weakest.attainment) / 10, weakest.name);
}

ServiceVerdict judge_service(const workload::ServeOutcome& served, const RequestSample& sample,
                             const workload::ServeConfig& config) {
  const JudgedRequests all = served.each_request;
  const JudgedRequests judged = all.subspan(sample.warm_up, all.size() - sample.warm_up - sample.cool_down);
  ServiceVerdict verdict{.served = served, .lifetime = lifetime_of(judged)};
  verdict.served.each_request = std::vector<ServedRequest>{};
  std::pair growth{0.0, 0.0};
  if (sample.steady) {
    verdict.served.judge(judged, config);
    set_steady_rates(verdict.served, judged, sample.source);
    growth = sample.source.per_second ? backlog_growth(judged, verdict.served) : growth;
  }
  verdict.falls_behind =
      sample.source.per_second && (verdict.served.overloaded || growth.first + growth.second > 0);
  verdict.met = !verdict.falls_behind && (!verdict.served.target || verdict.served.target->met);

  constexpr double without_limits = 0.7;
  verdict.pressure = sample.target.any() ? 0 : without_limits;
  for (const LatencyLimit& kind : latency_limits) {
    if (sample.target.*kind.limit) {
      const double strain = strain_on(kind, judged, sample);
      const double pressure = std::pow(strain, 1 / kind.steepness);
      verdict.met = verdict.met && (!sample.with_margin || strain <= 1);
      if (pressure > verdict.pressure) {
        verdict.pressure = pressure;
        verdict.first_token_binds = kind.limit == &workload::LatencyTarget::first_token;
      }
    }
  }
  if (growth.first + growth.second > 0) {
    verdict.pressure = 1 + growth.first + growth.second;
    verdict.first_token_binds = growth.first > growth.second;
  }
  verdict.pressure = verdict.met ? std::min(verdict.pressure, 1.0) : std::max(verdict.pressure, 1.0);
  return verdict;
}

} // namespace rackcast::plan
