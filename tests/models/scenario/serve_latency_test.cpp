#include "tests/support/checks.h"
#include "tests/support/services.h"

#include <fmt/core.h>

namespace rackcast::scenario {
namespace {

TEST_CASE("a request's first token waits for the server to take it in, and prompts are tokenised in turn") {
  const auto first_tokens = [](std::string_view times, int count) {
    const Result result =
        run(small_service(fmt::format("engine: {{base: vllm, overlap_host: false, {}}}, "
                                      "requests: {{count: {}, input_tokens: 10000, output_tokens: 1}}",
                                      times, count)));
    return served(result, "first_token_s.max");
  };
  const double bare = first_tokens("request_time: 0s, tokenising_time: 0s", 1);
  // 10,000 tokens at 20 us take 0.2 s, in which the prompt before is long since computed.
  const std::string slow = "request_time: 30ms, tokenising_time: 20us";
  CHECK(first_tokens(slow, 1) == near(bare + 0.03 + 0.2, 1e-3));
  CHECK(first_tokens(slow, 3) == near(bare + 0.03 + 3 * 0.2, 1e-3));
}

TEST_CASE("a scheduler that overlaps admits a request one pass later than one that does not") {
  const auto passes_waited = [](bool overlap) {
    const Result result = run(small_service(
        fmt::format("engine: {{base: vllm, overlap_host: {}, request_time: 0s, tokenising_time: 0s, "
                    "iteration_time: 0s, sequence_time: 1us, launch_time: 1us}}, "
                    "requests: {{rate: 100/s, count: 200, input_tokens: 1, output_tokens: 200}}",
                    overlap)));
    return served(result, "queue_s.mean") / served(result, "per_token_s.mean");
  };
  // The GPU is always decoding, so a request comes half way through a pass on average.
  CHECK(passes_waited(false) == near(0.5, 0.15));
  CHECK(passes_waited(true) == near(1.5, 0.05));
}

TEST_CASE(
    "passes of many sizes, added up from plans of nearly their size, stay within 1% of each kernel run") {
  const std::string yaml =
      "cluster: {node: dgx-h100}\njobs:\n  - serve: {model: {base: mixtral-8x7b, layers: 1}, "
      "parallel: {tp: 2, attention_dp: 2, ep: 4}, "
      "requests: {concurrency: 1, count: 100, input_tokens: {min: 100, max: 2000}, output_tokens: 1}}\n";
  const Result quick = run(yaml);
  const Result exact = simulate(scenario_of(yaml), {.exact = true});
  CHECK(served(quick, "latency_s.mean") == near(served(exact, "latency_s.mean"), 0.01));
}

TEST_CASE("spreading experts wider does not lower what each GPU decodes") {
  const auto each_gpu = [](int gpus) {
    const Result result =
        run(fmt::format("cluster: {{node: gb200-nvl72, nodes: 4}}\njobs:\n"
                        "  - serve: {{model: {{base: deepseek-v3, layers: 16}}, precision: fp4, "
                        "parallel: {{attention_dp: {0}, ep: {0}}}, "
                        "requests: {{count: {1}, input_tokens: 8, output_tokens: 100}}}}\n",
                        gpus, 32 * gpus));
    return 32 / served(result, "per_token_s.mean");
  };
  // A GPU has the same requests, and a quarter of the experts' weights to read.
  CHECK(each_gpu(16) > 1.1 * each_gpu(4));
}

} // namespace
} // namespace rackcast::scenario
