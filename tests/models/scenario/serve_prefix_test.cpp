#include "tests/support/services.h"
#include "tests/support/temporary_folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <sstream>

namespace rackcast::scenario {
namespace {

Result run_cached(const std::string& keys) {
  return run(ideal_service("prefix_cache: true, " + keys));
}

TEST_CASE("a shared prefix is computed once, in whole pages and short of the last token") {
  const auto hits = [](const std::string& requests) {
    return served(run_cached("requests: {count: 10, output_tokens: 2, " + requests + "}"),
                  "prefix_cache.hit_tokens");
  };
  // Pages hold 32 tokens.
  CHECK(hits("concurrency: 1, input_tokens: 1000, shared_prefix: 650") == 9 * 640);
  CHECK(hits("concurrency: 1, input_tokens: 640, shared_prefix: 640") == 9 * 608);
  // Prompts in one pass find nothing computed yet.
  CHECK(hits("input_tokens: 100, shared_prefix: 64") == 0);

  const std::string keys = "max_batch_tokens: 1000, requests: {count: 10, input_tokens: 1000, shared_prefix: "
                           "960, output_tokens: 24}";
  const Result result = run_cached("kv_tokens: 1600, " + keys);
  CHECK(served(result, "prefix_cache.hit_rate") == near(9 * 960 / 10000.0));
  // The second pass takes the other nine prompts' 40 tokens. All then hold 960 + 10 x 64 tokens.
  CHECK(served(result, "batches") == 1 + 24);
  CHECK(served(result, "kv_cache.peak_fraction") == 1);
}

TEST_CASE("a trace's prefixes are evicted when room runs out, and routing can follow them") {
  // Three conversations take turns, in blocks of 512 tokens.
  std::string rows = "isl,osl,hash_ids\n";
  for (int request = 0; request < 12; ++request) {
    rows += fmt::format("1100,1,\"[{}, {}, {}]\"\n", request % 3, 10 + request % 3, 100 + request);
  }
  const TemporaryFolder folder;
  const std::string trace = "requests: {concurrency: 1, trace: " + folder.write("t.csv", rows).string();
  const auto hits = [&trace](const std::string& keys, const std::string& more = "") {
    return served(run_cached(keys + trace + more + "}"), "prefix_cache.hit_tokens");
  };
  CHECK(hits("") == 9 * 1024);
  CHECK(hits("kv_tokens: 1200, ") == 0);
  // In turn, each of two replicas has to learn all three.
  CHECK(hits("replicas: 2, routing: round_robin, ") == 6 * 1024);
  CHECK(hits("replicas: 2, routing: cache_aware, ") == 9 * 1024);
  CHECK(hits("prefill: {replicas: 2}, routing: cache_aware, ") == 9 * 1024);
  const Result groups = run(
      small_service("prefix_cache: true, routing: cache_aware, parallel: {attention_dp: 2}, " + trace + "}"),
      {{"jobs.0.serve.model.experts", "4"}});
  CHECK(served(groups, "prefix_cache.hit_tokens") == 9 * 1024);
  // A trace that goes round again stands for new conversations.
  CHECK(hits("", ", count: 24") == 2 * 9 * 1024);
  CHECK(warnings_of(run(small_service(trace + "}"))) ==
        doctest::Contains("set prefix_cache to true or false"));
}

TEST_CASE("cache-aware routing does not send every request to one replica") {
  const std::string keys =
      "replicas: 4, max_batch: 4, requests: {concurrency: 64, count: 640, input_tokens: 1000, "
      "shared_prefix: 900, output_tokens: 20}, routing: ";
  CHECK(served(run_cached(keys + "cache_aware"), "time_s") ==
        near(served(run_cached(keys + "least_loaded"), "time_s"), 0.1));
}

TEST_CASE("hashes that suit no size of block are refused only when they are needed") {
  const TemporaryFolder folder;
  const std::string trace = "requests: {trace: " +
                            folder
                                .write("t.jsonl", "{\"isl\": 64, \"osl\": 1, \"hash_ids\": [1, 2, 3, 4]}\n"
                                                  "{\"isl\": 64, \"osl\": 1, \"hash_ids\": [1, 2]}\n")
                                .string() +
                            "}";
  CHECK(message_of([&] { run_cached(trace); }) ==
        doctest::Contains("request 2 has 2 hash ids for 64 input tokens"));
  CHECK(served(run(small_service(trace)), "requests") == 2);
}

TEST_CASE("an unbounded cache finds every block of Mooncake's trace that came before" * needs_shared()) {
  const auto file = shared_path("samples/llm_requests/mooncake_conversation.jsonl");
  constexpr int count = 500;
  std::istringstream lines{read_text_file(file, 10)};
  std::set<int> seen;
  double found = 0;
  double all = 0;
  std::string line;
  for (int request = 0; request < count && std::getline(lines, line); ++request) {
    // What is left of a line is its time, its two lengths and its ids.
    std::ranges::replace_if(line, [](char letter) { return letter < '0' || letter > '9'; }, ' ');
    std::istringstream numbers{line};
    int unused = 0;
    int input = 0;
    numbers >> unused >> input >> unused;
    int known = 0;
    for (int id = 0; numbers >> id;) {
      known += seen.insert(id).second ? 0 : 512;
    }
    found += std::min(known, input - 1);
    all += input;
  }
  const Result result =
      run(small_service(fmt::format("prefix_cache: true, engine: {{kv_block_tokens: 1}}, kv_tokens: 1e7, "
                                    "requests: {{trace: '{}', concurrency: 1, count: {}}}",
                                    file.string(), count)),
          {{"jobs.0.serve.model.layers", "1"}});
  CHECK(all < 1e7);
  CHECK(served(result, "prefix_cache.hit_rate") == near(found / all));
}

} // namespace
} // namespace rackcast::scenario
