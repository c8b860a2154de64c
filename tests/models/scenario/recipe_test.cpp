#include "tests/support/training.h"

#include <cmath>

namespace rackcast::scenario {
namespace {

const Settings many_experts{{".model", "{base: qwen3-30b-a3b, layers: 4}"}, {".parallel.ep", "8"}};

TEST_CASE("the kinds of compute add up, and the slowest GPU has its own line") {
  const Result result = train({{".framework.gpu_spread", "0.02"}});
  double kernels = 0;
  for (const std::string kind : {"gemm", "attention", "pointwise", "optimizer"}) {
    CHECK(result.number("jobs.0.compute_s." + kind) > 0);
    kernels += result.number("jobs.0.compute_s." + kind);
  }
  const double slowest = result.number("jobs.0.compute_s.slowest_gpu");
  CHECK(slowest == near(kernels * 0.02 * std::sqrt(2 * std::log(16))));
  CHECK(kernels + slowest == near(result.number("jobs.0.breakdown_s.compute")));
}

TEST_CASE("causal MFU counts half of attention") {
  const double gemms = 2 * (4 * 4096.0 * (6144 + 4096 + 3 * 14336) + 4096.0 * 128256);
  const double attention = 4 * 4 * 2048.0 * 4096;
  const Result result = train();
  CHECK(result.number("jobs.0.causal_mfu") ==
        near(result.number("jobs.0.mfu") * (gemms + attention / 2) / (gemms + attention)));
}

TEST_CASE("an imbalance of a thousandth costs no more than about that") {
  for (const char* dispatcher : {"all_to_all", "deepep"}) {
    const Settings job =
        many_experts +
        Settings{{".precision", "fp8"}, {".experts.dispatcher", dispatcher}, {".micro_batch", "4"}};
    CHECK(step_time(job + Settings{{".expert_imbalance", "1.001"}}) == near(step_time(job), 0.002));
  }
}

TEST_CASE("the host waits for the counts of tokens, unless the buffers are sized in advance") {
  // This host keeps ahead of the GPU, so it shows only where it has had to stop.
  const Settings job =
      many_experts + Settings{{".micro_batch", "4"}, {".framework", "{host_time: 20us, step_overhead: 0s}"}};
  const auto waited = [&job](const std::string& experts) {
    return train(job + Settings{{".experts", experts}}).number("jobs.0.breakdown_s.other");
  };
  // Each of 4 layers stops once in the one micro-batch, and the GPU then waits for at least one launch.
  const double padded = waited("{capacity_factor: 1}");
  CHECK(waited("{dispatcher: all_to_all}") > padded + 0.999 * 4 * 20e-6);
  CHECK(waited("{dispatcher: hybridep, gemm: fused}") < padded + 20e-6);
}

TEST_CASE("shared experts hide the dispatch for as long as they run") {
  const Settings job{{".model", "{base: deepseek-v3, layers: 2, dense_layers: 0, experts: 32}"},
                     {".parallel.ep", "16"},
                     {".framework.cuda_graphs", "full"}};
  const auto exposed = [](const Settings& settings) {
    return train(settings).number("jobs.0.exposed_communication_s.expert");
  };
  // In 4 micro-batches of 2 layers, the shared expert's GEMMs take at least their time at the peak rate.
  const double least = 4 * 2 * 3 * (2.0 * 2048 * 7168 * 3 * 2048) / 989.4e12;
  const double hidden = exposed(job) - exposed(job + Settings{{".experts.shared_overlap", "true"}});
  CHECK(hidden > least);
  CHECK(hidden < 4 * least);
}

TEST_CASE("a recipe that cannot run is refused") {
  const auto refused = [](const Settings& settings, const char* words) {
    CHECK_THROWS_WITH_AS(train(settings), doctest::Contains(words), InputError);
  };
  refused({{".precision", "fp8"}, {".scaling", "mxfp8"}}, "use blockwise");
  refused({{".precision", "fp8"}, {".scaling", "nvfp4"}}, "nvfp4 goes with fp4");
  refused({{".fp8_attention", "true"}}, "a precision of fp8");
  refused({{".recompute", "{parts: [moe_router]}"}}, "choose among");
  refused({{".framework.cuda_graphs", "[layernorm]"}}, "choose among");
  refused(many_experts + Settings{{".precision", "fp8"}, {".experts.fp8_dispatch", "true"}},
          "such as deepep");
}

TEST_CASE("a framework's key that the GPU or the recipe leaves idle is named in a warning") {
  for (const auto& [key, value] :
       Settings{{"interference", "5"}, {"fp8_dispatch", "true"}, {"selective_per_operator", "true"}}) {
    const Result result = train({{"cluster.node", "dgx-b200"}, {".framework." + key, value}});
    CHECK(warnings_of(result) == doctest::Contains(("framework." + key + " has no effect").c_str()));
  }
}

TEST_CASE("a recipe's key that cannot apply is named in a warning") {
  for (const auto& [key, value] : Settings{{"scaling", "current"},
                                           {"recompute", "{parts: [moe_act]}"},
                                           {"experts.dispatcher", "deepep"},
                                           {"experts.sms", "8"},
                                           {"experts.gemm", "fused"},
                                           {"experts.capacity_factor", "1"},
                                           {"experts.shared_overlap", "true"}}) {
    CAPTURE(key);
    CHECK(train({{"." + key, value}}).json().find("'" + key + "' has no effect") != std::string::npos);
  }
}

} // namespace
} // namespace rackcast::scenario
