#include "core/wiring.h"
#include "tests/capture/fake_rig.h"

#include <doctest/doctest.h>

namespace rackcast::capture {
namespace {

Row wiring_of_all(const std::vector<Gpu>& gpus) {
  return wiring_cells(all_hosts(gpus).at(0).at(0), gpus);
}

/// Four cards in a host, with each one's NVLink peers as bits.
std::vector<Gpu> bridged_cards(const std::array<unsigned, 4>& peers) {
  auto gpus = fake_cluster(1, 4);
  for (auto& gpu : gpus) {
    gpu.intra = "nvlink";
    gpu.nvlink_peers = peers.at(*gpu.device);
  }
  return gpus;
}

} // namespace

TEST_CASE("a row says how many of its GPUs NVLink joins") {
  CHECK(wiring_of_all(fake_cluster(2, 8)).at("nvlink_domain") == "8");
  CHECK(wiring_of_all(fake_racks(4, 4)).at("nvlink_domain") == "16");
  CHECK(wiring_of_all(fake_racks(4, 4)).at("fabric") == "none");
  CHECK(wiring_of_all(fake_racks(4, 2)).at("nvlink_domain") == "8");
  CHECK(wiring_of_all(fake_racks(4, 2)).at("fabric") == "infiniband");
  CHECK(wiring_cells({0, 1, 2, 3}, bridged_cards({0b10, 0b1, 0b1000, 0b100})).at("nvlink_domain") == "2");
  // The chain 0-3-1-2.
  CHECK(wiring_cells({0, 1, 2, 3}, bridged_cards({0b1000, 0b1100, 0b10, 0b11})).at("nvlink_domain") == "4");
}

TEST_CASE("the trays of a rack have neighbouring ranks, whatever their names") {
  auto gpus = fake_racks(4, 4);
  for (auto& gpu : gpus) {
    gpu.nvlink_fabric = gpu.process / 4 % 2 == 0 ? "even" : "odd";
  }
  CHECK(join(host_names(all_hosts(gpus).at(0).at(0), gpus), " ") == "a c b d");
}

TEST_CASE("a copy between cards that no bridge joins goes over PCIe") {
  const auto gpus = bridged_cards({0b10, 0b1, 0b1000, 0b100});
  CHECK(copy_wiring_cells(1, gpus[0].pci_bus_id.str(), gpus).at("intra") == "nvlink");
  const Row across = copy_wiring_cells(1, gpus[2].pci_bus_id.str(), gpus);
  CHECK(across.at("intra") == "pcie");
  CHECK(across.at("peer_device") == "2");
  CHECK(across.at("gpus_per_node") == "4");
}

TEST_CASE("a host that has lost a NIC and its NVLinks does not lower what is expected of it") {
  auto gpus = fake_cluster(2, 4);
  gpus[0].intra = "pcie";
  gpus[0].nics.names = "mlx5_1 mlx5_2 mlx5_3";
  gpus[0].nics.gbps = 200;
  CHECK(wiring_of_all(gpus) == wiring_of_all(fake_cluster(2, 4)));
  CHECK(wiring_cells({0, 4}, gpus).at("nics_used") == "1");
}

} // namespace rackcast::capture
