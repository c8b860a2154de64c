#include "tests/support/command.h"

namespace rackcast {
namespace {

TEST_CASE("export writes the cluster with the faults of time zero") {
  const TemporaryFolder folder;
  folder.write("job.yaml",
               "overheads: false\ncluster: {node: dgx-h100}\nfaults: [{link: nic9, capacity: 0.5}]\n"
               "jobs: [{flows: [{from: 0, to: 9, size: 1GB}]}]\n");
  REQUIRE(run_rackcast(folder, "export job.yaml --set cluster.nodes=2 --simgrid out.xml").status == 0);
  CHECK(read_text_file(folder.path() / "out.xml", 1).c_str() ==
        doctest::Contains("\"nic9_leaf0\" bandwidth=\"25000000000Bps\""));
  CHECK(run_rackcast(folder, "export job.yaml --set cluster.nodes=2").status == 2);
}

} // namespace
} // namespace rackcast
