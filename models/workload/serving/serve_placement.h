#pragma once

#include "models/workload/job/gpu_offer.h"
#include "models/workload/job/world.h"
#include "models/workload/serving/config.h"

namespace rackcast::workload {

/// The GPUs of the job's own replicas, followed by those of its prefill replicas. A stage stays inside an
/// NVLink domain where enough GPUs allow it. Throws BadSetting if there are too few.
std::vector<GpuId> choose_serving_gpus(const ServeConfig& config, GpuOffer& offered, World& world);

} // namespace rackcast::workload
