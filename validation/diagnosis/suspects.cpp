#include "validation/diagnosis/suspects.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <string_view>
#include <tuple>

namespace rackcast::validation::diagnosis {
namespace {

/// What the healthy trials have shown to work.
class Alibis {
public:
  explicit Alibis(std::span<const Trial> trials) {
    for (const Trial& trial : trials) {
      if (!trial.is_slow) {
        add(trial, {});
        for (const std::string& host : trial.hosts) {
          add(trial, host);
        }
      }
    }
  }

  [[nodiscard]] bool clear(const Part& part, std::string_view work) const {
    const auto seen = [&](int gpus) { return seen_.contains({work, part.host, gpus}); };
    return part.gpu ? seen(*part.gpu) || seen(all_gpus) : seen(some_gpu);
  }

private:
  static constexpr int all_gpus = -1;
  static constexpr int some_gpu = -2;

  void add(const Trial& trial, std::string_view host) {
    seen_.emplace(trial.work, host, some_gpu);
    for (const int gpu : trial.gpus.empty() ? std::vector{all_gpus} : trial.gpus) {
      seen_.emplace(trial.work, host, gpu);
    }
  }

  std::set<std::tuple<std::string_view, std::string_view, int>> seen_;
};

/// A part, and the slow trials that it could account for, in rising order.
struct Candidate {
  Part part;
  std::vector<std::size_t> trials;
};

std::vector<Candidate> candidates_for(std::span<const Trial> trials) {
  // One GPU is worth suspecting only where some slow trial singles it out.
  std::map<std::string, std::set<int>> singled_out;
  for (const Trial& trial : trials) {
    for (const std::string& host : trial.is_slow ? trial.hosts : std::vector<std::string>{}) {
      singled_out[host].insert(trial.gpus.begin(), trial.gpus.end());
      singled_out[""].insert(trial.gpus.begin(), trial.gpus.end());
    }
  }
  const Alibis alibis{trials};
  std::map<Part, std::vector<std::size_t>> accounts;
  for (std::size_t index = 0; index < trials.size(); ++index) {
    const Trial& trial = trials[index];
    std::set<std::string> hosts;
    if (trial.is_slow) {
      hosts.insert(trial.hosts.begin(), trial.hosts.end());
      hosts.emplace();
    }
    const auto accuse = [&](const Part& part) {
      if (!alibis.clear(part, trial.work)) {
        accounts[part].push_back(index);
      }
    };
    for (const std::string& host : hosts) {
      accuse({host, std::nullopt});
      for (const int gpu : singled_out[host]) {
        if (trial.uses({"", gpu})) {
          accuse({host, gpu});
        }
      }
    }
  }
  std::vector<Candidate> candidates;
  candidates.reserve(accounts.size());
  for (auto& [part, accounted] : accounts) {
    candidates.push_back({part, std::move(accounted)});
  }
  std::ranges::stable_sort(candidates, std::greater{}, [](const Candidate& each) {
    return std::pair{each.trials.size(), !each.part.host.empty()};
  });
  return candidates;
}

/// Searches for a smallest set cover, depth first. Its first descent is the greedy cover.
class CoverSearch {
public:
  CoverSearch(std::span<const Candidate> candidates, std::size_t trials)
      : candidates_(candidates), options_(trials), covers_(trials) {
    for (std::size_t candidate = 0; candidate < candidates.size(); ++candidate) {
      for (const std::size_t trial : candidates[candidate].trials) {
        options_[trial].push_back(candidate);
      }
    }
    for (std::size_t trial = 0; trial < trials; ++trial) {
      if (!options_[trial].empty()) {
        narrowest_first_.push_back(trial);
      }
    }
    std::ranges::stable_sort(narrowest_first_, {},
                             [this](std::size_t trial) { return options_[trial].size(); });
    descend(0);
  }

  /// Positions of candidates, in rising order.
  [[nodiscard]] std::vector<std::size_t> smallest() const {
    std::vector<std::size_t> sorted = *best_;
    std::ranges::sort(sorted);
    return sorted;
  }

private:
  void descend(std::size_t next) {
    while (next < narrowest_first_.size() && covers_[narrowest_first_[next]] > 0) {
      ++next;
    }
    if (next == narrowest_first_.size()) {
      best_ = chosen_;
      return;
    }
    for (const std::size_t candidate : options_[narrowest_first_[next]]) {
      constexpr int most_steps = 20'000;
      if (best_ && (chosen_.size() + 1 >= best_->size() || ++steps_ > most_steps)) {
        return;
      }
      chosen_.push_back(candidate);
      count(candidate, 1);
      descend(next);
      count(candidate, -1);
      chosen_.pop_back();
    }
  }

  void count(std::size_t candidate, int change) {
    for (const std::size_t trial : candidates_[candidate].trials) {
      covers_[trial] += change;
    }
  }

  std::span<const Candidate> candidates_;
  /// Both by trial: the candidates that cover it, and how many chosen ones do.
  std::vector<std::vector<std::size_t>> options_;
  std::vector<int> covers_;
  std::vector<std::size_t> narrowest_first_;
  std::vector<std::size_t> chosen_;
  std::optional<std::vector<std::size_t>> best_;
  int steps_ = 0;
};

/// The narrowest parts that could each account for all of `own`.
std::vector<Part> rivals_for(std::span<const std::size_t> own, std::span<const Candidate> candidates,
                             std::span<const Trial> trials) {
  const bool singles_out =
      std::ranges::any_of(own, [trials](std::size_t trial) { return !trials[trial].gpus.empty(); });
  std::vector<Part> parts;
  for (const Candidate& candidate : candidates) {
    if (std::ranges::includes(candidate.trials, own)) {
      parts.push_back(candidate.part);
    }
  }
  const auto prefer = [&parts](const auto& is_better) {
    if (std::ranges::any_of(parts, is_better)) {
      std::erase_if(parts, std::not_fn(is_better));
    }
  };
  prefer([](const Part& part) { return !part.host.empty(); });
  prefer([singles_out](const Part& part) { return part.gpu.has_value() == singles_out; });
  std::ranges::sort(parts);
  return parts;
}

/// For the slow trials whose parts all have alibis: one suspicion for each set of hosts.
void suspect_the_rest(std::span<const Trial> trials, std::span<const int> covers,
                      std::vector<Suspicion>& suspicions) {
  std::map<std::set<std::string>, std::vector<std::size_t>> by_hosts;
  for (std::size_t trial = 0; trial < trials.size(); ++trial) {
    if (trials[trial].is_slow && covers[trial] == 0) {
      by_hosts[{trials[trial].hosts.begin(), trials[trial].hosts.end()}].push_back(trial);
    }
  }
  for (auto& [hosts, own] : by_hosts) {
    Suspicion& suspicion = suspicions.emplace_back(Suspicion{.own_trials = std::move(own)});
    if (hosts.size() == 1) { // It is slow only some of the time, or between two of its GPUs.
      const std::vector<int>& gpus = trials[suspicion.own_trials.front()].gpus;
      const bool on_one_gpu =
          !gpus.empty() && std::ranges::all_of(suspicion.own_trials,
                                               [&](std::size_t trial) { return trials[trial].gpus == gpus; });
      suspicion.suspects.push_back({*hosts.begin(), on_one_gpu ? std::optional{gpus.front()} : std::nullopt});
    }
  }
}

} // namespace

bool Trial::uses(const Part& part) const {
  return (part.host.empty() || std::ranges::count(hosts, part.host) > 0) &&
         (!part.gpu || gpus.empty() || std::ranges::count(gpus, *part.gpu) > 0);
}

std::vector<Suspicion> find_suspects(std::span<const Trial> trials) {
  const std::vector<Candidate> candidates = candidates_for(trials);
  std::vector<std::size_t> chosen = CoverSearch{candidates, trials.size()}.smallest();
  std::vector<int> covers(trials.size());
  for (const std::size_t candidate : chosen) {
    for (const std::size_t trial : candidates[candidate].trials) {
      ++covers[trial];
    }
  }
  // A search that was cut short can leave a part that the others make needless.
  for (auto place = std::ssize(chosen) - 1; place >= 0; --place) {
    const std::vector<std::size_t>& accounted = candidates[chosen[place]].trials;
    if (std::ranges::all_of(accounted, [&covers](std::size_t trial) { return covers[trial] > 1; })) {
      std::ranges::for_each(accounted, [&covers](std::size_t trial) { --covers[trial]; });
      chosen.erase(chosen.begin() + place);
    }
  }
  std::vector<Suspicion> suspicions;
  for (const std::size_t candidate : chosen) {
    Suspicion& suspicion = suspicions.emplace_back();
    for (const std::size_t trial : candidates[candidate].trials) {
      (covers[trial] == 1 ? suspicion.own_trials : suspicion.shared_trials).push_back(trial);
    }
    suspicion.suspects = rivals_for(suspicion.own_trials, candidates, trials);
  }
  suspect_the_rest(trials, covers, suspicions);
  return suspicions;
}

} // namespace rackcast::validation::diagnosis
