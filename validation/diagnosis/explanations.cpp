#include "validation/diagnosis/explanations.h"

#include <algorithm>
#include <cmath>

namespace rackcast::validation::diagnosis {
namespace {

/// A severity to try, and its chance before any measurement.
struct Severity {
  double value;
  double chance;
};

/// Slowdowns are even in their logarithm. Factors on a fixed effect are normal in theirs.
std::vector<Severity> severities_of(const Defect& defect) {
  constexpr int steps = 64;
  constexpr double mildest_slowdown = 1.05;
  constexpr double widest_deviation = 2.5;
  std::vector<Severity> severities;
  double total = 0;
  for (int step = 0; step <= steps; ++step) {
    const double share = static_cast<double>(step) / steps;
    const double deviation = widest_deviation * (2 * share - 1);
    severities.push_back(
        defect.has_severity()
            ? Severity{mildest_slowdown * std::pow(worst_slowdown / mildest_slowdown, share), 1}
            : Severity{std::exp(defect.effect_spread * deviation), std::exp(-deviation * deviation / 2)});
    total += severities.back().chance;
  }
  for (Severity& severity : severities) {
    severity.chance /= total;
  }
  return severities;
}

double effect_at(const Effect& effect, const Defect& defect, double severity) {
  return effect.at(severity) * (defect.has_severity() ? 1 : severity);
}

/// The simulated effect is wrong by a share of itself, and by more where the part only just becomes the
/// bottleneck, since that depends on the healthy time too. Collisions are less sure still.
double variance_of_effect(const Defect& defect, double effect) {
  constexpr double share_on_a_host = 0.12;
  constexpr double share_between_switches = 0.3;
  constexpr double near_the_bottleneck = 0.04;
  const double share = defect.place == Defect::Place::fabric ? share_between_switches : share_on_a_host;
  return std::pow(share * effect, 2) + std::pow(std::min(effect, near_the_bottleneck), 2);
}

double log_of_sum(double log_a, double log_b) {
  const auto [low, high] = std::minmax(log_a, log_b);
  return high + std::log1p(std::exp(low - high));
}

} // namespace

void Explainer::Sums::add(double value) {
  count += 1;
  sum += value;
  squares += value * value;
}

Explainer::Sums Explainer::Sums::without(const Sums& some) const {
  return {count - some.count, sum - some.sum, squares - some.squares};
}

Explainer::Explainer(const Evidence& evidence, Effects& effects, std::span<const std::size_t> own)
    : evidence_(evidence), effects_(effects), own_(own.begin(), own.end()),
      weighed_(evidence.readings.size()), totals_(evidence.benchmarks.size()) {
  std::vector<bool> is_slow(evidence.benchmarks.size());
  for (const std::size_t reading : own) {
    weighed_[reading] = true;
    is_slow[evidence.readings[reading].benchmark] = true;
  }
  for (std::size_t index = 0; index < evidence.readings.size(); ++index) {
    const Reading& reading = evidence.readings[index];
    // Small sizes time latency, which no defect here changes, so they are not worth simulating unless slow.
    const bool tells =
        is_slow[reading.benchmark] || evidence.benchmarks[reading.benchmark].band != SizeBand::small;
    weighed_[index] = weighed_[index] || (tells && !reading.trial.is_slow);
    if (weighed_[index]) {
      totals_[reading.benchmark].add(reading.excess);
    }
  }
}

bool Explainer::exposes(const Reading& reading, const Defect& defect, const Part& part) const {
  const Trial& trial = reading.trial;
  const int sharers =
      defect.place == Defect::Place::nic ? evidence_.hosts.at(trial.hosts.front()).gpus_per_nic : 1;
  // A slow GPU is no worse as the target of a copy.
  const bool as_sender_only = defect.can_slow(Load::math) && !trial.gpus.empty();
  const auto is_there = [&](int gpu) { return gpu / sharers == *part.gpu / sharers; };
  return defect.can_slow(evidence_.benchmarks[reading.benchmark].load) &&
         (!part.gpu || trial.gpus.empty() ||
          (as_sender_only ? is_there(trial.gpus.front()) : std::ranges::any_of(trial.gpus, is_there)));
}

std::vector<Explainer::Exposure> Explainer::exposures(const Defect& defect, const Part& part) const {
  std::map<std::size_t, Exposure> by_benchmark;
  const auto add = [&](std::size_t index) {
    const Reading& reading = evidence_.readings[index];
    if (weighed_[index] && exposes(reading, defect, part)) {
      Exposure& exposure = by_benchmark[reading.benchmark];
      exposure.readings.add(reading.excess);
      exposure.has_slow = exposure.has_slow || reading.trial.is_slow;
    }
  };
  if (part.host.empty()) {
    for (std::size_t index = 0; index < evidence_.readings.size(); ++index) {
      add(index);
    }
  } else {
    std::ranges::for_each(evidence_.hosts.at(part.host).readings, add);
  }
  // Most defects are ruled out by the slow benchmarks alone, which spares simulating the others.
  if (std::ranges::none_of(by_benchmark, [&](const auto& entry) {
        return entry.second.has_slow && !effects_.of(entry.first, defect, part).is_none();
      })) {
    return {};
  }
  std::vector<Exposure> exposed;
  exposed.reserve(by_benchmark.size());
  for (const auto& [benchmark, exposure] : by_benchmark) {
    exposed.push_back(
        {benchmark, &effects_.of(benchmark, defect, part), exposure.readings, exposure.has_slow});
  }
  return exposed;
}

Explainer::Normal Explainer::model_error(std::size_t benchmark, const Sums& healthy) const {
  const Benchmark& known = evidence_.benchmarks[benchmark];
  const double precision = healthy.count / std::pow(known.noise, 2) + 1 / std::pow(known.model_error, 2);
  return {healthy.sum / std::pow(known.noise, 2) / precision, 1 / precision};
}

/// A defect of a host strikes its runs nearly alike. Between switches, each run has its own luck.
double Explainer::variance_of_reading(std::size_t benchmark, const Defect& defect, double effect) const {
  constexpr double spread_on_a_host = 0.08;
  constexpr double spread_between_switches = 0.8;
  const double spread = defect.place == Defect::Place::fabric ? spread_between_switches : spread_on_a_host;
  return std::pow(evidence_.benchmarks[benchmark].noise, 2) + std::pow(spread * effect, 2);
}

Explainer::Normal Explainer::miss(const Exposure& exposure, const Defect& defect, double effect) const {
  const Sums& exposed = exposure.readings;
  const Normal error = model_error(exposure.benchmark, totals_[exposure.benchmark].without(exposed));
  return {exposed.sum / exposed.count - error.mean - effect,
          variance_of_reading(exposure.benchmark, defect, effect) / exposed.count + error.variance +
              variance_of_effect(defect, effect)};
}

double Explainer::log_likelihood(const Exposure& exposure, const Defect& defect, double effect) const {
  const Normal off = miss(exposure, defect, effect);
  const double variance = variance_of_reading(exposure.benchmark, defect, effect);
  const double of_mean = off.mean * off.mean / off.variance + std::log(off.variance);
  const double of_scatter =
      exposure.readings.scatter() / variance + (exposure.readings.count - 1) * std::log(variance);
  const double struck = -(of_mean + of_scatter) / 2;
  constexpr double chance_of_escape = 0.3;
  return effect > 0 && exposure.may_escape(defect)
             ? log_of_sum(struck + std::log(1 - chance_of_escape),
                          log_likelihood(exposure, defect, 0) + std::log(chance_of_escape))
             : struck;
}

bool Explainer::fits(std::span<const Exposure> exposed, const Explanation& explanation) const {
  constexpr double least_telling_effect = 0.03;
  constexpr double most_mean_deviations = 2;
  constexpr double least_share_explained = 0.5;
  double squares = 0;
  int telling = 0;
  double slowness = 0;
  double explained = 0;
  for (const Exposure& exposure : exposed) {
    const double effect = effect_at(*exposure.effect, *explanation.defect, explanation.severity);
    const Normal off = miss(exposure, *explanation.defect, effect);
    if (exposure.has_slow || (effect > least_telling_effect && !exposure.may_escape(*explanation.defect))) {
      squares += off.mean * off.mean / off.variance;
      ++telling;
      if (const Sums& readings = exposure.readings; readings.count > 1) {
        squares += readings.scatter() / (readings.count - 1) /
                   variance_of_reading(exposure.benchmark, *explanation.defect, effect);
        ++telling;
      }
    }
    if (exposure.has_slow) {
      slowness += off.mean + effect;
      explained += std::min(effect, off.mean + effect);
    }
  }
  return squares <= telling * std::pow(most_mean_deviations, 2) && explained > 0 &&
         explained >= least_share_explained * slowness;
}

void Explainer::consider(const Defect& defect, const Part& part, double chance,
                         std::vector<Explanation>& found) const {
  const std::vector<Exposure> exposed = chance > 0 ? exposures(defect, part) : std::vector<Exposure>{};
  if (exposed.empty()) {
    return;
  }
  double healthy = 0;
  for (const Exposure& exposure : exposed) {
    healthy += log_likelihood(exposure, defect, 0);
  }
  constexpr double never = -1e300;
  Explanation explanation{.defect = &defect, .part = part, .likelihood = never, .odds = never};
  const std::vector<Severity> severities = severities_of(defect);
  const double commonest = std::ranges::max(severities, {}, &Severity::chance).chance;
  for (const Severity& severity : severities) {
    double likelihood = -healthy;
    for (const Exposure& exposure : exposed) {
      likelihood += log_likelihood(exposure, defect, effect_at(*exposure.effect, defect, severity.value));
    }
    explanation.odds = log_of_sum(explanation.odds, likelihood + std::log(chance * severity.chance));
    likelihood += std::log(severity.chance / commonest);
    if (likelihood > explanation.likelihood) {
      explanation.likelihood = likelihood;
      explanation.severity = severity.value;
    }
  }
  explanation.fits = fits(exposed, explanation);
  found.push_back(std::move(explanation));
}

std::vector<Explanation> Explainer::rank(std::span<const std::string> hosts) const {
  const auto all_hosts = static_cast<double>(evidence_.hosts.size());
  const Evidence::Host& usual = evidence_.hosts.at(hosts.front());
  std::vector<Explanation> found;
  for (const Defect& defect : defects()) {
    const auto on_each_gpu = [&](const std::string& name, const Evidence::Host& host, double chance) {
      const int step = defect.place == Defect::Place::nic ? host.gpus_per_nic : 1;
      for (int gpu = 0; gpu < host.gpus; gpu += step) {
        consider(defect, {name, gpu}, chance * std::min(step, host.gpus) / host.gpus, found);
      }
    };
    for (const std::string& name : hosts) {
      on_each_gpu(name, evidence_.hosts.at(name), defect.extents.one_gpu / all_hosts);
      consider(defect, {name, std::nullopt}, defect.extents.one_host / all_hosts, found);
    }
    // Where a run stands for its own hosts, it shares them with no other run that is known.
    if (defect.place == Defect::Place::fabric || (usual.is_named && all_hosts > 1)) {
      on_each_gpu("", usual, defect.extents.one_rail);
      consider(defect, {usual.is_named ? "" : hosts.front(), std::nullopt}, defect.extents.all_hosts, found);
    }
  }
  std::ranges::stable_sort(found, std::greater{}, &Explanation::odds);
  return found;
}

double Explainer::effect_on(std::size_t reading, const Explanation& explanation) const {
  const Reading& asked = evidence_.readings[reading];
  const Defect& defect = *explanation.defect;
  return asked.trial.uses({explanation.part.host, std::nullopt}) && exposes(asked, defect, explanation.part)
             ? effect_at(effects_.of(asked.benchmark, defect, explanation.part), defect, explanation.severity)
             : 0;
}

bool Explainer::accounts_for(std::size_t reading, const Explanation& explanation) const {
  const Reading& asked = evidence_.readings[reading];
  if (!asked.trial.uses({explanation.part.host, std::nullopt}) ||
      !exposes(asked, *explanation.defect, explanation.part)) {
    return false;
  }
  if (std::ranges::count(own_, reading) > 0) {
    return true; // fits() has weighed it.
  }
  constexpr double most_deviations = 3;
  const double effect = effect_on(reading, explanation);
  Sums unexposed;
  for (const std::size_t sibling : evidence_.benchmarks[asked.benchmark].readings) {
    if (!evidence_.readings[sibling].trial.is_slow) {
      unexposed.add(evidence_.readings[sibling].excess - effect_on(sibling, explanation));
    }
  }
  const Normal error = model_error(asked.benchmark, unexposed);
  const double variance = variance_of_reading(asked.benchmark, *explanation.defect, effect) + error.variance +
                          variance_of_effect(*explanation.defect, effect);
  return effect > 0 && asked.excess - error.mean - effect <= most_deviations * std::sqrt(variance);
}

} // namespace rackcast::validation::diagnosis
