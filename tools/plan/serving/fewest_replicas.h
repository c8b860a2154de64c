#pragma once

#include <functional>
#include <optional>

namespace rackcast::plan {

/// What came of trying one number of replicas.
struct ReplicaAttempt {
  enum class Result { met, missed, more_would_not_help, no_room };
  Result result = Result::met;
  /// A guess at the replicas that would just do, over those that were tried.
  double pressure = 1;
};

struct ReplicaRange {
  /// The first number to try, the most that is known to miss, and the most that is worth having.
  int start = 1;
  int missed = 0;
  int most = 1;
  /// The answer may be this share above the fewest.
  double tolerance = 0;
};

/// The fewest replicas that meet a target, given that more never do worse. Tries each number at most once.
std::optional<int> fewest_replicas(ReplicaRange range, const std::function<ReplicaAttempt(int)>& attempt);

} // namespace rackcast::plan
