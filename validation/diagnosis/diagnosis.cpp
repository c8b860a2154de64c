#include "validation/diagnosis/diagnosis.h"

#include "validation/diagnosis/advice.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <set>

namespace rackcast::validation::diagnosis {
namespace {

/// A rival is named unless the leader is this many times as likely.
constexpr double decisive_odds = 20;

/// The keys whose chances come near to the greatest.
template <class Key>
std::vector<Key> contenders(const std::map<Key, double>& chances) {
  double most = 0;
  for (const auto& [key, chance] : chances) {
    most = std::max(most, chance);
  }
  std::vector<Key> keys;
  for (const auto& [key, chance] : chances) {
    if (chance * decisive_odds >= most) {
      keys.push_back(key);
    }
  }
  return keys;
}

/// The parts that the explanations leave in question. Each of many hosts is unlikely, so they contend
/// together against a fault of the whole cluster.
std::vector<Part> parts_in_question(std::span<const Explanation> ranked) {
  std::map<bool, double> by_spread;
  std::map<bool, std::map<std::string, double>> by_host;
  std::map<std::string, std::map<std::optional<int>, double>> by_gpu;
  for (const Explanation& each : ranked) {
    const double chance = std::exp(each.odds - ranked.front().odds);
    if (each.defect->place != Defect::Place::fabric) {
      by_spread[each.part.host.empty()] += chance;
      by_host[each.part.host.empty()][each.part.host] += chance;
      by_gpu[each.part.host][each.part.gpu] += chance;
    }
  }
  std::vector<Part> parts;
  for (const bool is_everywhere : contenders(by_spread)) {
    for (const std::string& host : contenders(by_host[is_everywhere])) {
      constexpr std::size_t most_gpus_named = 2;
      std::vector<std::optional<int>> gpus = contenders(by_gpu[host]);
      const bool none_is_cleared =
          gpus.size() > 1 && gpus.size() == by_gpu[host].size() - by_gpu[host].count({});
      if (gpus.size() > most_gpus_named || !gpus.front() || none_is_cleared) {
        gpus = {std::nullopt};
      }
      for (const std::optional<int> gpu : gpus) {
        parts.push_back({host, gpu});
      }
    }
  }
  return parts;
}

/// The best explanation of each cause that suits the readings about as well as the likeliest does. A rare
/// cause is put last, but not left out for being rare.
std::vector<Explanation> causes_in_question(std::span<const Explanation> ranked) {
  std::map<std::string_view, double> chances;
  for (const Explanation& each : ranked) {
    chances[each.defect->cause] += std::exp(each.odds - ranked.front().odds);
  }
  std::vector<Explanation> causes;
  for (const Explanation& each : ranked) {
    const auto has_its_cause = [&each](const Explanation& kept) {
      return kept.defect->cause == each.defect->cause;
    };
    if (each.likelihood + std::log(decisive_odds) < ranked.front().likelihood) {
      continue;
    }
    if (const auto kept = std::ranges::find_if(causes, has_its_cause); kept == causes.end()) {
      causes.push_back(each);
    } else if (each.part.gpu && !kept->part.gpu) { // Blame all of a host's links only if one will not do.
      *kept = each;
    }
  }
  std::ranges::stable_sort(causes, std::greater{},
                           [&chances](const Explanation& each) { return chances[each.defect->cause]; });
  return causes;
}

bool is_bad_routing(const Fault& fault) {
  return fault.suspects.empty() && !fault.explanations.empty();
}

/// Takes the slow readings fault by fault, until each has been accounted for.
class Investigation {
public:
  Investigation(const Evidence& evidence, const Catalog& catalog)
      : evidence_(evidence), effects_(evidence, catalog) {
    for (std::size_t reading = 0; reading < evidence.readings.size(); ++reading) {
      if (evidence.readings[reading].trial.is_slow) {
        open_.insert(reading);
      }
    }
    while (!open_.empty()) {
      follow_suspicions();
    }
    gather_fabric_faults();
  }

  std::vector<Fault> faults;

private:
  /// The open readings, and those that are clearly faster than any open one of the same work. One that only
  /// just passed is no alibi.
  [[nodiscard]] std::vector<std::size_t> witnesses() const {
    constexpr double clearly_faster = 0.07;
    std::map<std::string_view, double> least_excess;
    for (const std::size_t index : open_) {
      const Reading& reading = evidence_.readings[index];
      double& least = least_excess.try_emplace(reading.trial.work, reading.excess).first->second;
      least = std::min(least, reading.excess);
    }
    std::vector<std::size_t> found{open_.begin(), open_.end()};
    for (std::size_t index = 0; index < evidence_.readings.size(); ++index) {
      const Reading& reading = evidence_.readings[index];
      const auto least = least_excess.find(reading.trial.work);
      if (!reading.trial.is_slow && least != least_excess.end() &&
          reading.excess < least->second - clearly_faster) {
        found.push_back(index);
      }
    }
    return found;
  }

  void follow_suspicions() {
    const std::vector<std::size_t> readings = witnesses();
    std::vector<Trial> trials;
    trials.reserve(readings.size());
    for (const std::size_t reading : readings) {
      trials.push_back(evidence_.readings[reading].trial);
    }
    const auto still_open = [&](std::span<const std::size_t> positions) {
      std::vector<std::size_t> left;
      for (const std::size_t position : positions) {
        if (open_.contains(readings[position])) {
          left.push_back(readings[position]);
        }
      }
      return left;
    };
    const std::vector<Suspicion> suspicions = find_suspects(trials);
    // Bad routing goes first, because it also slows runs that seem to point to a host. It shows in all the
    // runs between cleared hosts together.
    Fault of_fabric;
    for (const Suspicion& suspicion : suspicions) {
      if (suspicion.suspects.empty()) {
        std::ranges::copy(still_open(suspicion.own_trials), std::back_inserter(of_fabric.readings));
      }
    }
    if (!of_fabric.readings.empty()) {
      explain(of_fabric, {});
    }
    if (is_bad_routing(of_fabric)) {
      close(std::move(of_fabric));
    }
    for (const Suspicion& suspicion : suspicions) {
      if (Fault fault{still_open(suspicion.own_trials), suspicion.suspects}; !fault.readings.empty()) {
        explain(fault, still_open(suspicion.shared_trials));
        close(std::move(fault));
      }
    }
  }

  void close(Fault fault) {
    std::ranges::for_each(fault.readings, [this](std::size_t reading) { open_.erase(reading); });
    faults.push_back(std::move(fault));
  }

  /// Collisions strike each run differently, so one pair of hosts may show the cause where another does not.
  void gather_fabric_faults() {
    const auto is_of_fabric = [](const Fault& fault) {
      const auto is_elsewhere = [&fault](const Part& part) {
        return part.host != fault.suspects.front().host;
      };
      return fault.suspects.empty() ||
             (fault.explanations.empty() && std::ranges::any_of(fault.suspects, is_elsewhere));
    };
    const auto explained = std::ranges::find_if(faults, is_bad_routing);
    if (explained == faults.end()) {
      return;
    }
    Fault whole{.explanations = explained->explanations};
    for (const Fault& fault : faults) {
      if (is_of_fabric(fault)) {
        whole.readings.insert(whole.readings.end(), fault.readings.begin(), fault.readings.end());
      }
    }
    std::erase_if(faults, is_of_fabric);
    faults.insert(faults.begin(), std::move(whole));
  }

  /// Simulation may point to another host of the narrowest slow run than the verdicts alone do, since it also
  /// weighs the runs that only just passed.
  void explain(Fault& fault, std::span<const std::size_t> shared) {
    const Explainer explainer{evidence_, effects_, fault.readings};
    std::vector<Explanation> ranked =
        explainer.rank(evidence_.readings[narrowest_of(fault.readings, evidence_)].trial.hosts);
    if (ranked.empty() || !ranked.front().fits || ranked.front().odds <= 0) {
      fault.readings.insert(fault.readings.end(), shared.begin(), shared.end());
      return;
    }
    std::erase_if(ranked, [](const Explanation& each) { return !each.fits; });
    const Explanation& best = ranked.front();
    fault.explanations = causes_in_question(ranked);
    fault.suspects = fault.explanations.front().defect->place == Defect::Place::fabric
                         ? std::vector<Part>{}
                         : parts_in_question(ranked);
    fault.readings.clear();
    for (const std::size_t reading : open_) {
      if (explainer.accounts_for(reading, best) ||
          (std::ranges::binary_search(shared, reading) && explainer.effect_on(reading, best) > 0)) {
        fault.readings.push_back(reading);
      }
    }
  }

  const Evidence& evidence_;
  Effects effects_;
  /// The slow readings that no fault accounts for yet.
  std::set<std::size_t> open_;
};

} // namespace

std::vector<Diagnosis> diagnose(std::span<const JudgedCurve> curves, const Catalog& catalog) {
  if (std::ranges::all_of(curves, [](const JudgedCurve& judged) { return judged.slow_bands.empty(); })) {
    return {};
  }
  const Evidence evidence{curves, catalog};
  std::vector<Diagnosis> diagnoses;
  for (const Fault& fault : Investigation{evidence, catalog}.faults) {
    diagnoses.push_back(advise(fault, evidence, curves));
  }
  return diagnoses;
}

} // namespace rackcast::validation::diagnosis
