#pragma once

#include "models/workload/serving/cache_transfers.h"

#include <deque>
#include <utility>

namespace rackcast::workload {

/// A job's replicas, and the clients that send them requests.
class InferenceService final : private Handover {
public:
  InferenceService(PoolSetup own, std::optional<PoolSetup> prefill, std::vector<ServedRequest> requests);
  InferenceService(const InferenceService&) = delete;
  InferenceService& operator=(const InferenceService&) = delete;

  void start(Callback done);
  /// In place of start(): the requests come round again, and `done` is called once as many have been
  /// answered as a round has.
  void start_round(Callback done);
  /// Whether one round's requests follow the last one's without a break. A batch that arrives all at once
  /// waits for the last to end.
  [[nodiscard]] bool rounds_overlap() const;
  [[nodiscard]] double progress() const;

  [[nodiscard]] const ServiceLog& log() const { return log_; }
  /// The job's own replicas, followed by those that only prefill if it has any.
  [[nodiscard]] std::deque<ReplicaPool>& pools() { return pools_; }
  [[nodiscard]] const std::deque<ReplicaPool>& pools() const { return pools_; }
  [[nodiscard]] const std::optional<CacheTransfers>& transfers() const { return transfers_; }

private:
  [[nodiscard]] bool repeats_without_break() const { return !round_.empty() && rounds_overlap(); }
  [[nodiscard]] bool round_is_answered() const {
    return std::cmp_greater_equal(log_.now.answered, (rounds_ + 1) * round_.size());
  }
  [[nodiscard]] Time round_period() const;
  void add_round(Time offset);
  void add_rounds_ahead();
  void on_arrivals();
  void send_due();
  void send_next();
  /// Gives a request that has been sent to the replica that computes its prompt.
  void route(int request);
  void offer(int request, CachePlace from, Callback sent) override;
  void fetch(int request, CachePlace to, Callback received) override;
  void on_answer(int replica);
  void count_settled();

  const RequestSource& source_;
  Engine& engine_;
  ServiceLog log_;
  std::deque<ReplicaPool> pools_;
  std::optional<CacheTransfers> transfers_;
  std::size_t sent_ = 0;
  /// Answered or turned away.
  std::size_t settled_ = 0;
  bool arrival_due_ = false;
  /// Empty between rounds.
  std::optional<Callback> done_;
  /// Only in a run of rounds: one round's requests, and how many rounds have ended.
  std::vector<ServedRequest> round_;
  std::size_t rounds_ = 0;
};

} // namespace rackcast::workload
