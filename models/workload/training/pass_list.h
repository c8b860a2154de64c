#pragma once

#include "models/workload/training/layout.h"

#include <array>
#include <deque>
#include <vector>

namespace rackcast::workload {

/// Writes down a stage's passes one by one, for a schedule with at most two chunks on a stage. A long step is
/// written with fewer micro-batches, and the steady state in its middle is then repeated for the rest.
class PassList {
public:
  /// Throws BadSetting for a pipeline that is too deep.
  explicit PassList(const TrainLayout& layout);

  /// Those to write passes for, in each chunk.
  [[nodiscard]] int micro_batches() const { return listed_; }
  /// Input-gradient passes whose weight gradients are still to come.
  [[nodiscard]] int deferred() const { return static_cast<int>(deferred_.size()); }

  /// Each adds the chunk's next pass of that kind, unless it has had them all.
  void forward(int chunk = 0) { add(PassKind::forward, chunk); }
  void backward(int chunk = 0) { add(PassKind::backward, chunk); }
  void input_gradient(int chunk = 0) { add(PassKind::input_gradient, chunk); }
  /// Both chunks must have such a pass left.
  void pair(int forward_chunk, int backward_chunk);
  /// The one that has been deferred longest, if there is one.
  void weight_gradient();

  /// Ends with the weight gradients that are left. In the steady state a micro-batch takes `period` passes.
  [[nodiscard]] PassSequence finish(int period);

private:
  void add(PassKind kind, int chunk);

  int listed_;
  int unlisted_;
  std::vector<Pass> passes_;
  std::deque<Pass> deferred_;
  /// By chunk.
  std::array<int, 2> forwards_{};
  std::array<int, 2> backwards_{};
};

/// The first chunks go down the stages, and the rest come back up.
int v_shaped_stage(const TrainLayout& layout, int chunk);

/// The passes of a V schedule that repeats one building block every six time slots (Qi et al., 2024).
/// `slots` has those of the first micro-batch: forward through the stage's two chunks, then back through
/// them. Weight gradients take the slots that are left.
PassSequence repeat_building_block(const TrainLayout& layout, int stage, std::array<int, 4> slots);

} // namespace rackcast::workload
