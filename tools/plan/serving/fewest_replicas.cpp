#include "tools/plan/serving/fewest_replicas.h"

#include <algorithm>
#include <cmath>

namespace rackcast::plan {
namespace {

struct PressureAt {
  int replicas = 0;
  double pressure = 1;
};

/// Where the pressure would be one, if it is a power of the replicas. Two attempts show which power.
double replicas_for_no_pressure(PressureAt last, PressureAt before) {
  constexpr double longest_leap = 4;
  constexpr double least_power = 0.2;
  constexpr double most_power = 8;
  const double seen = before.replicas == 0 ? 1
                                           : std::log(before.pressure / last.pressure) /
                                                 std::log(1.0 * last.replicas / before.replicas);
  const double power = seen >= least_power && seen <= most_power ? seen : 1;
  return std::ceil(last.replicas *
                   std::clamp(std::pow(last.pressure, 1 / power), 1 / longest_leap, longest_leap));
}

} // namespace

std::optional<int> fewest_replicas(ReplicaRange range, const std::function<ReplicaAttempt(int)>& attempt) {
  using enum ReplicaAttempt::Result;
  std::optional<int> enough;
  PressureAt before;
  double next = range.start;
  // The guesses may be timid, so the least step doubles until the answer is bracketed.
  double step = std::max(1.0, std::floor(range.tolerance * range.start));
  bool has_missed = false;
  while (range.missed < (enough ? *enough - std::max(1.0, range.tolerance * *enough) : range.most)) {
    const int replicas = static_cast<int>(
        std::clamp(next, range.missed + 1.0, enough ? *enough - 1.0 : static_cast<double>(range.most)));
    const auto [result, pressure] = attempt(replicas);
    const double guess = replicas_for_no_pressure({replicas, pressure}, before);
    before = {replicas, pressure};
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
      // Each attempt takes at least a fifth off the gap, however poor the guess.
      next = std::clamp(guess, range.missed + std::ceil(gap / 5), *enough - std::floor(gap / 5));
    }
  }
  return enough;
}

} // namespace rackcast::plan
