#pragma once

#include "models/workload/training/config.h"
#include "models/workload/training/unit.h"

namespace rackcast::workload {

/// One step of a layer, as training runs it before a recipe recomputes, offloads or captures any.
struct UnitStep {
  Block forward;
  Block backward;
  Block input_gradient;
  Block weight_gradient;
  /// Kept until its backward pass.
  double saved_bytes = 0;
  /// Those of them that are its input, and what brings that input into the form that is kept.
  double saved_input_bytes = 0;
  Block save_input;
  /// What a recomputation that begins here starts from.
  double input_bytes = 0;
  /// For a step whose outputs are worth keeping when the layer is recomputed per operator: what is run again
  /// all the same, and the bytes that are kept.
  std::optional<Block> replay;
  double checkpoint_bytes = 0;
  /// The named parts that it lies in.
  catalog::ModuleSet modules;

  /// A step with no weights.
  static UnitStep of(Block forward, const Block& backward) {
    return {std::move(forward), backward, backward};
  }
};

/// Applies the job's recomputation, offload and CUDA graphs to the steps of one of the model's layers, which
/// `input_bytes` enter.
void apply_recipe(const TrainConfig& config, double input_bytes, std::vector<UnitStep>& steps, Unit& unit);

/// The steps as one, with their blocks and the bytes that they keep.
UnitStep merged(std::span<const UnitStep> steps);

/// The blocks, one after another.
Block joined(std::initializer_list<Block> blocks);

} // namespace rackcast::workload
