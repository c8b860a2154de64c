#include "models/workload/layers/dispatchers.h"

#include "models/collective/expert_exchange.h"
#include "sim/arithmetic.h"
#include "sim/statistics.h"

#include <algorithm>
#include <cmath>

namespace rackcast::workload {
namespace {

using Direction = collective::ExpertExchange::Direction;

/// Copies `tokens` rows into order by expert, as `copies` rows, or sums them back. Either touches each row
/// once. An engine's copies are quantised on the way in.
void permute(PartWriter& out, double tokens, double copies, Direction direction) {
  const RankShape& rank = out.rank();
  const double served = direction == Direction::dispatch ? rank.operand_bytes / rank.activation_bytes : 1;
  out.pointwise({.fused = {.forward = 1, .backward = 1}, .served = {.fused = served}},
                {(tokens + copies) * out.model().routed_width()});
}

double own_tokens(const RankShape& rank) {
  return static_cast<double>(rank.resident(rank.tokens)) / rank.token_holders;
}

ExpertLoad exchanged_load(const catalog::ModelShape& model, const RankShape& rank) {
  const int experts = model.experts / rank.ep;
  const double copies = own_tokens(rank) * model.top_k;
  const double each = rank.share * copies * rank.expert_tp / experts;
  if (rank.experts.capacity_factor == 0) {
    return {copies, experts, std::max<std::int64_t>(1, std::llround(each)), each, Linear::Split::none, true};
  }
  // Each sender has so many places in each expert. FP8 GEMMs take their rows in sixteens.
  constexpr std::int64_t row_alignment = 16;
  const std::int64_t places = std::llround(std::ceil(rank.experts.capacity_factor * copies / model.experts));
  return {1.0 * places * model.experts, experts, round_up(places * rank.ep * rank.expert_tp, row_alignment),
          each};
}

collective::ExpertExchange token_exchange(const PartWriter& out, const ExpertLoad& load,
                                          Direction direction) {
  const catalog::ModelShape& model = out.model();
  const RankShape& rank = out.rank();
  const bool narrow = direction == Direction::dispatch && rank.experts.fp8_dispatch.value_or(false);
  return {.dispatcher = rank.experts.dispatcher,
          .direction = direction,
          .tokens = load.copies / model.top_k,
          .token_bytes = narrow ? collective::token_bytes(model.routed_width(), true)
                                : model.routed_width() * rank.activation_bytes,
          .experts = model.experts,
          .top_k = model.top_k,
          .router_groups = model.router_groups,
          .router_group_top_k = model.router_group_top_k,
          .sms = rank.experts.sms,
          .shares = rank.shares};
}

LayerExchange move_tokens(const PartWriter& out, const ExpertLoad& load, Direction direction) {
  const Direction back = direction == Direction::dispatch ? Direction::combine : Direction::dispatch;
  collective::ExpertExchange forward = token_exchange(out, load, direction);
  collective::ExpertExchange backward = token_exchange(out, load, back);
  forward.with_probabilities = backward.with_probabilities = direction == Direction::dispatch;
  return {.group = LayerExchange::Group::expert,
          .op = collective::CollectiveOp::all_to_all,
          .tokens = {{call_of(forward), call_of(backward)}}};
}

/// NCCL carries a copy for each expert, which the sender makes. The other dispatchers carry each token once.
bool sender_copies(const RankShape& rank) {
  return rank.experts.dispatcher.is_nccl() || rank.ep == 1;
}

/// What has arrived is in order of sender, and the GEMMs need it in order of expert.
void sort_arrivals(PartWriter& out, const ExpertLoad& load, Direction direction) {
  const RankShape& rank = out.rank();
  const double copies = rank.share * load.copies * rank.expert_tp;
  if (sender_copies(rank) && load.active_experts > 1 && rank.ep * rank.expert_tp > 1) {
    permute(out, copies, copies, direction);
  } else if (!sender_copies(rank) && !rank.experts.dispatcher.sorts_by_expert) {
    const double distinct =
        distinct_tokens_received(token_exchange(out, load, direction), rank.ep, rank.share);
    permute(out, distinct * rank.expert_tp, copies, direction);
  }
}

void share_among_parts(PartWriter& out, const ExpertLoad& load, collective::CollectiveOp op) {
  const RankShape& rank = out.rank();
  out.exchange(
      {LayerExchange::Group::expert_tensor, op,
       rank.share * load.copies * rank.expert_tp * out.model().routed_width() * rank.activation_bytes});
}

void exchanged_dispatch(PartWriter& out, const ExpertLoad& load, void (*beside)(PartWriter& out)) {
  const RankShape& rank = out.rank();
  if (!rank.experts.shared_overlap) {
    out.within(catalog::Module::moe_router, [&] { beside(out); });
  }
  out.within(catalog::Module::moe_preprocess, [&] {
    // The counts for each expert and each rank.
    out.pointwise({.fused = {.forward = 1, .kernels = 2}}, {own_tokens(rank) * out.model().experts});
    if (sender_copies(rank)) {
      permute(out, own_tokens(rank), load.copies, Direction::dispatch);
    }
  });
  if (rank.experts.host_reads_counts()) {
    out.synchronise();
  }
  LayerExchange dispatch = move_tokens(out, load, Direction::dispatch);
  if (rank.experts.shared_overlap) {
    dispatch.phase = LayerExchange::Phase::start;
    out.exchange(dispatch);
    beside(out);
    dispatch.phase = LayerExchange::Phase::finish;
  }
  out.exchange(dispatch);
  share_among_parts(out, load, collective::CollectiveOp::all_gather);
  sort_arrivals(out, load, Direction::dispatch);
}

void exchanged_combine(PartWriter& out, const ExpertLoad& load) {
  sort_arrivals(out, load, Direction::combine);
  share_among_parts(out, load, collective::CollectiveOp::reduce_scatter);
  out.exchange(move_tokens(out, load, Direction::combine));
  if (sender_copies(out.rank())) {
    permute(out, own_tokens(out.rank()), load.copies, Direction::combine);
  }
}

/// The first token takes top_k experts for certain. Popularities follow a gamma distribution, so the later
/// ones miss an expert with a negative binomial's chance.
double chance_of_idling(const catalog::ModelShape& model, double tokens, double skew) {
  const double missed = 1 - 1.0 * model.top_k / model.experts;
  const double variance = skew * skew;
  if (variance == 0 || missed == 0 || tokens <= 1) {
    return std::pow(missed, tokens);
  }
  return missed * std::pow(1 - variance * (tokens - 1) * std::log(missed), -1 / variance);
}

/// Tokens choose experts at random, so a small batch reads only some of them. Ranks wait for the one that
/// chance has given the most.
ExpertLoad busiest_load(const catalog::ModelShape& model, const RankShape& rank) {
  const auto tokens = static_cast<double>(rank.routed_tokens);
  const int experts = model.experts / rank.ep;
  const double deviations = expected_largest_normal(rank.ep);
  const double mean_copies = tokens * model.top_k / rank.ep;
  const double by_popularity = rank.balanced ? 0 : std::pow(mean_copies * rank.routing_skew, 2) / experts;
  const double copies = std::min(mean_copies + deviations * std::sqrt(mean_copies + by_popularity),
                                 tokens * std::min(model.top_k, experts));
  const double idle = chance_of_idling(model, tokens, rank.routing_skew);
  const double used = experts * (1 - idle) + deviations * std::sqrt(experts * idle * (1 - idle));
  const std::int64_t active = std::clamp<std::int64_t>(std::llround(std::min(used, copies)), 1, experts);
  const double each = copies / static_cast<double>(active);
  return {copies, active, std::llround(std::ceil(each)), each, Linear::Split::column, true};
}

ExpertLoad served_exchange_load(const catalog::ModelShape& model, const RankShape& rank) {
  ExpertLoad load = busiest_load(model, rank);
  load.copies = own_tokens(rank) * model.top_k;
  return load;
}

/// Between the groups of data-parallel attention.
void share_among_groups(PartWriter& out, collective::CollectiveOp op) {
  const RankShape& rank = out.rank();
  if (rank.ep * rank.expert_tp > rank.tp) {
    out.exchange({LayerExchange::Group::expert, op,
                  rank.activation_bytes * rank.routed_tokens * out.model().routed_width()});
  }
}

void replicated_dispatch(PartWriter& out, const ExpertLoad& load, void (*beside)(PartWriter& out)) {
  beside(out);
  share_among_groups(out, collective::CollectiveOp::all_gather);
  permute(out, static_cast<double>(out.rank().routed_tokens), load.copies, Direction::dispatch);
}

void replicated_combine(PartWriter& out, const ExpertLoad& load) {
  permute(out, static_cast<double>(out.rank().routed_tokens), load.copies, Direction::combine);
  share_among_groups(out, collective::CollectiveOp::reduce_scatter);
}

} // namespace

const ExpertDispatcher exchanging_dispatcher{exchanged_load, exchanged_dispatch, exchanged_combine};
const ExpertDispatcher served_exchange_dispatcher{served_exchange_load, exchanged_dispatch,
                                                  exchanged_combine};
const ExpertDispatcher replicated_dispatcher{busiest_load, replicated_dispatch, replicated_combine};

} // namespace rackcast::workload
