#include "models/scenario/gpu_offers.h"
#include "models/workload/training/gpu_choice.h"
#include "tests/support/clusters.h"
#include "tests/support/property.h"
#include "tests/support/scenarios.h"

#include <fmt/core.h>

namespace rackcast::scenario {
namespace {

/// Racks of three nodes, and nodes of 8 GPUs.
const Topology& racks_and_nodes() {
  static const Topology topology{
      cluster_of("{pools: [{name: racks, node: {base: gb200-nvl72, nvlink_domain: 12}, nodes: 9}, "
                 "{name: nodes, node: dgx-h100, nodes: 6}], fabric: {switch_ports: 16}}")};
  return topology;
}

Placement draw_placement(Dice& dice) {
  const std::string yaml = fmt::format(
      "{{policy: {}, {}gpus_per_node: {}}}", dice.one_of("packed|topology-aware|scattered"),
      dice.one_of("||pool: racks, |pool: nodes, |nodes: [12, 2-10], |nodes: [2-10], "), dice.one_of("4|3"));
  Placement placement;
  placement.read(parse_yaml(yaml, {"placement.yaml", {}}));
  if (!dice.one_in(3)) {
    placement.gpus_per_node.reset();
  }
  return placement;
}

/// Every free GPU of every node in the job's own order.
std::vector<GpuId> scan_for_offer(const std::string& job, const Placement& placement,
                                  const std::vector<bool>& taken) {
  const Topology& topology = racks_and_nodes();
  static const topology::NodeGroups groups = group_nodes(topology, {0, topology.node_count()});
  std::vector<GpuId> offered;
  for (const int node : placement.node_order(topology, []() -> const topology::NodeGroups& { return groups; },
                                             {1, job + "/placement"})) {
    const topology::IdRange held = topology.gpus_of_node(node);
    int left = placement.gpus_per_node.value_or(held.count);
    for (GpuId gpu = held.first; gpu < held.end(); ++gpu) {
      if (!taken[gpu] && left-- > 0) {
        offered.push_back(gpu);
      }
    }
  }
  return offered;
}

/// Its GPUs and warnings, or else its error.
template <class Offer>
std::pair<std::vector<GpuId>, std::vector<std::string>> training_choice(const workload::TrainConfig& config,
                                                                        Offer& offer) {
  try {
    Warnings warnings;
    const workload::GpuChoice choice = choose_training_gpus(config, offer, racks_and_nodes(), warnings);
    warnings.add(std::to_string(choice.stranded));
    return {choice.gpus, warnings.messages()};
  } catch (const BadSetting& bad) {
    return {{}, {bad.what()}};
  }
}

TEST_CASE("jobs that look at part of an offer get the GPUs that a scan of the whole cluster would give") {
  for_all(60, [](Dice& dice) {
    GpuOffers offers{racks_and_nodes(), 1};
    std::vector<bool> taken(racks_and_nodes().gpu_count());
    const GpuOffers::Room untaken{[&taken](GpuId gpu) { return !taken[gpu]; }, "whole"};
    const std::vector placements{draw_placement(dice), draw_placement(dice), draw_placement(dice)};
    for (int job = 0; job < 20; ++job) {
      const std::string name = std::to_string(job);
      const Placement placement = dice.item_of(placements);
      const std::vector<GpuId> scanned = scan_for_offer(name, placement, taken);
      workload::GpuOffer offer = offers.to(name, placement, untaken);
      workload::TrainConfig config{
          .parallel = {.tp = dice.power_of_two(8), .pp = dice.between(1, 2), .dp = dice.between(1, 3)}};
      if (dice.one_in(3)) {
        config.model.experts = 16;
        config.parallel.ep = dice.power_of_two(4);
      }
      const auto choice = training_choice(config, offer);
      REQUIRE(choice == training_choice(config, scanned));
      if (dice.one_in(4)) {
        REQUIRE(std::ranges::equal(offer.all(), scanned));
      }
      for (const GpuId gpu : choice.first) {
        taken[gpu] = true;
      }
    }
  });
}

TEST_CASE("a job whose GPUs must be alike is offered the first pool that has enough") {
  // GPUs 0 to 35 are of the first pool.
  const std::vector<GpuId> gpus{0, 40, 1, 41, 42};
  const auto alike = [&gpus](int count) {
    workload::GpuOffer offer{gpus};
    workload::GpuOffer pool = offer_in_one_pool(offer, count, racks_and_nodes(), "a job", "ranks");
    const std::span<const GpuId> all = pool.all();
    return std::vector<GpuId>{all.begin(), all.end()};
  };
  CHECK(alike(2) == std::vector{0, 1});
  CHECK(alike(3) == std::vector{40, 41, 42});
  CHECK_THROWS_WITH_AS(alike(4), doctest::Contains("no pool offers it more than 3"), BadSetting);
}

TEST_CASE("a job looks at no node that an earlier one found full") {
  GpuOffers offers{racks_and_nodes(), 1};
  const int gpus = racks_and_nodes().gpu_count();
  std::vector<bool> taken(gpus);
  int looks = 0;
  const auto has_room = [&](GpuId gpu) { return ++looks > 0 && !taken[gpu]; };
  for (GpuId gpu = 0; gpu < gpus; ++gpu) {
    REQUIRE(offers.to("job", {}, {has_room, "whole"}).at(0) == gpu);
    taken[gpu] = true;
  }
  // Each looks at its own node of at most 8, and one job finds each node full.
  CHECK(looks <= 8 * gpus + gpus);
}

TEST_CASE("shares that are written alike land where they would if each were written in its own way") {
  for_all(12, [](Dice& dice) {
    const std::vector<std::pair<std::string, int>> shares{
        {"{{mig: 3g.40gb, mps: {}%}}", 50}, {"{{mig: 1g.10gb, mps: {}%}}", 100}, {"{{mps: {}%}}", 40}};
    std::array<std::string, 2> jobs;
    for (int job = 0; job < 10; ++job) {
      const auto [form, percent] = dice.item_of(shares);
      for (const int zeros : {0, job + 1}) {
        const std::string number = fmt::format("{:.{}f}", 1.0 * percent, zeros);
        jobs[zeros > 0 ? 1 : 0] +=
            fmt::format("{{kernel: {{gemm: {{m: 64, n: 64, k: 64}}}}, gpu_share: {}}}, ",
                        fmt::format(fmt::runtime(form), number));
      }
    }
    const auto places = [](const std::string& list) {
      const Result result =
          run("{cluster: {node: {base: dgx-h100, gpus: 2, nics: 2}, nodes: 5}, jobs: [" + list + "]}");
      std::vector<double> gpus(result.size("jobs"));
      for (std::size_t job = 0; job < gpus.size(); ++job) {
        gpus[job] = result.number(fmt::format("jobs.{}.gpu_share.places.0.gpu", job));
      }
      return gpus;
    };
    CHECK(places(jobs[0]) == places(jobs[1]));
  });
}

} // namespace
} // namespace rackcast::scenario
