#include "models/collective/expert_exchange.h"

#include "sim/arithmetic.h"
#include "sim/hash.h"

#include <algorithm>
#include <cmath>
#include <map>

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

/// By the number of groups, the chance that a token's experts lie in so many. Its picks come in order of
/// score, and each may open another group until the limit is reached.
std::vector<double> groups_opened(const ExpertExchange& exchange) {
  const double group_size = 1.0 * exchange.experts / exchange.router_groups;
  const int most = std::min(exchange.router_group_top_k, exchange.top_k);
  std::vector<double> chances(most + 1);
  chances[0] = 1;
  for (int picked = 0; picked < exchange.top_k; ++picked) {
    for (int open = most - 1; open >= 0; --open) {
      const double opens =
          std::min((exchange.experts - open * group_size) / (exchange.experts - picked), 1.0);
      chances[open + 1] += chances[open] * opens;
      chances[open] *= 1 - opens;
    }
  }
  return chances;
}

/// For each group that some ranks have a part of, the size of that part. A group has `ranks` units.
std::map<std::int64_t, std::int64_t> parts_of_groups(std::int64_t groups, int ranks,
                                                     std::span<const int> some) {
  std::map<std::int64_t, std::int64_t> parts;
  for (const int rank : some) {
    const std::int64_t first = rank * groups;
    for (std::int64_t group = first / ranks; group * ranks < first + groups; ++group) {
      parts[group] += std::min(first + groups, (group + 1) * ranks) - std::max(first, group * ranks);
    }
  }
  return parts;
}

/// The same under a limit on groups, for a token that has opened `open` of them. Each has one of its picks,
/// and the others are taken to fall evenly on their remaining experts. That is exact for whole groups.
double chance_to_miss(const ExpertExchange& exchange, int ranks,
                      const std::map<std::int64_t, std::int64_t>& parts, int open) {
  // By the groups opened so far and the units in them to be missed: the chance, with their first picks
  // missing.
  using Chances = std::map<std::pair<int, std::int64_t>, double>;
  Chances chances{{{0, 0}, 1}};
  double groups_left = exchange.router_groups;
  for (const auto& [group, part] : parts) {
    Chances next;
    for (const auto& [state, chance] : chances) {
      const double opens = (open - state.first) / groups_left;
      next[state] += chance * (1 - opens);
      if (opens > 0 && part < ranks) {
        next[{state.first + 1, state.second + part}] += chance * opens * (1 - 1.0 * part / ranks);
      }
    }
    chances = std::move(next);
    --groups_left;
  }
  const double group_size = 1.0 * exchange.experts / exchange.router_groups;
  double sum = 0;
  for (const auto& [state, chance] : chances) {
    sum += chance *
           chance_to_miss(open * (group_size - 1), group_size * state.second / ranks, exchange.top_k - open);
  }
  return sum;
}

double even_chance_to_miss(const ExpertExchange& exchange, int ranks, std::span<const int> some) {
  if (exchange.router_group_top_k < 1 || exchange.router_group_top_k >= exchange.router_groups) {
    return chance_to_miss(exchange.experts, 1.0 * exchange.experts * std::ssize(some) / ranks,
                          exchange.top_k);
  }
  const auto parts = parts_of_groups(exchange.router_groups, ranks, some);
  const std::vector<double> opened = groups_opened(exchange);
  double sum = 0;
  for (int open = 1; open < std::ssize(opened); ++open) {
    sum += opened[open] * chance_to_miss(exchange, ranks, parts, open);
  }
  return std::clamp(sum, 0.0, 1.0);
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
  return experts
             ? hash_of(sum, experts->dispatcher.name, experts->direction, experts->tokens, experts->experts,
                       experts->top_k, experts->router_groups, experts->router_group_top_k,
                       experts->sms.value_or(0), experts->with_probabilities, experts->kernel_only)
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

/// Under an uneven load, the token counts as the independent picks that give the right chance under an even
/// one.
double chance_to_reach(const ExpertExchange& exchange, int ranks, std::span<const int> some, double share) {
  const double part = 1.0 * std::ssize(some) / ranks;
  if (part >= 1 || part * share >= 1) {
    return 1;
  }
  const double miss =
      std::pow(even_chance_to_miss(exchange, ranks, some), std::log1p(-part * share) / std::log1p(-part));
  return std::min(1 - miss, part * share * exchange.top_k);
}

double distinct_tokens_received(const ExpertExchange& exchange, int ranks, double share) {
  return exchange.tokens * ranks * chance_to_reach(exchange, ranks, std::array{0}, share);
}

} // namespace rackcast::collective
