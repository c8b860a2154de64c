#pragma once

#include "models/collective/chunks/channels.h"
#include "models/network/network.h"

#include <limits>

namespace rackcast::collective {

/// One channel, ready to be moved message by message. Its blocks are cut into slices, and each slice runs the
/// whole schedule: a message is one slice of one block on one edge.
class ChunkGraph {
public:
  /// How an edge's messages travel.
  struct Hop {
    /// Absent inside a domain, where a message only takes `latency`: those bytes move as the plan's lanes.
    std::optional<topology::Path> path;
    /// Of a whole block.
    double bytes = 0;
    Rate cap = Rate::unlimited();
    /// With the software's, and the links' alone.
    Time latency;
    Time wire;
    /// Of its queue pair.
    double credit = std::numeric_limits<double>::infinity();

    /// That which carries `share` of a block across the fabric.
    [[nodiscard]] network::Transfer message(double share) const {
      return {.path = &*path,
              .bytes = bytes * share,
              .cap = cap,
              .latency = latency,
              .announced = true,
              .credit = credit};
    }
  };

  /// For one of the `queue_pairs` that share the channel's bytes.
  ChunkGraph(const CollectivePlan& plan, Channel channel, int queue_pair, int queue_pairs);

  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  [[nodiscard]] const Hop& hop(int edge) const { return hops_[edge]; }
  /// For each message of a slice, how many it waits for.
  [[nodiscard]] const std::vector<std::uint16_t>& waits() const { return waits_; }
  [[nodiscard]] std::int64_t message(int edge, int block) const {
    return stages_[edge].first_message + place_of(block, stages_[edge]);
  }
  /// What a message takes that stays inside a domain; nothing if it crosses the fabric.
  [[nodiscard]] const std::optional<Time>& local_time(int edge) const { return stages_[edge].local_time; }

  /// Calls `visit(edge, message)` for each message of `block` that waits for that of `arrived`.
  template <class Visit>
  void for_each_follower(int arrived, int block, const Visit& visit) const {
    const Stage& in = stages_[arrived];
    for (const int out : std::span{followers_}.subspan(in.first_follower, in.followers)) {
      if (const int place = place_of(block, stages_[out]); place < stages_[out].blocks.count) {
        visit(out, stages_[out].first_message + place);
      }
    }
  }

  /// Calls `visit(edge, block)` for each message of a slice.
  template <class Visit>
  void for_each_message(const Visit& visit) const {
    for (int edge = 0; edge < std::ssize(hops_); ++edge) {
      const BlockRange blocks = stages_[edge].blocks;
      for (int offset = 0; offset < blocks.count; ++offset) {
        const int block = blocks.first + offset;
        visit(edge, block < schedule_.blocks ? block : block - schedule_.blocks);
      }
    }
  }

  std::int64_t slices = 1;
  /// The most slices under way at once, and the least time between their starts.
  std::int64_t window = 1;
  Time interval;

private:
  /// All that is needed of an edge to follow a message, kept small since that is done so often.
  struct Stage {
    BlockRange blocks;
    /// Where its messages begin in waits().
    std::int64_t first_message = 0;
    /// Its part of followers_.
    std::uint32_t first_follower = 0;
    std::uint32_t followers = 0;
    std::optional<Time> local_time;
  };

  /// Counting from the edge's first block.
  [[nodiscard]] int place_of(int block, const Stage& stage) const {
    return block - stage.blocks.first + (block < stage.blocks.first ? schedule_.blocks : 0);
  }
  void find_followers();
  void count_waits();
  void cut(const CollectivePlan& plan, double block_bytes);
  void cap_connections(Time least_drain);
  void grant_credits(double credit, Rate nic_rate);

  Schedule schedule_;
  std::vector<Hop> hops_;
  std::vector<Stage> stages_;
  /// For each edge in turn, those that wait for some of its blocks, by falling phase.
  std::vector<int> followers_;
  std::vector<std::uint16_t> waits_;
};

/// Those of a plan's channels that cross the fabric.
std::vector<ChunkGraph> chunk_graphs(const CollectivePlan& plan);

} // namespace rackcast::collective
