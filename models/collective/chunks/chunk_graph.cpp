#include "models/collective/chunks/chunk_graph.h"

#include "sim/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace rackcast::collective {
namespace {

/// Several edges may share one: a ring's two laps, or the ranks for which one GPU relays.
using QueuePairKey = std::tuple<NicId, NicId, std::uint64_t>;

QueuePairKey queue_pair_of(const ChunkGraph::Hop& hop) {
  const topology::Connection& connection = *hop.path->connection;
  return {connection.from_nic, connection.to_nic, connection.flow};
}

} // namespace

ChunkGraph::ChunkGraph(const CollectivePlan& plan, Channel channel, int queue_pair, int queue_pairs) {
  const Topology& topology = *plan.group->topology;
  const std::vector<std::optional<LinkId>> tree_links = plant_reduction_trees(channel, topology);
  schedule_ = std::move(channel.schedule);
  topology::Route route;
  for (std::size_t edge = 0; edge < schedule_.edges.size(); ++edge) {
    const topology::Connection connection = on_queue_pair(channel.connections[edge], queue_pair);
    Hop& hop = hops_.emplace_back();
    hop.bytes = channel.block_bytes[edge] / plan.chunking.payload_share / queue_pairs;
    if (tree_links[edge]) {
      hop.path = topology::Path{.links = {{*tree_links[edge], 1}}, .connection = connection};
      hop.latency = schedule_.edges[edge].to < schedule_.ranks ? plan.chunking.fabric_hop : Time{};
      continue;
    }
    topology.route(connection, route);
    hop.wire = route.latency;
    hop.latency =
        route.latency + (crosses_fabric(connection) ? plan.chunking.fabric_hop : plan.chunking.local_hop);
    if (crosses_fabric(connection)) {
      hop.path = topology::Path{.connection = connection};
    }
  }
  find_followers();
  count_waits();
  // Each plane's tree has its part of every slice.
  const bool in_trees =
      std::ranges::any_of(tree_links, [](const std::optional<LinkId>& link) { return link.has_value(); });
  cut(plan, std::ranges::max(channel.block_bytes) * (in_trees ? topology.fabric().planes() : 1));
  if (plan.chunking.credit > 0) {
    grant_credits(plan.chunking.credit / plan.chunking.payload_share / queue_pairs, plan.group->nic_rate());
  }
}

void ChunkGraph::find_followers() {
  const std::vector<Edge>& edges = schedule_.edges;
  std::vector<std::vector<int>> latest_first(schedule_.nodes());
  for (int edge = 0; edge < std::ssize(edges); ++edge) {
    latest_first[edges[edge].from].push_back(edge);
  }
  for (std::vector<int>& leaving : latest_first) {
    std::ranges::stable_sort(leaving, std::greater{}, [&edges](int edge) { return edges[edge].phase; });
  }
  stages_.reserve(edges.size());
  for (const Edge& in : edges) {
    const Hop& hop = hops_[stages_.size()];
    Stage& stage =
        stages_.emplace_back(Stage{.blocks = in.blocks,
                                   .first_follower = static_cast<std::uint32_t>(followers_.size()),
                                   .local_time = hop.path ? std::nullopt : std::optional{hop.latency}});
    for (const int out : latest_first[in.to]) {
      if (edges[out].phase < in.phase + (schedule_.stepwise ? 1 : 0)) {
        break;
      }
      if (schedule_.carries(in, edges[out].blocks.first) || schedule_.carries(edges[out], in.blocks.first)) {
        followers_.push_back(out);
        ++stage.followers;
      }
    }
  }
}

void ChunkGraph::count_waits() {
  std::int64_t messages = 0;
  for (Stage& stage : stages_) {
    stage.first_message = messages;
    messages += stage.blocks.count;
  }
  waits_.resize(messages);
  for_each_message([this](int edge, int block) {
    for_each_follower(edge, block, [this](int /*follower*/, std::int64_t message) { ++waits_[message]; });
  });
}

/// The GPUs feed the NICs no faster than the plan's lanes drain. A ring, or a plain send, keeps every
/// connection busy throughout, so each is held to its average rate. In a tree, connections send at full speed
/// and the slices start at intervals.
void ChunkGraph::cut(const CollectivePlan& plan, double block_bytes) {
  constexpr std::int64_t ring_window = 4;
  constexpr std::int64_t slots_per_connection = 8;
  constexpr double least_ring_slice = 32 << 10;
  const Chunking& chunking = plan.chunking;
  if (!plan.schedules) {
    cap_connections(chunking.least_drain);
    return;
  }
  slices =
      std::max<std::int64_t>(std::llround(std::ceil(block_bytes / std::max(chunking.chunk.real(), 1.0))), 1);
  if (schedule_.lockstep) {
    // Some slices cross the wire while others wait out its latency, and no round is left part full.
    window =
        std::clamp<std::int64_t>(static_cast<std::int64_t>(block_bytes / least_ring_slice), 1, ring_window);
    slices = window == ring_window ? round_up(2 * slices, window) : round_up(slices, window);
    cap_connections(chunking.least_drain);
  } else {
    const std::vector<double> hop_count(hops_.size(), 1);
    window = slots_per_connection * std::ssize(critical_path(schedule_, hop_count));
    interval = chunking.least_drain * (1.0 / slices);
  }
}

void ChunkGraph::cap_connections(Time least_drain) {
  if (least_drain == Time{}) {
    return;
  }
  std::map<QueuePairKey, double> sent;
  for (std::size_t edge = 0; edge < hops_.size(); ++edge) {
    if (hops_[edge].path) {
      sent[queue_pair_of(hops_[edge])] += hops_[edge].bytes * schedule_.edges[edge].blocks.count;
    }
  }
  for (Hop& hop : hops_) {
    if (hop.path && hop.bytes > 0) {
      hop.cap = Rate::from_bytes_per_s(sent[queue_pair_of(hop)] / least_drain.seconds());
    }
  }
}

/// Each pair of ranks has `credit` of its own. The plan's rate already allows for the waits for slots on an
/// idle way, so credits are never so few as to hold up a sender that meets no queue.
void ChunkGraph::grant_credits(double credit, Rate nic_rate) {
  constexpr double idle_crossings = 4;
  const auto between_ranks = [this](std::size_t edge) {
    return hops_[edge].path &&
           std::max(schedule_.edges[edge].from, schedule_.edges[edge].to) < schedule_.ranks;
  };
  std::map<QueuePairKey, std::set<std::pair<int, int>>> users;
  for (std::size_t edge = 0; edge < hops_.size(); ++edge) {
    if (between_ranks(edge)) {
      users[queue_pair_of(hops_[edge])].emplace(schedule_.edges[edge].from, schedule_.edges[edge].to);
    }
  }
  for (std::size_t edge = 0; edge < hops_.size(); ++edge) {
    if (between_ranks(edge)) {
      Hop& hop = hops_[edge];
      const double rate = std::min(hop.cap, nic_rate).bytes_per_s();
      hop.credit = std::max(credit * static_cast<double>(users[queue_pair_of(hop)].size()),
                            idle_crossings * rate * hop.wire.seconds());
    }
  }
}

std::vector<ChunkGraph> chunk_graphs(const CollectivePlan& plan) {
  const int queue_pairs = plan.group->hashed() ? plan.group->queue_pairs : 1;
  std::vector<ChunkGraph> graphs;
  for (const Channel& channel : channels_of(plan)) {
    if (std::ranges::any_of(channel.connections, crosses_fabric)) {
      for (int queue_pair = 0; queue_pair < queue_pairs; ++queue_pair) {
        graphs.emplace_back(plan, channel, queue_pair, queue_pairs);
      }
    }
  }
  return graphs;
}

} // namespace rackcast::collective
