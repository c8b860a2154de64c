#pragma once

#include "tools/plan/serving/service_trials.h"

namespace rackcast::plan {

/// The most replicas of each pool that are known to miss.
struct TooFew {
  int pool = 0;
  int prefill = 0;
};

/// Finds how many replicas a choice of layouts needs, by simulating the whole service among its neighbours.
class WholeService {
public:
  /// `trials` and `demand` must outlive it. No design of over `most_devices` is tried.
  WholeService(ServiceTrials& trials, const Demand& demand, const Lifetime& lifetime, int most_devices)
      : trials_(trials), demand_(demand), lifetime_(lifetime), most_devices_(most_devices) {}

  /// The fewest replicas near `guess` that meet the target. Throws CannotFinish, with the reason, if none do.
  ServiceTrial size(const ServiceDesign& guess, TooFew too_few);
  /// Runs the scenario as it is written, with `design` or, if that misses, with more replicas. Throws
  /// likewise.
  ServiceTrial check_as_written(const ServiceDesign& design);
  /// The simulation that decides on a design. Throws InputError if the cluster has no room for it.
  const ServiceTrial& trial(const ServiceDesign& design);

private:
  using Judge = std::function<ServiceTrial(const ServiceDesign&)>;

  ServiceTrial grow_until_met(ServiceDesign design, const Judge& judge);
  /// Changes one pool's replicas alone.
  ServiceDesign fewest_in(const ServiceDesign& design, bool prefill, int too_few);
  /// Throws `error` again unless it only says that the cluster has no room for so many replicas.
  void note_lack_of_room(const ServiceDesign& design, const InputError& error);
  [[noreturn]] void give_up(const ServiceDesign& design) const;

  ServiceTrials& trials_;
  const Demand& demand_;
  Lifetime lifetime_;
  int most_devices_;
  /// By the replicas of the job's own pool, and of that for prefill.
  std::map<std::pair<int, int>, ServiceTrial> made_;
  std::string last_miss_;
  std::string no_room_;
};

} // namespace rackcast::plan
