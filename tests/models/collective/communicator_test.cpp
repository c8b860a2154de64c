#include "models/collective/chunks/channels.h"
#include "tests/models/collective/planning.h"
#include "tests/support/property.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::collective {
namespace {

using enum CollectiveOp;

double seconds_alone(const CollectivePlan& plan) {
  return (plan.launch + std::max(plan.floor, plan.chunking.least_drain + plan.tail)).seconds();
}

int nics_in_use(const Planning& cluster, const CollectivePlan& plan) {
  const std::vector<double> bytes = cluster.link_bytes(plan);
  int used = 0;
  for (NicId nic = 0; nic < cluster.topology.nic_count(); ++nic) {
    used += bytes[cluster.topology.fabric().uplink(nic)] > 0 ? 1 : 0;
  }
  return used;
}

/// Whether every connection across the fabric joins NICs of the same index.
bool stays_on_rails(const Planning& cluster, const CollectivePlan& plan) {
  const int rails = cluster.topology.nics_of_node(0).count;
  return std::ranges::all_of(channels_of(plan), [rails](const Channel& channel) {
    return std::ranges::all_of(channel.connections, [rails](const topology::Connection& connection) {
      return connection.from_nic % rails == connection.to_nic % rails;
    });
  });
}

} // namespace

TEST_CASE("the automatic choice follows the size and the hardware") {
  const Planning h100{"{node: dgx-h100, nodes: 32}"};
  const std::vector<GpuId> node{0, 1, 2, 3, 4, 5, 6, 7};
  CHECK(h100.plan({all_reduce, 1_KiB}).algorithm == "tree");
  CHECK(h100.plan({all_reduce, 1_KiB}).protocol == catalog::Protocol::ll);
  CHECK(h100.plan({all_reduce, 1_KiB}).channels == 1);
  CHECK(h100.plan({all_reduce, 1_GiB}, node).algorithm == "nvls");
  CHECK(h100.plan({all_gather, 1_GiB}, node).protocol == catalog::Protocol::simple);
  CHECK(h100.plan({all_gather, 64_MiB}).protocol == catalog::Protocol::ll128);

  // Nine steps against a ring's 511.
  const Planning narrow{"{node: {base: dgx-h100, gpus: 1, nics: 1}, nodes: 512}"};
  CHECK(narrow.plan({all_gather, 64_KiB}).algorithm == "pat");

  CHECK(Planning{"{node: dgx-h100}", "{nvls: false}"}.plan({all_reduce, 1_GiB}).algorithm == "ring");
  CHECK(Planning{"{node: dgx-a100}"}.plan({all_reduce, 1_GiB}).algorithm == "ring");
  CHECK(Planning{"{node: pcie-l40s}"}.plan({all_gather, 64_MiB}).protocol == catalog::Protocol::simple);
}

TEST_CASE("SHARP is chosen only when it is enabled") {
  const std::string cluster = "{node: {base: dgx-a100, nics: 2}, nodes: 64}";
  CHECK(Planning{cluster}.plan({all_reduce, 1_GiB}).algorithm != "sharp");
  CHECK(Planning{cluster, "{sharp: true}"}.plan({all_reduce, 1_GiB}).algorithm == "sharp");
}

TEST_CASE("more bytes never take less time, unless NCCL changes its choice") {
  for (const char* const spec : {"{node: dgx-h100, nodes: 3}", "{node: dgx-1}", "{node: pcie-l40s, nodes: 2}",
                                 "{node: gb200-nvl72, nodes: 19}"}) {
    const Planning cluster{spec};
    for (const CollectiveOp op : {all_reduce, all_gather, broadcast, all_to_all, send_recv}) {
      CollectivePlan before;
      for (std::int64_t bytes = 1; bytes < 1LL << 36; bytes *= 4) {
        const CollectivePlan plan = cluster.plan({op, Bytes{bytes}});
        if (plan.algorithm == before.algorithm && plan.protocol == before.protocol) {
          CHECK_MESSAGE(seconds_alone(plan) >= seconds_alone(before), std::string{spec}, " ", name_of(op),
                        " ", bytes);
        }
        before = plan;
      }
    }
  }
}

TEST_CASE("a size that gains a channel is no faster than the size before") {
  const Planning cluster{"{node: dgx-h100, nodes: 4}"};
  double before = 0;
  for (const std::int64_t bytes : {4096, 6144, 8191, 8192, 12'287, 12'288, 32'768}) {
    const double seconds = seconds_alone(cluster.plan({all_reduce, Bytes{bytes}}));
    CHECK_MESSAGE(seconds >= before, bytes);
    before = seconds;
  }
}

TEST_CASE("bare rings use every link") {
  // A ring all-reduce sends 2(n-1)/n of the buffer out of each rank, or out of each node.
  const auto seconds = [](std::string_view spec, std::vector<GpuId> gpus = {}) {
    const Planning cluster{spec, "{algorithm: ring}", false};
    return cluster.wire_seconds(cluster.plan({all_reduce, 1_GB}, std::move(gpus)));
  };
  CHECK(seconds("{node: dgx-1}") == near(1.75 / 150));
  CHECK(seconds("{node: gb200-nvl72, nodes: 18}") == near(2 * 71.0 / 72 / 900));
  CHECK(seconds("{node: dgx-h100, nodes: 2}") == near(1.875 / 400));
  CHECK(seconds("{node: {base: dgx-a100, nics: 16, nic_rate: 100Gb/s}, nodes: 2}") == near(1.875 / 200));
  CHECK(seconds("{node: dgx-1, nodes: 2}") == near(1.875 / 50));
  CHECK(seconds("{node: dgx-h100, nodes: 2}", {2, 5, 10, 13}) == near(1.5 / 100));
}

TEST_CASE("a group uses the NICs of its own GPUs") {
  const Planning cluster{"{node: dgx-h100, nodes: 4}"};
  CHECK(nics_in_use(cluster, cluster.plan({all_gather, 1_GB}, {3, 11, 19, 27})) == 4);
  CHECK(nics_in_use(cluster, cluster.plan({all_gather, 1_GB}, {0, 1, 2, 8, 9, 10})) == 6);
  CHECK(nics_in_use(cluster, cluster.plan({all_gather, 1_GB})) == 32);
}

TEST_CASE("PXN keeps rings and all-to-alls on their rails") {
  const Planning with{"{node: dgx-h100, nodes: 3}"};
  const Planning without{"{node: dgx-h100, nodes: 3}", "{pxn: false}"};
  for (const CollectiveOp op : {all_gather, all_to_all}) {
    CHECK(stays_on_rails(with, with.plan({op, 1_GB})));
    CHECK_FALSE(stays_on_rails(without, without.plan({op, 1_GB})));
  }
}

void check_lanes_against_messages(const Planning& cluster, const CollectivePlan& plan) {
  topology::PathBuilder plain{cluster.topology};
  for (const auto& [schedule, connections, block_bytes, plane] : channels_of(plan)) {
    for (std::size_t edge = 0; edge < connections.size(); ++edge) {
      plan.group->add_to(plain, connections[edge], block_bytes[edge] * schedule.edges[edge].blocks.count);
    }
  }
  const std::vector<double> merged = cluster.link_bytes(plan);
  double worst = 0;
  for (const topology::LinkShare& share : plain.take().links) {
    worst = std::max(worst, std::abs(merged[share.link] / share.weight - 1));
  }
  CHECK(worst < 1e-9);
}

TEST_CASE("lanes put the same bytes on each link as the channels' messages one by one") {
  const auto shares =
      std::make_shared<const std::vector<double>>(std::vector{2.5, 0.0, 1.0, 0.5, 1.0, 1.5, 0.5});
  const std::vector<GpuId> gpus{9, 0, 1, 17, 8, 3, 23};
  for (const std::string routing : {"ecmp", "adaptive"}) {
    const Planning cluster{
        "{node: dgx-h100, nodes: 3, fabric: {switch_ports: 8, topology: fat-tree, routing: " + routing + "}}",
        "{queue_pairs: 3, protocol: simple}"};
    for (const CollectiveCall& call : {CollectiveCall{all_reduce, 1_GB},
                                       {all_reduce, Bytes{96}},
                                       {reduce, 1_MB},
                                       {send_recv, 1_GB},
                                       {all_to_all, 1_GB},
                                       {all_to_all, 1_GB, shares},
                                       {all_to_all, 1_GB, shares, true}}) {
      check_lanes_against_messages(cluster, cluster.plan(call, gpus));
    }
  }
}

TEST_CASE("so do the lanes of a stepwise schedule over thousands of ranks, whose NICs get equal weights") {
  for_all(2, [](Dice& dice) {
    const Planning cluster{
        fmt::format("{{node: {{base: dgx-h100, gpus: 1, nics: 1}}, nodes: {}}}", dice.between(2049, 2200)),
        "{algorithm: pat, protocol: simple}"};
    const CollectivePlan plan = cluster.plan({dice.one_in(2) ? reduce_scatter : all_gather, 1_GB});
    check_lanes_against_messages(cluster, plan);
    const std::vector<double> bytes = cluster.link_bytes(plan);
    const auto received = [&](NicId nic) {
      return bytes[topology::reverse(cluster.topology.fabric().uplink(nic))];
    };
    CHECK(received(dice.between(1, 2048)) == received(0));
  });
}

TEST_CASE("an uneven all-to-all waits for its busiest receiver") {
  // Rank 0 receives twice an even share from each of three others: 1.5 GB at 450 GB/s.
  const Planning cluster{"{node: {base: dgx-h100, gpus: 4}}", "{}", false};
  const auto shares = std::make_shared<const std::vector<double>>(std::vector{2.0, 1.0, 0.5, 0.5});
  const CollectivePlan plan = cluster.plan({all_to_all, 1_GB, shares});
  CHECK(cluster.wire_seconds(plan) == near(1.5 / 450));
  CHECK(plan.lanes.size() == 1);
  CHECK(plan.delivered_bytes == near(3e9));
}

TEST_CASE("communicators that are alike get the same plan to the bit") {
  const Planning cluster{"{node: dgx-h100, nodes: 8}"};
  for (const CollectiveOp op : {all_reduce, reduce_scatter, all_to_all}) {
    const CollectivePlan first = cluster.plan({op, 48_MiB}, {0, 1, 8, 9, 16, 17});
    const CollectivePlan other = cluster.plan({op, 48_MiB}, {38, 39, 46, 47, 54, 55});
    CHECK(first.launch == other.launch);
    CHECK(first.floor == other.floor);
    CHECK(first.tail == other.tail);
    CHECK(first.load == other.load);
    CHECK(std::ranges::equal(first.lanes, other.lanes, [](const Lane& a, const Lane& b) {
      return a.bytes == b.bytes && a.cap == b.cap &&
             std::ranges::equal(a.path->links, b.path->links, {}, &topology::LinkShare::weight,
                                &topology::LinkShare::weight);
    }));
  }
}

TEST_CASE("channels are SMs, and few of them cap the rate") {
  const CollectivePlan wide = Planning{"{node: dgx-h100}"}.plan({all_gather, 1_GiB});
  const CollectivePlan narrow = Planning{"{node: dgx-h100}", "{channels: 2}"}.plan({all_gather, 1_GiB});
  CHECK(wide.lanes.size() == 1);
  CHECK(wide.load.sms == wide.channels);
  CHECK(narrow.load.sms == 2);
  CHECK(seconds_alone(narrow) > 1.2 * seconds_alone(wide));
  CHECK(narrow.load.hbm_bytes_per_s < wide.load.hbm_bytes_per_s);
}

TEST_CASE("LL sends a flag with every four bytes") {
  // Each of 8 ranks sends 7/8 GB of data, and as much again in flags.
  const Planning cluster{"{node: dgx-h100}", "{protocol: LL}"};
  CHECK(std::ranges::max(cluster.link_bytes(cluster.plan({all_gather, 1_GB}))) == near(1.75e9));
}

} // namespace rackcast::collective
