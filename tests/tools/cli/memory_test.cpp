#include "tests/support/command.h"

// The sanitizers map more than any such limit allows.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

namespace rackcast {
namespace {

using doctest::Contains;

CommandOutcome run_within_64_mib(const TemporaryFolder& folder, const std::string& arguments) {
  return run_rackcast(folder, arguments, "ulimit -d 65536");
}

TEST_CASE("under a limit on memory, a run that is too large is refused and a small one is not") {
  const TemporaryFolder folder;
  folder.write("job.yaml", "{cluster: {node: dgx-h100, nodes: 131072}, jobs: [{train: {model: llama3-8b, "
                           "seq_len: 1024, global_batch: 1048576}}]}");
  for (const char* command : {"run job.yaml", "plan job.yaml"}) {
    const CommandOutcome refused = run_within_64_mib(folder, command);
    CHECK(refused.status == 3);
    CHECK(refused.errors.c_str() == Contains("does not fit in memory: simulating it takes an estimated"));
    CHECK(refused.errors.c_str() == Contains("the limit is 67.11 MB (ulimit -d)"));
  }
  folder.write("copy.yaml", "{cluster: {node: dgx-h100, nodes: 1}, jobs: [{copy: {size: 1MB}}]}");
  run_within_64_mib(folder, "sweep copy.yaml --vary cluster.nodes=131072,2 --threads 2 -o table.csv");
  const std::string table = read_text_file((folder.path() / "table.csv").string(), 1);
  CHECK(table.c_str() == Contains("131072,cannot_finish,\"this run does not fit in memory"));
  CHECK(table.c_str() == Contains("\n2,ok,"));
}

} // namespace
} // namespace rackcast

#endif
