#include "models/collective/chunks/idle_times.h"

#include "models/collective/chunks/chunk_runner.h"
#include "sim/hash.h"

#include <algorithm>

namespace rackcast::collective {
namespace {

Time time_together(std::span<const ChunkGraph> channels, double share, Engine& engine,
                   network::Network& idle) {
  struct Ignored {
    void on_done() {}
  } ignored;
  const Time began = engine.now();
  ChunkRunner runner{engine, idle};
  for (const ChunkGraph& channel : channels) {
    runner.run(channel, share, 1, Callback::to<&Ignored::on_done>(&ignored));
  }
  engine.run();
  return engine.now() - began;
}

/// A remainder begins with a whole slice of a stream, or a whole step of a ring, so those must be short.
IdleTiming timing_of(std::span<const ChunkGraph> channels, Time whole) {
  constexpr double coarsest = 0.03;
  Time latency;
  for (const ChunkGraph& channel : channels) {
    Time hop;
    for (int edge = 0; edge < std::ssize(channel.schedule().edges); ++edge) {
      hop = std::max(hop, channel.hop(edge).latency);
    }
    const bool streams = channel.interval > Time{};
    const bool plain_sends = channel.slices == 1 && std::ranges::max(channel.waits()) == 0;
    if (!plain_sends && (!(streams || channel.schedule().lockstep) ||
                         (streams ? channel.interval : hop) > whole * coarsest)) {
      return std::nullopt;
    }
    latency = std::max(latency, streams && !plain_sends
                                    ? whole - channel.interval * static_cast<double>(channel.slices)
                                    : hop);
  }
  return network::Recurrences::Timing{whole, latency};
}

/// Nodes and NICs are numbered in order of appearance, so that rings on different rails come out alike.
std::uint64_t shape_of(const ChunkGraph& channel, network::Network& idle) {
  const Schedule& schedule = channel.schedule();
  std::unordered_map<int, std::size_t> nodes;
  std::unordered_map<std::uint64_t, std::size_t> queue_pairs;
  const auto number_in = [](auto& numbers, auto key) {
    return numbers.try_emplace(key, numbers.size()).first->second;
  };
  std::uint64_t shape = hash_of(channel.slices, channel.window, channel.interval.picoseconds(),
                                schedule.blocks, schedule.stepwise, schedule.lockstep);
  for (int index = 0; index < std::ssize(schedule.edges); ++index) {
    const Edge& edge = schedule.edges[index];
    const ChunkGraph::Hop& hop = channel.hop(index);
    const std::size_t from = number_in(nodes, edge.from);
    shape = hash_of(shape, from, number_in(nodes, edge.to), edge.phase, edge.blocks.first, edge.blocks.count,
                    hop.latency.picoseconds());
    if (hop.path) {
      const topology::Connection& ends = *hop.path->connection;
      const LinkId tree_link = hop.path->links.empty() ? -1 : hop.path->links.front().link;
      shape = hash_of(
          shape, number_in(queue_pairs, hash_of(ends.from_nic, ends.to_nic, ends.flow, tree_link)), hop.bytes,
          hop.cap.bytes_per_s(),
          idle.least_packet_time(hop.message(1.0 / static_cast<double>(channel.slices))).picoseconds());
    }
  }
  return shape;
}

} // namespace

IdleTiming IdleTimes::of_paced(std::span<const ChunkGraph> channels, Engine& engine, network::Network& idle) {
  Time slowest;
  for (const ChunkGraph& channel : channels) {
    const auto [entry, is_new] = known_.try_emplace(shape_of(channel, idle));
    if (is_new) {
      entry->second = time_together({&channel, 1}, 1, engine, idle);
    }
    slowest = std::max(slowest, entry->second);
  }
  return timing_of(channels, slowest);
}

IdleTiming time_of_streams(const CollectivePlan& plan, std::span<const ChunkGraph> channels, Engine& engine,
                           network::Network& idle) {
  constexpr std::int64_t first_slices = 8;
  // Packets take turns at a port where whole messages do not, which may add this share to a slice's latency.
  constexpr double doubt = 0.5;
  constexpr double tolerance = 0.01;
  const std::int64_t slices = channels.front().slices;
  const Time interval = channels.front().interval;
  if (interval == Time{} || std::ranges::any_of(channels, [&](const ChunkGraph& channel) {
        return channel.slices != slices || channel.interval != interval;
      })) {
    return std::nullopt;
  }
  const Time last_start = interval * static_cast<double>(slices - 1);
  for (std::int64_t run = first_slices;; run *= 2) {
    run = std::min(run, slices);
    const Time starting = interval * static_cast<double>(run - 1);
    const Time latency =
        time_together(channels, static_cast<double>(run) / static_cast<double>(slices), engine, idle) -
        starting;
    // The call lasts as long as its lanes in any case.
    const Time least = std::max(last_start + latency, plan.chunking.least_drain + plan.tail);
    if (last_start + latency * (1 + doubt) > least * (1 + tolerance)) {
      return std::nullopt;
    }
    if (latency <= starting || run == slices) {
      return timing_of(channels, last_start + latency);
    }
  }
}

} // namespace rackcast::collective
