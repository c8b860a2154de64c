#pragma once

#include "models/scenario/job_entry.h"

#include <map>

namespace rackcast::scenario {

/// Sees that the jobs which run on a GPU at one time fit in its memory together, or those on a host in that.
/// A job with a `gpu_share` has GPU memory of its own, against which it checks itself.
class MemoryFit {
public:
  enum class Of { gpus, hosts };

  /// The jobs have been prepared. They, `topology` and `warnings` outlive it.
  MemoryFit(Of kind, std::span<const JobEntry> entries, std::span<const std::unique_ptr<workload::Job>> jobs,
            const Topology& topology, Warnings& warnings);

  /// Admits the jobs that start `now`. Those that can yield memory leave room for the jobs that they are sure
  /// to meet. Throws CannotFinish if they do not fit.
  void admit(Time now);
  void release(std::size_t job);

private:
  struct Holder {
    const JobEntry* entry;
    workload::Job* job;
    workload::JobMemory memory;
    bool started = false;
  };
  struct Holding {
    std::size_t job;
    /// A position in the job's `bytes`.
    std::size_t position;
  };

  [[nodiscard]] std::string_view noun() const { return kind_ == Of::gpus ? "GPU" : "node"; }
  [[nodiscard]] double capacity_of(int place) const;
  [[nodiscard]] double bytes_of(Holding holding) const;
  [[nodiscard]] double can_yield(Holding holding) const;
  /// Those of a GPU's or host's holdings that are sure to be there at `time`, which is not before `now`.
  [[nodiscard]] std::vector<Holding> present(int place, Time now, Time time) const;
  /// The most that `job` may take beside the others of `together`, if it must yield some.
  [[nodiscard]] std::optional<double> room_for(std::size_t job, int place, Time time,
                                               std::vector<Holding> together) const;
  [[nodiscard]] std::optional<double> limit_of(std::size_t job) const;
  [[nodiscard]] std::string describe_misfit(int place, Time time, std::span<const Holding> together) const;

  Of kind_;
  const Topology* topology_;
  Warnings* warnings_;
  std::vector<Holder> jobs_;
  /// The jobs that have yet to start.
  std::map<Time, std::vector<std::size_t>> starts_;
  /// Only of the GPUs or hosts that several jobs hold: the holdings that have not ended, by their start.
  std::map<int, std::multimap<Time, Holding>> holdings_;
};

} // namespace rackcast::scenario
