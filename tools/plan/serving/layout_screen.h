#pragma once

#include "tools/plan/serving/service_trials.h"

#include <exception>

namespace rackcast::plan {

/// How far a short simulation of one replica may be from the whole service, as a ratio of GPUs.
inline constexpr double screen_error = 1.1;

/// What a pool's replicas do.
enum class PoolRole { shared, prefill, decode };

/// A layout with the fewest replicas that it seems to need, from simulations of one of them.
struct ScreenedLayout {
  ReplicaPool pool;
  double gpus = 0;
  /// With more replicas if it passed so narrowly that the whole service may miss.
  double safe_gpus = 0;
  /// Of that one replica.
  ServiceTrial trial;
  /// The most replicas that missed by so much that the whole service would too.
  int clearly_too_few = 0;
};

struct RejectedLayout {
  ReplicaLayout layout;
  PoolRole role = PoolRole::shared;
  std::string reason;
  /// False for one that was passed over.
  bool simulated = true;
};

struct ScreenQuestion {
  PoolRole role = PoolRole::shared;
  /// The pool that feeds one that decodes.
  std::optional<ReplicaPool> prefill;
  /// The GPUs beyond which a pool is of no interest, outright and over those of the best so far.
  double most_gpus = 0;
  double most_over_best = 1;
  /// Whether to try every layout, however poorly its neighbours do.
  bool exhaustive = false;
  /// Whether `most_gpus` follows from another design that meets the target.
  bool has_rival = false;
};

struct ScreenFindings {
  /// Fewest GPUs first.
  std::vector<ScreenedLayout> sized;
  std::vector<RejectedLayout> rejected;

  /// One layout may just not suit the model or the cluster, so this is set only if none does.
  std::exception_ptr first_error;
};

/// Sizes each layout of one pool. Replicas are alike, so only one is simulated, with its share of the demand.
ScreenFindings screen_layouts(ServiceTrials& trials, const Demand& demand, const ScreenQuestion& question);

} // namespace rackcast::plan
