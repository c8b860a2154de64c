#include "models/operations/scheduler/schedule.h"
#include "sim/settings/yaml.h"
#include "tests/support/checks.h"
#include "tests/support/property.h"

#include <algorithm>
#include <map>

namespace rackcast::operations {
namespace {

/// EASY backfilling as the paper has it, on a plain count of processors. Returns each job's start.
class PlainEasy {
public:
  PlainEasy(const std::vector<QueuedJob>& jobs, int processors)
      : jobs_(jobs), free_(processors), starts_(jobs.size()) {}

  std::vector<double> starts() {
    for (int next = 0; next < std::ssize(jobs_) || !running_.empty();) {
      now_ = next < std::ssize(jobs_) ? jobs_[next].submit_s : 1e18;
      for (const int job : running_) {
        now_ = std::min(now_, starts_[job] + jobs_[job].run_s);
      }
      std::erase_if(running_, [this](int job) {
        const bool ended = starts_[job] + jobs_[job].run_s <= now_;
        free_ += ended ? jobs_[job].demand.gpus : 0;
        return ended;
      });
      for (; next < std::ssize(jobs_) && jobs_[next].submit_s <= now_; ++next) {
        queue_.push_back(next);
      }
      while (!queue_.empty() && jobs_[queue_.front()].demand.gpus <= free_) {
        start(queue_.front());
      }
      if (!queue_.empty()) {
        backfill();
      }
    }
    return starts_;
  }

private:
  void start(int job) {
    starts_[job] = now_;
    free_ -= jobs_[job].demand.gpus;
    running_.push_back(job);
    std::erase(queue_, job);
  }

  void backfill() {
    std::map<double, int> released;
    for (const int job : running_) {
      released[starts_[job] + jobs_[job].limit_s] += jobs_[job].demand.gpus;
    }
    int extra = free_ - jobs_[queue_.front()].demand.gpus;
    double shadow = 0;
    for (auto at = released.begin(); extra < 0; ++at) {
      shadow = at->first;
      extra += at->second;
    }
    for (const int job : std::vector<int>{queue_.begin() + 1, queue_.end()}) {
      const int size = jobs_[job].demand.gpus;
      const bool outlasts = now_ + jobs_[job].limit_s > shadow;
      if (size <= free_ && (!outlasts || size <= extra)) {
        extra -= outlasts ? size : 0;
        start(job);
      }
    }
  }

  const std::vector<QueuedJob>& jobs_;
  int free_;
  double now_ = 0;
  std::vector<double> starts_;
  std::vector<int> queue_;
  std::vector<int> running_;
};

/// Whole seconds, so that many events tie.
QueueDemand random_queue(Dice& dice, int most_gpus) {
  QueueDemand demand{.groups = {"all"}};
  double now = 0;
  for (int count = 0; count < 80; ++count) {
    now += static_cast<double>(dice.below(4));
    const auto run = static_cast<double>(1 + dice.below(30));
    const auto gpus = static_cast<int>(1 + dice.below(1 + dice.below(most_gpus)));
    demand.jobs.push_back({.submit_s = now,
                           .run_s = run,
                           .limit_s = run + static_cast<double>(dice.below(20)),
                           .demand = {gpus}});
  }
  return demand;
}

TEST_CASE("scheduler: backfill starts every job when plain EASY does") {
  for_all(40, [&](Dice& dice) {
    const std::uint64_t seed = dice.seed();
    const QueueDemand demand = random_queue(dice, 16);
    std::vector<double> starts;
    for (const JobFate& fate : schedule_jobs(demand, std::array{Partition{{16, 1}}},
                                             {.placement = topology::placement_policy("scattered")}, {}, seed)
                                   .fates) {
      starts.push_back(fate.first_start_s);
    }
    CHECK(starts == PlainEasy{demand.jobs, 16}.starts());
  });
}

TEST_CASE("scheduler: a placement gives the same nodes whether or not it is shown all that have room") {
  // Nodes are listed 64 at a time.
  topology::NodeGroups groups{70, 4, {{{}, 7}}};
  for (int node = 0; node < groups.nodes; ++node) {
    groups.levels.front().group_of.push_back(node / 10);
  }
  for_all(24, [&](Dice& dice) {
    QueueDemand demand = random_queue(dice, 24);
    demand.jobs.front().demand.gpus = 4 * dice.between(55, 64);
    demand.jobs.front().run_s = demand.jobs.front().limit_s = demand.jobs.back().submit_s / 2 + 1;
    QueueRules rules{.placement = topology::placement_policy(dice.one_of("packed|topology-aware")),
                     .gang = static_cast<GangRule>(dice.below(2))};
    const auto places = [&] {
      std::vector<std::tuple<double, int, int>> fates;
      for (const JobFate& fate : schedule_jobs(demand, std::array{Partition{groups}}, rules, {}, 1).fates) {
        fates.emplace_back(fate.first_start_s, fate.first_node, fate.groups);
      }
      return fates;
    };
    const auto spared = places();
    rules.placement.fills_used_nodes = rules.placement.takes_first_free = false;
    CHECK(places() == spared);
  });
}

TEST_CASE("scheduler: under any rules, all the work is done and every GPU-second is accounted for") {
  const auto gpu = Catalog{}.get<GpuSpec>("a100-sxm4-80gb");
  std::vector<SliceKind> slices;
  for (const char* share :
       {"{mig: 1g.10gb}", "{mig: 3g.40gb}", "{mig: 4g.40gb}", "{vgpu: 20C}", "{mps: 30%}"}) {
    slices.push_back(read_slice_kind(gpu, parse_yaml(share, {})).value());
  }
  const topology::NodeGroups groups{6, 4, {{{0, 0, 0, 1, 1, 1}, 2}}};
  for_all(72, [&](Dice& dice) {
    const int turn = dice.turn();
    QueueDemand demand = random_queue(dice, 24);
    QueueRules rules{.policy = {Node::scalar(std::array{"fifo", "backfill", "first-fit"}[turn % 3])},
                     .placement =
                         topology::placement_policies()[turn / 3 % topology::placement_policies().size()],
                     .gang = static_cast<GangRule>(turn / 9 % 2),
                     .whole_nodes = turn % 72 >= 54};
    rules.preemption = turn / 18 % 2 == 1 ? std::optional{PreemptionCosts{{5}, {2}}} : std::nullopt;
    demand.slices = slices;
    double work = 0;
    for (QueuedJob& job : demand.jobs) {
      job.priority = dice.below(3);
      job.preemptible = dice.below(5) > 0;
      if (!rules.whole_nodes && dice.one_in(2)) {
        job.demand = {1, static_cast<int>(dice.below(std::ssize(slices)))};
      }
      work += job.run_s * (job.demand.sliced() ? slices[job.demand.slice].gpus : job.demand.gpus);
    }
    const QueueOutcome outcome =
        schedule_jobs(demand, std::array{Partition{groups, gpu}}, rules, {}, dice.seed());
    const GpuSeconds& spent = outcome.gpu_seconds;
    CHECK(spent.working == near(work));
    CHECK(spent.working + spent.lost + spent.held + spent.fragmented + spent.draining + spent.idle ==
          near(24 * (outcome.totals.back().time_s - demand.jobs.front().submit_s)));
    double waits = 0;
    for (const JobFate& fate : outcome.fates) {
      waits += fate.wait_s;
    }
    // Little's law holds exactly over a run that begins and ends empty.
    CHECK(outcome.totals.back().waiting_job_seconds == near(waits));
  });
}

} // namespace
} // namespace rackcast::operations
