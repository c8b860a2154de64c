#include "core/team.h"

#include <algorithm>
#include <cstdlib>

namespace rackcast::capture {

void LoneProcess::abort(int status) {
  std::_Exit(status);
}

int launched_processes(const std::vector<std::string>& environment) {
  // Open MPI, then MPICH and its kin, then srun. Slurm's comes last, since mpirun may run inside a step.
  for (const std::string name : {"OMPI_COMM_WORLD_SIZE=", "PMI_SIZE=", "SLURM_STEP_NUM_TASKS="}) {
    for (const auto& entry : environment) {
      if (entry.rfind(name, 0) == 0) {
        return static_cast<int>(std::clamp(std::strtol(&entry[name.size()], nullptr, 10), 1L, 1L << 30));
      }
    }
  }
  return 1;
}

} // namespace rackcast::capture
