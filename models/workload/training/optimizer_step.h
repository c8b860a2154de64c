#pragma once

#include "models/workload/training/op_maker.h"
#include "models/workload/training/optimizer_state.h"

namespace rackcast::workload {

/// The optimizer's work on a stage's busiest GPU. All of its kernels are made here.
class OptimizerStep {
public:
  /// All must outlive it.
  OptimizerStep(const OpMaker& ops, const WeightCounts& weights, const OptimizerState& state)
      : ops_(ops.charging(Account::optimizer)), weights_(weights), state_(state) {}

  /// Finds the norm of all gradients for clipping, so every rank waits here for the last.
  [[nodiscard]] Block clip() const;
  /// Updates what the host does not, and clears the gradients.
  [[nodiscard]] Block update() const;
  /// Makes the narrow copies of the new weights that the next step's GEMMs read.
  [[nodiscard]] Block quantise() const;

private:
  /// Adds a kernel that moves `bytes`, if there are any.
  void stream(Block& block, double bytes) const;
  void orthogonalise(Block& block, const Unit::Matrices& matrices) const;
  void exchange_matrices(Block& block) const;
  void sum_norms(Block& block) const;

  OpMaker ops_;
  const WeightCounts& weights_;
  const OptimizerState& state_;
};

} // namespace rackcast::workload
