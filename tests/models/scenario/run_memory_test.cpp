#include "models/scenario/read/read_scenario.h"
#include "models/scenario/run/run_memory.h"
#include "models/topology/footprint.h"
#include "sim/io/memory_limit.h"
#include "tests/support/clusters.h"
#include "tests/support/property.h"
#include "tests/support/scenarios.h"

#include <fmt/core.h>

namespace rackcast::scenario {
namespace {

MemoryEstimate estimate_for(const std::string& yaml, bool exact = false) {
  return estimate_memory(read_scenario(parse_yaml(yaml, {"test.yaml", {}}), Catalog{}), exact);
}

std::string on_4096_nodes(const std::string& jobs, const std::string& network = "flow") {
  return fmt::format("{{network: {}, cluster: {{node: dgx-h100, nodes: 4096}}, jobs: [{}]}}", network, jobs);
}

TEST_CASE("the links that are counted beforehand are most of those that are built, and never more") {
  for_all(40, [](Dice& dice) {
    const catalog::ClusterSpec cluster = cluster_of(fmt::format(
        "{{node: {}, nodes: {}, fabric: {{{}}}}}",
        dice.one_of("dgx-h100|gb200-nvl72|mi300x|{base: dgx-h100, interior: pcie}"), 18 * dice.between(1, 4),
        dice.one_of("|switch_ports: 16|switch_ports: 16, oversubscription: 3|planes: 2|topology: fat-tree|"
                    "topology: single-switch")));
    const int built = Topology{cluster}.graph().physical_links();
    CHECK(topology::least_links(cluster) <= built);
    CHECK(topology::least_links(cluster) >= 0.7 * built);
  });
}

TEST_CASE("an estimate names what takes most") {
  const auto largest = [](const std::string& job, const std::string& network = "flow") {
    return std::string{estimate_for(on_4096_nodes(job, network)).largest().what};
  };
  const std::string copy = "{copy: {size: 1MB}}";
  CHECK(largest(copy) == "the cluster's links");
  CHECK(largest(copy, "packet") == "the packet back end's ports");
  CHECK(largest("{collective: {op: all_to_all, size: 1GB}}", "packet") ==
        "the packet back end's queue pairs");
  CHECK(largest("{traffic: {pattern: permutation, size: 1MB, rounds: 50}}") == "the flows and their results");
  CHECK(largest("{serve: {model: llama3-8b, requests: {rate: 1000, duration: 1h, input_tokens: 1, "
                "output_tokens: 1}}}") == "the requests");
}

TEST_CASE("an estimate counts only the GPUs that a job will get, and the flows that will be kept") {
  const auto bytes = [](const std::string& jobs, bool exact = false) {
    return estimate_for(on_4096_nodes(jobs), exact).bytes();
  };
  const double of_16 = bytes("{collective: {size: 1MB, ranks: 16}}");
  CHECK(bytes("{collective: {size: 1MB}, placement: {gpus: [0-15]}}") == of_16);
  CHECK(bytes("{collective: {size: 1MB}, placement: {nodes: [0-3], gpus_per_node: 4}}") == of_16);
  CHECK(bytes("{copy: {size: 1MB, gpus: 32752}}, {collective: {size: 1MB}}") ==
        bytes("{copy: {size: 1MB, gpus: 32752}}, {collective: {size: 1MB, ranks: 16}}"));
  // A job that the cluster cannot hold is refused for that.
  CHECK(bytes("{collective: {size: 1MB, ranks: 1000000}}") < of_16);
  // Only an exact run lists each of these flows, with at least its two ends, its size and its two times.
  const std::string all_to_all = "{traffic: {pattern: all_to_all, size: 1MB, ranks: 1024}}";
  CHECK(bytes(all_to_all, true) - bytes(all_to_all) > 1024 * 1023 * 5 * 8);
}

TEST_CASE("simulate() refuses a run that cannot fit in memory, with its estimate") {
  const std::string yaml =
      "{network: packet, cluster: {node: {base: dgx-h100, gpus: 1, nics: 1}, nodes: 32768}, jobs: [&all "
      "{placement: {gpus: [0-32767]}, collective: {op: all_to_all, size: 1GB}}, *all, *all, *all, *all, "
      "*all, "
      "*all, *all, *all, *all, *all, *all, *all, *all, *all, *all, *all, *all, *all, *all]}";
  // No machine has this much for its 20 billion queue pairs.
  REQUIRE(estimate_for(yaml).bytes() > memory_limit().bytes);
  CHECK_THROWS_WITH_AS(run(yaml),
                       doctest::Contains("TB for the packet back end's queue pairs; use network: flow"),
                       CannotFinish);
}

} // namespace
} // namespace rackcast::scenario
