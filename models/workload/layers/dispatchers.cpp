#include "models/workload/layers/dispatchers.h"

#include <algorithm>
#include <cmath>

namespace rackcast::workload {
namespace {

ExpertLoad all_to_all_load(const catalog::ModelShape& model, const RankShape& rank) {
  const int experts = model.experts / rank.ep;
  const auto tokens = static_cast<double>(rank.resident(rank.tokens));
  const double each = rank.share * tokens * model.top_k * rank.expert_tp / experts;
  return {tokens * model.top_k, experts, std::max<std::int64_t>(1, std::llround(each)), each};
}

/// What arrives is in order of sender, and is sorted by expert.
void sort_arrivals(PartWriter& out, double sent) {
  constexpr Pointwise sort{.fused = {.forward = 2, .backward = 2}, .served = {.fused = 2}};
  out.pointwise(sort, {out.rank().ep > 1 ? out.rank().share * sent : 0});
}

void all_to_all_dispatch(PartWriter& out, const ExpertLoad& load) {
  const RankShape& rank = out.rank();
  const double sent = load.copies * out.model().routed_width();
  const double bytes = sent * rank.activation_bytes;
  out.exchange({LayerExchange::Group::expert, collective::CollectiveOp::all_to_all, bytes, rank.shares});
  sort_arrivals(out, sent);
  out.exchange({LayerExchange::Group::expert_tensor, collective::CollectiveOp::all_gather,
                rank.share * bytes * rank.expert_tp});
}

void all_to_all_combine(PartWriter& out, const ExpertLoad& load) {
  const RankShape& rank = out.rank();
  const double sent = load.copies * out.model().routed_width();
  const double bytes = sent * rank.activation_bytes;
  out.exchange({LayerExchange::Group::expert_tensor, collective::CollectiveOp::reduce_scatter,
                rank.share * bytes * rank.expert_tp});
  sort_arrivals(out, sent);
  out.exchange({LayerExchange::Group::expert, collective::CollectiveOp::all_to_all, bytes, rank.shares,
                rank.shares != nullptr});
}

/// Tokens choose experts evenly, so a small batch reads only some of them.
ExpertLoad replicated_load(const catalog::ModelShape& model, const RankShape& rank) {
  const auto tokens = static_cast<double>(rank.tokens);
  const int experts = model.experts / rank.ep;
  const double copies = tokens * model.top_k / rank.ep;
  const double idle = std::pow(1 - 1.0 * model.top_k / model.experts, tokens);
  const std::int64_t active = std::max<std::int64_t>(std::llround(experts * (1 - idle)), 1);
  const double each = copies / static_cast<double>(active);
  return {copies, active, std::llround(std::ceil(each)), each, Linear::Split::column};
}

void stay_on_rank(PartWriter& /*out*/, const ExpertLoad& /*load*/) {}

} // namespace

const ExpertDispatcher all_to_all_dispatcher{all_to_all_load, all_to_all_dispatch, all_to_all_combine};
const ExpertDispatcher replicated_dispatcher{replicated_load, stay_on_rank, stay_on_rank};

} // namespace rackcast::workload
