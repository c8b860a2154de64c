#pragma once

#include "models/workload/serving/cache_pieces.h"
#include "models/workload/serving/replica_pool.h"

#include <unordered_map>

namespace rackcast::workload {

/// Moves requests' KV caches from one pool to another, over the network. A request's pieces all start at
/// once, each over its own connection, and take no SMs.
class CacheTransfers {
public:
  /// Both must outlive it.
  CacheTransfers(ReplicaPool& prefill, ReplicaPool& decode, ServiceLog& log);
  CacheTransfers(const CacheTransfers&) = delete;
  CacheTransfers& operator=(const CacheTransfers&) = delete;

  /// As in Handover.
  void offer(int request, CachePlace from, Callback sent);
  void fetch(int request, CachePlace to, Callback received);

  [[nodiscard]] double bytes() const { return bytes_; }
  /// Of each that has ended.
  [[nodiscard]] const std::vector<double>& seconds() const { return seconds_; }

private:
  struct Transfer {
    CachePlace from;
    Callback sent;
    Callback received;
    Time start;
    std::size_t pieces_left = 0;
  };
  struct Connection {
    topology::Path path;
    /// Its links that the calls of the sending stage use too, and those of the receiving stage.
    std::vector<topology::LinkShare> at_sender;
    std::vector<topology::LinkShare> at_receiver;
  };
  /// One rank of a stage, which lists all of its GPUs.
  struct End {
    std::span<const GpuId> stage;
    std::size_t rank = 0;
  };

  static End end_in(const ReplicaPool& pool, CachePlace place, int stage, int rank);
  [[nodiscard]] GpuId physical(GpuId device) const {
    return device % setup_.environment.topology.gpu_count();
  }
  void list_uses();
  [[nodiscard]] std::vector<topology::LinkShare> shared_with_calls(const topology::Path& path, End end) const;
  const Connection& connect(End from, End to);
  [[nodiscard]] double seconds_on(std::span<const topology::LinkShare> links, double bytes) const;
  void on_piece_done(std::int64_t request);

  ReplicaPool& prefill_;
  ReplicaPool& decode_;
  const ServingSetup& setup_;
  ServiceLog& log_;
  std::vector<CachePiece> pieces_;
  /// The GPUs that one request's pieces leave, and those that they reach.
  double senders_ = 0;
  double receivers_ = 0;
  /// By the numbers of their two GPUs.
  std::unordered_map<std::int64_t, Connection> connections_;
  /// By request, from its offer to its end.
  std::unordered_map<std::int64_t, Transfer> transfers_;
  double bytes_ = 0;
  std::vector<double> seconds_;
};

} // namespace rackcast::workload
