#include "tools/plan/serving/whole_service.h"

#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace rackcast::plan {
namespace {

/// In a large pool, a difference of less than this share is lost in the sampling error.
constexpr double replica_tolerance = 0.01;

std::string describe_miss(const ServiceTrial& trial) {
  const ServiceDesign& design = trial.design;
  return fmt::format("with {}, {}",
                     design.prefill ? fmt::format("{} prefill and {}", format_count(design.prefill->replicas),
                                                  counted(design.pool.replicas, "decode replica"))
                                    : counted(design.pool.replicas, "replica"),
                     trial.verdict.shortfall());
}

} // namespace

const ServiceTrial& WholeService::trial(const ServiceDesign& design) {
  const std::pair key{design.pool.replicas, design.prefill ? design.prefill->replicas : 0};
  if (!made_.contains(key)) {
    const auto whole = [&](const Lifetime& known) { return demand_.whole(key.first, known); };
    made_.emplace(key, trials_.run_settled(design, whole, lifetime_, Surroundings::neighbours));
  }
  return made_.at(key);
}

void WholeService::note_lack_of_room(const ServiceDesign& design, const InputError& error) {
  ServiceDesign smallest = design;
  smallest.pool.replicas = 1;
  if (smallest.prefill) {
    smallest.prefill->replicas = 1;
  }
  const NodeCounts& sizes = trials_.service().sizes;
  const int least = trials_.least_nodes(smallest);
  if (least <= sizes.most.value_or(sizes.listed.empty() ? least : sizes.listed.back())) {
    trials_.run(smallest, demand_.unloaded(), Surroundings::neighbours);
  }
  no_room_ = no_room_.empty() ? fmt::format("there is no room for {}: {}",
                                            design.describe(trials_.service().sliced()), error.what())
                              : no_room_;
}

void WholeService::give_up(const ServiceDesign& design) const {
  if (last_miss_.empty() && no_room_.empty()) {
    throw CannotFinish(design.describe(trials_.service().sliced()) + " have too many GPUs to win");
  }
  throw CannotFinish(last_miss_ + (last_miss_.empty() || no_room_.empty() ? "" : ", and ") + no_room_);
}

ServiceDesign WholeService::fewest_in(const ServiceDesign& design, bool prefill, int too_few) {
  ServiceDesign changed = design;
  ReplicaPool& pool = prefill ? *changed.prefill : changed.pool;
  const int room = (most_devices_ - (design.devices() - pool.devices())) / pool.layout.devices();
  const ReplicaRange range{pool.replicas, std::min(too_few, pool.replicas - 1),
                           std::min(room, demand_.most_replicas()), replica_tolerance};
  const std::optional<int> fewest = fewest_replicas(range, [&](int replicas) {
    pool.replicas = replicas;
    try {
      const ServiceTrial& made = trial(changed);
      last_miss_ = made.verdict.met ? last_miss_ : describe_miss(made);
      ReplicaAttempt attempt = attempt_of(made);
      // The pressure on two pools says little about either.
      attempt.pressure = design.prefill ? 1 : attempt.pressure;
      return attempt;
    } catch (const InputError& error) {
      note_lack_of_room(changed, error);
      return ReplicaAttempt{ReplicaAttempt::Result::no_room};
    }
  });
  if (!fewest) {
    give_up(design);
  }
  pool.replicas = *fewest;
  return changed;
}

ServiceTrial WholeService::grow_until_met(ServiceDesign design, const Judge& judge) {
  constexpr int most_steps = 16;
  constexpr double relief = 0.99;
  std::optional<std::pair<bool, double>> last;
  for (int step = 0; step < most_steps && design.devices() <= most_devices_; ++step) {
    try {
      ServiceTrial made = judge(design);
      const ServiceVerdict& verdict = made.verdict;
      if (verdict.met) {
        return made;
      }
      last_miss_ = describe_miss(made);
      if (made.idle || (!design.prefill && design.pool.replicas >= demand_.most_replicas())) {
        break;
      }
      // A first token may also wait for room to decode, so a pool that brought no relief gives way.
      const bool in_vain = last && verdict.pressure > relief * last->second;
      const bool prefill = design.prefill && (in_vain ? !last->first : verdict.first_token_binds);
      int& replicas = prefill ? design.prefill->replicas : design.pool.replicas;
      // The wait for a prefill replica falls steeply with its load.
      const double growth =
          std::clamp((verdict.pressure - 1) / (prefill ? 2 : 1), replica_tolerance * (step + 1), 1.0);
      replicas += std::max(1, static_cast<int>(growth * replicas));
      last = {prefill, verdict.pressure};
    } catch (const InputError& error) {
      note_lack_of_room(design, error);
      break;
    }
  }
  give_up(design);
}

ServiceTrial WholeService::size(const ServiceDesign& guess, TooFew too_few) {
  if (!guess.prefill) {
    return trial(fewest_in(guess, false, too_few.pool));
  }
  const ServiceDesign ample =
      grow_until_met(guess, [this](const auto& design) { return trial(design); }).design;
  return trial(fewest_in(fewest_in(ample, false, too_few.pool), true, too_few.prefill));
}

ServiceTrial WholeService::check_as_written(const ServiceDesign& design) {
  const std::optional<RequestSample> later = demand_.after_the_burst();
  return grow_until_met(design, [&](const ServiceDesign& grown) {
    if (later) {
      if (ServiceTrial steady = trials_.run(grown, *later, Surroundings::neighbours); !steady.verdict.met) {
        return steady;
      }
    }
    return trials_.run(grown, demand_.as_written(), Surroundings::all);
  });
}

} // namespace rackcast::plan
