#include "models/workload/serving/serve_job.h"
#include "sim/io/strings.h"
#include "sim/statistics.h"
#include "tests/validation/cases.h"
#include "validation/acceptance/acceptance.h"

#include <fmt/core.h>

#include <cmath>

namespace rackcast::validation {
namespace {

/// As vLLM's benchmark writes it, with `more` in the place of its metadata.
std::string vllm_result(std::string_view more, double first_token_ms = 20, double per_token_ms = 4) {
  return fmt::format(
      R"({{"date": "20260101-120000", "backend": "vllm", "label": null, "model_id": "Qwen/Qwen3-0.6B", {})"
      R"( "num_prompts": 4, "request_rate": "inf", "burstiness": 1.0, "max_concurrency": 2, "completed": 4,)"
      R"( "total_input_tokens": 400, "total_output_tokens": 42, "output_throughput": 1e-3, "mean_ttft_ms": {},)"
      R"( "p99_ttft_ms": 31.5, "mean_tpot_ms": {}, "p99_tpot_ms": NaN}})",
      more, first_token_ms, per_token_ms);
}

/// As SGLang's does, with `server` for its server_info.
std::string sglang_result(std::string_view server) {
  return fmt::format(
      R"({{"tag": null, "backend": "sglang", "dataset_name": "random", "request_rate": Infinity,)"
      R"( "max_concurrency": 8, "random_input_len": 200, "random_output_len": 20, "random_range_ratio": 0.5,)"
      R"( "server_info": {}, "completed": 10, "total_input_tokens": 1500, "total_output_tokens": 150,)"
      R"( "output_throughput": 900, "mean_ttft_ms": 30, "mean_tpot_ms": 5, "concurrency": 7.2,)"
      R"( "accept_length": 1.75}})",
      server);
}

MeasurementInput on_h100(std::vector<std::string> settings = {}) {
  return {.cluster = "dgx-h100", .settings = std::move(settings)};
}

workload::ServeConfig benchmarked_service(const Case& run) {
  return scenario_of_case(run, Catalog{}).spec.jobs.front().as<workload::ServeSpec>().config;
}

constexpr std::string_view whole_metadata =
    R"("tensor-parallel-size": "2", "precision": "bf16", "team": "a",)";

TEST_CASE("appended results of vLLM's benchmark become rows, with their metadata") {
  const std::string text = vllm_result(whole_metadata) + "\n" + vllm_result(whole_metadata, 50);
  const Measurements loaded = measurements_in(text, on_h100({"max_batch=3"}));
  REQUIRE(loaded.cases.size() == 2);
  CHECK(loaded.cases[1].row.position().line == 2);
  CHECK(loaded.cases[1].measured == std::vector<std::optional<double>>{1e-3, 50, 4});
  const workload::ServeConfig service = benchmarked_service(loaded.cases[0]);
  CHECK(service.model.name == "qwen3-0.6b");
  CHECK(service.engine.name == "vllm");
  CHECK(service.tp == 2);
  CHECK(service.max_batch == 3);
  CHECK(service.requests.count == 4);
  CHECK(service.requests.concurrency == 2);
  CHECK(service.requests.input_tokens->most == 100);
  CHECK(holds(loaded.tables[0].notes.back(), "no prediction depends on team"));
  CHECK(measurements_in(text, on_h100({"statistic=p99"})).cases[0].measured ==
        std::vector<std::optional<double>>{1e-3, 31.5, std::nullopt});
}

TEST_CASE("what a benchmark's file lacks is asked for by name") {
  CHECK_THROWS_WITH(
      measurements_in(vllm_result("")),
      doctest::Contains(
          "t.csv:1:1: this run does not give the service's GPU, tensor parallelism or precision"));
  CHECK_THROWS_WITH(measurements_in(sglang_result("null"), on_h100({"tp=1", "precision=fp8"})),
                    doctest::Contains("--set model="));
  CHECK_THROWS_WITH(measurements_in(vllm_result(""), on_h100({"precison=fp8"})),
                    doctest::Contains("did you mean 'precision'"));
  CHECK_THROWS_WITH(measurements_in("gpu,m,n,k\nb200,1,1,1\n", {.settings = {"tp=2"}}),
                    doctest::Contains("none was read"));
  CHECK_THROWS_WITH(measurements_in(vllm_result(whole_metadata) + "\n{\"date\": \"2", on_h100()),
                    doctest::Contains("t.csv:2:1: this benchmark's result is cut off"));
}

TEST_CASE("listed lengths are replayed, and an empty answer is a failed request") {
  const Measurements loaded =
      measurements_in(vllm_result(std::string{whole_metadata} +
                                  R"("input_lens": [10, 90, 200, 100], "output_lens": [2, 0, 30, 10],)"
                                  R"("generated_texts": ["} NaN \" {", "", "", ""],)"),
                      on_h100());
  CHECK(holds(loaded.faults.at(0), "1 of 4 requests failed"));
  CHECK_FALSE(loaded.cases.at(0).graded);
  Warnings warnings;
  const auto sent = benchmarked_service(loaded.cases[0]).requests.draw(1, std::nullopt, warnings);
  REQUIRE(sent.size() == 3);
  CHECK(sent[1].input_tokens == 200);
  CHECK(sent[1].output_tokens == 30);
}

TEST_CASE("bursty gaps have the rate's mean, and a variance that falls with the shape") {
  for (const double shape : {0.25, 4.0}) {
    Warnings warnings;
    const auto sent = workload::RequestSource{.count = 20'000,
                                              .per_second = 10,
                                              .burstiness = shape,
                                              .input_tokens = workload::TokenRange{},
                                              .output_tokens = workload::TokenRange{}}
                          .draw(1, std::nullopt, warnings);
    std::vector<double> squares;
    for (std::size_t i = 1; i < sent.size(); ++i) {
      squares.push_back(std::pow((sent[i].arrival - sent[i - 1].arrival).seconds() - 0.1, 2));
    }
    CHECK(sent.back().arrival.seconds() == near(2000, 0.05));
    CHECK(mean_of(squares) == near(0.1 * 0.1 / shape, 0.12));
  }
}

TEST_CASE("SGLang's server arguments describe the service") {
  constexpr std::string_view server =
      R"({"model_path": "/models/Qwen3-30B-A3B", "tp_size": 8, "dp_size": 4, "enable_dp_attention": true, "ep_size": 8,)"
      R"( "quantization": "w8a8_fp8", "kv_cache_dtype": "fp8_e4m3", "mem_fraction_static": 0.8, "max_running_requests": 64,)"
      R"( "chunked_prefill_size": 2048, "disable_cuda_graph": true, "speculative_algorithm": "EAGLE",)"
      R"( "speculative_num_steps": 2, "speculative_eagle_topk": 1})";
  const workload::ServeConfig service =
      benchmarked_service(measurements_in(sglang_result(server), on_h100()).cases.at(0));
  CHECK(service.engine.name == "sglang");
  CHECK(std::tuple{service.tp, service.attention_dp, service.ep, service.replicas} == std::tuple{2, 4, 8, 1});
  CHECK(service.precision == Precision::fp8);
  CHECK(service.kv_precision == Precision::fp8);
  CHECK(service.engine.kv_fraction == 0.8);
  CHECK_FALSE(service.engine.cuda_graphs);
  CHECK(service.max_batch == 64 / 4);
  CHECK(service.max_batch_tokens == 2048);
  // 1 + 0.5 + 0.25 tokens a pass.
  CHECK(service.speculation->acceptance == near(0.5, 0.001));
  CHECK(service.requests.concurrency == 8);
  CHECK(service.requests.input_tokens->least == 100);

  const std::string pools =
      fmt::format(R"({{"prefill": [{0}], "decode": [{0}, {0}]}})",
                  R"({"model_path": "Qwen/Qwen3-8B", "tp_size": 2, "dp_size": 3, "quantization": null})");
  const workload::ServeConfig split =
      benchmarked_service(measurements_in(sglang_result(pools), on_h100()).cases.at(0));
  CHECK(std::tuple{split.replicas, split.prefill->replicas, split.prefill->tp} == std::tuple{6, 3, 2});
}

TEST_CASE("a service is accepted as the model has it, and fails when any one of its times is far longer") {
  const auto findings_with = [](std::size_t output, double slowdown) {
    const TemporaryFolder folder;
    MeasurementInput input = on_h100();
    input.files = {folder.write("run.json", vllm_result(whole_metadata))};
    SiteFiles files = read_site_files(input, Catalog{}, 0.15);
    predict(files.measurements.cases, Catalog{});
    Case& run = files.measurements.cases.at(0);
    run.measured.assign(run.predicted.begin(), run.predicted.end());
    // As after a calibration that left no error.
    const KnownErrors known{with_known_errors({}, files.measurements.cases)};
    *run.measured.at(output) *= slowdown;
    return judge(files, known, Catalog{}, 0.15).findings;
  };
  CHECK(findings_with(1, 1.1).empty());
  // As with cached prompts.
  CHECK(findings_with(1, 0.1).empty());
  CHECK(holds(findings_with(0, 0.5).at(0).message(), "100% longer than the model (output_tokens_per_s"));
  CHECK(holds(findings_with(1, 4).at(0).message(), "300% longer than the model (first_token_ms"));
  CHECK(holds(findings_with(2, 2).at(0).message(), "100% longer than the model (per_token_ms"));
}

} // namespace
} // namespace rackcast::validation
