#pragma once

#include "models/workload/serving/model_instance.h"
#include "models/workload/serving/prefix_directory.h"
#include "models/workload/serving/service_log.h"
#include "models/workload/serving/sizing.h"

namespace rackcast::workload {

/// Forms one replica's batches from the requests that it is given.
class RequestBatcher {
public:
  virtual ~RequestBatcher() = default;
  /// Queues a request of the log. It is first looked at when all of this instant's have come.
  virtual void submit(int request) = 0;
  [[nodiscard]] virtual std::size_t waiting() const = 0;
  /// The most of a request's prompt that one of its caches holds, from 0 to 1.
  [[nodiscard]] virtual double cached_share(int /*request*/) const { return 0; }
};

/// What a pool's replicas do with a request: all of it, only its prompt, or only the rest.
enum class PoolRole { whole, prefill, decode };

/// A KV cache within its pool: that of one group of a replica's attention_dp.
struct CachePlace {
  int replica = 0;
  int group = 0;
};

/// Takes requests from the replicas that prefill to those that decode.
class Handover {
public:
  virtual ~Handover() = default;
  /// The request's prompt has been computed at `from`, which keeps its pages until `sent` is called.
  virtual void offer(int request, CachePlace from, Callback sent) = 0;
  /// `to` has set pages aside for a request that was offered. Calls `received` from a later event.
  virtual void fetch(int request, CachePlace to, Callback received) = 0;
};

/// What a batcher works with. All must outlive it.
struct ReplicaParts {
  int index;
  const ServeConfig& config;
  /// It may change until the first request comes.
  const ReplicaSizing& sizing;
  std::vector<ModelInstance*> instances;
  Engine& engine;
  ServiceLog& log;
  PoolCounts& counts;
  PoolRole role;
  Handover& handover;
  /// Null unless it caches prefixes.
  const PrefixBlocks* prefixes;
  /// Null unless its router keeps one.
  PrefixDirectory* directory;
  std::uint64_t seed;
  bool overheads;
};

/// For language models: every iteration decodes a token of each running request, and fills the rest of its
/// tokens with prompts, first come first served (Yu et al., 2022; Kwon et al., 2023; Agrawal et al., 2024).
std::unique_ptr<RequestBatcher> make_continuous_batcher(ReplicaParts parts);

/// For fixed-shape models: Triton's dynamic batcher.
std::unique_ptr<RequestBatcher> make_dynamic_batcher(ReplicaParts parts);

} // namespace rackcast::workload
