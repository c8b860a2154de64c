#pragma once

#include "models/workload/job/gpu_offer.h"
#include "models/workload/job/outcome.h"
#include "models/workload/job/world.h"
#include "sim/io/record.h"

namespace rackcast::workload {

/// What a job keeps in the memory of its GPUs, or of its hosts, from its start to its end.
struct JobMemory {
  /// By GPU, with the framework's reserve; or by node.
  std::vector<std::pair<int, double>> bytes;
  /// How much less it could do with on each, such as by a smaller cache.
  double can_yield = 0;
  /// A time that the job is known to last.
  Time least_duration;
  /// False if it is to run even where it does not fit.
  bool checked = true;
  /// How the user may make it smaller.
  std::string_view remedy;
};

/// The state of one job in one run, made from its JobSpec. Its functions are called in the order below. A
/// BadSetting from any of them is given the position of its key within the job's own mapping.
class Job {
public:
  virtual ~Job() = default;

  /// The GPUs that it uses, in rank order. A job that occupies GPUs picks them from `offered`.
  virtual std::vector<GpuId> choose_gpus(GpuOffer& offered, World& world) = 0;

  /// Builds what it will run, once every job has its GPUs. `name` is unique, and names its random streams.
  virtual void prepare(const std::string& name, World& world) = 0;
  /// After prepare(). A job that only makes traffic has none.
  [[nodiscard]] virtual JobMemory memory() const { return {}; }
  [[nodiscard]] virtual JobMemory host_memory() const { return {}; }
  /// If it can yield memory that other jobs need: it must keep within `bytes` on each GPU.
  virtual void limit_memory(double /*bytes*/) {}

  /// Once `done` has been called, a later event may start it again.
  virtual void start(Callback done) = 0;
  /// In place of start(), in a run that repeats the job without a break. Each round is started as the last
  /// ends.
  virtual void start_round(Callback done) { start(done); }
  /// Whether such rounds affect each other, so that one alone is not typical of them.
  [[nodiscard]] virtual bool rounds_interact() const { return false; }
  /// From 0 to 1, at any time after prepare().
  [[nodiscard]] virtual double progress() const = 0;
  /// Who waits for what, if the run ends with the job unfinished.
  [[nodiscard]] virtual std::string waiting_for() const = 0;

  /// Gives `outcome`, which has its name and times, the job's figures and work. Then writes those into
  /// `record`, with whatever else is only for reading, and enters the job's traffic in the ledger.
  virtual void report(JobOutcome& outcome, const Record& record) = 0;
};

/// Runs `work`, and moves the key of any BadSetting from it under `section`.
template <class Work>
decltype(auto) under_key(const std::string& section, const Work& work) {
  try {
    return work();
  } catch (const BadSetting& bad) {
    throw BadSetting(section + "." + bad.key(), bad.what());
  }
}

} // namespace rackcast::workload
