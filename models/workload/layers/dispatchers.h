#pragma once

#include "models/workload/layers/part.h"

namespace rackcast::workload {

/// What routing leaves on one rank.
struct ExpertLoad {
  /// The copies of its own tokens that the rank makes, one for each choice of an expert that it deals with.
  double copies;
  /// The experts that get any tokens, and the mean for each of those, rounded and as it is.
  std::int64_t active_experts;
  std::int64_t tokens;
  double mean_tokens;
  /// `column` if the tensor-parallel ranks end with partial sums.
  Linear::Split split = Linear::Split::none;
  /// Whether the experts' counts differ about that mean.
  bool ragged = false;
};

/// A way to bring tokens and their experts together.
struct ExpertDispatcher {
  ExpertLoad (*load)(const catalog::ModelShape& model, const RankShape& rank);
  /// The steps that take the copies to their experts, and those that bring the results back. `beside`
  /// describes what may run while they travel.
  void (*dispatch)(PartWriter& out, const ExpertLoad& load, void (*beside)(PartWriter& out));
  void (*combine)(PartWriter& out, const ExpertLoad& load);
};

/// Tokens travel between expert-parallel ranks as RankShape::experts says, and then to every rank that has a
/// part of the expert.
extern const ExpertDispatcher exchanging_dispatcher;
/// The same exchanges for a serving engine's batch, which may leave experts idle.
extern const ExpertDispatcher served_exchange_dispatcher;
/// Every rank has all the tokens, or gathers them, and picks out those for its own experts.
extern const ExpertDispatcher replicated_dispatcher;

} // namespace rackcast::workload
