#include "models/catalog/hardware/cluster_spec.h"
#include "tests/support/scenarios.h"

namespace rackcast::scenario {
namespace {

using doctest::Contains;

catalog::ClusterSpec spelled_cluster(const std::string& keys) {
  return read_cluster(parse_yaml("{nodes: 2, " + keys + "}", {}), Catalog{});
}

TEST_CASE("a link's name gives its kind and its rate, wherever it is typed") {
  using enum catalog::FabricKind;
  // A DGX A100 has InfiniBand at 200 Gb/s. FDR is four lanes of 14.0625 Gb/s with 64b/66b coding.
  for (const auto& [keys, kind, gigabits] : std::vector<std::tuple<std::string, catalog::FabricKind, double>>{
           {"fabric: IB", infiniband, 200},
           {"fabric: RoCEv2", roce, 200},
           {"fabric: 400GbE", roce, 400},
           {"fabric: InfiniBand NDR", infiniband, 400},
           {"fabric: {base: 100G RoCE, mtu: 1024B}", roce, 100},
           {"fabric: {kind: RoCE v2}", roce, 200},
           {"fabric: {kind: NDR}", infiniband, 400},
           {"fabric: {kind: NDR, link_rate: 100Gb/s}", infiniband, 100},
           {"fabric: {link_rate: 800 GbE}", roce, 800},
           {"fabric: {link_rate: [HDR100, XDR]}", infiniband, 100},
           {"fabric: {link_rate: FDR}", infiniband, 54.5}}) {
    const std::string typed = keys;
    INFO(typed);
    const catalog::FabricSpec fabric = spelled_cluster("node: dgx-a100, " + keys).fabric;
    CHECK(fabric.kind == kind);
    CHECK(fabric.link_rate.front().bytes_per_s() == near(gigabits * 1e9 / 8));
  }
  const catalog::FabricSpec ethernet = spelled_cluster("node: {base: dgx-a100, nic_rate: 400GbE}").fabric;
  CHECK(ethernet.kind == roce);
  CHECK(ethernet.link_rate.front().bytes_per_s() == 50e9);
  CHECK(message_of([] { spelled_cluster("node: dgx-a100, fabric: {kind: IB, link_rate: 400GbE}"); }) ==
        Contains("kind is infiniband"));
  CHECK(message_of([] { spelled_cluster("node: {base: dgx-a100, nic_kind: NDR}"); }) ==
        Contains("nic_rate: NDR"));
}

TEST_CASE("oversubscription may be a ratio") {
  const auto ratios = [](const std::string& text) {
    return spelled_cluster("node: dgx-h100, fabric: {oversubscription: " + text + "}")
        .fabric.oversubscription;
  };
  CHECK(ratios("3:1") == std::vector{3.0});
  CHECK(ratios("[3:2, 7]") == std::vector{1.5, 7.0});
  CHECK(message_of([&] { ratios("1:3"); }) == Contains("write 3:1"));
  CHECK(message_of([&] { ratios("3:0"); }) == Contains("out of range"));
}

TEST_CASE("precisions, recomputation and tokens are read as frameworks and papers write them") {
  const std::string scenario =
      "cluster: {node: dgx-h100}\noperations: {tokens: 300M}\n"
      "jobs: [train: {model: {base: llama3-8b, layers: 2}, seq_len: 512, global_batch: 8}]";
  const Result result =
      run(scenario, {{"jobs.0.train.precision", "torch.float16"}, {"jobs.0.train.recompute", "false"}});
  CHECK(result.json().find("\"precision\": \"fp16\"") != std::string::npos);
  CHECK(result.json().find("\"recompute\": \"none\"") != std::string::npos);
  CHECK(result.number("operations.tokens.mean") == near(300e6));
  CHECK(Value<Precision>::read(Node::scalar("bfloat16"), {}) == Precision::bf16);
  // These could be either of two things.
  CHECK(message_of([&] { run(scenario, {{"jobs.0.train.recompute", "true"}}); }) ==
        Contains("selective, per_operator or full"));
  CHECK(message_of([&] { run(scenario, {{"jobs.0.train.seq_len", "8k"}}); }) == Contains("8000 or 8192"));
}

} // namespace
} // namespace rackcast::scenario
