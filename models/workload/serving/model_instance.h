#pragma once

#include "models/workload/serving/stage_worker.h"

namespace rackcast::workload {

/// One copy of a model on its GPUs. It holds a batch in each of its lanes, of which there is one for each
/// pipeline stage.
class ModelInstance {
public:
  /// `gpus` has each stage's ranks in turn.
  ModelInstance(ServingSetup& setup, std::span<const GpuId> gpus);
  ModelInstance(const ModelInstance&) = delete;
  ModelInstance& operator=(const ModelInstance&) = delete;

  [[nodiscard]] int lanes() const { return static_cast<int>(lanes_.size()); }
  /// Takes a batch through every stage. The lane is free again when `done` is called, from a later event.
  void run(int lane, const Batch& batch, Callback done);
  /// The kernels' time for a pass of the first stage, by which to compare batches.
  [[nodiscard]] double kernel_seconds(const BatchShape& shape) const {
    return setup_.costs.front().of(shape).kernels.seconds;
  }
  /// A KV cache that comes or goes takes this long on links that its passes use too.
  void add_transfer(double seconds) { transfer_seconds_ += seconds; }
  [[nodiscard]] const std::deque<StageWorker>& workers() const { return workers_; }

private:
  struct BatchInFlight {
    Batch batch;
    Callback done;
    std::size_t next_worker = 0;
  };

  void go_on(std::int64_t lane);

  ServingSetup& setup_;
  std::deque<StageWorker> workers_;
  std::vector<BatchInFlight> lanes_;
  double transfer_seconds_ = 0;
};

} // namespace rackcast::workload
