#pragma once

#include "models/workload/training/model_units.h"

#include <cstdint>
#include <span>
#include <vector>

namespace rackcast::workload {

/// The tokens of the busiest expert-parallel rank over the mean. A capacity factor pads every rank to one
/// load.
double busiest_expert_share(const TrainConfig& config, const TrainLayout& layout);

/// Uneven loads on the experts. In each layer and micro-batch one expert-parallel rank gets
/// `expert_imbalance` times the mean, and the others share the rest evenly. A few ranks, spread over the
/// group, take turns at being the busiest. The ranks that never are run one program, so they can be folded.
class ExpertLoads {
public:
  static constexpr int most_turns = 8;

  ExpertLoads(const OpMaker& ops, std::uint64_t seed);

  /// That a stage needs.
  [[nodiscard]] int programs() const;
  /// By a rank's place in its expert-parallel group. Empty if all run the same.
  [[nodiscard]] std::span<const int> program_of_rank() const { return program_of_rank_; }
  /// The models that the program runs, one for each micro-batch in turn.
  [[nodiscard]] std::vector<ModelUnits> models_of(int program) const;

private:
  /// The model while one rank is the busiest: as that rank runs it, and as the others do.
  struct Turn {
    ModelUnits busiest;
    ModelUnits others;
  };

  /// With even loads there is one, which has only `others`.
  std::vector<Turn> turns_;
  /// By micro-batch: the turn of the first layer. Each layer has the turn after that of the one before.
  std::vector<int> first_turns_;
  std::vector<int> program_of_rank_;
};

} // namespace rackcast::workload
