#pragma once

#include "models/catalog/hardware/gpu_spec.h"
#include "models/workload/training/layout.h"
#include "models/workload/training/unit.h"

namespace rackcast::workload {

/// The parameters of some units, as one rank uses them.
struct WeightCounts {
  Parameters all;
  /// Those with a gradient and optimizer state, and those without.
  Parameters trained;
  Parameters frozen;
  /// Those that quantised GEMMs use, and those of them that are trained.
  Parameters quantised;
  Parameters trained_quantised;

  void add(const Unit& unit);
};

/// Of `parameters`, the rank's own shard.
double owned_parameters(Parameters parameters, const TrainLayout& layout);

/// How a job stores its working weights and sends them.
class WeightFormat {
public:
  WeightFormat(const TrainConfig& config, const TrainLayout& layout, const GpuSpec& gpu);

  /// Whether quantised weights travel in their narrow type, so that each rank casts only its own shard.
  [[nodiscard]] bool travels_narrow() const { return travels_narrow_; }
  /// Whether the backward pass needs a second narrow copy, which is transposed or scaled by column.
  [[nodiscard]] bool needs_transpose() const { return needs_transpose_; }
  /// For one narrow copy of a parameter, with its share of the scales.
  [[nodiscard]] double narrow_bytes() const { return narrow_bytes_; }

  /// The bytes of `count` parameters, of which `quantised` are quantised: in a gather, and ready for use.
  [[nodiscard]] double sent_bytes(double count, double quantised) const;
  [[nodiscard]] double held_bytes(double count, double quantised) const;

private:
  double wide_bytes_;
  double narrow_bytes_;
  /// Whether the narrow copies replace the 16-bit weights.
  bool stored_narrow_;
  bool travels_narrow_;
  bool needs_transpose_;
};

} // namespace rackcast::workload
