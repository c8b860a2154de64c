#include "core/errors.h"
#include "core/program.h"
#include "cuda/cuda_rig.h"
#include "mpi/mpi_team.h"

#include <iostream>
#include <unistd.h>

int main(int argc, char** argv) {
  using namespace rackcast::capture;
  try {
    Invocation invocation{{argv + 1, argv + argc}, {}, std::cout, std::cerr};
    for (char** entry = environ; *entry != nullptr; ++entry) {
      invocation.environment.emplace_back(*entry);
    }
    // MPI starts only under a launcher: alone it is not needed, and in a container it often cannot start.
    const int processes = launched_processes(invocation.environment);
    const auto team = processes > 1 ? join_mpi_team(processes) : std::make_unique<LoneProcess>();
    CudaRig rig;
    const int status = run_program(invocation, rig, *team);
    std::cout.flush();
    return status;
  } catch (const std::exception& error) {
    std::cerr << "rackcast-capture: " << error.what() << '\n';
    return exit_cannot_start;
  }
}
