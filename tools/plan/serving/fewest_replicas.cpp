#include "tools/plan/serving/fewest_replicas.h"

#include <algorithm>
#include <cmath>

namespace rackcast::plan {

std::optional<int> fewest_replicas(ReplicaRange range, const std::function<ReplicaAttempt(int)>& attempt) {
  using enum ReplicaAttempt::Result;
  constexpr double longest_leap = 4;
  std::optional<int> enough;
  double next = range.start;
  // The guesses may be timid, so the least step doubles until the answer is bracketed.
  double step = std::max(1.0, std::floor(range.tolerance * range.start));
  bool has_missed = false;
  while (range.missed < (enough ? *enough - std::max(1.0, range.tolerance * *enough) : range.most)) {
    const int replicas = static_cast<int>(
        std::clamp(next, range.missed + 1.0, enough ? *enough - 1.0 : static_cast<double>(range.most)));
    const auto [result, pressure] = attempt(replicas);
    const double guess = std::ceil(replicas * std::clamp(pressure, 1 / longest_leap, longest_leap));
    if (result == met) {
      enough = replicas;
      next = std::min(guess, replicas - step);
    } else if (result == no_room) {
      range.most = replicas - 1;
      next = std::ceil((range.missed + replicas) / 2.0);
      if (enough) {
        break;
      }
    } else if (result == more_would_not_help && !enough) {
      break;
    } else {
      has_missed = true;
      range.missed = replicas;
      next = std::max(guess, replicas + step);
    }
    step *= 2;
    if (enough && has_missed) {
      const double gap = *enough - range.missed;
      next = std::clamp(guess, range.missed + std::ceil(gap / 3), *enough - std::floor(gap / 3));
    }
  }
  return enough;
}

} // namespace rackcast::plan
