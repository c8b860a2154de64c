#include "tests/support/packet_runs.h"
#include "tests/support/property.h"

namespace rackcast::scenario {
namespace {

TEST_CASE("the hop for plain fabrics gives the same bytes as the hop for any") {
  double pauses = 0;
  double losses = 0;
  for_all(16, [&](Dice& dice) {
    std::string fabric = "topology: fat-tree, switch_ports: 8, transport: {ack_timeout: 1ms}";
    fabric += ", routing: " + dice.one_of("ecmp|adaptive|spray|flowlet");
    fabric += ", link_latency: " + dice.one_of("0s|300ns|2us");
    const std::vector<std::string> flow_controls{
        "kind: roce, buffer: {xoff: 40kB}", "kind: roce, pfc: false, buffer: {queue_limit: 40kB}",
        "kind: roce, trimming: true", "kind: infiniband, lane_buffer: 32kB"};
    const std::string& flow_control = flow_controls[dice.turn() % flow_controls.size()];
    fabric += ", " + flow_control;
    if (&flow_control != &flow_controls.back()) {
      fabric += ", congestion_control: " + dice.one_of("none|dcqcn|nscc");
    }
    const std::string yaml =
        on_packets(dice.between(4, 24), fabric,
                   traffic_of(dice.one_of("incast|all_to_all|permutation"), "{min: 0B, max: 300kB}"));
    CAPTURE(yaml);
    // A second traffic class, though nothing uses it, is a lane that a plain fabric lacks.
    const std::string seed = std::to_string(dice.seed());
    const Result plain = run_exactly(yaml, {{"seed", seed}});
    const Result general = run_exactly(yaml, {{"seed", seed}, {"cluster.fabric.traffic_classes", "2"}});
    const auto outcome = [](const Result& result) {
      const std::string json = result.json();
      return json.substr(0, json.find("\"engine\""));
    };
    CHECK(outcome(plain) == outcome(general));
    pauses += plain.number("network.pause_frames");
    losses += plain.number("network.drops") + plain.number("network.trims");
  });
  CHECK(pauses > 0);
  CHECK(losses > 0);
}

} // namespace
} // namespace rackcast::scenario
