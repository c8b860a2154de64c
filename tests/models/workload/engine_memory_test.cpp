#include "sim/io/csv_records.h"
#include "tests/models/workload/served_jobs.h"

#include <fmt/core.h>

#include <cmath>
#include <map>

namespace rackcast::workload {
namespace {

using doctest::Contains;

constexpr double mib = 1 << 20;
constexpr double gib = 1 << 30;
/// Llama 3 8B without its norms: 32 layers, an embedding and an output layer, in 16 bits.
constexpr double llama_bytes = 2 * (32 * 4096.0 * (6144 + 4096 + 3 * 14336) + 2 * 4096.0 * 128256);
constexpr double h100_bytes = 81559 * mib;
constexpr double h100_reserve = 1.5 * gib;

double cache_bytes_of(const std::string& keys) {
  return JobOnGpu{"model: llama3-8b, " + keys}.sizing().kv_bytes;
}

TEST_CASE("vLLM's fraction is of the whole GPU, and pays for a profiled pass and for NCCL") {
  const double sampling = 14.0 * 1024 * 128256 + 2 * 8192 * 4096;
  // The CUDA context is not counted, but as much again is on NVLink.
  CHECK(cache_bytes_of("engine: vllm") ==
        near(0.9 * h100_bytes - (h100_reserve - 512 * mib) - llama_bytes - sampling, 1e-4));
  CHECK(cache_bytes_of("engine: {base: vllm, kv_fraction: 0.5}, parallel: {tp: 2}") ==
        near(0.5 * h100_bytes - h100_reserve - llama_bytes / 2 - sampling - 2 * 544 * mib, 1e-4));
  // With few sequences to sample, the MLP has the peak.
  const ReplicaSizing few = JobOnGpu{"model: llama3-8b, engine: vllm, max_batch: 8"}.sizing();
  CHECK(few.activation_bytes == near(2 * 8192.0 * (3 * 4096 + 3 * 14336)));
}

TEST_CASE("a draft takes weights and cache, and adds no rows to the sampler") {
  const std::string job = "model: {base: llama3-8b, mtp_layers: 1}, engine: {base: vllm, logit_bytes: 39}";
  const ReplicaSizing plain = JobOnGpu{job}.sizing();
  const ReplicaSizing drafted = JobOnGpu{job + ", speculation: {tokens: 3, acceptance: 0.8}"}.sizing();
  CHECK(drafted.activation_bytes == plain.activation_bytes);
  CHECK(drafted.cache.token_bytes() == near(plain.cache.token_bytes() * 33 / 32));
  CHECK(drafted.weight_bytes > plain.weight_bytes);
  CHECK(drafted.bytes() == near(plain.bytes(), 1e-4));
}

TEST_CASE("a fraction of the free memory is of what weights and activations leave") {
  for (const char* engine : {"tensorrt-llm", "vllm"}) {
    const ReplicaSizing sizing =
        JobOnGpu{fmt::format("model: llama3-8b, engine: {{base: {}, kv_fraction_of: free}}", engine)}
            .sizing();
    CHECK(sizing.kv_bytes ==
          near(0.9 * (h100_bytes - h100_reserve - llama_bytes - sizing.activation_bytes), 1e-4));
  }
}

TEST_CASE("SGLang's fraction covers the weights and the cache, and by default leaves its own margin") {
  const double at_start = h100_bytes - h100_reserve;
  CHECK(cache_bytes_of("engine: {base: sglang, kv_fraction: 0.8}") ==
        near(0.8 * at_start - llama_bytes, 1e-4));
  const double margin = (512 + 1.5 * 8192 + 2 * 256 + 128) * mib;
  CHECK(cache_bytes_of("engine: sglang") == near((1 - margin / h100_bytes) * at_start - llama_bytes, 1e-4));
  CHECK(cache_bytes_of("engine: sglang, max_batch_tokens: 2048") ==
        near((1 - 10 * gib / h100_bytes) * at_start - llama_bytes, 1e-4));
  CHECK(JobOnGpu{"model: llama3-8b, engine: {base: sglang, kv_fraction: 1}"}.sizing().bytes() ==
        near(at_start, 1e-4));
}

TEST_CASE("an engine's limits follow the GPU, unless they are given") {
  const auto limits = [](const std::string& keys, const std::string& gpu) {
    const JobOnGpu job{"model: qwen3-0.6b, " + keys, gpu};
    const ReplicaSizing sizing = job.sizing();
    return std::array<std::int64_t, 3>{sizing.max_batch, sizing.max_batch_tokens,
                                       job.config.engine.graph_batches.back()};
  };
  using Limits = std::array<std::int64_t, 3>;
  CHECK(limits("engine: vllm", "h100-sxm5") == Limits{1024, 8192, 512});
  CHECK(limits("engine: vllm", "a100-sxm4-80gb") == Limits{256, 2048, 512});
  CHECK(limits("engine: vllm", "l40s") == Limits{256, 2048, 512});
  CHECK(limits("engine: {base: vllm, most_batch: 512, least_batch_tokens: 4096}", "l40s") ==
        Limits{512, 4096, 512});
  CHECK(limits("engine: {base: vllm, most_batch_tokens: 4096}", "b200") == Limits{1024, 4096, 512});
  CHECK(limits("engine: sglang", "l4") == Limits{2048, 2048, 24});
  CHECK(limits("engine: sglang, parallel: {tp: 4}", "l40s") == Limits{2048, 4096, 160});
  CHECK(limits("engine: sglang", "h200-sxm") == Limits{2048, 8192, 256});
  CHECK(limits("engine: {base: sglang, most_graph_batch: 100}", "b200") == Limits{2048, 16384, 100});
}

TEST_CASE("a model that does not fit is told a split that does") {
  const auto advice = [](const std::string& keys) {
    return message_of<CannotFinish>([&] { std::ignore = JobOnGpu{keys}.sizing(); });
  };
  CHECK(advice("model: llama3-70b, engine: vllm") == Contains("try tp 2"));
  CHECK(advice("model: llama3-70b, engine: {base: vllm, kv_fraction: 0.8}") == Contains("try tp 4"));
  CHECK(advice("model: llama3-8b, engine: {base: vllm, kv_fraction: 0.2}") ==
        Contains("raise engine.kv_fraction"));
  // Of 671 GB, each GPU has 19 GB whole and its share of the experts.
  CHECK(advice("model: deepseek-v3, precision: fp8, max_batch: 64, max_batch_tokens: 1024, "
               "parallel: {attention_dp: 4, ep: 4}") == Contains("try attention_dp 16 with ep 16"));
}

TEST_CASE("each window keeps its own length") {
  for (const auto& [first, second] : {std::pair{32, 320}, {320, 32}}) {
    CacheLayout cache;
    cache.add({.window_bytes = 10, .window = first}, 1);
    cache.add({.full_bytes = 10}, 1);
    cache.add({.window_bytes = 10, .window = second}, 1);
    cache.add({.window_bytes = 10, .window = first}, 1);
    CHECK(cache.room_for(1600, 16) == near((1600 + 2 * (first + 16) + second + 16) / 4.0));
  }
}

TEST_CASE("with separate pools, a sequence counts for the one that it fills soonest") {
  const auto sequences = [](const std::string& layers, int length) {
    const ReplicaSizing sizing = JobOnGpu{"engine: sglang, model: " + small_model(layers)}.sizing();
    return sizing.kv_blocks / sizing.cache.room_for(length, 1) / sizing.kv_bytes;
  };
  // For each byte of cache. A token takes 1,024 bytes in a layer, and two layers of four have a window.
  const std::string windows = ", sliding_window: 100, sliding_window_every: 2";
  const double full_tokens = 1 / (2048 + 0.8 * 2048);
  CHECK(sequences(windows, 1000) / full_tokens == near(1.0 / 1000));
  CHECK(sequences(windows, 50) / full_tokens == near(0.8 / 50));
  // Two layers have 8 states of 128 x 128 in FP32.
  const std::string states = ", mixers: [lightning, full], recurrent: {heads: 8}";
  CHECK(sequences(states, 10) * (2 * 8 * 128 * 128 * 4) == near(0.9 / 1.9));
  CHECK(sequences(states, 100'000) * (2048.0 * 100'000) == near(1 / 1.9));
}

TEST_CASE("latent attention's cache is whole on every rank") {
  for (const int tp : {1, 4}) {
    const JobOnGpu job{fmt::format("engine: vllm, model: {}, parallel: {{tp: {}}}", with_latent, tp)};
    CHECK(job.sizing().cache.token_bytes() == 4 * (64 + 16) * 2);
  }
}

TEST_CASE("the cache is near the size that engines have logged") {
  const std::string qwen2 =
      "{{layers: {}, hidden: {}, heads: {}, kv_heads: {}, ffn_hidden: {}, vocab: 152064, gated_mlp: true}}";
  const std::map<std::string, std::string> uncatalogued{
      {"qwen2-7b", fmt::format(fmt::runtime(qwen2), 28, 3584, 28, 4, 18944)},
      {"qwen2-14b", fmt::format(fmt::runtime(qwen2), 48, 5120, 40, 8, 13824)},
      {"qwen2-72b", fmt::format(fmt::runtime(qwen2), 80, 8192, 64, 8, 29568)}};
  const CsvRecords table =
      read_csv_records(read_text_file(source_path("tests/fixtures/logged_caches.csv"), 1), ',', nullptr, 100);
  REQUIRE(table.size() > 40);
  for (const auto& [line, cells] : std::span{table}.subspan(1)) {
    std::map<std::string, std::string> row;
    for (std::size_t column = 0; column < cells.size(); ++column) {
      row[table.front().second[column]] = cells[column];
    }
    const std::string keys =
        fmt::format("model: {}, engine: {{base: {}, kv_fraction: {}{}}}, parallel: {{tp: {}, pp: {}}}{}{}",
                    uncatalogued.contains(row["model"]) ? uncatalogued.at(row["model"]) : row["model"],
                    row["engine"], row["kv_fraction"], row["sorts"] == "1" ? ", logit_bytes: 39" : "",
                    row["tp"], row["pp"], row["keys"].empty() ? "" : ", ", row["keys"]);
    const double logged = std::stod(row["cache_gib"]);
    const double error = JobOnGpu{keys, row["gpu"]}.sizing().kv_bytes / gib - logged;
    INFO(row["gpu"], " ", keys, ": logged ", logged, " GiB, error ", error);
    constexpr double worst_miss_gib = 5;
    CHECK(std::abs(error) <= (row["misses_because"].empty() ? std::max(0.08 * logged, 0.5) : worst_miss_gib));
  }
}

} // namespace
} // namespace rackcast::workload
