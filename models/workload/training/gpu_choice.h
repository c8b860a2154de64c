#pragma once

#include "models/workload/job/gpu_offer.h"
#include "models/workload/training/config.h"
#include "sim/warnings.h"

namespace rackcast::workload {

struct GpuChoice {
  /// In rank order.
  std::vector<GpuId> gpus;
  /// On offer, but of no use to this layout.
  int stranded = 0;
};

/// Takes GPUs for whole replicas, keeping tensor- and expert-parallel groups inside NVLink domains where
/// enough GPUs allow it. Throws BadSetting if there are too few.
GpuChoice choose_training_gpus(const TrainConfig& config, std::span<const GpuId> offered,
                               const Topology& topology, Warnings& warnings);
/// The same choice, from no more of the offer than decides it.
GpuChoice choose_training_gpus(const TrainConfig& config, GpuOffer& offered, const Topology& topology,
                               Warnings& warnings);

} // namespace rackcast::workload
