#include "models/scenario/run/round_runs.h"

#include "models/scenario/run/deployment.h"
#include "sim/io/format.h"
#include "sim/io/memory_limit.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace rackcast::scenario {

/// The rounds of one job so far.
struct RoundCount {
  std::int64_t rounds = 0;
  Time last_end;
};

namespace {

/// Finds the steady length of the rounds of jobs that hold each other up. Whenever the slowest has doubled
/// its count, each job's rounds since the last such time are averaged, until two estimates in a row agree.
class SteadyGroup {
public:
  void add(std::size_t job) { members_.push_back({job}); }
  [[nodiscard]] bool alone() const { return members_.size() == 1; }
  [[nodiscard]] bool settled() const { return settled_; }

  /// A round of one member has ended. With `hurry`, the second estimate will do.
  void update(std::span<const RoundCount> counts, std::span<double> seconds, bool hurry) {
    constexpr double tolerance = 0.002;
    constexpr std::int64_t most_rounds = 1024;
    const auto ready = [&](const Member& member) {
      const RoundCount& now = counts[member.job];
      return now.rounds >= due_ && now.last_end > member.before.last_end;
    };
    if (!std::ranges::all_of(members_, ready)) {
      return;
    }
    bool agree = true;
    std::int64_t fewest = std::numeric_limits<std::int64_t>::max();
    for (auto& [job, before] : members_) {
      const RoundCount& now = counts[job];
      const double estimate =
          (now.last_end - before.last_end).seconds() / static_cast<double>(now.rounds - before.rounds);
      agree = agree && std::abs(seconds[job] - estimate) <= tolerance * estimate;
      seconds[job] = estimate;
      before = now;
      fewest = std::min(fewest, now.rounds);
    }
    // Rounds of nearly equal length drift through each other slowly, so a few of them prove nothing.
    constexpr std::int64_t fewest_rounds = 16;
    settled_ = (agree && fewest >= fewest_rounds) || (hurry && due_ > 1) || fewest >= most_rounds;
    due_ = 2 * fewest;
  }

private:
  struct Member {
    std::size_t job = 0;
    RoundCount before;
  };
  std::vector<Member> members_;
  std::int64_t due_ = 1;
  bool settled_ = false;
};

} // namespace

/// One simulation, in which a job goes on to another round for as long as `goes_on` says so.
class RoundRuns::Rerun {
public:
  Rerun(RoundRuns& owner, const FaultTimeline& faults) : owner_(owner), counts_(owner.scenario_.jobs.size()) {
    engine_.observe([this] {
      memory_.check();
      check_progress();
    });
    deployment_.emplace(owner.scenario_, engine_, owner.options_.exact, nullptr, faults);
    try {
      deployment_->admit_starting_jobs();
    } catch (const CannotFinish& misfit) {
      throw RoundsAbandoned(
          fmt::format("under operations every job repeats to the end, and {}", misfit.what()));
    }
  }

  [[nodiscard]] const workload::Job& job(std::size_t index) const { return deployment_->job(index); }
  [[nodiscard]] std::span<const RoundCount> counts() const { return counts_; }
  [[nodiscard]] std::int64_t events() const { return engine_.events(); }

  void begin(std::size_t index, Time at) {
    ++running_;
    engine_.at(at, Callback::to<&Rerun::on_start>(this, static_cast<std::int64_t>(index)));
  }

  void run(std::function<bool(std::size_t)> goes_on) {
    goes_on_ = std::move(goes_on);
    if (running_ > 0) {
      engine_.run();
    }
    owner_.events_ += engine_.events();
    if (running_ > 0) {
      throw CannotFinish("the jobs wait for ever for a part that a fault has stopped; end that fault");
    }
  }

private:
  void on_start(std::int64_t index) {
    deployment_->job(index).start_round(Callback::to<&Rerun::on_end>(this, index));
  }

  void on_end(std::int64_t index) {
    counts_[index] = {counts_[index].rounds + 1, engine_.now()};
    if (goes_on_(index)) {
      engine_.after({}, Callback::to<&Rerun::on_start>(this, index));
    } else if (--running_ == 0) {
      engine_.stop();
    }
  }

  void check_progress() const {
    const RunOptions& options = owner_.options_;
    if (options.on_progress && !options.on_progress({engine_.now(), 1})) {
      throw RoundsAbandoned("stopped while finding the jobs' steady rates");
    }
    constexpr std::int64_t most_events = 300'000'000;
    if (engine_.events() > most_events + 64 * owner_.own_events_) {
      const auto [slowest, fastest] = std::ranges::minmax_element(counts_, {}, &RoundCount::rounds);
      const auto name = [this](auto count) {
        return printable(owner_.scenario_.jobs[count - counts_.begin()].name);
      };
      throw RoundsAbandoned(fmt::format(
          "operations must repeat jobs that share GPUs or links until their rates are steady, but '{}' has "
          "run {} and '{}' only {}; give the shorter job more to do, or place them apart",
          name(fastest), counted(fastest->rounds, "time"), name(slowest), format_count(slowest->rounds)));
    }
  }

  RoundRuns& owner_;
  MemoryWatch memory_;
  Engine engine_;
  std::optional<Deployment> deployment_;
  std::vector<RoundCount> counts_;
  std::function<bool(std::size_t)> goes_on_;
  std::size_t running_ = 0;
};

RoundRuns::RoundRuns(ScenarioSpec scenario, const RunOptions& options, std::int64_t own_events)
    : scenario_(std::move(scenario)), options_(options), own_events_(own_events) {
  for (JobEntry& entry : scenario_.jobs) {
    entry.start = {};
    if (entry.gpu_share) {
      entry.gpu_share->pauses = false;
    }
  }
}

std::vector<double> RoundRuns::steady_seconds(const FaultTimeline& faults, std::span<const int> groups) {
  // A second or two of work. It is a count of events, so that the result is the same on every machine.
  constexpr std::int64_t events_to_spend = 5'000'000;
  Rerun rerun{*this, faults};
  std::map<int, SteadyGroup> by_number;
  for (std::size_t job = 0; job < groups.size(); ++job) {
    if (groups[job] != absent) {
      by_number[groups[job]].add(job);
      rerun.begin(job, {});
    }
  }
  std::vector<double> seconds(groups.size());
  rerun.run([&](std::size_t job) {
    SteadyGroup& group = by_number[groups[job]];
    if (group.alone() && !rerun.job(job).rounds_interact()) {
      seconds[job] = rerun.counts()[job].last_end.seconds();
      return false;
    }
    if (!group.settled()) {
      group.update(rerun.counts(), seconds, rerun.events() > events_to_spend);
    }
    return !group.settled();
  });
  return seconds;
}

std::vector<Time> RoundRuns::ends(const FaultTimeline& faults, std::span<const Time> starts, int rounds) {
  Rerun rerun{*this, faults};
  for (std::size_t job = 0; job < starts.size(); ++job) {
    rerun.begin(job, starts[job]);
  }
  rerun.run([&](std::size_t job) { return rerun.counts()[job].rounds < rounds; });
  std::vector<Time> times(starts.size());
  std::ranges::transform(rerun.counts(), times.begin(), &RoundCount::last_end);
  return times;
}

} // namespace rackcast::scenario
