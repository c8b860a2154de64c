#pragma once

#include "core/rig.h"
#include "core/team.h"

#include <chrono>
#include <iosfwd>

namespace rackcast::capture {

struct Invocation {
  std::vector<std::string> arguments;
  /// As `NAME=value`.
  std::vector<std::string> environment;
  std::ostream& out;
  std::ostream& errors;
  /// How long one step of a case may take before the run is ended.
  std::chrono::milliseconds patience = std::chrono::minutes{3};
  std::string nccl_system_file = "/etc/nccl.conf";
};

/// The whole program, which returns its exit status.
int run_program(const Invocation& invocation, Rig& rig, Team& team);

} // namespace rackcast::capture
