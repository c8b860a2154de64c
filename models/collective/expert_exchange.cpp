#include "models/collective/expert_exchange.h"

#include "sim/arithmetic.h"
#include "sim/hash.h"

#include <algorithm>
#include <cmath>

namespace rackcast::collective {
namespace {

/// The chance that `draws` different items out of `all` miss `marked` given ones.
double chance_to_miss(double all, double marked, int draws) {
  double chance = 1;
  for (int drawn = 0; drawn < draws && chance > 0; ++drawn) {
    chance *= all - drawn > marked ? (all - marked - drawn) / (all - drawn) : 0;
  }
  return chance;
}

double log_choose(int all, int chosen) {
  double sum = 0;
  for (int i = 0; i < std::min(chosen, all - chosen); ++i) {
    sum += std::log((all - i) / (i + 1.0));
  }
  return sum;
}

} // namespace

bool CollectiveCall::operator==(const CollectiveCall& other) const {
  return op == other.op && size == other.size && shares == other.shares &&
         shares_are_sent == other.shares_are_sent &&
         (experts == other.experts || (experts && other.experts && *experts == *other.experts));
}

std::uint64_t CollectiveCall::hash() const {
  std::uint64_t sum = hash_of(op, size.count(), shares_are_sent);
  for (std::size_t rank = 0; shares && rank < shares->size(); ++rank) {
    sum = hash_of(sum, (*shares)[rank]);
  }
  return experts ? hash_of(sum, experts->dispatcher.name, experts->direction, experts->tokens,
                           experts->experts, experts->top_k, experts->router_groups,
                           experts->router_group_top_k, experts->sms.value_or(0), experts->kernel_only)
                 : sum;
}

CollectiveCall call_of(const ExpertExchange& exchange) {
  constexpr double most_bytes = 1e18;
  const double bytes = exchange.tokens * exchange.top_k * exchange.token_bytes;
  return {.op = CollectiveOp::all_to_all,
          .size = Bytes{std::llround(std::min(bytes, most_bytes))},
          .shares = exchange.shares,
          .shares_are_sent = exchange.shares && exchange.direction == ExpertExchange::Direction::combine,
          .experts = exchange.dispatcher.is_nccl() ? nullptr : std::make_shared<ExpertExchange>(exchange)};
}

double token_bytes(std::int64_t hidden, bool fp8) {
  constexpr std::int64_t elements_per_scale = 128;
  constexpr std::int64_t scale_bytes = 4;
  return static_cast<double>(fp8 ? hidden + ceil_div(hidden, elements_per_scale) * scale_bytes : 2 * hidden);
}

/// A token picks its groups evenly, and then its experts evenly within them. The run of experts covers some
/// groups whole and up to two in part, so this sums over how many of each sort the token has picked.
double chance_of_any(const ExpertExchange& exchange, double first, double count) {
  const int groups = exchange.router_groups;
  const int picked = exchange.router_group_top_k;
  if (groups < 2 || picked < 1 || picked >= groups) {
    return 1 - chance_to_miss(exchange.experts, count, exchange.top_k);
  }
  constexpr double rounding = 1e-9;
  const double group_size = 1.0 * exchange.experts / groups;
  const double head = std::min(count, std::ceil(first / group_size - rounding) * group_size - first);
  const int whole = static_cast<int>((count - head) / group_size + rounding);
  std::vector<double> parts{head, count - head - whole * group_size};
  std::erase_if(parts, [](double part) { return part < rounding; });
  const int untouched = groups - whole - static_cast<int>(parts.size());

  double miss = 0;
  for (unsigned picked_parts = 0; picked_parts < 1U << parts.size(); ++picked_parts) {
    int left = picked;
    double marked = 0;
    for (std::size_t part = 0; part < parts.size(); ++part) {
      if ((picked_parts >> part & 1U) != 0) {
        --left;
        marked += parts[part];
      }
    }
    for (int picked_whole = std::max(left - untouched, 0); picked_whole <= std::min(left, whole);
         ++picked_whole) {
      miss += std::exp(log_choose(whole, picked_whole) + log_choose(untouched, left - picked_whole) -
                       log_choose(groups, picked)) *
              chance_to_miss(picked * group_size, marked + picked_whole * group_size, exchange.top_k);
    }
  }
  return std::clamp(1 - miss, 0.0, 1.0);
}

double distinct_tokens_received(const ExpertExchange& exchange, int ranks, double share) {
  return exchange.tokens * ranks *
         chance_of_any(exchange, 0, std::min(share / ranks, 1.0) * exchange.experts);
}

} // namespace rackcast::collective
