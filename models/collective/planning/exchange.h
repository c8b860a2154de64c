#pragma once

#include "models/collective/planning/group.h"
#include "models/collective/planning/timing.h"

namespace rackcast::collective {

/// A call that is made of plain sends and receives: all_to_all, gather, scatter, send_recv or send.
class Exchange {
public:
  /// `group` and `call` must outlive it.
  Exchange(const Group& group, const CollectiveCall& call);

  /// The part of the call's size that one rank sends to another.
  [[nodiscard]] double share(int from, int to) const;
  /// The channels between two ranks in different domains. Inside a domain, all channels take the same links.
  [[nodiscard]] int remote_channels() const { return remote_channels_; }
  /// One of those channels' edges, through the NIC on the receiver's rail if PXN can reach it.
  [[nodiscard]] Edge edge(int from, int to, int channel) const;
  /// Calls `visit(from, to)` for each pair of ranks with a message.
  template <class Visit>
  void for_each_pair(const Visit& visit) const {
    const int ranks = group_->ranks();
    for (int rank = 0; rank < (rooted() ? 1 : ranks); ++rank) {
      for (int ahead = 1; ahead <= peers(); ++ahead) {
        const int peer = (rank + ahead) % ranks;
        call_->op == CollectiveOp::gather ? visit(peer, rank) : visit(rank, peer);
      }
    }
  }

  /// The whole call as loads on links and ports, for each byte of its size.
  struct Loads {
    std::shared_ptr<const topology::Path> path;
    PortSeconds ports;
  };
  [[nodiscard]] Loads loads() const;
  /// The channels that carry the largest message, and those at work on all the messages.
  [[nodiscard]] int channels_per_message() const;
  [[nodiscard]] int busy_channels() const;
  /// LL for short messages, and else Simple.
  [[nodiscard]] catalog::Protocol protocol() const;
  [[nodiscard]] CallDemand demand(const Loads& loads, catalog::Protocol protocol) const;
  /// Over all ranks.
  [[nodiscard]] double delivered_bytes() const;

private:
  class LoadSum;

  [[nodiscard]] int peers() const { return sends_parts(call_->op) ? group_->ranks() - 1 : 1; }
  /// Whether every message comes from the first rank, or goes to it.
  [[nodiscard]] bool rooted() const {
    return call_->op != CollectiveOp::all_to_all && call_->op != CollectiveOp::send_recv;
  }
  [[nodiscard]] double largest_message() const;
  [[nodiscard]] double usual_chunk() const;
  [[nodiscard]] int domain_of(int rank) const { return group_->topology->domain_of(group_->gpus[rank]); }
  [[nodiscard]] std::optional<int> relay(int from, int to) const;
  void add_all_to_all(const Domain& senders, LoadSum& sum) const;

  const Group* group_;
  const CollectiveCall* call_;
  int remote_channels_ = 1;
  /// The rank on each GPU, sorted by GPU. Empty without PXN.
  std::vector<std::pair<GpuId, int>> ranks_by_gpu_;
};

} // namespace rackcast::collective
