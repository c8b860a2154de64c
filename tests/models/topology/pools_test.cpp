#include "models/topology/placement/policy.h"
#include "tests/models/topology/two_pools.h"

#include <algorithm>

namespace rackcast::topology {
namespace {

/// 3 nodes of 6 GPUs and 2 NICs on PCIe, then 5 trays of 4 GPUs and 4 NICs, in racks of two.
catalog::ClusterSpec cards_and_trays(const std::string& fabric = "") {
  return two_pools("{base: pcie-l40s, gpus: 6, nic_kind: infiniband}", 3,
                   "{base: gb200-nvl72, nvlink_domain: 8}", 5, fabric);
}

Route route_between(const Topology& topology, GpuId from, GpuId to) {
  Route route;
  topology.route({from, to}, route);
  return route;
}

std::vector<std::string> names_along(const Topology& topology, GpuId from, GpuId to) {
  std::vector<std::string> names;
  for (const LinkId link : route_between(topology, from, to).links) {
    names.push_back(topology.graph().vertex_name(topology.graph().link(link).to));
  }
  return names;
}

double slowest_rate(const Topology& topology, GpuId from, GpuId to) {
  Rate rate = Rate::unlimited();
  for (const LinkId link : route_between(topology, from, to).links) {
    rate = std::min(rate, topology.capacity(link));
  }
  return rate.bytes_per_s();
}

TEST_CASE("pools: nodes, GPUs, NICs and domains are numbered pool by pool") {
  const Topology topology{cards_and_trays()};
  CHECK(topology.node_count() == 3 + 5);
  CHECK(topology.gpu_count() == 3 * 6 + 5 * 4);
  CHECK(topology.nic_count() == 3 * 2 + 5 * 4);
  CHECK(topology.domain_count() == 3 + 3);
  CHECK(topology.gpu_spec(17).name == "l40s");
  CHECK(topology.gpu_spec(18).name == "gb200");
  // The last GPU of the third tray, which is the first of the second rack.
  constexpr GpuId gpu = 18 + 2 * 4 + 3;
  CHECK(topology.pool_of(gpu).index == 1);
  CHECK(topology.node_of(gpu) == 3 + 2);
  CHECK(topology.domain_of(gpu) == 3 + 1);
  CHECK(topology.gpus_of_node(5).first == 18 + 2 * 4);
  CHECK(topology.nics_of_node(5).first == 6 + 2 * 4);
  CHECK(topology.nearest_nic(gpu) == 6 + 2 * 4 + 3);
  CHECK(topology.nearest_gpu(6 + 2 * 4 + 3) == gpu);
  CHECK(topology.node_of_nic(5) == 2);
  CHECK(topology.node_of_nic(6) == 3);
  CHECK(topology.first_alike(gpu) == 18 + 3);
  CHECK(topology.gpus_of_domain(5).first == 18 + 2 * 8);
  CHECK(topology.gpus_of_domain(5).count == 4);
}

TEST_CASE("pools: every route leads from its first GPU to its last, link by link") {
  for (const std::string fabric : {"topology: rail", "topology: fat-tree", "topology: dragonfly"}) {
    const std::string keys = fabric + ", switch_ports: 8, routing: ecmp";
    for (const catalog::ClusterSpec& cluster :
         {cards_and_trays(keys), two_pools("{base: dgx-h100, gpus: 3, nics: 5}", 1, "dgx-1", 2, keys)}) {
      const Topology topology{cluster};
      int broken = 0;
      for (GpuId from = 0; from < topology.gpu_count(); ++from) {
        for (GpuId to = 0; to < topology.gpu_count(); ++to) {
          VertexId at = from;
          for (const LinkId link : route_between(topology, from, to).links) {
            broken += topology.graph().link(link).from == at ? 0 : 1;
            at = topology.graph().link(link).to;
          }
          broken += at == to ? 0 : 1;
        }
      }
      CAPTURE(fabric);
      CHECK(broken == 0);
    }
  }
}

TEST_CASE("pools: each has its own interior and rails") {
  const Topology topology{cards_and_trays("switch_ports: 8, routing: static"), false};
  using Names = std::vector<std::string>;
  CHECK(route_between(topology, 0, 1).kind == RouteKind::pcie_host);
  // Only the trays have NVSwitches, so their second rack has the second.
  CHECK(names_along(topology, 18 + 8, 18 + 15) == Names{"nvswitch1", "gpu33"});
  // A leaf holds 4 NICs. The cards' two rails take a leaf each, so the trays' second rail starts on the
  // fourth.
  CHECK(topology.fabric().tiers().front().switches == 2 + 2 * 4);
  CHECK(names_along(topology, 18 + 1, 18 + 9) == Names{"leaf3", "nic15"});
  CHECK(names_along(topology, 0, 18 + 1).front() == "leaf0");
  CHECK(names_along(topology, 18 + 1, 0).front() == "leaf3");
}

TEST_CASE("pools: a transfer goes at the rate of its slower NIC, unless the fabric sets one rate") {
  const Topology own{cards_and_trays(), false};
  CHECK(slowest_rate(own, 0, 6) == near(200e9 / 8));
  CHECK(slowest_rate(own, 18, 0) == near(200e9 / 8));
  CHECK(slowest_rate(own, 18, 18 + 8) == near(400e9 / 8));
  CHECK(slowest_rate(own, 18, 18 + 7) == near(900e9));
  CHECK(own.nic_rate(own.pool_of(0)).bytes_per_s() == near(200e9 / 8));
  const Topology set{cards_and_trays("link_rate: 100Gb/s"), false};
  CHECK(slowest_rate(set, 0, 6) == near(100e9 / 8));
  CHECK(slowest_rate(set, 18, 18 + 8) == near(100e9 / 8));
}

TEST_CASE("pools: a dead NIC has a stand-in from its own node, and a part must be one that its node has") {
  catalog::ClusterSpec cluster = cards_and_trays();
  cluster.defects.push_back({.hosts = "4", .nic = 3, .capacity = 0});
  const Topology topology{cluster};
  CHECK(topology.nearest_nic(18 + 4 + 3) == 6 + 4 + 2);
  CHECK(topology.lacks_nics(18));
  CHECK_FALSE(topology.lacks_nics(18 + 8));
  CHECK(topology.first_alike(18 + 16) == 18 + 8);
  cluster.defects.back().hosts = "2";
  CHECK(message_of([&] { Topology{cluster}; }) == doctest::Contains("a node has 6 GPUs and 2 NICs"));
}

TEST_CASE("pools: a model that needs nodes to be alike refuses several") {
  using doctest::Contains;
  CHECK(message_of<BadSetting>([] { Topology{cards_and_trays("topology: torus")}; }) ==
        Contains("a torus needs nodes that are all alike"));
  CHECK(message_of<BadSetting>([] { two_pools("pcie-l40s", 1, "dgx-h100", 1); }) == Contains("others RoCE"));
  CHECK(message_of<BadSetting>([] { two_pools("dgx-1", 1, "{base: dgx-1, nics: 0}", 1); }) ==
        Contains("without NICs"));
}

TEST_CASE("topology-aware placement offers a job its nodes leaf by leaf") {
  // Three leaves of 4 hosts.
  const Topology topology{hosts_on(12, "switch_ports: 8")};
  std::vector<int> nodes{9, 1, 5, 8, 0, 4};
  Random random{1, "test"};
  const NodeGroups groups = group_nodes(topology, {0, topology.node_count()});
  placement_policy("topology-aware")
      .order(topology, [&]() -> const NodeGroups& { return groups; }, nodes, random);
  CHECK(nodes == std::vector{1, 0, 5, 4, 9, 8});
}

} // namespace
} // namespace rackcast::topology
