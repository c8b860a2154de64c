#include "tests/support/packet_runs.h"
#include "tests/support/property.h"

#include <map>

namespace rackcast::scenario {
namespace {

double share_skipped(const Result& result) {
  return result.number("network.skipped_packet_hops") / std::max(result.number("network.packet_hops"), 1.0);
}

std::map<std::string, double> bytes_by_port(const Result& result) {
  std::map<std::string, double> bytes;
  for (std::size_t port = 0; port < result.size("network.ports"); ++port) {
    const std::string path = fmt::format("network.ports.{}.", port);
    bytes[result.text(path + "name")] = result.number(path + "bytes");
  }
  return bytes;
}

/// Returns the share of the hops that were skipped.
double check_against_exact(const std::string& yaml) {
  INFO(yaml);
  const Result exact = run_exactly(yaml);
  const Result fast = run(yaml);
  CHECK(share_skipped(exact) == 0);
  for (std::size_t job = 0; job < exact.size("jobs"); ++job) {
    const std::string time = fmt::format("jobs.{}.time_s", job);
    CHECK(fast.number(time) == near(exact.number(time), 0.02));
  }
  CHECK(fast.number("network.packet_hops") == near(exact.number("network.packet_hops"), 0.02));
  std::map<std::string, double> fast_bytes = bytes_by_port(fast);
  double misplaced = 0;
  double all = 0;
  for (const auto& [port, bytes] : bytes_by_port(exact)) {
    misplaced += std::abs(fast_bytes[port] - bytes);
    all += bytes;
  }
  CHECK(misplaced <= 0.02 * all);
  return share_skipped(fast);
}

std::string random_packet_cluster(Dice& dice, int nodes, int gpus) {
  std::string fabric = dice.one_of("kind: roce|kind: roce|kind: roce, congestion_control: none|"
                                   "kind: roce, congestion_control: dcqcn-connectx|kind: infiniband");
  fabric += ", routing: " + dice.one_of("ecmp|static");
  fabric += ", topology: " + dice.one_of("rail|fat-tree|rail-only");
  fabric += ", switch_ports: " + dice.one_of("4|8|64");
  fabric += ", link_rate: " + dice.one_of("400Gb/s|100Gb/s");
  fabric += dice.one_of("|||, link_latency: 2us|, oversubscription: 3|, planes: 2");
  return fmt::format(
      "network: packet\nseed: {0}\ncluster:\n  node: {{base: dgx-h100, gpus: {1}, nics: {1}}}\n"
      "  nodes: {2}\n  fabric: {{{3}}}\n",
      dice.between(1, 1000), gpus, nodes, fabric);
}

std::string random_large_call(Dice& dice, int gpus) {
  const std::string kind =
      dice.one_of("op: all_gather|op: all_reduce, algorithm: ring|op: all_reduce, algorithm: tree|"
                  "op: broadcast|op: send_recv|op: all_to_all|op: reduce_scatter, nccl: {protocol: ll}");
  return fmt::format("{}, size: {}MB", kind, gpus * dice.between(4, 24));
}

TEST_CASE("a collective that is rehearsed takes the time of its packets") {
  int rehearsed = 0;
  const int cases = for_all(20, [&](Dice& dice) {
    const int gpus = dice.between(1, 2);
    const std::string cluster = random_packet_cluster(dice, dice.between(2, 6), gpus);
    const std::string yaml =
        cluster + fmt::format("jobs: [collective: {{{}}}]\n", random_large_call(dice, gpus));
    rehearsed += check_against_exact(yaml) > 0.99 ? 1 : 0;
  });
  CHECK(rehearsed > cases / 4);
}

TEST_CASE("a rehearsed collective turns into packets when other traffic joins it") {
  int interrupted = 0;
  const int cases = for_all(8, [&](Dice& dice) {
    const int nodes = dice.between(3, 6);
    const std::string cluster = random_packet_cluster(dice, nodes + 1, 1);
    const std::string first =
        fmt::format("jobs:\n  - collective: {{{}, ranks: {}}}\n", random_large_call(dice, 3), nodes);
    const double start_s = run(cluster + first).number("time_s") * dice.uniform(0.1, 0.9);
    // One packet, so that the result does not hang on the chances of congestion.
    const std::string second = fmt::format(
        "  - {{flows: [{{from: {}, to: 0, size: 1kB}}], start: {:.3f}us}}\n", nodes, start_s * 1e6);
    const std::string yaml = cluster + first + second;
    INFO(yaml);
    const Result fast = run(yaml);
    const Result exact = run_exactly(yaml);
    CHECK(fast.number("jobs.0.time_s") == near(exact.number("jobs.0.time_s"), 0.02));
    CHECK(fast.number("network.packet_hops") == near(exact.number("network.packet_hops"), 0.05));
    interrupted += share_skipped(fast) > 0 && share_skipped(fast) < 1 ? 1 : 0;
  });
  CHECK(interrupted > cases / 4);
}

TEST_CASE("training whose sends crowd each other and its rings takes the time of its packets") {
  int reused = 0;
  const int cases = for_all(4, [&](Dice& dice) {
    // Each stage has a leaf of three hosts with one uplink, so every send meets two others there.
    const int stages = dice.between(2, 3);
    const std::string fabric =
        "kind: roce, topology: fat-tree, switch_ports: 4, oversubscription: 3, congestion_control: " +
        dice.one_of("dcqcn|none");
    const int layers = 2 * stages * dice.between(2, 12);
    const int batch = 3 * stages * dice.between(1, 2);
    const std::string job =
        fmt::format("train: {{model: {{layers: {}, hidden: 128, heads: 2, vocab: 1000}}, seq_len: 32768, "
                    "global_batch: {}, "
                    "micro_batch: 1, parallel: {{pp: {}, virtual_stages: {}, zero_stage: 1}}}}",
                    layers, batch, stages, dice.between(1, 2));
    reused += check_against_exact(on_packets(3 * stages, fabric, job)) > 0.5 ? 1 : 0;
  });
  CHECK(reused > cases / 4);
}

TEST_CASE("a tree's first slices stand for the rest, and their queues are reported") {
  const std::string yaml =
      "network: packet\ncluster: {node: {base: dgx-h100, gpus: 4, nics: 4}, nodes: 4, "
      "fabric: {kind: roce}}\njobs: [collective: {algorithm: nvls_tree, size: 256MiB}]\n";
  CHECK(check_against_exact(yaml) == near(1));
  // Two children send whole slices to one parent at once.
  CHECK(run(yaml).number("network.max_queue_bytes") > 64 * 1024);
}

TEST_CASE("short collectives are not reused where a NIC's message rate lets one hold up the next") {
  check_against_exact(
      "overheads: false\n" +
      on_packets(
          2, "kind: roce, transport: {message_rate: 1e5}",
          "train: {model: {layers: 2, hidden: 64, heads: 8, vocab: 500}, seq_len: 32, global_batch: 1, "
          "parallel: {tp: 2}}"));
}

TEST_CASE("congestion is reused only under a control that soon forgets its marks") {
  const auto skipped_under = [](std::string_view control) {
    const std::string fabric = fmt::format(
        "kind: roce, congestion_control: {}, link_rate: 25Gb/s, topology: fat-tree, switch_ports: 4, "
        "oversubscription: 3, ecn: {{kmin: 20kB, kmax: 80kB}}",
        control);
    const Result result =
        run(on_packets(6, fabric,
                       "collective: {op: all_to_all, size: [6MB, 6MB, 6MB, 6MB, 6MB, 6MB, 6MB, 6MB, "
                       "6MB, 6MB, 6MB, 6MB]}"));
    REQUIRE(result.number("network.ecn_marks") > 0);
    return share_skipped(result);
  };
  CHECK(skipped_under("dcqcn") > 0);
  // Its target rises by 5 Mb/s in 300 us, so half of 25 Gb/s takes 750 ms to win back.
  CHECK(skipped_under("dcqcn-connectx") == 0);
}

} // namespace
} // namespace rackcast::scenario
