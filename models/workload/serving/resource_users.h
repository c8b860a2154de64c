#pragma once

#include "models/topology/topology.h"

#include <map>

namespace rackcast::workload {

/// Which jobs use each GPU and link, when they run, and when faults strike: all that can disturb a part of a
/// job. A job may use any link of its nodes, and the fabric if it spans domains, unless it lists what it
/// uses.
class ResourceUsers {
public:
  struct Resource {
    /// `all_of_node` is any of a node's links, and `some_of_node` is at least one.
    enum class Kind { gpu, link, all_of_node, some_of_node, fabric };
    Kind kind;
    int id = 0;
    auto operator<=>(const Resource&) const = default;
  };
  /// A job, and a part of it whose own uses never overlap.
  struct User {
    int job;
    const void* part = nullptr;
    /// Whether the job's other parts allow for this one by themselves, so that it is a rival only to other
    /// jobs.
    bool allowed_for = false;
    bool operator==(const User&) const = default;
  };
  /// The jobs that use some resources. It refers to the resources, since very many jobs may share one.
  struct Rivals {
    /// The first to start that had not ended when last asked. Empty if there was none.
    std::optional<int> first;
    /// The job that they are the rivals of, and where the uses of each resource that it shares begin.
    int of_job = 0;
    std::vector<std::size_t> shared;
  };

  /// `topology` outlives it.
  ResourceUsers(const Topology& topology, std::vector<Time> fault_times);

  [[nodiscard]] const Topology& topology() const { return *topology_; }
  /// Jobs are numbered in this order.
  void add_job(const std::string& name, Time start, std::span<const GpuId> gpus);
  void end_job(std::size_t job) { jobs_[job].ended = true; }
  /// The number of a job that will add() all that it uses.
  int will_list_uses(const std::string& name);
  void add(Resource resource, User user) { uses_.emplace_back(resource, user); }

  /// Once all is added: the jobs that use any of `resources`. That of `user` is one if another of its parts
  /// does.
  [[nodiscard]] Rivals rivals_for(std::span<const Resource> resources, User user);
  /// The start of the first of them that has not ended, which may be past.
  [[nodiscard]] Time first_start(Rivals& rivals);
  /// The first time from `now` on at which a fault begins or ends. `now` never goes back.
  [[nodiscard]] Time next_fault(Time now);

private:
  struct JobUse {
    Time start;
    std::vector<GpuId> gpus;
    bool listed = false;
    bool ended = false;
  };

  void complete();
  [[nodiscard]] std::pair<Time, int> turn_of(int job) const { return {jobs_[job].start, job}; }
  void find_first(Rivals& rivals);

  const Topology* topology_;
  /// The next at the back.
  std::vector<Time> fault_times_;
  std::vector<JobUse> jobs_;
  std::map<std::string, int> numbers_;
  /// In order of resource and then of start, once complete.
  std::vector<std::pair<Resource, User>> uses_;
  /// By the first use of a shared resource: how many of its uses in a row are known to have ended.
  std::map<std::size_t, std::size_t> ended_uses_;
  bool complete_ = false;
};

} // namespace rackcast::workload
