#include "tests/support/scenarios.h"

#include <fmt/core.h>

namespace rackcast::scenario {
namespace {

/// The payload rate of PCIe 5 x16: 16 lanes of 32 GT/s, 128b/130b coding, and 88% payload.
constexpr double slot_rate = 16 * 32e9 / 8 * 128 / 130 * 0.88;
/// Three channels of 224 x 224, in two bytes each, and 1,000 scores of four.
constexpr double image_bytes = 3 * 224 * 224 * 2;
constexpr double score_bytes = 1000 * 4;

const std::string one_node = "cluster: {node: dgx-h100}\njobs:\n";
const std::string images = "serve: {model: resnet-50, max_batch: 32, requests: {count: 64}}";
const std::string chat =
    "serve: {model: {base: llama3-8b, layers: 4}, engine: {request_time: 0s, tokenising_time: 0s}, "
    "requests: {count: 2, input_tokens: 500, output_tokens: 20}}";

std::string alone(const std::string& job) {
  return one_node + "  - {" + job + "}\n";
}

/// Of the first job, which is the same without the shortcuts.
double agreed_time(const std::string& yaml, const Settings& settings = {}) {
  const double seconds = run(yaml, settings).number("jobs.0.time_s");
  CHECK(seconds ==
        near(simulate(scenario_of(yaml, settings), {.exact = true}).number("jobs.0.time_s"), 1e-4));
  return seconds;
}

double bytes_on(const Result& result, const std::string& link) {
  for (std::size_t i = 0; i < result.size("network.busiest_links"); ++i) {
    if (result.text(fmt::format("network.busiest_links.{}.name", i)) == link) {
      return result.number(fmt::format("network.busiest_links.{}.bytes", i));
    }
  }
  return 0;
}

TEST_CASE("a job whose link to its host is dead cannot finish") {
  for (const std::string& job :
       {images, chat, std::string{"serve: {model: bert-large, requests: {count: 9}}"},
        std::string{"copy: {size: 1GB}"}, std::string{"kernel: {copy: {size: 1GB}}"}}) {
    for (const char* share :
         {"", ", gpu_share: {mig: 3g.40gb}", ", gpu_share: {vgpu: 40C}", ", gpu_share: mps"}) {
      for (const char* at : {"0s", "300us"}) {
        INFO(job, std::string{share}, " at ", std::string{at});
        const std::string dead = fmt::format("[{{at: {}, link: [gpu0, pcie0], capacity: 0}}]", at);
        CHECK_THROWS_AS(run(alone(job + share), {{"faults", dead}}), CannotFinish);
      }
    }
    // A GB200 reaches its CPU by a link of its own.
    const auto cut = [&job](const std::string& end) {
      run(alone(job),
          {{"cluster.node", "gb200-nvl72"}, {"faults", "[{link: [gpu0, " + end + "], capacity: 0}]"}});
    };
    CHECK_THROWS_AS(cut("cpu0"), CannotFinish);
    CHECK_NOTHROW(cut("pcie0"));
  }
}

TEST_CASE("a service's inputs and outputs cross PCIe at the rate that it has") {
  const double healthy = agreed_time(alone(images));
  CHECK(bytes_on(run(alone(images)), "pcie0 > gpu0") == near(64 * image_bytes));
  CHECK(bytes_on(run(alone(images + ", gpu_share: {vgpu: 40C}")), "pcie0 > gpu0") == near(64 * image_bytes));
  // 500 tokens in each prompt, and 19 of the 20 in each answer, of four bytes.
  CHECK(bytes_on(run(alone(chat)), "pcie0 > gpu0") == near(2 * 519 * 4));
  // A tenth of the rate adds nine times the copies' time.
  CHECK(agreed_time(alone(images), {{"faults", "[{link: [gpu0, pcie0], capacity: 0.1}]"}}) ==
        near(healthy + 9 * 64 * (image_bytes + score_bytes) / slot_rate));
  // A long copy on the next GPU, behind the same switch, takes half of the way in.
  CHECK(agreed_time(alone(images) + "  - copy: {size: 10GB}\n", {{"cluster.node.pcie_switches", "4"}}) ==
        near(healthy + 64 * image_bytes / slot_rate));
}

TEST_CASE("a service waits out an outage of a link that it needs") {
  for (const char* link : {"[gpu1, pcie1]", "[gpu1, nvswitch0]"}) {
    const Settings pair{{"jobs.0.serve.parallel.tp", "2"}};
    const double healthy = agreed_time(alone(chat), pair);
    const double added =
        agreed_time(alone(chat),
                    {pair[0],
                     {"faults", fmt::format("[{{at: 3ms, link: {}, capacity: 0, duration: 50ms}}]", link)}}) -
        healthy;
    // Only the pass that is under way, one of 20, can go on without it.
    CHECK(added <= 50e-3 + 1e-9);
    CHECK(added > 50e-3 - healthy / 5);
  }
}

TEST_CASE("a kernel job's copy shares its links") {
  // Two GPUs behind one switch each get half of its link.
  const std::string copy = "  - kernel: {copy: {size: 1GB}}\n";
  CHECK(agreed_time(one_node + copy + copy, {{"cluster.node.pcie_switches", "4"}}) == near(2e9 / slot_rate));
  CHECK(bytes_on(run(alone("kernel: {copy: {size: 1GB, peer: gpu}}")), "gpu0 > nvswitch0") == near(1e9));
}

TEST_CASE("services that share a GPU run as they do without shortcuts") {
  const std::string service = "serve: {model: resnet-50, max_batch: 1, requests: {count: 6}}";
  for (const char* how :
       {"gpu_share: {mps: true}", "gpu_share: {mps: 25%}", "gpu_share: {vgpu: 20C}",
        "gpu_share: {mig: 1g.20gb}", "gpu_share: {mig: 1c.4g.40gb}", "placement: {gpus: [0]}"}) {
    const std::string job = fmt::format("  - {{{}, {}}}\n", service, how);
    INFO(job);
    agreed_time(fmt::format("cluster: {{node: dgx-a100}}\njobs:\n{0}{0}{0}{0}", job));
  }
  agreed_time(alone(images), {{"jobs.0.serve.instances", "2"}});
}

TEST_CASE("a service keeps its shortcut wherever nothing can disturb it") {
  const std::string service = "serve: {model: {base: llama3-8b, layers: 4}, parallel: {tp: 2}, "
                              "requests: {count: 1, input_tokens: 20, output_tokens: 1000}}";
  // An iteration is one event, and over 80 kernels without the shortcut. A few iterations are disturbed.
  const auto events = [](const std::string& yaml, const Settings& settings = {}) {
    return run(yaml, settings).number("engine.events");
  };
  CHECK(events(alone(service)) < 1100);
  CHECK(events(alone(service) + "  - {" + service + "}\n") < 2200);
  CHECK(events(alone(service),
               {{"faults", "[{at: 9ms, link: [gpu0, nvswitch0], capacity: 0.5, duration: 90ms}, "
                           "{at: 50ms, gpu: 1, slowdown: 2}]"}}) < 2000);
  CHECK(events(alone(service) + "  - {start: 9ms, placement: {gpus: [0]}, kernel: {memory: {size: 1GB}}}\n") <
        3000);
}

} // namespace
} // namespace rackcast::scenario
