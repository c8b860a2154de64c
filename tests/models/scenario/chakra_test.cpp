#include "models/formats/traces/chakra.h"
#include "models/scenario/run/job_export.h"
#include "sim/io/text_file.h"
#include "tests/support/profiles.h"

#include <algorithm>

namespace rackcast::scenario {
namespace {

using NodeIds = std::vector<std::uint64_t>;

std::string chakra_file_of(std::vector<formats::ChakraNode> nodes) {
  std::string bytes;
  formats::append_chakra_metadata(bytes, {});
  for (std::uint64_t id = 0; formats::ChakraNode & node : nodes) {
    node.id = id++;
    append_chakra_node(bytes, node);
  }
  return bytes;
}

formats::ChakraNode computing(std::int64_t microseconds, NodeIds after = {}) {
  return {.type = formats::ChakraType::compute, .data_deps = std::move(after), .duration_us = microseconds};
}

/// A megabyte takes 100 us on the bare wires.
formats::ChakraNode sending(int to, int tag, NodeIds after = {}) {
  return {.type = formats::ChakraType::send,
          .data_deps = std::move(after),
          .comm_size = 1'000'000,
          .comm_dst = to,
          .comm_tag = tag};
}

formats::ChakraNode receiving(int from, int tag, NodeIds after = {}) {
  return {.type = formats::ChakraType::receive,
          .data_deps = std::move(after),
          .comm_size = 1'000'000,
          .comm_src = from,
          .comm_tag = tag};
}

TEST_CASE("a ring of Chakra ranks that each send before they receive ends") {
  std::vector<std::string> files;
  files.reserve(3);
  for (int rank = 0; rank < 3; ++rank) {
    files.push_back(chakra_file_of({sending((rank + 1) % 3, 0), receiving((rank + 2) % 3, 0, {0})}));
  }
  const Result result = replay_of(files, 3);
  CHECK(step_us(result) == near(100));
  CHECK(result.number("network.delivered_bytes") == near(3e6));
}

TEST_CASE("a Chakra receive waits for its data, and a send for nothing") {
  const auto with = [](std::int64_t sender_first, std::int64_t receiver_first) {
    return replay_of({chakra_file_of({computing(sender_first), sending(1, 0, {0}), computing(300, {1})}),
                      chakra_file_of({computing(receiver_first), receiving(0, 0, {0}), computing(400, {1})})},
                     2);
  };
  CHECK(step_us(with(10, 1000)) == near(1000 + 400));
  const Result late = with(1000, 10);
  CHECK(step_us(late) == near(1000 + 100 + 400));
  CHECK(late.number("jobs.0.breakdown_s.pipeline_bubble") == near(990e-6 / 2));
  // The receive is posted with 60 us of the transfer left.
  const Result midway = with(10, 50);
  CHECK(step_us(midway) == near(110 + 400));
  CHECK(midway.number("jobs.0.breakdown_s.exposed_communication") == near((100e-6 + 60e-6) / 2));
}

TEST_CASE("Chakra's messages are matched by their tags") {
  // Tag 7 goes at once, and tag 3 only after the reply to it. Both receives are posted at the start.
  const std::string first = chakra_file_of({sending(1, 7), receiving(1, 0), sending(1, 3, {1})});
  const std::string second = chakra_file_of({receiving(0, 3), receiving(0, 7), sending(0, 0, {1})});
  CHECK(step_us(replay_of({first, second}, 2)) == near(300));
  // The work needs the second message, though its receive comes first.
  CHECK(step_us(replay_of({chakra_file_of({sending(1, 7), sending(1, 3, {0})}),
                           chakra_file_of({receiving(0, 3), computing(1000, {0}), receiving(0, 7, {1})})},
                          2)) == near(200 + 1000));
}

TEST_CASE("a Chakra call that could take no time is refused") {
  CHECK(message_of([] { replay_of({chakra_file_of({sending(1, 0)}), chakra_file_of({computing(5)})}, 2); }) ==
        doctest::Contains("has no partner on the other ranks"));
  CHECK(message_of([] {
          replay_of({chakra_file_of({{.type = formats::ChakraType::collective, .comm_type = 0}})}, 1);
        }) == doctest::Contains("neither a comm_size nor a duration"));
}

TEST_CASE("a Chakra node with only a size runs as fast as a real product") {
  constexpr std::int64_t side = 8192;
  const Result product = run(bare(1, "10GB/s", "[{kernel: {gemm: {m: 8192, n: 8192, k: 8192}}}]"));
  const std::string file =
      chakra_file_of({{.type = formats::ChakraType::compute, .num_ops = 2 * side * side * side}});
  const double seconds = replay_of({file}, 1).number("jobs.0.step_time_s");
  // A sustained product is slower than one alone, and that is slower than the datasheet's 989 TFLOP/s.
  CHECK(seconds > 1.1 * 2 * side * side * side / 989.4e12);
  CHECK(seconds < 1.35 * product.number("jobs.0.time_s"));
}

TEST_CASE("a Chakra trace is read without its metadata, and as JSON") {
  std::string headless;
  append_chakra_node(headless, computing(100));
  formats::append_chakra_node(
      headless, {.id = 1, .type = formats::ChakraType::compute, .ctrl_deps = {0}, .duration_us = 200});
  const std::string for_feeder = R"({"workload_graph": [
{"Id": 0, "Name": "a", "NodeType": 4, "is_cpu_op": false, "runtime": 100, "data_deps": []},
{"Id": 1, "Name": "b", "NodeType": 4, "is_cpu_op": false, "runtime": 200, "data_deps": [0]}]})";
  const std::string printed =
      R"({"version": "0.0.4"}{"name": "a", "type": "COMP_NODE", "durationMicros": "100"}{
"id": "1", "type": "COMM_COLL_NODE", "dataDeps": ["0"],
"attr": [{"name": "comm_type", "int64Val": "0"}, {"name": "comm_size", "int64Val": "2000000"}]})";
  const TemporaryFolder folder;
  CHECK(step_us(simulate(Scenario::load(folder.write("old.0.et", headless)))) == near(300));
  CHECK(step_us(simulate(Scenario::load(folder.write("job.json", for_feeder)))) == near(300));
  CHECK(step_us(replay_of({printed, printed}, 2)) == near(100 + 200));
  for (const std::string& text : {for_feeder, printed}) {
    CHECK(message_of([&] { replay_of({text.substr(0, text.size() - 9)}, 1); }) ==
          doctest::Contains("the Chakra trace is cut off"));
  }
  CHECK(message_of([] { replay_of({R"({"workload_graph": [{"Id": 0, "runtime": "long"}]})"}, 1); }) ==
        doctest::Contains("has \"long\" as a node's 'runtime'"));
}

TEST_CASE("an export holds what ASTRA-sim asks of each node") {
  const char* training = "train: {model: {layers: 4, hidden: 1024, heads: 16, vocab: 32000, seq_len: 1024}, "
                         "global_batch: 8, parallel: {tp: 2, pp: 2}}";
  for (const std::string job :
       {"collective: {op: send_recv, size: 1MB}", "collective: {op: send, size: 1MB, ranks: 2}",
        "kernel: {gemm: {m: 512, n: 512, k: 512}}", "copy: {size: 1MB}", training}) {
    INFO(job);
    const TemporaryFolder folder;
    export_chakra(scenario_of("cluster: {node: dgx-h100}\njobs: [{" + job + "}]"), "", folder.path());
    const std::string groups = read_text_file(folder.path() / "comm_groups.json", 1);
    const auto suits = [&groups](const formats::ChakraNode& node) {
      switch (node.type) {
      case formats::ChakraType::compute:
        return node.num_ops > 0 && node.tensor_size > 0;
      case formats::ChakraType::send:
        return node.comm_size > 0 && node.comm_tag >= 0 && node.comm_src == 0 && node.comm_dst > 0;
      case formats::ChakraType::receive:
        return node.comm_size > 0 && node.comm_tag >= 0 && node.comm_src > 0 && node.comm_dst == 0;
      case formats::ChakraType::collective:
        return node.comm_size > 0 && node.comm_type >= 0 &&
               groups.find('"' + node.pg_name + '"') != groups.npos;
      default:
        return false;
      }
    };
    const std::vector<formats::ChakraNode> nodes =
        formats::read_chakra_file(folder.path() / "chakra.0.et").nodes;
    CHECK(std::ranges::all_of(nodes, suits));
    CHECK(std::ranges::count(nodes, 1, &formats::ChakraNode::is_cpu_op) == 0);
  }
}

} // namespace
} // namespace rackcast::scenario
