#include "core/errors.h"
#include "mpi/mpi_team.h"

namespace rackcast::capture {

std::unique_ptr<Team> join_mpi_team(int processes) {
  throw CannotStart(
      "started as " + std::to_string(processes) +
      " processes, but built without MPI; build it where CMake finds MPI, or start one process");
}

} // namespace rackcast::capture
