#include "tests/support/packet_runs.h"
#include "tests/support/property.h"

#include <algorithm>

namespace rackcast::scenario {
namespace {

/// Of 400 Gb/s, with 4,096 bytes in 4,178.
constexpr double payload_gbps = 400.0 * 4096 / 4178;
const Settings on_flow{{"network", "flow"}};

/// Hosts 0 to 3 are on one switch and 4 to 7 on another, with one cable between the two.
std::string two_switches(std::string_view fabric, std::string_view jobs) {
  return fmt::format(R"(
cluster:
  node: {{base: dgx-h100, gpus: 1, nics: 1}}
  fabric:
    kind: roce
    {}
    topology:
      hosts: [{{names: "a[0-3]", switches: [near]}}, {{names: "b[0-3]", switches: [far]}}]
      cables: [{{from: near, to: far}}]
jobs: [{}]
)",
                     fabric, jobs);
}

/// Host 0 is one of three that flood host 4, and host 1 sends over the same cable to an idle host.
constexpr std::string_view flood_and_victim =
    "flows: [{from: 1, to: 5, size: 200MB}, {from: 0, to: 4, size: 1GB}, {from: 6, to: 4, size: 1GB}, "
    "{from: 7, to: 4, size: 1GB}]";

TEST_CASE("flow: pauses hold a victim to the rate of the flow that it queues with") {
  const Result result = run(two_switches("congestion_control: none", flood_and_victim));
  CHECK(flow_gbps(result, 0, 0) == near(payload_gbps / 3, 0.06));
  // The flooded link never stands idle.
  CHECK(3 * 8 / result.number("time_s") == near(payload_gbps, 0.002));
  CHECK(warnings_of(result) == "");
}

TEST_CASE("flow: a congestion control that holds the queue leaves the victim the rest of the cable") {
  const Result result = run(two_switches("congestion_control: hpcc", flood_and_victim));
  // HPCC aims for 95% of a link, and adds 42 bytes to each packet.
  const double usable = 0.95 * 400 * 4096 / (4178 + 42);
  CHECK(flow_gbps(result, 0, 0) == near(usable * 2 / 3, 0.03));
}

TEST_CASE("flow: a buffer that holds the whole flood spares the victim") {
  const Result result =
      run(two_switches("congestion_control: none\n    buffer: {size: 50GB}", flood_and_victim));
  // The flood's flow then sends as fast as the cable between the switches lets it.
  CHECK(flow_gbps(result, 0, 0) == near(payload_gbps / 2, 0.04));
}

TEST_CASE("flow: under PFC alone a switch shares a link by port, and not by flow") {
  const Result result = run(two_switches(
      "congestion_control: none", "flows: [{from: 5, to: 4, size: 200MB}, {from: 0, to: 4, size: 1GB}, "
                                  "{from: 1, to: 4, size: 1GB}, {from: 2, to: 4, size: 1GB}]"));
  CHECK(flow_gbps(result, 0, 0) == near(payload_gbps / 2, 0.06));
}

TEST_CASE("flow: a congestion control's parameters set what a lone flow keeps") {
  for (const double target : {0.6, 0.8}) {
    const std::string control =
        fmt::format("congestion_control: {{base: hpcc, target_utilisation: {}}}", target);
    const Result result = run(two_switches(control, one_flow("1GB")));
    CHECK(flow_gbps(result, 0, 0) == near(target * 400 * 4096 / (4178 + 42), 0.02));
  }
  CHECK(flow_gbps(run(two_switches("", one_flow("1GB"))), 0, 0) == near(payload_gbps, 0.001));
}

TEST_CASE("flow: a short flow waits for the queue that it joins") {
  // Two senders each keep 1 MB in the queue, which takes 41 us to pass. The idle way takes under 5 us.
  const Result result =
      run(two_switches("congestion_control: none\n    buffer: {xoff: 1MB}",
                       "flows: [{from: 5, to: 4, size: 4KB, start: 1ms}, {from: 6, to: 4, size: 100MB}, "
                       "{from: 7, to: 4, size: 100MB}]"));
  const double waited_s = result.number("jobs.0.flows.0.end_s") - 1e-3;
  CHECK(waited_s > 0.95 * 2e6 * 8e-9 / payload_gbps);
  CHECK(waited_s < 2e6 * 8e-9 / payload_gbps + 5e-6);
}

TEST_CASE("flow: long congested flows cost no more events than short ones") {
  const auto events = [](std::string_view size) {
    const std::string jobs =
        fmt::format("flows: [{{from: 1, to: 5, size: {0}}}, {{from: 0, to: 4, size: {0}}}, "
                    "{{from: 6, to: 4, size: {0}}}, {{from: 7, to: 4, size: {0}}}]",
                    size);
    return std::array{run(two_switches("congestion_control: none", jobs)).number("engine.events"),
                      run(two_switches("", jobs)).number("engine.events")};
  };
  const auto short_flows = events("1GB");
  const auto long_flows = events("100GB");
  CHECK(long_flows[0] < 2 * short_flows[0]);
  CHECK(long_flows[1] < 2 * short_flows[1]);
}

/// Of the first job: how far each flow's end is from that in `reference`, as a share of it.
std::vector<double> end_errors(const Result& result, const Result& reference, int flows) {
  std::vector<double> errors(flows);
  for (int flow = 0; flow < flows; ++flow) {
    const std::string key = fmt::format("jobs.0.flows.{}.end_s", flow);
    errors[flow] = std::abs(result.number(key) / reference.number(key) - 1);
  }
  return errors;
}

TEST_CASE("flow: skipping the steps of settled queues moves no flow's end, and --exact takes them all") {
  double events = 0;
  double exact_events = 0;
  for_all(8, [&](Dice& dice) {
    const int hosts = dice.between(6, 16);
    const std::string scenario =
        fmt::format("seed: {}\n", dice.seed()) +
        on_packets(
            hosts,
            "kind: roce, topology: fat-tree, switch_ports: 8, oversubscription: 3, congestion_control: none",
            traffic_of("incast", "{min: 8MB, max: 64MB}"));
    CAPTURE(scenario);
    const Result result = run(scenario, on_flow);
    const Result exact = run_exactly(scenario, on_flow);
    CHECK(std::ranges::max(end_errors(result, exact, hosts - 1)) < 0.005);
    events += result.number("engine.events");
    exact_events += exact.number("engine.events");
  });
  CHECK(events < 0.95 * exact_events);
}

TEST_CASE("flow: an all-to-all whose rates are solved in batches ends as with --exact") {
  for_all(4, [](Dice& dice) {
    const int hosts = dice.between(22, 28);
    const std::string fabric =
        fmt::format("kind: roce, topology: fat-tree, switch_ports: 16, routing: {}, congestion_control: {}",
                    dice.one_of("ecmp|adaptive"), dice.one_of("dcqcn|none|hpcc"));
    const std::string scenario = fmt::format("seed: {}\n", dice.seed()) +
                                 on_packets(hosts, fabric, traffic_of("all_to_all", "{min: 1MB, max: 16MB}"));
    CAPTURE(scenario);
    const Result result = run(scenario, on_flow);
    const Result exact = run_exactly(scenario, on_flow);
    CHECK(result.number("time_s") == near(exact.number("time_s"), 0.005));
    const std::vector<double> errors = end_errors(result, exact, hosts * (hosts - 1));
    CHECK(std::accumulate(errors.begin(), errors.end(), 0.0) / static_cast<double>(errors.size()) < 0.005);
    // It is left out unless the history holds every byte.
    CHECK(result.number("jobs.0.rate_interval_s") > 0);
  });
}

TEST_CASE("flow: a congested fabric is warned of only where something is left out") {
  const std::string scenario = two_switches("", flood_and_victim);
  CHECK(warnings_of(run(scenario)) == "");
  CHECK(warnings_of(run(scenario, {{"network", "analytic"}})) == doctest::Contains("N times as long"));
  CHECK(warnings_of(run(scenario, {{"overheads", "false"}})) == doctest::Contains("without overheads"));
  CHECK(warnings_of(run(scenario, {{"cluster.fabric.pfc", "false"}})) ==
        doctest::Contains("loses no packets"));
  CHECK(warnings_of(run(scenario, {{"cluster.fabric.traffic_classes", "2"}})) ==
        doctest::Contains("cannot follow pauses"));
  CHECK(warnings_of(run(scenario, {{"cluster.fabric.congestion_control", "dcqcn-connectx"}})) ==
        doctest::Contains("swings this widely"));
  const std::string torus = on_packets(16, "kind: roce, topology: torus", traffic_of("incast", "10MB"));
  CHECK(warnings_of(run(torus, on_flow)) == doctest::Contains("cannot follow pauses"));
}

TEST_CASE("flow: every node of the catalog can try its congestion control") {
  for (const char* node : {"dgx-a100", "gb200-nvl72", "mi300x", "dgx-b300"}) {
    CAPTURE(node);
    const std::string scenario =
        fmt::format("cluster: {{node: {}, nodes: 36, fabric: {{kind: roce, planes: 2}}}}\njobs: [{}]\n", node,
                    traffic_of("incast", "1MB"));
    // An incast keeps its link full, as without overheads but for the headers and NVLink's efficiency.
    CHECK(run(scenario).number("time_s") / run(scenario, {{"overheads", "false"}}).number("time_s") ==
          near(4178.0 / 4096, 0.05));
  }
}

TEST_CASE("flow: congested traffic takes as long as on packets, with and without shortcuts") {
  double errors = 0;
  const int cases = for_all(12, [&](Dice& dice) {
    const std::string fabric = fmt::format(
        "kind: roce, topology: fat-tree, switch_ports: 8, oversubscription: {}, congestion_control: {}",
        dice.one_of("1|3"), dice.one_of("dcqcn|none|hpcc"));
    const std::string pattern = dice.one_of("permutation|incast");
    const std::string scenario = fmt::format("seed: {}\n", dice.seed()) +
                                 on_packets(dice.between(9, 16), fabric,
                                            traffic_of(pattern, fmt::format("{}MB", dice.between(4, 16))));
    CAPTURE(scenario);
    const double flow_s = run(scenario, on_flow).number("time_s");
    CHECK(run_exactly(scenario, on_flow).number("time_s") == near(flow_s, 0.005));
    const double error = std::abs(flow_s / run_exactly(scenario).number("time_s") - 1);
    CHECK(error < 0.25);
    errors += error;
  });
  CHECK(errors / cases < 0.1);
}

} // namespace
} // namespace rackcast::scenario
