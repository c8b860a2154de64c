#pragma once

#include "models/catalog/software/dispatcher_spec.h"
#include "models/collective/call.h"

#include <optional>
#include <span>

namespace rackcast::collective {

/// One dispatch or combine. Each rank of the group holds an equal run of the experts, in order. The backward
/// pass of a dispatch is a combine, and that of a combine is a dispatch.
struct ExpertExchange {
  enum class Direction { dispatch, combine };

  catalog::DispatcherSpec dispatcher;
  Direction direction = Direction::dispatch;
  /// Of each rank, before routing.
  double tokens = 0;
  /// One copy of one token, with its scales. See token_bytes().
  double token_bytes = 0;
  int experts = 1;
  int top_k = 1;
  /// A token picks its experts within `router_group_top_k` of `router_groups` equal runs of them. Below 2
  /// groups, or with a top-k of 0, there is no such limit.
  int router_groups = 1;
  int router_group_top_k = 1;
  /// In place of the dispatcher's own figure. NCCL takes no notice of it.
  std::optional<int> sms;
  /// The load on each rank's experts, relative to an even one, in either direction. They average 1.
  std::shared_ptr<const std::vector<double>> shares;
  /// Whether the router's probabilities or their gradients travel too, as in a dispatch and its backward
  /// pass.
  bool with_probabilities = true;
  /// Leaves out all but the main kernel, as some benchmarks do.
  bool kernel_only = false;

  bool operator==(const ExpertExchange&) const = default;
};

constexpr auto names_of(ExpertExchange::Direction /*tag*/) {
  return std::array{"dispatch", "combine"};
}

/// An all-to-all whose size is that of `top_k` copies of every token, whatever the dispatcher sends.
CollectiveCall call_of(const ExpertExchange& exchange);

/// A token in BF16, or in FP8 with an FP32 scale for every 128 elements.
double token_bytes(std::int64_t hidden, bool fp8);

/// The chance that a token goes to any of `some` of the group's `ranks` ranks, if their load is `share` times
/// the mean. The router's scores are taken to be random, and a group's score to be that of its best expert.
double chance_to_reach(const ExpertExchange& exchange, int ranks, std::span<const int> some,
                       double share = 1);

/// The distinct tokens that one of `ranks` ranks can expect, its own included, if its load is `share` times
/// the mean. Its experts get `share * tokens * top_k` copies of them.
double distinct_tokens_received(const ExpertExchange& exchange, int ranks, double share = 1);

} // namespace rackcast::collective
