#include "models/collective/planning/profile.h"

#include "models/collective/algorithms/schedule_file.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace rackcast::collective {
namespace {

int& hops_of_kind(Hops& hops, const topology::Connection& connection) {
  const bool to_switch = connection.from < 0 || connection.to < 0;
  if (crosses_fabric(connection)) {
    return to_switch ? hops.sharp : hops.fabric;
  }
  return to_switch ? hops.nvswitch : hops.local;
}

std::vector<Schedule> first_schedule(const Algorithm& algorithm, Layout layout, CollectiveOp op) {
  layout.rails = 1;
  std::vector<Schedule> schedules = algorithm.schedules(layout, op);
  schedules.resize(1);
  return schedules;
}

/// The edges in batches that each touch few ranks, where ranks send over distances that double. Short edges
/// are batched by the sender's row of a table of ranks, and long ones by its column.
std::vector<std::vector<const Edge*>> batches_of_few_ranks(const Schedule& schedule) {
  constexpr int columns = 128;
  std::vector<std::vector<const Edge*>> batches(columns + schedule.nodes() / columns + 1);
  for (const Edge& edge : schedule.edges) {
    const bool is_long = std::abs(edge.to - edge.from) >= columns;
    batches[is_long ? edge.from % columns : columns + edge.from / columns].push_back(&edge);
  }
  return batches;
}

/// Calls `visit(edge, share)` for each edge. The links of a large stepwise schedule would not stay in the
/// processor's cache from one step to the next, so its edges come in another order. Their shares are then
/// rounded so that sums do not depend on that order, and links that are alike stay so.
template <class Visit>
void for_each_share(const Schedule& schedule, const Visit& visit) {
  constexpr int most_cached_ranks = 2048;
  if (!schedule.stepwise || schedule.ranks <= most_cached_ranks) {
    for (const Edge& edge : schedule.edges) {
      visit(edge, schedule.share(edge));
    }
    return;
  }
  constexpr double grid = 0x1p44;
  for (const std::vector<const Edge*>& batch : batches_of_few_ranks(schedule)) {
    for (const Edge* edge : batch) {
      visit(*edge, std::round(schedule.share(*edge) * grid) / grid);
    }
  }
}

} // namespace

Profile::Profile(const Algorithm& algorithm, CollectiveOp op, const Group& group,
                 const ThreadBlocks* thread_blocks, bool one_channel)
    : algorithm_(&algorithm), thread_blocks_(thread_blocks),
      schedules_(std::make_shared<const std::vector<Schedule>>(
          one_channel ? first_schedule(algorithm, *group.layout, op)
                      : algorithm.schedules(*group.layout, op))) {
  measure_ports(group);
  find_critical_path(group);
  measure_ranks(group);
}

void Profile::measure_ports(const Group& group) {
  PortLoads loads{*group.topology};
  ports_.emplace_back();
  for (const Schedule& schedule : *schedules_) {
    for (const Edge& edge : schedule.edges) {
      loads.add(group.connect(schedule, edge, 0), schedule.share(edge));
    }
    ports_.push_back(loads.busiest());
  }
}

void Profile::measure_ranks(const Group& group) {
  const Schedule& schedule = schedules_->front();
  std::vector<double> sent(schedule.nodes());
  // By sender, then by receiver and channel.
  std::vector<std::map<std::pair<int, int>, double>> across(schedule.nodes());
  for (const Edge& edge : schedule.edges) {
    const double share = schedule.share(edge);
    sent[edge.from] += share;
    delivered_ += edge.to < schedule.ranks ? share : 0;
    if (crosses_fabric(group.connect(schedule, edge, 0))) {
      sent_across_ = std::max(
          sent_across_, across[edge.from][{edge.to, schedule.own_channels > 0 ? edge.rail : 0}] += share);
    }
  }
  if (thread_blocks_ != nullptr) {
    work_ = thread_blocks_->most_work;
    return;
  }
  // An SM sends to each of its peers in turn. The schedule puts a node's parent and both children on one GPU,
  // where a balanced tree gives one of them to the next. Under NVLS the switch does the work, and the SM only
  // stages data.
  constexpr double balanced_sends = 3;
  constexpr double nvls_passes = 0.5;
  const double most_sent = *std::max_element(sent.begin(), sent.begin() + schedule.ranks);
  const bool balanced = algorithm_->tree && !schedule.stepwise && group.layout->graphs.balanced_trees;
  work_ = uses_nvswitch() ? nvls_passes : balanced ? std::min(most_sent, balanced_sends) : most_sent;
}

void Profile::find_critical_path(const Group& group) {
  // In hops inside a domain.
  constexpr double fabric_hop_cost = 8;
  constexpr double local_hop_s = 1e-6;
  const Schedule& schedule = schedules_->front();
  std::vector<double> costs(schedule.edges.size());
  const Topology& topology = *group.topology;
  std::ranges::transform(schedule.edges, costs.begin(), [&](const Edge& edge) {
    const topology::Connection connection = group.connect(schedule, edge, 0);
    if (!crosses_fabric(connection)) {
      return 1.0;
    }
    const bool among_ranks = connection.from >= 0 && connection.to >= 0;
    const Time long_haul =
        among_ranks ? topology.long_haul(std::array{connection.from, connection.to}) : Time{};
    return fabric_hop_cost + long_haul.seconds() / local_hop_s;
  });
  critical_path_ =
      thread_blocks_ != nullptr ? thread_blocks_->critical_path(costs) : critical_path(schedule, costs);
  for (const int edge : critical_path_) {
    ++hops_of_kind(hops_, group.connect(schedule, schedule.edges[edge], 0));
  }
}

Time Profile::wire_latency(const Group& group) const {
  const Schedule& schedule = schedules_->front();
  topology::Route route;
  Time latency;
  for (const int edge : critical_path_) {
    group.topology->route(group.connect(schedule, schedule.edges[edge], 0), route);
    latency += route.latency;
  }
  return latency;
}

CallDemand Profile::demand(const TunedCall& call, int channels, Time wire) const {
  const double bytes = call.bytes;
  const Schedule& schedule = schedules_->front();
  const double per_channel = bytes / channels;
  const int rounds = channels / schedule_count();
  const PortSeconds rest = ports_[channels % schedule_count()];
  return {.ports = {per_channel * (rounds * ports_.back().local + rest.local),
                    per_channel * (rounds * ports_.back().nic + rest.nic)},
          .channel_bytes = per_channel * work_,
          .fabric_channel_bytes = per_channel * sent_across_,
          .hbm_bytes = 2 * bytes * delivered_ / schedule.ranks,
          .block_bytes = per_channel / (uses_nvswitch() ? call.layout.graphs.heads : schedule.blocks),
          .chunk_bytes = algorithm_->chunk != nullptr ? algorithm_->chunk(call, channels) : call.slot_bytes(),
          .heads = uses_nvswitch() ? call.layout.graphs.heads : 0,
          .nodes = call.layout.nodes(),
          .hops = hops_,
          .wire = wire,
          .steps = schedule.lockstep ? hops_.total() : 0,
          .lockstep = schedule.lockstep,
          .tree = algorithm_->tree && call.layout.nodes() > 2,
          .sharp_reduces = hops_.sharp > 0 && call.op == CollectiveOp::all_reduce};
}

std::vector<topology::Path> Profile::paths(const Group& group, int channels) const {
  const int distinct = group.hashed() ? channels : std::min(channels, schedule_count());
  topology::PathBuilder builder{*group.topology};
  std::vector<topology::Path> paths;
  paths.reserve(distinct);
  for (int channel = 0; channel < distinct; ++channel) {
    const Schedule& schedule = (*schedules_)[channel % schedule_count()];
    const int alike = channels / distinct + (channel < channels % distinct ? 1 : 0);
    for_each_share(schedule, [&](const Edge& edge, double share) {
      group.add_to(builder, group.connect(schedule, edge, channel), alike * share);
    });
    paths.push_back(builder.take());
  }
  return paths;
}

} // namespace rackcast::collective
