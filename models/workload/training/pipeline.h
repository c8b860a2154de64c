#pragma once

#include "models/workload/training/layout.h"

namespace rackcast {

/// One forward or backward pass of one micro-batch through one of a stage's chunks.
struct Pass {
  bool forward = true;
  /// Among the stage's own, from 0 to virtual_stages.
  int chunk = 0;
  int micro_batch = 0;
};

/// The order of one stage's passes: GPipe, 1F1B, or interleaved 1F1B (Narayanan et al., 2021).
class PipelineSchedule {
public:
  PipelineSchedule(const TrainLayout& layout, PipelineKind kind, int stage);

  [[nodiscard]] std::int64_t passes() const { return 2 * forwards_; }
  [[nodiscard]] Pass pass(std::int64_t position) const;
  /// The most that is held at once, if a forward pass through each chunk keeps `kept` until its backward
  /// pass.
  [[nodiscard]] double peak(std::span<const double> kept) const;

  /// Micro-batches go through a chunk this many at a time: pp, or else the next divisor of their number.
  static int round_size(const TrainLayout& layout);

private:
  int chunks_;
  int round_;
  std::int64_t forwards_;
  std::int64_t warm_up_;
};

} // namespace rackcast
