#pragma once

#include "rackcast/units.h"

#include <algorithm>

namespace rackcast::workload {

/// The CPU thread that feeds one GPU. It launches operations one after another into a bounded queue, so it
/// runs ahead of a busy GPU and holds up one whose kernels are short. It needs no events: it works out when
/// an operation was launched once the GPU is ready for that operation.
class HostThread {
public:
  /// CUDA blocks the caller once about this many launches are pending.
  static constexpr std::int64_t queue_depth = 1024;

  HostThread() = default;
  /// The thread is free from `clock` on, and takes `launch_time` for each launch.
  HostThread(Time launch_time, Time clock) : launch_time_(launch_time), clock_(clock) {}

  [[nodiscard]] Time launch_time() const { return launch_time_; }
  /// A full queue keeps the thread from being further ahead of the GPU.
  [[nodiscard]] Time longest_lead() const { return time_of(queue_depth); }
  /// When it finished its last launch.
  [[nodiscard]] Time clock() const { return clock_; }

  /// Launches `count` operations in a row, for the first of which the GPU is ready at `gpu_ready`. Returns
  /// when the last launch is made.
  Time launch(Time gpu_ready, std::int64_t count = 1) {
    wait_until(gpu_ready - longest_lead());
    return clock_ += time_of(count);
  }
  /// The thread launches nothing before `time`, as after a synchronisation with the GPU.
  void wait_until(Time time) { clock_ = std::max(clock_, time); }

private:
  [[nodiscard]] Time time_of(std::int64_t launches) const {
    return Time::from_picoseconds(launches * launch_time_.picoseconds());
  }

  Time launch_time_;
  Time clock_;
};

/// A fixed sequence of operations as a HostThread would feed them to a GPU, for the shortcuts that skip them.
/// Each end time is the later of two sums, one from the GPU's start and one from the host's, so two trial
/// runs give the ends for any starts.
class LaunchSequence {
public:
  explicit LaunchSequence(Time launch_time);

  /// These append an operation's launches, a time for which the GPU is busy, and a synchronisation.
  void launch(std::int64_t count = 1);
  void run(Time duration);
  void synchronise();
  void append(const LaunchSequence& next);

  /// With the host as far ahead as it can be.
  [[nodiscard]] Time least_duration() const { return from_gpu_.gpu; }
  /// Moves `host` to the end of the sequence. Returns when a GPU that is ready at `gpu_ready` ends it.
  Time follow(Time gpu_ready, HostThread& host) const;

private:
  struct Trial {
    Time gpu;
    HostThread host;
  };

  /// In one, the GPU starts at zero and the host long before; in the other, the reverse.
  Trial from_gpu_;
  Trial from_host_;
};

} // namespace rackcast::workload
