#pragma once

#include "models/workload/serving/request.h"

#include <functional>
#include <span>
#include <vector>

namespace rackcast::workload {

/// The state of a whole service at one time.
struct ServiceCounts {
  /// Requests in a batch or holding KV cache, and those in a queue.
  std::int64_t running = 0;
  std::int64_t waiting = 0;
  /// Leaving out the replicas that only prefill.
  std::int64_t kv_blocks = 0;
  /// So far.
  std::int64_t output_tokens = 0;
  std::int64_t answered = 0;
};

/// What the replicas of one pool have done.
struct PoolCounts {
  std::int64_t passes = 0;
  /// A pass has one for each group of attention_dp that has work.
  std::int64_t batches = 0;
  /// Summed over the batches.
  std::int64_t batched_requests = 0;
  std::int64_t preemptions = 0;
  /// Of any one cache.
  std::int64_t peak_kv_blocks = 0;
};

/// What a job's replicas write down as they work.
struct ServiceLog {
  std::vector<ServedRequest> requests;
  ServiceCounts now;
  /// Of prompts, which were found in a cache when their requests first joined a batch.
  std::int64_t cached_tokens = 0;
  /// Each pass of a decoding request, and the tokens that those gave.
  std::int64_t decodes = 0;
  std::int64_t decoded_tokens = 0;
  /// Told the replica of each request that has been answered.
  std::function<void(int)> on_answer;

  /// The counts at `start + (i + 1) * period`. The period doubles to keep them few.
  std::vector<ServiceCounts> history;
  Time start;
  Time period = Time::from_picoseconds(1'000'000);

  /// Call it before the counts change.
  void advance_to(Time time) {
    while (time >= start + Time::from_picoseconds(period.picoseconds() * (std::ssize(history) + 1))) {
      sample();
    }
  }
  void answer(int request, int replica, Time time);

private:
  void sample();
};

/// Whether requests came faster than they were served, so that a longer run would show longer waits.
bool falls_behind(std::span<const ServedRequest> requests);

} // namespace rackcast::workload
