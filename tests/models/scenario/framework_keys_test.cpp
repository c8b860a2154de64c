#include "tests/support/training.h"

namespace rackcast::scenario {
namespace {

/// A result with a key of the framework true, less that with it false.
double framework_effect(const std::string& key, const std::string& path, const Settings& settings) {
  return train(settings + Settings{{".framework." + key, "true"}}).number(path) -
         train(settings + Settings{{".framework." + key, "false"}}).number(path);
}

constexpr const char* delivered_path = "network.delivered_bytes";

TEST_CASE("framework: fp32_reduction doubles the gradients' bytes") {
  // Each of two ranks receives half the gradients in a reduce-scatter, at 2 bytes more.
  const Settings pair{{".parallel.dp", "2"}, {".global_batch", "2"}};
  CHECK(framework_effect("fp32_reduction", delivered_path, pair) ==
        near(2 * train(pair).number("jobs.0.parameters")));
}

TEST_CASE("framework: fp8_parameters drops the 16-bit weights of the layers, and gathers a byte less") {
  const Settings pair{{".parallel.dp", "2"}, {".global_batch", "2"}, {".precision", "fp8"}};
  // Four layers, each with Q and O of 4096^2, K and V of 4096 x 1024, and three matrices of 4096 x 14336.
  const double in_gemms = 4 * 4096.0 * (2 * 4096 + 2 * 1024 + 3 * 14336);
  CHECK(framework_effect("fp8_parameters", "jobs.0.memory.weights_bytes", pair) == near(-2 * in_gemms));
  CHECK(framework_effect("fp8_parameters", delivered_path, pair) == near(-in_gemms));
}

TEST_CASE("framework: split_pipeline_messages sends each message over the fabric once, not tp times") {
  // A message is 2048 x 4096 x 2 bytes, and two micro-batches send one forward each.
  for (const bool split : {false, true}) {
    const Result result = train({{".parallel", "{tp: 8, pp: 2, sequence_parallel: false}"},
                                 {".global_batch", "2"},
                                 {".framework.split_pipeline_messages", split ? "true" : "false"}});
    double on_a_port = 0;
    for (std::size_t link = 0; link < result.size("network.busiest_links"); ++link) {
      const std::string path = "network.busiest_links." + std::to_string(link);
      on_a_port = result.text(path + ".name").starts_with("nic") ? result.number(path + ".bytes") : on_a_port;
    }
    CHECK(on_a_port == near(2 * 2048.0 * 4096 * 2 / (split ? 8 : 1)));
  }
}

TEST_CASE("framework: without fused_accumulation each backward pass adds its gradients in memory") {
  // With 16-bit gradients the GEMMs are the same, and the addition moves 6 bytes a parameter at under HBM's
  // peak.
  const Settings one{{".parallel.dp", "1"},
                     {".global_batch", "2"},
                     {"overheads", "false"},
                     {".framework", "{fp32_gradients: false, pointwise_traffic: 1}"}};
  const double at_peak = 2 * 6 * train(one).number("jobs.0.parameters") / 3.35e12;
  const double added = -framework_effect("fused_accumulation", "jobs.0.step_time_s", one);
  CHECK(added > at_peak);
  CHECK(added < at_peak / 0.8);
}

TEST_CASE("framework: a key that cannot apply gives a warning, and indeed changes nothing") {
  const Settings one{{".parallel.dp", "1"}, {".global_batch", "2"}};
  const double plain = step_time(one);
  for (const auto& [key, value] : Settings{{"overlap.gradients", "false"},
                                           {"overlap.parameters", "false"},
                                           {"overlap.pipeline", "false"},
                                           {"overlap.tensor", "true"},
                                           {"bucket", "1MB"},
                                           {"fp32_reduction", "false"},
                                           {"fp8_parameters", "true"},
                                           {"fp8_cast_traffic", "5"},
                                           {"split_pipeline_messages", "false"},
                                           {"gpu_spread", "0.05"},
                                           {"interference", "5"}}) {
    const Result result = train(one + Settings{{".framework." + key, value}});
    CHECK(warnings_of(result) == doctest::Contains(("framework." + key + " has no effect").c_str()));
    CHECK(result.number("jobs.0.step_time_s") == near(plain, 1e-9));
  }
  CHECK(warnings_of(train({{".framework", "{base: nemo, bucket: 1GB, overlap: {gradients: false}}"}})) !=
        doctest::Contains("no effect"));
}

} // namespace
} // namespace rackcast::scenario
