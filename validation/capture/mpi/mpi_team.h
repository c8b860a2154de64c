#pragma once

#include "core/team.h"

#include <memory>

namespace rackcast::capture {

/// Throws CannotStart unless MPI joins all of the `processes` that the launcher started. Otherwise each would
/// measure alone, and its tables would pass for the whole job's.
std::unique_ptr<Team> join_mpi_team(int processes);

} // namespace rackcast::capture
