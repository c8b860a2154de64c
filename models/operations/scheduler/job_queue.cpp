#include "models/operations/scheduler/job_queue.h"

#include "models/operations/scheduler/queue_policies.h"
#include "models/operations/scheduler/shared_cluster.h"
#include "sim/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace rackcast::operations {

JobQueue::JobQueue(SharedCluster& cluster, int index, std::uint64_t seed)
    : cluster_(cluster), index_(index), partition_(cluster.pools_[index]), demand_(cluster.demand_),
      rules_(cluster.rules_), services_(cluster.services_), random_(seed, "scheduler/placement"),
      layouts_(partition_.gpu, demand_.slices, index),
      pool_(partition_.groups.nodes, partition_.groups.node_gpus, layouts_), now_(cluster.now_),
      states_(cluster.states_), fates_(cluster.outcome_.fates) {
  policy_ = make_policy(rules_.policy, queue_policies());
}

std::vector<WaitingJob> JobQueue::list() const {
  std::vector<WaitingJob> jobs;
  for (const Waiting& waiting : waiting_) {
    if (std::ssize(jobs) > rules_.depth) {
      break;
    }
    const QueuedJob& queued = demand_.jobs[waiting.job];
    jobs.push_back({waiting.job, queued.group, waiting.priority, pool_.size_of(waiting.demand),
                    queued.submit_s, waiting.limit_s});
  }
  return jobs;
}

bool JobQueue::is_waiting(int job) const {
  return job >= 0 && job < std::ssize(demand_.jobs) && waiting_.contains({demand_.jobs[job].priority, job});
}

int JobQueue::end_due_jobs() {
  int ended = 0;
  for (; ends_.next_time() <= now_; ++ended) {
    const int job = ends_.pop();
    const QueuedJob& queued = demand_.jobs[job];
    stop(job, states_[job].work_left_s * states_[job].slowdown);
    fates_[job].end_s = now_;
    fates_[job].slowdown = queued.described && queued.run_s > 0 ? states_[job].working_s / queued.run_s : 1;
  }
  return ended;
}

void JobQueue::schedule() {
  if (!changed_) {
    return;
  }
  gathering_ = false;
  if (!waiting_.empty()) {
    policy_->schedule(*this);
  }
  changed_ = false;
}

void JobQueue::pass_time(double span) {
  const double held = gathering_ ? pool_.nodes_with(pool_.node_gpus()) * pool_.node_gpus() : 0;
  const double free = pool_.free_gpus() + pool_.free_in_slices();
  double& account = waiting_.empty()                                         ? spent_.idle
                    : free + 1e-9 >= pool_.size_of(waiting_.begin()->demand) ? spent_.fragmented
                                                                             : spent_.draining;
  account += span * (free - held);
  spent_.held += span * held;
}

bool JobQueue::admits(const QueuedJob& job) const {
  return (job.pools & pool_set_of(index_)) != 0 && job.demand.gpus <= partition_.gpus();
}

bool JobQueue::is_about_to_start(int job) const {
  return changed_ && !waiting_.empty() && waiting_.begin()->job == job &&
         pool_.fits(waiting_.begin()->demand);
}

std::vector<GpuId> JobQueue::gpus_of(const GpuLease& lease) const {
  std::vector<GpuId> gpus = pool_.gpus_of(lease);
  for (GpuId& gpu : gpus) {
    gpu += partition_.first_gpu;
  }
  return gpus;
}

GpuDemand JobQueue::claim_of(const QueuedJob& job) const {
  return rules_.whole_nodes && !job.demand.sliced() ? GpuDemand{round_up(job.demand.gpus, pool_.node_gpus())}
                                                    : job.demand;
}

void JobQueue::enqueue(int job) {
  const QueuedJob& queued = demand_.jobs[job];
  const State& state = states_[job];
  const double done = queued.run_s - state.work_left_s;
  const double pace =
      queued.described && cluster_.pools_.size() > 1 ? services_.least_slowdown(queued, index_) : 1;
  waiting_.insert({queued.priority, job, claim_of(queued), (queued.limit_s - done) * pace + state.restart_s});
  changed_ = true;
}

void JobQueue::withdraw(int job) {
  changed_ = waiting_.erase({demand_.jobs[job].priority, job}) > 0 || changed_;
}

bool JobQueue::fits(GpuDemand demand) const {
  return pool_.fits_without(demand, gathering_ ? pool_.nodes_with(pool_.node_gpus()) : 0, 0, 0);
}

std::optional<int> JobQueue::pick_part(int gpus, std::span<const GpuLease::Part> beside,
                                       const std::function<bool(int)>& allowed) {
  const topology::PlacementPolicy& placement = rules_.placement;
  const bool fills = placement.fills_used_nodes && beside.empty() && !allowed;
  if (const std::optional<int> used = fills ? pool_.fullest_used_node(gpus) : std::nullopt) {
    return used;
  }
  pool_.list_nodes(gpus, fills && placement.takes_first_free ? 1 : pool_.nodes_with(gpus), nodes_);
  if (gathering_ || !beside.empty() || allowed) {
    std::erase_if(nodes_, [&](int node) {
      const bool taken = pool_.free_on(node) == pool_.node_gpus() &&
                         (gathering_ || std::ranges::binary_search(beside, node, {}, &GpuLease::Part::node));
      return taken || (allowed && !allowed(node));
    });
  }
  const std::optional<int> last = beside.empty() ? std::nullopt : std::optional{beside.back().node};
  return nodes_.empty() ? std::nullopt : std::optional{placement.pick_part(view(), nodes_, last)};
}

std::optional<GpuLease> JobQueue::place_slice(int slice, const std::function<bool(int)>& allowed) {
  const std::set<GpuId>& divided = pool_.with_room(slice);
  const auto shared =
      std::ranges::find_if(divided, [&](GpuId gpu) { return !allowed || allowed(gpu / pool_.node_gpus()); });
  if (shared == divided.end() || !rules_.placement.packs_slices) {
    if (const std::optional<int> node = pick_part(1, {}, allowed)) {
      return pool_.slice_on(pool_.first_gpu(pool_.part_of(*node, 1)), slice);
    }
  }
  // A GPU that stays divided costs the node nothing, so one is offered even where none is allowed.
  return divided.empty()
             ? std::nullopt
             : std::optional{pool_.slice_on(shared == divided.end() ? *divided.begin() : *shared, slice)};
}

std::optional<GpuLease> JobQueue::place(GpuDemand demand, const std::function<bool(int)>& allowed) {
  if (!fits(demand)) {
    return std::nullopt;
  }
  if (demand.sliced()) {
    return place_slice(demand.slice, allowed);
  }
  GpuLease lease;
  if (const int whole = demand.gpus / pool_.node_gpus(); whole > 0) {
    const int enough = rules_.placement.takes_first_free ? whole : pool_.nodes_with(pool_.node_gpus());
    pool_.list_nodes(pool_.node_gpus(), enough, nodes_);
    rules_.placement.keep_whole(view(), nodes_, whole);
    std::ranges::sort(nodes_);
    for (const int node : nodes_) {
      lease.parts.push_back(pool_.part_of(node, pool_.node_gpus()));
    }
  }
  if (const int rest = demand.gpus % pool_.node_gpus(); rest > 0) {
    const std::optional<int> node = pick_part(rest, lease.parts, allowed);
    if (!node) {
      return std::nullopt;
    }
    lease.parts.push_back(pool_.part_of(*node, rest));
  }
  return lease;
}

double JobQueue::slowdown_on(const QueuedJob& job, const GpuLease& lease) const {
  if (!job.described) {
    return 1;
  }
  std::vector<GpuId> gpus = gpus_of(lease);
  gpus.resize(job.demand.gpus);
  return services_.slowdown(job, gpus);
}

void JobQueue::start(Waiting waiting, GpuLease lease) {
  const int job = waiting.job;
  State& state = states_[job];
  JobFate& fate = fates_[job];
  cluster_.withdraw(job);
  pool_.take(lease);
  fate.wait_s += now_ - std::exchange(state.since_s, now_);
  fate.first_start_s = fate.preemptions == 0 ? now_ : fate.first_start_s;
  fate.pool = index_;
  fate.first_node = partition_.first_node + std::ranges::min(lease.parts, {}, &GpuLease::Part::node).node;
  fate.nodes = static_cast<int>(lease.parts.size());
  nodes_.clear();
  const std::vector<topology::NodeGroups::Level>& levels = partition_.groups.levels;
  for (const GpuLease::Part& part : lease.parts) {
    nodes_.push_back(levels.empty() ? 0 : levels.front().group_of[part.node]);
  }
  std::ranges::sort(nodes_);
  fate.groups = static_cast<int>(std::ranges::unique(nodes_).begin() - nodes_.begin());

  state.slowdown = slowdown_on(demand_.jobs[job], lease);
  state.lease = std::move(lease);
  state.end_s = now_ + (state.restart_s + state.work_left_s * state.slowdown);
  state.expected_end_s = std::max(state.end_s, now_ + waiting.limit_s);
  ends_.add(state.end_s, job);
  if (rules_.preemption && demand_.jobs[job].preemptible) {
    victims_.insert(victim_of(job));
  }
  running_gpus_ += pool_.size_of(demand_.jobs[job].demand);
  ++starts_;
  policy_->on_started(job, state.expected_end_s);
}

void JobQueue::stop(int job, double kept_s) {
  const QueuedJob& queued = demand_.jobs[job];
  State& state = states_[job];
  policy_->on_stopped(job, now_);
  changed_ = true;
  pool_.release(std::exchange(state.lease, {}));
  victims_.erase(victim_of(job));
  std::erase_if(hopeless_,
                [&](const auto& known) { return !queued.preemptible || known.second <= queued.priority; });

  const double size = pool_.size_of(queued.demand);
  running_gpus_ = ends_.empty() ? 0 : running_gpus_ - size;
  const double ran_s = now_ - state.since_s;
  spent_.working += size * kept_s;
  spent_.lost += size * (now_ < state.end_s ? ran_s - kept_s : state.restart_s);
  spent_.held += (pool_.size_of(claim_of(queued)) - size) * ran_s;
  state.working_s += kept_s;
  state.work_left_s = std::max(0.0, state.work_left_s - kept_s / state.slowdown);
}

bool JobQueue::try_start(Waiting waiting) {
  if (!fits(waiting.demand) && !make_room(waiting)) {
    return false;
  }
  start(waiting, place(waiting.demand).value());
  return true;
}

bool JobQueue::try_start(int job) {
  // Most jobs that are tried cannot start, and those need not be looked up.
  const Waiting sought{demand_.jobs[job].priority, job, claim_of(demand_.jobs[job])};
  return (fits(sought.demand) || make_room(sought)) && try_start(*waiting_.find(sought));
}

void JobQueue::start_in_order() {
  while (!waiting_.empty() && try_start(*waiting_.begin())) {
  }
  gathering_ = rules_.gang == GangRule::kubernetes && !waiting_.empty() &&
               waiting_.begin()->demand.gpus > pool_.node_gpus();
}

/// As Kubernetes does: removes jobs of lower priority until there is room, then spares each that it can, the
/// most deserving first. None if there would be no room even so.
std::vector<int> JobQueue::choose_victims(const Waiting& waiting) {
  std::vector<int> removed;
  for (auto victim = victims_.begin();
       victim != victims_.end() && std::get<0>(*victim) < waiting.priority && !fits(waiting.demand);
       ++victim) {
    removed.push_back(-std::get<2>(*victim));
    pool_.release(lease(removed.back()));
  }
  const bool possible = fits(waiting.demand);
  std::vector<int> chosen;
  for (const int job : std::views::reverse(removed)) {
    pool_.take(lease(job));
    if (possible && !fits(waiting.demand)) {
      pool_.release(lease(job));
      chosen.push_back(job);
    }
  }
  for (const int job : chosen) {
    pool_.take(lease(job));
  }
  return chosen;
}

bool JobQueue::make_room(const Waiting& waiting) {
  // Nodes that were emptied while a gang gathers would go to the gang. Another pool may have room as it is.
  if (victims_.empty() || std::get<0>(*victims_.begin()) >= waiting.priority || gathering_ ||
      cluster_.is_about_to_start(waiting.job) ||
      std::ranges::any_of(hopeless_, [&waiting](const auto& known) {
        return known.first == waiting.demand && known.second >= waiting.priority;
      })) {
    return false;
  }
  const std::vector<int> chosen = choose_victims(waiting);
  if (chosen.empty()) {
    hopeless_.emplace_back(waiting.demand, waiting.priority);
  }
  const double interval = rules_.preemption->checkpoint_interval.seconds;
  for (const int job : chosen) {
    State& state = states_[job];
    const double worked_s = std::max(0.0, now_ - state.since_s - state.restart_s);
    ends_.cancel(state.end_s, job);
    stop(job, interval > 0 ? worked_s - std::fmod(worked_s, interval) : worked_s);
    state.restart_s = rules_.preemption->restart.seconds;
    ++fates_[job].preemptions;
    cluster_.enqueue(job);
  }
  return !chosen.empty();
}

} // namespace rackcast::operations
