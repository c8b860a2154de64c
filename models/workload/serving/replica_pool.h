#pragma once

#include "models/workload/serving/batchers.h"
#include "models/workload/serving/request_router.h"

#include <deque>

namespace rackcast::workload {

/// What a ReplicaPool is made from.
struct PoolSetup {
  /// Without its costs and scripts.
  ServingSetup serving;
  ReplicaSizing sizing;
  /// Each replica's in turn.
  std::vector<GpuId> gpus;
};

/// Replicas that are alike, and the router in front of them.
class ReplicaPool {
public:
  /// `log` and `handover` must outlive it.
  ReplicaPool(PoolSetup setup, PoolRole role, ServiceLog& log, Handover& handover);
  ReplicaPool(const ReplicaPool&) = delete;
  ReplicaPool& operator=(const ReplicaPool&) = delete;

  /// Before the first request.
  void resize(const ReplicaSizing& sizing) { sizing_ = sizing; }
  /// Returns false if the chosen replica's queue is full. One that only decodes turns nothing away.
  bool submit(int request);
  /// A replica has answered a request, or offered it to those that decode.
  void count_done(int replica) { router_.add_load(replica, -1); }

  [[nodiscard]] const ServingSetup& setup() const { return setup_; }
  [[nodiscard]] const ServeConfig& config() const { return setup_.config; }
  [[nodiscard]] const ReplicaSizing& sizing() const { return sizing_; }
  [[nodiscard]] const PoolCounts& counts() const { return counts_; }
  [[nodiscard]] std::span<const GpuId> gpus() const { return gpus_; }
  /// Of a language model, which has one for each replica.
  [[nodiscard]] ModelInstance& instance(int replica) { return instances_[replica]; }
  /// The most requests that can run at a time.
  [[nodiscard]] std::size_t capacity() const;
  /// The mean over the stages of all instances.
  [[nodiscard]] StageWorker::Usage mean_usage() const;

private:
  ServingSetup setup_;
  ReplicaSizing sizing_;
  std::vector<GpuId> gpus_;
  PoolRole role_;
  const ServiceLog& log_;
  std::shared_ptr<const PrefixBlocks> prefixes_;
  PoolCounts counts_;
  RequestRouter router_;
  std::deque<ModelInstance> instances_;
  std::vector<std::unique_ptr<RequestBatcher>> replicas_;
};

} // namespace rackcast::workload
