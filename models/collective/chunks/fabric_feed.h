#pragma once

#include "models/collective/chunks/chunk_runner.h"
#include "models/collective/chunks/idle_times.h"
#include "models/network/recurrences.h"

#include <map>

namespace rackcast::collective {

/// Runs the part of collectives that crosses the fabric, on a back end that is not fluid. A call is only
/// waited for, if the back end knows how long it takes.
class FabricFeed {
public:
  FabricFeed(Engine& engine, network::Network& network)
      : engine_(&engine), memory_(network.recurrences()), chunks_(engine, network) {}

  static bool applies_to(const CollectivePlan& plan) {
    return plan.group && plan.group->layout->spans_fabric();
  }
  /// Calls `done` from a later event. Returns what is left for the caller to run: the plan's lanes without
  /// their links on the fabric.
  std::span<const Lane> start(const CollectivePlan& plan, Callback done);

private:
  /// One call on one communicator.
  struct Expansion {
    CollectivePlan plan;
    int graph_version = 0;
    /// The first expansion whose time is in proportion to this one's, which may be itself.
    std::int64_t family = 0;
    std::vector<ChunkGraph> channels;
    std::vector<Lane> local_lanes;
    /// Of its runs so far.
    std::optional<Time> fastest;
    /// Absent if the back end has no memory, or nothing crosses the fabric.
    std::optional<network::Recurrences::PatternId> pattern;
  };
  struct Feeding {
    std::int64_t expansion = 0;
    std::int64_t family = 0;
    Callback done;
    Time started;
    /// Where rounds can be reused, a long ring runs as several, one after another.
    std::int64_t rounds = 1;
    std::int64_t rounds_done = 0;
    std::size_t channels_left = 0;
    network::Recurrences::EpisodeId episode = 0;
  };

  std::int64_t expand(const CollectivePlan& plan);
  void describe(Expansion& expansion);
  [[nodiscard]] std::int64_t family_now(std::int64_t id) const;
  void start_round(std::int64_t id);
  /// Sends what the back end has not stood in for, unless it still does.
  void go_on(std::int64_t id);
  /// `left` is a share of one round.
  void feed(std::int64_t id, double left);
  void on_channel_done(std::int64_t id);
  void end_round(std::int64_t id);

  Engine* engine_;
  /// Null if every call must be sent.
  network::Recurrences* memory_;
  IdleTimes idle_times_;
  ChunkRunner chunks_;
  std::vector<std::unique_ptr<Expansion>> expansions_;
  std::multimap<const Group*, std::int64_t> by_group_;
  Pool<Feeding> feedings_;
};

} // namespace rackcast::collective
