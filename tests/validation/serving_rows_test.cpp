#include "models/scenario/run/run.h"
#include "models/workload/serving/serve_job.h"
#include "sim/io/strings.h"
#include "tests/validation/cases.h"
#include "validation/rows/serving_columns.h"
#include "validation/rows/write_scenario.h"
#include "validation/scores/scores.h"

#include <algorithm>

namespace rackcast::validation {
namespace {

/// A row of a small model with these further cells.
Case latency_row(const std::string& columns, const std::string& cells) {
  return measurements_in("model,gpu,input_tokens,output_tokens,per_token_ms," + columns +
                         "\nqwen3-0.6b,h100-sxm5,100,10,2," + cells + "\n")
      .cases.front();
}

workload::ServeConfig service_in(const Case& row) {
  return scenario_of_case(row, Catalog{}).spec.jobs.front().as<workload::ServeSpec>().config;
}

bool assumes(const Case& row, std::string_view words) {
  return std::ranges::any_of(scenario_of_case(row, Catalog{}).assumptions,
                             [words](const std::string& text) { return holds(text, words); });
}

TEST_CASE("a latency row predicts its statistic of each time, and `predicted` is the throughput") {
  Measurements table = measurements_in(
      "model,gpu,input_tokens,output_tokens,input_range,concurrency,statistic,first_token_ms,engine_version\n"
      "qwen3-0.6b,h100-sxm5,2000,8,1000-3000,4,,50,1.0\n"
      "qwen3-0.6b,h100-sxm5,2000,8,1000-3000,4,median,50,\n"
      "qwen3-0.6b,h100-sxm5,2000,8,1000-3000,4,P99,50,\n");
  predict(table.cases, Catalog{});
  const scenario::Outcome outcome = run(scenario_of_case(table.cases[0], Catalog{}).spec);
  const auto& served = outcome.jobs.front().as<workload::ServeOutcome>();
  CHECK(served.requests == 40);
  const Table written = parse_table(predictions_csv(table.tables, table.cases), "predictions");
  const auto cell = [&written](std::size_t row, std::string_view column) {
    return written.rows[row].get<double>(column);
  };
  CHECK(cell(0, "predicted") == near(served.output_tokens_per_s));
  CHECK(cell(0, "predicted_output_tokens_per_s") == near(served.output_tokens_per_s));
  CHECK(cell(0, "predicted_first_token_ms") == near(1000 * served.first_token.mean));
  CHECK(cell(0, "predicted_per_token_ms") == near(1000 * served.per_token.mean));
  CHECK(cell(1, "predicted_first_token_ms") == near(1000 * served.first_token.p50));
  CHECK(cell(2, "predicted_per_token_ms") == near(1000 * served.per_token.p99));
  CHECK(holds(table.tables[0].notes.at(0), "no prediction depends on engine_version"));
}

TEST_CASE("a range of lengths keeps the row's mean") {
  const auto range_of = [](const std::string& cell) {
    const workload::TokenRange range = *service_in(latency_row("input_range", cell)).requests.input_tokens;
    return std::pair{range.least, range.most};
  };
  CHECK(range_of("80-121") == std::pair{80, 121});
  CHECK(range_of("80 to 400") == std::pair{80, 120});
  CHECK_THROWS_WITH(range_of("101-400"), doctest::Contains("outside this range"));
  CHECK_THROWS_WITH(range_of("short"), doctest::Contains("write it like 819-1024"));
}

TEST_CASE("a serving row lists what it takes for what it does not say") {
  const Case front_end = latency_row("engine,rate", "dynamo-trt,5");
  CHECK(service_in(front_end).engine.name == "tensorrt-llm");
  CHECK(service_in(front_end).requests.count == 5 * 120);
  CHECK(assumes(front_end, "engine 'dynamo-trt' is not in the catalog"));
  CHECK(assumes(front_end, "requests is empty"));
  CHECK(service_in(latency_row("engine", "lmdeploy")).engine.name == "vllm");
  // A request takes 10 x 2 ms, so 100 a second keep two in flight.
  CHECK(service_in(latency_row("rate,concurrency,arrivals", "100,3,even")).requests.per_second == 100);
  CHECK(service_in(latency_row("rate,concurrency", "100,1")).requests.concurrency == 1);
}

TEST_CASE("a few random arrivals still come at the row's rate") {
  // Eight requests at one a minute, of ten tokens each, which take a few milliseconds.
  CHECK(simulate_case(latency_row("rate,requests", "1/min,8"), Catalog{})[0] == near(10.0 / 60, 0.001));
}

TEST_CASE("a row's pools, draft and prefix reach its scenario, as written out too") {
  const Measurements table = measurements_in(
      "model,gpu,input_tokens,output_tokens,input_range,per_token_ms,tp,dp_attention,ep,replicas,prefill_"
      "replicas,"
      "prefill_tp,speculation_tokens,speculation_acceptance,shared_prefix,batch_wait_iterations\n"
      "qwen3-30b-a3b,h100-sxm5,100,10,90-110,2,8,true,8,2,3,2,1,0.5,64,7\n"
      "qwen3-30b-a3b,h100-sxm5,100,10,,2,8,false,8,1,0,2,0,0.5,0,\n");
  const scenario::ScenarioSpec spec = scenario_of_case(table.cases[0], Catalog{}).spec;
  // 2 x 8 GPUs decode and 3 x 2 take in prompts.
  CHECK(spec.cluster.pools.front().count == 3);
  const Node written = write_scenario(spec, nullptr);
  for (const auto& [key, value] : {std::pair{"parallel.attention_dp", "8"},
                                   {"replicas", "2"},
                                   {"prefill.replicas", "3"},
                                   {"prefill.parallel.tp", "2"},
                                   {"speculation.tokens", "1"},
                                   {"speculation.acceptance", "0.5"},
                                   {"prefix_cache", "true"},
                                   {"requests.shared_prefix", "64"},
                                   {"requests.input_tokens.min", "90"},
                                   {"engine.batch_wait_iterations", "7"}}) {
    CHECK(written.nearest(std::string{"jobs.0.serve."} + key).text() == value);
  }
  const workload::ServeConfig plain = service_in(table.cases[1]);
  CHECK(plain.tp == 8);
  CHECK_FALSE((plain.prefill || plain.speculation || plain.prefix_cache));
}

TEST_CASE("a checkpoint's name gives its model and precision") {
  const auto model_of = [](std::string_view name) {
    return model_of_checkpoint(name, Catalog{}).value_or("");
  };
  CHECK(model_of("amd/Llama-3.3-70B-Instruct-FP8-KV") == "llama3-70b");
  CHECK(model_of("RedHatAI/Meta-Llama-3.1-8B-Instruct-quantized.w4a16") == "llama3-8b");
  CHECK(model_of("/hub/models--nvidia--DeepSeek-R1-0528-FP4/snapshots/1f/") == "deepseek-v3");
  CHECK(model_of("Qwen/Qwen3-32B-A9B-FP8") == "");
  CHECK(precision_of_checkpoint("/models/DeepSeek-R1-NVFP4") == "fp4");
  CHECK(precision_of_checkpoint("/fp8/Qwen3-32B") == "");
}

TEST_CASE("a serving row may give its model by its sizes, and may span nodes") {
  Measurements table = measurements_in("model,gpu,tp,pp,input_tokens,output_tokens,requests,layers,hidden,"
                                       "ffn_hidden,heads,kv_heads,vocab,gated_mlp\n"
                                       "llama3-8b,h100-sxm5,8,2,64,8,16,,,,,,,\n"
                                       "ours,h100-sxm5,8,2,64,8,16,32,4096,14336,32,8,128256,1\n"
                                       "unknown,h100-sxm5,1,1,64,8,16,,,,,,,\n");
  predict(table.cases, Catalog{});
  REQUIRE(table.cases[0].failure == "");
  CHECK(scenario_of_case(table.cases[0], Catalog{}).spec.cluster.pools.front().count == 2);
  CHECK(table.cases[1].predicted == table.cases[0].predicted);
  CHECK(table.cases[2].failure.find("'unknown' is not among the catalog's models") != std::string::npos);
}

} // namespace
} // namespace rackcast::validation
