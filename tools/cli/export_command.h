#pragma once

#include "tools/cli/run_command.h"

namespace rackcast::cli {

struct ExportArguments {
  ScenarioArguments scenario;
  std::string simgrid;
};

/// Writes the scenario's cluster, with the faults of time zero, without running its jobs.
void export_command(const ExportArguments& arguments);

} // namespace rackcast::cli
