#include "models/workload/serving/model_instance.h"

namespace rackcast::workload {

ModelInstance::ModelInstance(ServingSetup& setup, std::span<const GpuId> gpus)
    : setup_(setup), lanes_(setup.config.pp) {
  const std::size_t ranks = setup.config.gpus_per_stage();
  for (int stage = 0; stage < setup.config.pp; ++stage) {
    workers_.emplace_back(setup, stage, gpus.subspan(stage * ranks, ranks));
    if (stage + 1 < setup.config.pp) {
      workers_.emplace_back(setup, stage, gpus.subspan(stage * ranks, 2 * ranks));
    }
  }
}

void ModelInstance::run(int lane, const Batch& batch, Callback done) {
  lanes_[lane] = {batch, done};
  lanes_[lane].batch.transfer_seconds = transfer_seconds_;
  go_on(lane);
}

void ModelInstance::go_on(std::int64_t lane) {
  BatchInFlight& in_flight = lanes_[lane];
  StageWorker& worker = workers_[in_flight.next_worker++];
  worker.run(in_flight.batch, in_flight.next_worker == workers_.size()
                                  ? in_flight.done
                                  : Callback::to<&ModelInstance::go_on>(this, lane));
}

} // namespace rackcast::workload
