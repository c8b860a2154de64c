#include "tests/validation/cases.h"
#include "validation/acceptance/acceptance.h"

#include <fmt/core.h>

namespace rackcast::validation {
namespace {

struct PortPair {
  int local;
  int remote;
  double gbps;
  bool uses_gpu_memory = false;
};

std::string address_lines(std::string_view side, int port, bool is_ethernet) {
  return is_ethernet ? fmt::format(" {} address: LID 0000 QPN 0x01ac PSN 0xc76db1\n"
                                   " GID: 00:00:00:00:00:00:00:00:00:00:255:255:10:00:00:{:02}\n",
                                   side, port)
                     : fmt::format(" {} address: LID {:#04x} QPN 0x01ac PSN 0xc76db1\n", side, port);
}

std::vector<Finding> findings_among(const std::vector<PortPair>& pairs, bool is_ethernet = false) {
  const TemporaryFolder folder;
  MeasurementInput input{.cluster = "dgx-h100"};
  for (const PortPair& pair : pairs) {
    input.files.push_back(
        folder.write(fmt::format("{}.txt", input.files.size()),
                     fmt::format("{0}RDMA_Write BW Test\n{1}{2}"
                                 " #bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]\n"
                                 " 8388608 5000 {3} {3} 0.005\n",
                                 pair.uses_gpu_memory ? "initializing CUDA\n" : "",
                                 address_lines("local", pair.local, is_ethernet),
                                 address_lines("remote", pair.remote, is_ethernet), pair.gbps)));
  }
  return judge(read_site_files(input, Catalog{}, 0.15), KnownErrors{}, Catalog{}, 0.15).findings;
}

TEST_CASE("slow runs of perftest are one finding, on the port that they share") {
  const std::vector<PortPair> ring{{1, 2, 190}, {2, 3, 190}, {3, 4, 385}, {4, 1, 385}};
  const std::vector<Finding> by_lid = findings_among(ring);
  REQUIRE(by_lid.size() == 1);
  CHECK(by_lid[0].part == "the port with LID 0x02");
  CHECK(by_lid[0].next_command == "smpquery nodedesc 0x02; smpquery portinfo 0x02 1");
  const std::vector<Finding> by_address = findings_among(ring, true);
  REQUIRE(by_address.size() == 1);
  CHECK(by_address[0].part == "the port with address 10.0.0.2");
}

TEST_CASE("a run from the host's memory clears no port of a slow run from a GPU's") {
  const std::vector<Finding> found = findings_among({{1, 2, 140, true}, {1, 3, 385}});
  REQUIRE(found.size() == 1);
  CHECK(found[0].part == "the port with LID 0x01 or the port with LID 0x02");
}

} // namespace
} // namespace rackcast::validation
