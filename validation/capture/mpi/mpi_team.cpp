#include "mpi/mpi_team.h"

#include "core/errors.h"

#include <cstdlib>
#include <mpi.h>
#include <numeric>

namespace rackcast::capture {
namespace {

// NOLINTBEGIN(bugprone-casting-through-void): Open MPI's constants are macros that do.
/// MPI's default handler ends the job on any error, so no status is checked.
class MpiTeam final : public Team {
public:
  MpiTeam() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &process_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }
  MpiTeam(const MpiTeam&) = delete;
  MpiTeam& operator=(const MpiTeam&) = delete;
  ~MpiTeam() override { MPI_Finalize(); }

  [[nodiscard]] int process() const override { return process_; }
  [[nodiscard]] int size() const { return size_; }

  std::string all_gather(const std::string& bytes) override {
    const int own = static_cast<int>(bytes.size());
    std::vector<int> sizes(size_);
    MPI_Allgather(&own, 1, MPI_INT, sizes.data(), 1, MPI_INT, MPI_COMM_WORLD);
    std::vector<int> offsets(size_ + 1);
    std::partial_sum(sizes.begin(), sizes.end(), offsets.begin() + 1);
    std::string all(offsets.back(), '\0');
    MPI_Allgatherv(bytes.data(), own, MPI_BYTE, all.data(), sizes.data(), offsets.data(), MPI_BYTE,
                   MPI_COMM_WORLD);
    return all;
  }

  [[noreturn]] void abort(int status) override {
    MPI_Abort(MPI_COMM_WORLD, status);
    std::_Exit(status);
  }

private:
  int process_ = 0;
  int size_ = 1;
};
// NOLINTEND(bugprone-casting-through-void)

} // namespace

std::unique_ptr<Team> join_mpi_team(int processes) {
  auto team = std::make_unique<MpiTeam>();
  if (team->size() != processes) {
    throw CannotStart("the launcher started " + std::to_string(processes) + " processes, and MPI joined " +
                      std::to_string(team->size()) +
                      "; use the mpirun of the MPI that this was built with, or srun --mpi=pmix");
  }
  return team;
}

} // namespace rackcast::capture
