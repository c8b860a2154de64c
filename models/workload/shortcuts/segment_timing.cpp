#include "models/workload/shortcuts/segment_timing.h"

#include "models/workload/graph/executor.h"
#include "models/workload/graph/watcher.h"

#include <algorithm>
#include <map>

namespace rackcast::workload {
namespace {

/// A script of the segment alone.
Script excerpt(const Script& script, const Segment& segment) {
  Script alone{.delays = script.delays, .calls = script.calls, .slot_names = script.slot_names};
  Block ops = segment.ops;
  std::map<std::int32_t, std::int32_t> copied;
  for (Op& op : ops) {
    if (op.kind == Op::Kind::kernel) {
      const auto [copy, fresh] = copied.emplace(op.index, alone.kernels.size());
      if (fresh) {
        alone.kernels.push_back(script.kernels[op.index]);
      }
      op.index = copy->second;
    }
  }
  alone.programs.push_back(Program::of({alone.add(std::move(ops))}));
  return alone;
}

/// A rank map of the clique alone, whose ranks and GPUs count from zero.
RankMap excerpt(const RankMap& rank_map, const Clique& clique) {
  std::vector<Rank> ranks;
  std::map<RankId, RankId> renumbered;
  for (const RankId rank : clique.ranks) {
    renumbered[rank] = static_cast<RankId>(ranks.size());
    ranks.push_back({renumbered[rank]});
  }
  RankMap alone{std::move(ranks), rank_map.slots()};
  for (const GroupId id : clique.groups) {
    RankGroup group = rank_map.groups()[id];
    for (RankGroup::Member& member : group.members) {
      member.rank = renumbered[member.rank];
    }
    alone.add_group(std::move(group));
  }
  return alone;
}

Time part_way(Time from, Time to, double fraction) {
  return from + (to - from) * fraction;
}

} // namespace

SegmentTiming::SegmentTiming(const Script& script, const RankMap& rank_map, const Segment& segment,
                             const Clique& clique, gpu::Load load, std::optional<Time> lead,
                             const Environment& environment, ExecutorWatcher* watcher)
    : launches_(script.launch_time) {
  Script lone_script = excerpt(script, segment);
  lone_script.launch_time = lead ? script.launch_time : Time{};
  const RankMap lone_ranks = excerpt(rank_map, clique);
  Engine engine;
  engine.observe([&environment] { environment.engine.poll(); });
  const std::unique_ptr<network::Network> network = environment.network.idle_copy(engine);
  collective::CollectiveRunner runner{engine, *network};
  const GpuId first_gpu = rank_map.ranks()[clique.ranks[0]].gpu;
  gpu::Devices devices{engine, environment.devices.spec_of(first_gpu)};
  for (const Rank& rank : lone_ranks.ranks()) {
    devices[rank.gpu].slow_down({}, environment.devices[first_gpu].slowdown());
    devices[rank.gpu].add_load(load);
  }

  Executor executor{lone_script, lone_ranks, engine, devices, runner};
  if (watcher != nullptr) {
    executor.watch(&watcher->on_new_timing(*this, segment, lone_script, lone_ranks, engine));
  }
  std::vector<Time> rank_ends(clique.ranks.size());
  executor.observe([&](RankId rank) {
    rank_ends[rank] = engine.now();
    if (rank == 0) {
      ByAccount<Time> launched = accounts_.back();
      launched.of(launch_wait.account) += executor.began(rank) - ends_.back();
      ends_.insert(ends_.end(), {executor.began(rank), engine.now()});
      accounts_.insert(accounts_.end(), {launched, executor.accounts(rank)});
    }
  });
  executor.start(Callback::to<&Engine::stop>(&engine), Time{} - lead.value_or(Time{}));
  engine.run();
  environment.engine.count_events(engine.events());
  const auto [first, last] = std::ranges::minmax(rank_ends);
  in_step_ = last - first <= duration() * 1e-6;

  auto end = ends_.begin();
  for (const Op& op : segment.ops) {
    if (op.needs_launch()) {
      launches_.launch(op.launches);
    }
    if (op.stream == main_stream) {
      launches_.run(end[2] - end[1]);
      end += 2;
    }
    if (op.stops_host()) {
      launches_.synchronise();
    }
  }
}

SegmentTiming::Point SegmentTiming::point_at(Time time) const {
  if (time >= duration()) {
    return end();
  }
  const std::size_t op = std::ranges::upper_bound(ends_, time) - ends_.begin() - 1;
  return {op, (time - ends_[op]).seconds() / (ends_[op + 1] - ends_[op]).seconds()};
}

Time SegmentTiming::time_at(Point point) const {
  return point.fraction == 0 ? ends_[point.op]
                             : part_way(ends_[point.op], ends_[point.op + 1], point.fraction);
}

Time SegmentTiming::spent_by(Point point, std::size_t account) const {
  const Time before = accounts_[point.op][account];
  return point.fraction == 0 ? before : part_way(before, accounts_[point.op + 1][account], point.fraction);
}

void SegmentTiming::add_between(Point from, Point to, ByAccount<Time>& accounts) const {
  for (std::size_t account = 0; account < accounts.size(); ++account) {
    if (accounts_.back()[account] > Time{}) {
      accounts[account] += spent_by(to, account) - spent_by(from, account);
    }
  }
}

} // namespace rackcast::workload
