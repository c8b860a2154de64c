#pragma once

#include "models/network/simgrid/solver_channel.h"

#include <sys/types.h>

namespace rackcast {

/// A running copy of the program `rackcast-simgrid`, from beside this one or from the PATH.
class SolverProcess {
public:
  /// Throws BadSetting, which says what to install, if there is no such program.
  SolverProcess();
  SolverProcess(const SolverProcess&) = delete;
  SolverProcess& operator=(const SolverProcess&) = delete;
  ~SolverProcess();

  SolverChannel& channel() { return *channel_; }
  /// Sends what was put on the channel, and returns the reply. Throws CannotFinish if the process has died.
  std::span<const double> ask();

private:
  std::optional<SolverChannel> channel_;
  pid_t id_ = 0;
};

} // namespace rackcast
