#include "tests/support/scenarios.h"

#include <fmt/core.h>

namespace rackcast::scenario {
namespace {

constexpr std::array collective_back_ends{"flow", "analytic"};

std::string bare_all_reduce(int ranks, std::string_view size, const std::string& rate = "50GB/s",
                            std::string_view algorithm = "ring") {
  return bare(ranks, rate,
              fmt::format("[collective: {{op: all_reduce, size: {}, algorithm: {}}}]", size, algorithm));
}

double collective_seconds(const std::string& yaml, const Settings& settings = {}) {
  return run(yaml, settings).number("jobs.0.time_s");
}

std::string collective_on(std::string_view cluster, std::string_view keys) {
  return fmt::format("cluster: {{{}}}\njobs:\n  - collective: {{{}}}\n", cluster, keys);
}

} // namespace

TEST_CASE("an uneven all-to-all, a gather and a scatter wait for their busiest NIC") {
  const auto seconds_of = [](std::string_view keys) {
    return collective_seconds(bare(4, "50GB/s", fmt::format("[collective: {{size: 1GB, {}}}]", keys)));
  };
  // Half of every buffer is for rank 0, which gets 1.5 GB from the three others.
  CHECK(seconds_of("op: all_to_all, receive_shares: [6, 3, 3, 0]") == near(1.5 / 50));
  CHECK(seconds_of("op: all_to_all, send_shares: [6, 3, 3, 0]") == near(1.5 / 50));
  CHECK(seconds_of("op: gather") == near(0.75 / 50));
  CHECK(seconds_of("op: scatter") == near(0.75 / 50));
  CHECK_THROWS_WITH(seconds_of("op: all_to_all, send_shares: [1, 2]"),
                    doctest::Contains("each of the 4 ranks"));
  CHECK_THROWS_WITH(seconds_of("receive_shares: [1, 1, 1, 2]"), doctest::Contains("set op to all_to_all"));
}

TEST_CASE("a bare ring all-reduce takes 2(n-1)S/(nB) at any rank count, size and rate") {
  for (const char* const network : collective_back_ends) {
    CAPTURE(network);
    const Settings on{{"network", network}};
    CHECK(collective_seconds(bare_all_reduce(3, "168MB"), on) == near(4.48e-3));
    CHECK(collective_seconds(bare_all_reduce(6, "168MB"), on) == near(5.6e-3));
    CHECK(collective_seconds(bare_all_reduce(7, "168MB"), on) == near(5.76e-3));
    CHECK(collective_seconds(bare_all_reduce(24, "168MB"), on) == near(6.44e-3));
    CHECK(collective_seconds(bare_all_reduce(8, "1GB", "25GB/s"), on) == near(70e-3));
    CHECK(collective_seconds(bare_all_reduce(8, "1GB"), on) == near(35e-3));
    CHECK(collective_seconds(bare_all_reduce(8, "2GB"), on) == near(70e-3));
    CHECK(run(bare_all_reduce(8, "8GiB"), {{"network", network}, {"jobs.0.start", "5s"}})
              .number("jobs.0.end_s") == near(5.300648));
  }
}

TEST_CASE("a split runs each group's collective at once, and reports the mean over ranks") {
  const auto split_by = [](std::string_view rule) {
    return run(bare(6, "50GB/s",
                    fmt::format("[collective: {{size: [1GB, 2GB], algorithm: ring, split: '{}'}}]", rule)));
  };
  // A ring of n moves 2(n-1)/n of 1 GB at 50 GB/s: 20 ms for two ranks, and 30 ms for four.
  for (const std::string_view pairs : {"MOD 3", "%3", "div 2", "OR 0b1", "AND 0x6"}) {
    const Result result = split_by(pairs);
    CHECK(result.number("jobs.0.groups") == 3);
    CHECK(result.number("jobs.0.time_s") == near(20e-3 + 40e-3));
    CHECK(result.number("jobs.0.bus_bandwidth_bytes_per_s") == near(50e9));
  }
  const Result uneven = split_by("DIV 4");
  CHECK(uneven.number("jobs.0.sizes.0.time_s") == near((4 * 30e-3 + 2 * 20e-3) / 6));
  CHECK(uneven.number("jobs.0.time_s") == near(30e-3 + 60e-3));
  for (const std::string_view bad : {"MOD 0", "8", "XOR 1", "DIV -2"}) {
    CHECK(message_of([&] { split_by(bad); }) == doctest::Contains("as in MOD 8"));
  }
}

TEST_CASE("every other algorithm finishes on bare wires, no sooner than the buffer can leave a rank") {
  for (const char* const algorithm : {"tree", "nvls", "nvls_tree", "sharp"}) {
    for (const int ranks : {2, 3, 6, 7, 24}) {
      const Result result = run(bare_all_reduce(ranks, "168MB", "50GB/s", algorithm));
      CHECK(result.text("jobs.0.algorithm") == algorithm);
      CHECK(result.number("jobs.0.time_s") >= 0.999 * 3.36e-3);
    }
  }
  // SHARP sends the buffer once. In a double tree a rank sends half of it to a parent, to two children, and
  // to its parent in the other tree.
  CHECK(collective_seconds(bare_all_reduce(24, "168MB", "50GB/s", "sharp")) == near(3.36e-3));
  CHECK(collective_seconds(bare_all_reduce(24, "168MB", "50GB/s", "tree")) == near(6.72e-3));
}

TEST_CASE("the other collectives on bare wires") {
  // 1 GB takes 20 ms, of which a rank among 8 keeps an eighth in the first three.
  const auto seconds = [](const std::string& op) {
    return collective_seconds(bare(8, "50GB/s", "[collective: {size: 1GB, op: " + op + "}]"));
  };
  for (const char* const op : {"all_gather", "reduce_scatter", "all_to_all"}) {
    CHECK(seconds(op) == near(17.5e-3));
  }
  for (const char* const op : {"broadcast", "reduce", "send_recv", "send"}) {
    CHECK(seconds(op) == near(20e-3));
  }
}

TEST_CASE("tiny and empty collectives, and a group of one, finish") {
  for (const char* const network : collective_back_ends) {
    CHECK(collective_seconds(bare_all_reduce(8, "4B"), {{"network", network}}) > 0);
    CHECK(collective_seconds(bare_all_reduce(8, "0B"), {{"network", network}}) == 0);
    CHECK(collective_seconds(bare_all_reduce(1, "1GB"), {{"network", network}}) == 0);
  }
  CHECK(collective_seconds(collective_on("node: dgx-h100", "size: 0B")) < 100e-6);
}

TEST_CASE("a tiny bare ring takes its steps' latency") {
  // 14 steps, each over two cables of 1 us.
  CHECK(collective_seconds(bare_all_reduce(8, "8B"), {{"cluster.fabric.link_latency", "1us"}}) ==
        near(28e-6, 1e-3));
}

TEST_CASE("a ring is spread over all the NVSwitches") {
  // 1.75 GB over 18 links of 25 GB/s.
  for (const char* const network : collective_back_ends) {
    CHECK(collective_seconds(collective_on("node: dgx-h100", "size: 1GB, algorithm: ring"),
                             {{"overheads", "false"}, {"network", network}}) == near(1.75 / 450));
  }
}

TEST_CASE("a ring's bus bandwidth never beats the summed links of its bottleneck") {
  const auto bus = [](std::string_view cluster) {
    return run(collective_on(cluster, "size: 16GiB, algorithm: ring"))
        .number("jobs.0.bus_bandwidth_bytes_per_s");
  };
  for (const auto& [cluster, links] : {std::pair{"node: dgx-h100", 450e9},
                                       {"node: dgx-1", 150e9},
                                       {"node: dgx-a100, nodes: 5", 200e9},
                                       {"node: pcie-l40s", 32e9}}) {
    CHECK(bus(cluster) < links);
    CHECK(bus(cluster) > 0.4 * links);
  }
}

TEST_CASE("more queue pairs even out ECMP's collisions") {
  const std::string yaml = collective_on("node: {base: dgx-h100, gpus: 1, nics: 1}, nodes: 32, fabric: "
                                         "{kind: roce, topology: fat-tree, switch_ports: 8}",
                                         "size: 1GiB, op: all_to_all, nccl: {channels: 8}");
  CHECK(collective_seconds(yaml, {{"jobs.0.collective.nccl.queue_pairs", "32"}}) < collective_seconds(yaml));
}

TEST_CASE("a transport with slower hops slows a small collective") {
  const std::string yaml = collective_on("node: dgx-h100, nodes: 2", "size: 1KiB");
  CHECK(collective_seconds(yaml, {{"jobs.0.collective.nccl.transport", "efa"}}) > collective_seconds(yaml));
}

TEST_CASE("a range of sizes runs each in turn") {
  const Result result = run(bare(2, "50GB/s", "[collective: {size: {min: 1MB, max: 5MB}}]"));
  REQUIRE(result.size("jobs.0.sizes") == 3);
  CHECK(result.number("jobs.0.sizes.1.time_s") == near(40e-6));
  CHECK(result.number("jobs.0.sizes.2.bus_bandwidth_bytes_per_s") == near(50e9));
  CHECK(result.number("jobs.0.time_s") == near(140e-6));
  CHECK(result.number("network.delivered_bytes") == near(14e6));
}

TEST_CASE("what the hardware lacks is refused with its place and a remedy") {
  const auto refusal = [](std::string_view cluster, std::string_view keys) {
    return message_of([&] { run(collective_on(cluster, keys)); });
  };
  const std::string roce = "node: dgx-h100, nodes: 2, fabric: {kind: roce}";
  CHECK(refusal("node: dgx-a100", "size: 1GB, algorithm: nvls") ==
        doctest::Contains("test.yaml:3:40: nvls cannot run here: it needs NVSwitches that reduce"));
  CHECK(refusal(roce, "size: 1GB, nccl: {algorithm: nvls}") == doctest::Contains("use nvls_tree"));
  CHECK(refusal(roce, "size: 1GB, algorithm: sharp") == doctest::Contains("needs InfiniBand"));
  CHECK(refusal(roce, "size: 1GB, algorithm: rign") == doctest::Contains("did you mean 'ring'"));
  CHECK(refusal(roce, "size: 1GB, algorithm: ring, nccl: {algorithm: tree}") ==
        doctest::Contains("keep one"));
  CHECK(refusal(roce, "size: 1GB, nccl: {transport: eff}") == doctest::Contains("did you mean 'efa'"));
  CHECK(refusal(roce, "size: 1GB, ranks: 17") == doctest::Contains("needs 17 GPUs"));
  CHECK(refusal(roce, "size: 1GB, ranks: 3, op: send") == doctest::Contains("send_recv"));
  CHECK(refusal(roce, "size: {min: 2MB, max: 1MB}") == doctest::Contains("max is below min"));
}

TEST_CASE("a setting that changes nothing gets a warning") {
  const auto warnings = [](std::string_view cluster, std::string_view keys) {
    return warnings_of(run(collective_on(cluster, keys)));
  };
  const std::string two = "node: dgx-h100, nodes: 2";
  CHECK(warnings(two, "size: 1GB, op: all_gather, algorithm: tree") ==
        doctest::Contains("'algorithm' has no effect"));
  CHECK(warnings(two, "size: 1GB, algorithm: nvls, nccl: {protocol: LL}") == doctest::Contains("'protocol'"));
  CHECK(warnings(two, "size: 1GB, nccl: {queue_pairs: 4}") == doctest::Contains("only ECMP"));
  CHECK(warnings("node: dgx-h100", "size: 1GB, nccl: {sharp: true}") == doctest::Contains("'sharp'"));
  CHECK(warnings(two, "size: 1GB, nccl: {pxn: false}") == doctest::Contains("'pxn' has no effect"));
  CHECK(warnings("node: dgx-a100", "size: 1GB, nccl: {nvls: false}") == doctest::Contains("'nvls'"));
  CHECK(warnings(two, "size: 1GB, op: all_to_all, nccl: {pxn: false, nvls: false}") == "");
  CHECK(warnings(two, "size: 1GB, algorithm: tree, nccl: {protocol: LL128}") == "");
}

} // namespace rackcast::scenario
