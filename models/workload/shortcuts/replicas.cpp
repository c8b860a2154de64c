#include "models/workload/shortcuts/replicas.h"

#include "models/workload/shortcuts/collisions.h"
#include "models/workload/shortcuts/segment_reuse.h"

#include <algorithm>
#include <cmath>

namespace rackcast::workload {
namespace {

/// A smaller job is soon run in full.
constexpr std::size_t fewest_ranks = 1024;
/// Fewer replicas may go on colliding with each other, where many drift apart.
constexpr std::size_t fewest_replicas = 16;
/// The most that the step may grow if every message collides as it would in step.
constexpr double most_at_stake = 0.02;

/// Each group's lanes take longer by this `part` of its excess.
RankMap slowed(const RankMap& rank_map, const std::vector<double>& excess, double part) {
  RankMap slower{rank_map.ranks(), rank_map.slots()};
  for (RankGroup group : rank_map.groups()) {
    for (collective::CollectivePlan& plan : group.plans) {
      for (collective::Lane& lane : plan.lanes) {
        lane.bytes *= 1 + part * excess[slower.groups().size()];
      }
    }
    slower.add_group(std::move(group));
  }
  return slower;
}

double seconds_alone(const collective::CollectivePlan& plan, const Topology& topology) {
  double seconds = 0;
  for (const collective::Lane& lane : plan.lanes) {
    seconds = std::max(seconds, lane.bytes / lane.cap.bytes_per_s());
    for (const auto& [link, weight] : lane.path->links) {
      seconds = std::max(seconds, lane.bytes * weight / topology.capacity(link).bytes_per_s());
    }
  }
  return seconds;
}

struct Trial {
  double seconds = 0;
  /// By group, how often each of its calls ran.
  std::vector<std::vector<std::int64_t>> runs;
};

/// Runs the script once on a clock of its own, with the GPUs as fast as they are now.
Trial run_trial(const Script& script, const RankMap& rank_map, const Environment& real) {
  Engine engine;
  engine.observe([&real] { real.engine.poll(); });
  const std::unique_ptr<network::Network> network = real.network.idle_copy(engine);
  collective::CollectiveRunner runner{engine, *network};
  gpu::Devices devices{engine, real.topology};
  for (const Rank& rank : rank_map.ranks()) {
    devices[rank.gpu].slow_down({}, real.devices[rank.gpu].slowdown());
  }
  const Environment environment{engine, real.topology, *network, devices, runner, real.jobs_on_node};
  Executor executor{script, rank_map, engine, devices, runner};
  SegmentReuse reuse{script, rank_map, executor, environment};
  executor.use(reuse);
  executor.start(Callback::to<&Engine::stop>(&engine));
  engine.run();
  real.engine.count_events(engine.events());
  reuse.count_runs();
  Trial trial{engine.now().seconds()};
  for (GroupId id = 0; id < std::ssize(rank_map.groups()); ++id) {
    trial.runs.emplace_back(executor.runs(id).begin(), executor.runs(id).end());
  }
  return trial;
}

/// What collisions do to the pairs' calls.
struct Delays {
  /// The most that they add to one call.
  double longest_s = 0;
  /// The part of the step in which some replica has a call of one rank under way, as replicas drift apart.
  double busy_share = 0;
};

Delays delays_of(const RankMap& rank_map, const std::vector<double>& excess, const Trial& trial,
                 const Topology& topology) {
  struct Calls {
    double count = 0;
    double seconds = 0;
    double squared_delays = 0;
  };
  Delays delays;
  std::vector<Calls> by_rank(rank_map.ranks().size());
  for (std::size_t id = 0; id < excess.size(); ++id) {
    const RankGroup& group = rank_map.groups()[id];
    for (std::size_t call = 0; excess[id] > 0 && call < group.plans.size(); ++call) {
      const double alone_s = seconds_alone(group.plans[call], topology);
      const double delay_s = excess[id] * alone_s;
      const auto runs = static_cast<double>(trial.runs[id][call]);
      delays.longest_s = std::max(delays.longest_s, delay_s);
      for (const RankGroup::Member& member : group.members) {
        Calls& calls = by_rank[member.rank];
        calls.count += runs;
        calls.seconds += runs * (alone_s + delay_s);
        calls.squared_delays += runs * delay_s * delay_s;
      }
    }
  }
  for (const Calls& calls : by_rank) {
    const double busy_s = calls.seconds + calls.count * std::sqrt(calls.squared_delays);
    delays.busy_share = std::max(delays.busy_share, std::min(busy_s / trial.seconds, 1.0));
  }
  return delays;
}

/// Whether hashing is what tells the job's pairs apart, and every one of them has a way.
bool is_hashed(const RankMap& rank_map, const Topology& topology) {
  const auto is_cut = [&graph = topology.graph()](const RankGroup& group) {
    return graph.any_dead() && std::ranges::any_of(group.paths(), [&graph](const topology::Path* path) {
             return graph.cuts(*path);
           });
  };
  return topology.domain_count() > 1 && topology.cluster().fabric.routing == catalog::Routing::ecmp &&
         std::ranges::none_of(rank_map.groups(), is_cut);
}

} // namespace

std::optional<FoldedRanks> fold_replicas(const Script& script, const RankMap& rank_map,
                                         const Environment& environment) {
  const Topology& topology = environment.topology;
  if (rank_map.ranks().size() < fewest_ranks || environment.devices.are_shares() ||
      !is_hashed(rank_map, topology)) {
    return std::nullopt;
  }
  const std::vector<Replica> replicas = find_replicas(rank_map, topology);
  if (replicas.size() < fewest_replicas) {
    return std::nullopt;
  }
  std::optional<FoldedRanks> folded = fold_alike(rank_map, environment, PairRoutes::dropped);
  if (!folded) {
    return std::nullopt;
  }
  RankMap& running = folded->rank_map;
  std::vector<double> excess = excess_in_step(rank_map, replicas, *folded, topology);
  const Trial clear = run_trial(script, running, environment);
  const Delays delays = delays_of(running, excess, clear, topology);
  if (delays.longest_s == 0) {
    return folded;
  }
  // A ring keeps half its rate while a message of any replica shares any of its links.
  for (GroupId id = 0; id < std::ssize(rank_map.groups()); ++id) {
    if (const RankGroup& group = rank_map.groups()[id];
        !is_pair(group) && !group.stays_off_fabric(topology)) {
      excess[folded->group_of[id]] = 1 / (1 - delays.busy_share / 2) - 1;
    }
  }
  const double at_stake_s =
      run_trial(script, slowed(running, excess, 1), environment).seconds - clear.seconds;
  if (std::abs(at_stake_s) > most_at_stake * clear.seconds) {
    return std::nullopt;
  }
  // Each collision moves replicas out of step, so that later messages miss each other. The delays of n
  // messages in a row then add up as a random walk does, to the square root of n.
  const double in_a_row = std::max(at_stake_s / delays.longest_s, 1.0);
  running = slowed(running, excess, 1 / std::sqrt(in_a_row));
  return folded;
}

} // namespace rackcast::workload
