#pragma once

#include "models/workload/training/weights.h"

namespace rackcast::workload {

constexpr double master_weight_bytes = 4;

/// What the optimizer keeps and updates on a stage's busiest rank.
struct OptimizerState {
  /// Parameters that Adam or LAMB update one by one, and those in Muon's matrices.
  double elementwise = 0;
  double in_matrices = 0;
  /// The matrices that the rank orthogonalises.
  std::vector<Unit::Matrices> matrices;
  /// Of all of them. A working weight in 32 bits is its own master.
  double moment_bytes = 0;
  double master_bytes = 0;
  /// The fraction of the state that is kept in the host's memory, and whether the CPUs update it there.
  double on_host = 0;
  bool updated_on_host = false;

  [[nodiscard]] double parameters() const { return elementwise + in_matrices; }
  [[nodiscard]] double bytes() const { return moment_bytes + master_bytes; }
};

/// Whether the shards of weights and gradients are kept on the host, with all of the optimizer's state.
inline bool offloads_parameters(const TrainConfig& config, const TrainLayout& layout) {
  return config.host.parameters && layout.zero_stage == 3;
}

/// `units` are all of a stage's, and `weights` theirs. Throws BadSetting.
OptimizerState optimizer_state(const TrainConfig& config, const TrainLayout& layout,
                               std::span<const Unit* const> units, const WeightCounts& weights);

} // namespace rackcast::workload
