#include "models/workload/serving/replica_pool.h"

#include "models/workload/serving/prefix_cache.h"

#include <utility>

namespace rackcast::workload {
namespace {

/// To ask so few about each prompt costs less than to keep a directory of their caches.
constexpr int most_replicas_asked = 16;

RequestRouting routing_among_replicas(const ServeConfig& config, PoolRole role) {
  const RequestRouting routing = config.routing.value_or(
      config.requests.concurrency ? RequestRouting::least_loaded : RequestRouting::round_robin);
  return routing == RequestRouting::cache_aware && role == PoolRole::decode ? RequestRouting::least_loaded
                                                                            : routing;
}

} // namespace

ReplicaPool::ReplicaPool(PoolSetup setup, PoolRole role, ServiceLog& log, Handover& handover)
    : setup_(std::move(setup.serving)), sizing_(setup.sizing), gpus_(std::move(setup.gpus)), role_(role),
      log_(log), prefixes_(setup_.config.prefix_cache && role != PoolRole::decode
                               ? setup_.config.requests.prefix_blocks()
                               : nullptr),
      router_(setup_.config.replicas, routing_among_replicas(setup_.config, role),
              setup_.config.replicas > most_replicas_asked) {
  const ServeConfig& config = setup_.config;
  const GpuSpec& gpu = setup_.environment.devices.spec_of(gpus_.front());
  for (int stage = 0; stage < config.pp; ++stage) {
    setup_.costs.emplace_back(config, gpu, stage);
    setup_.scripts.emplace_back(config, gpu, stage);
  }
  const std::size_t each = config.gpus_per_replica();
  for (int replica = 0; replica < config.replicas; ++replica) {
    ReplicaParts parts{replica,
                       config,
                       sizing_,
                       {},
                       setup_.environment.engine,
                       log,
                       counts_,
                       role,
                       handover,
                       prefixes_.get(),
                       router_.directory(),
                       setup_.salt,
                       setup_.overheads};
    for (int copy = 0; copy < config.instances.value_or(1); ++copy) {
      parts.instances.push_back(&instances_.emplace_back(setup_, gpus().subspan(replica * each, each)));
    }
    replicas_.push_back(
        (config.generates() ? make_continuous_batcher : make_dynamic_batcher)(std::move(parts)));
  }
}

bool ReplicaPool::submit(int request) {
  const std::vector<std::uint64_t> blocks = prefixes_ && router_.directory() != nullptr
                                                ? block_keys(*prefixes_, log_.requests[request].prefix)
                                                : std::vector<std::uint64_t>{};
  const int chosen =
      router_.choose([this, request](int each) { return replicas_[each]->cached_share(request); }, blocks);
  RequestBatcher& replica = *replicas_[chosen];
  if (const std::optional<int> most = config().max_queue;
      most && role_ != PoolRole::decode && std::cmp_greater_equal(replica.waiting(), *most)) {
    return false;
  }
  router_.add_load(chosen, 1);
  replica.submit(request);
  return true;
}

std::size_t ReplicaPool::capacity() const {
  return instances_.size() * config().pp * config().attention_dp * sizing_.max_batch;
}

StageWorker::Usage ReplicaPool::mean_usage() const {
  const double stages = 1.0 * config().pp * std::ssize(instances_);
  StageWorker::Usage mean;
  for (const ModelInstance& instance : instances_) {
    for (const StageWorker& worker : instance.workers()) {
      if (worker.is_stage()) {
        mean.kernel_seconds += worker.usage().kernel_seconds / stages;
        mean.communication_seconds += worker.usage().communication_seconds / stages;
        mean.host_seconds += worker.usage().host_seconds / stages;
        mean.joules += worker.usage().joules / stages;
      }
    }
  }
  return mean;
}

} // namespace rackcast::workload
