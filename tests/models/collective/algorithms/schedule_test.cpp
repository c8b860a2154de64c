#include "models/collective/planning/graph_search.h"
#include "models/collective/planning/group.h"
#include "tests/models/collective/planning.h"
#include "tests/support/property.h"

namespace rackcast::collective {
namespace {

Layout layout_of(const Planning& cluster, const std::vector<GpuId>& gpus) {
  return *cluster.plan({}, gpus).group->layout;
}

void check_every_algorithm(const Layout& layout) {
  for (const Algorithm& algorithm : algorithms()) {
    for (const CollectiveOp op : algorithm.ops) {
      // Only these need a layout of a certain shape. The other obstacles are of hardware.
      if (op != CollectiveOp::all_reduce && !algorithm.fitness_for(layout, op).obstacle.empty()) {
        continue;
      }
      for (const Schedule& schedule : algorithm.schedules(layout, op)) {
        const std::string flaw = find_flaw(schedule, op).value_or(Flaw{}).message;
        CHECK_MESSAGE(flaw.empty(), algorithm.name, " ", name_of(op), " on ", layout.ranks, " ranks: ", flaw);
      }
    }
  }
}

Schedule plain_ring(int ranks, CollectiveOp op) {
  const Planning cluster{"{node: dgx-h100}"};
  std::vector<GpuId> gpus(ranks);
  std::iota(gpus.begin(), gpus.end(), 0);
  return ring_algorithm().schedules(layout_of(cluster, gpus), op).front();
}

} // namespace

TEST_CASE("every algorithm leaves each rank with every contribution once, at any rank count") {
  const Planning cluster{"{node: {base: dgx-h100, gpus: 1, nics: 1}, nodes: 33}"};
  std::vector<GpuId> gpus{0};
  while (gpus.size() < 33) {
    gpus.push_back(gpus.back() + 1);
    check_every_algorithm(layout_of(cluster, gpus));
  }
}

TEST_CASE("so it does on ranks scattered in any order over any kind of node") {
  for (const std::string node : {"dgx-h100", "dgx-1", "pcie-l40s", "{base: dgx-a100, nics: 16}",
                                 "{base: gb200-nvl72, nvlink_domain: 8}"}) {
    const Planning with_pxn{"{nodes: 5, node: " + node + "}"};
    const Planning without{"{nodes: 5, node: " + node + "}", "{pxn: false}"};
    INFO(node);
    for_all(10, [&](Dice& dice) {
      const int count = without.topology.gpu_count();
      const std::vector<GpuId> gpus = dice.distinct(dice.between(2, count), count);
      check_every_algorithm(layout_of(dice.turn() % 2 == 0 ? with_pxn : without, gpus));
    });
    check_every_algorithm(layout_of(with_pxn, {}));
  }
}

TEST_CASE("the symbolic run finds what is missing, doubled, sent too early or stuck") {
  constexpr CollectiveOp op = CollectiveOp::all_reduce;
  Schedule ring = plain_ring(4, op);
  SUBCASE("missing") {
    ring.edges.pop_back();
    CHECK(find_flaw(ring, op)->message == "rank 0 ends without rank 1's data in block 1");
  }
  SUBCASE("doubled") {
    ring.edges.insert(ring.edges.begin(), ring.edges.front());
    CHECK(doctest::String{find_flaw(ring, op)->message.c_str()} == doctest::Contains("a second time"));
  }
  SUBCASE("too early") {
    Schedule gather = plain_ring(4, CollectiveOp::all_gather);
    gather.stepwise = true;
    CHECK(find_flaw(gather, CollectiveOp::all_gather)->message == "rank 1 sends block 0 before it has it");
  }
  SUBCASE("stuck") {
    for (Edge& edge : ring.edges) {
      edge.blocks = {0, 4};
    }
    CHECK(find_flaw(ring, op)->message == "block 0 waits for itself");
  }
}

TEST_CASE("a ring's critical path has 2(n-1) steps, and a tree's twice its depth") {
  const Schedule ring = plain_ring(7, CollectiveOp::all_reduce);
  CHECK(critical_path(ring, std::vector<double>(ring.edges.size(), 1)).size() == 12);

  // Two nodes of 8: along a chain of 7, across, back, and along the chain again.
  const Planning cluster{"{node: dgx-h100, nodes: 2}", "{algorithm: tree}"};
  const Schedule tree = cluster.plan({CollectiveOp::all_reduce, 1_GB}).schedules->front();
  CHECK(critical_path(tree, std::vector<double>(tree.edges.size(), 1)).size() == 16);
}

TEST_CASE("rings on a mesh use each link once, and there are none where no cycle passes every GPU") {
  // Four GPUs with two links between each pair have six links each, so six rings.
  const LinkCounts full{{0, 2, 2, 2}, {2, 0, 2, 2}, {2, 2, 0, 2}, {2, 2, 2, 0}};
  LinkCounts used(4, std::vector<int>(4));
  for (const std::vector<int>& ring : disjoint_rings(full)) {
    for (std::size_t i = 0; i < ring.size(); ++i) {
      ++used[ring[i]][ring[(i + 1) % ring.size()]];
    }
  }
  CHECK(used == full);
  CHECK(disjoint_rings({{0, 1, 1}, {1, 0, 0}, {1, 0, 0}}).empty());
}

} // namespace rackcast::collective
