#include "models/formats/logs/serving_benchmark.h"

#include "models/formats/logs/json_part.h"
#include "sim/io/format.h"
#include "sim/io/json_object.h"
#include "sim/settings/node.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace rackcast::formats {
namespace {

using BenchmarkCells = std::map<std::string, std::string>;

bool is_serving_result(std::string_view text) {
  return holds(text, "\"total_input_tokens\"") && holds(text, "\"output_throughput\"") &&
         holds(text, "\"completed\"");
}

/// Python writes `Infinity` and `NaN`, which JSON lacks. Each is put in quotes.
std::string without_python_numbers(std::string_view text) {
  std::string json;
  json.reserve(text.size());
  bool quoted = false;
  while (!text.empty()) {
    constexpr std::array<std::string_view, 3> words{"Infinity", "-Infinity", "NaN"};
    const auto* const word =
        quoted
            ? words.end()
            : std::ranges::find_if(words, [text](std::string_view each) { return text.starts_with(each); });
    const std::string_view taken =
        word != words.end() ? *word : text.substr(0, quoted && text.front() == '\\' ? 2 : 1);
    quoted = quoted != (taken == "\"");
    const std::string_view quote = word != words.end() ? "\"" : "";
    json.append(quote).append(taken).append(quote);
    text.remove_prefix(taken.size());
  }
  return json;
}

/// Zero for what is absent, not positive, or beyond any benchmark.
double benchmark_amount(const JsonPart& json, std::string_view path) {
  constexpr double largest = 1e15;
  const double amount = json.number(path).value_or(0);
  return amount > 0 && amount < largest ? amount : 0;
}

void set_amount(BenchmarkCells& cells, const std::string& column, double amount) {
  if (amount > 0) {
    cells[column] = fmt::format("{:.9g}", amount);
  }
}

/// With `tokens` drafted, a pass yields 1 + a + ... + a^tokens at an acceptance of a.
void set_speculation(BenchmarkCells& cells, double tokens, double tokens_a_pass) {
  set_amount(cells, "speculation_tokens", tokens);
  if (tokens < 1 || tokens_a_pass < 1) {
    return;
  }
  constexpr int halvings = 20;
  double low = 0;
  double high = 1;
  for (int step = 0; step < halvings; ++step) {
    const double middle = std::midpoint(low, high);
    ((1 - std::pow(middle, tokens + 1)) / (1 - middle) < tokens_a_pass ? low : high) = middle;
  }
  cells["speculation_acceptance"] = fmt::format("{:.4f}", low);
}

/// `--metadata` adds pairs of text, and `vllm bench sweep` adds the server's arguments.
void read_vllm_labels(const JsonPart& json, BenchmarkCells& cells) {
  constexpr std::array<std::string_view, 10> own{
      "date",       "endpoint_type", "backend",      "label",      "model_id",
      "run_number", "tokenizer_id",  "request_rate", "burstiness", "ramp_up_strategy"};
  static const std::map<std::string_view, std::string_view> columns_by_argument{
      {"tensor_parallel_size", "tp"},
      {"tp_size", "tp"},
      {"tp", "tp"},
      {"pipeline_parallel_size", "pp"},
      {"decode_replicas", "replicas"},
      {"max_num_seqs", "max_batch"},
      {"max_num_batched_tokens", "max_batch_tokens"},
      {"gpu_memory_utilization", "kv_fraction"},
      {"kv_cache_dtype", "kv_precision"},
      {"framework", "engine"}};
  constexpr std::size_t most_labels = 100;
  const simdjson::dom::object object = json.value.get_object().value_unsafe();
  for (const auto& [key, value] : object) {
    std::string name = lower_case(trim(key));
    std::ranges::replace_if(name, [](char letter) { return letter == '-' || letter == ' '; }, '_');
    const auto column = columns_by_argument.find(name);
    const bool is_argument = column != columns_by_argument.end();
    if (const std::string text = JsonPart{value}.text("");
        (is_argument || value.is_string()) && !text.empty() && text != "NaN" && !name.empty() &&
        std::ranges::count(own, name) == 0 && cells.size() < most_labels) {
      cells[is_argument ? std::string{column->second} : name] = text;
    }
  }
}

void read_vllm_run(const JsonPart& json, ServingBenchmark& run) {
  run.tool = "vllm";
  read_vllm_labels(json, run.cells);
  run.cells.try_emplace("model", json.text("/model_id"));
  if (const double drafts = benchmark_amount(json, "/spec_decode_num_drafts"); drafts > 0) {
    set_speculation(run.cells, std::round(benchmark_amount(json, "/spec_decode_draft_tokens") / drafts),
                    benchmark_amount(json, "/spec_decode_acceptance_length"));
  }
  if (run.cells.contains("rate") && json.has("/burstiness")) {
    if (const double shape = benchmark_amount(json, "/burstiness"); shape == 0) {
      run.cells["arrivals"] = "even";
    } else if (shape != 1) {
      set_amount(run.cells, "burstiness", shape);
    }
  }
  if (!json.text("/ramp_up_strategy").empty()) {
    run.doubt = "its rate ramps up";
  }
}

/// `servers` are alike, and `pool` is "prefill_" for those that only take in prompts.
void read_sglang_pool(const std::vector<JsonPart>& servers, const std::string& pool, BenchmarkCells& cells) {
  const JsonPart& server = servers.front();
  const int dp = std::max(server.index("/dp_size", 1), 1);
  // With data-parallel attention, tp_size counts all of a stage's ranks. Without, dp_size counts replicas.
  const int groups = server.text("/enable_dp_attention") == "true" ? dp : 1;
  const int tp = server.index("/tp_size") / groups;
  const int replicas_each = dp / groups;
  set_amount(cells, pool + "tp", tp);
  set_amount(cells, pool + "attention_dp", groups);
  set_amount(cells, pool + "replicas", static_cast<double>(servers.size()) * replicas_each);
  set_amount(cells, pool + "pp", server.index("/pp_size"));
  set_amount(cells, pool + "ep", server.index("/ep_size"));
  set_amount(cells, pool + "max_batch",
             std::floor(benchmark_amount(server, "/max_running_requests") / groups));
  // The server has already divided this one among the groups.
  set_amount(cells, pool + "max_batch_tokens", benchmark_amount(server, "/chunked_prefill_size"));
}

void read_sglang_server(const JsonPart& json, ServingBenchmark& run) {
  BenchmarkCells& cells = run.cells;
  std::vector<JsonPart> servers = json.items("/server_info/decode");
  if (servers.empty() && json.has("/server_info/model_path")) {
    servers.push_back({json.value.at_pointer("/server_info").value_unsafe()});
  }
  if (servers.empty()) {
    return;
  }
  read_sglang_pool(servers, "", cells);
  if (const std::vector<JsonPart> prefill = json.items("/server_info/prefill"); !prefill.empty()) {
    read_sglang_pool(prefill, "prefill_", cells);
  }
  const JsonPart& server = servers.front();
  run.describes_server = server.has("/quantization");
  cells["engine"] = "sglang";
  cells["engine_version"] = server.text("/version");
  cells["model"] = server.text("/model_path");
  cells["quantization"] = server.text("/quantization");
  cells["kv_precision"] = server.text("/kv_cache_dtype");
  set_amount(cells, "kv_fraction", benchmark_amount(server, "/mem_fraction_static"));
  if (benchmark_amount(server, "/max_total_tokens") > 0) {
    set_amount(cells, "kv_tokens", benchmark_amount(server, "/max_total_num_tokens"));
  }
  struct Flag {
    std::string_view argument;
    std::string_view value;
    std::string_view column;
  };
  constexpr std::array turned_off{Flag{"/disable_cuda_graph", "true", "cuda_graphs"},
                                  Flag{"/disable_overlap_schedule", "true", "overlap_host"},
                                  Flag{"/chunked_prefill_size", "-1", "chunked_prefill"},
                                  Flag{"/enable_mixed_chunk", "true", "prompts_first"}};
  for (const Flag& flag : turned_off) {
    if (server.text(flag.argument) == flag.value) {
      cells[std::string{flag.column}] = "false";
    }
  }
  if (!server.text("/speculative_algorithm").empty()) {
    set_speculation(cells, server.index("/speculative_num_steps"), benchmark_amount(json, "/accept_length"));
    run.doubt = cells.contains("speculation_tokens") && server.index("/speculative_eagle_topk") <= 1
                    ? run.doubt
                    : "its draft is not one chain of tokens";
  }
}

void read_sglang_run(const JsonPart& json, ServingBenchmark& run) {
  run.tool = "sglang";
  read_sglang_server(json, run);
  const std::string dataset = json.text("/dataset_name");
  for (const std::string side : {"input", "output"}) {
    const double most = benchmark_amount(json, fmt::format("/random_{}_len", side));
    const double least = std::max(1.0, std::floor(most * benchmark_amount(json, "/random_range_ratio")));
    // A chat template lengthens prompts, and an answer may stop early.
    const double mean = to_real(run.cells[side + "_tokens"]).value_or(0);
    if (dataset.starts_with("random") && least <= mean && mean <= most) {
      run.cells[side + "_range"] = fmt::format("{:.0f}-{:.0f}", least, most);
    }
  }
  if (json.text("/request_rate") == "trace") {
    run.doubt = "its requests came at a trace's times";
  } else if (benchmark_amount(json, "/total_input_vision_tokens") > 0) {
    run.doubt = "its prompts hold images";
  } else if (holds(dataset, "shared-prefix") || dataset == "mooncake") {
    run.doubt = "its prompts share prefixes that the file does not give";
  }
}

/// Older scripts count an empty answer as completed. The list shows it to have failed.
void read_listed_lengths(const JsonPart& json, ServingBenchmark& run) {
  const std::vector<JsonPart> inputs = json.items("/input_lens");
  const std::vector<JsonPart> outputs = json.items("/output_lens");
  if (inputs.empty() || inputs.size() != outputs.size()) {
    return;
  }
  std::string lengths;
  run.answered = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const double output = benchmark_amount(outputs[i], ""); output > 0) {
      lengths += fmt::format("{}{:.0f}:{:.0f}", run.answered++ > 0 ? " " : "",
                             std::max(1.0, benchmark_amount(inputs[i], "")), output);
    }
  }
  run.failed = std::max(run.failed, std::ssize(inputs) - run.answered);
  run.cells["lengths"] = std::move(lengths);
}

void read_benchmark_requests(const JsonPart& json, const Position& position, ServingBenchmark& run) {
  for (const char* key : {"completed", "total_input_tokens", "total_output_tokens", "output_throughput"}) {
    const std::string path = std::string{"/"} + key;
    if (json.number(path) != benchmark_amount(json, path)) {
      position.fail(
          fmt::format("'{}' is missing or is no amount; give the file as the benchmark wrote it", key));
    }
  }
  const double completed = benchmark_amount(json, "/completed");
  run.answered = std::llround(completed);
  run.failed = std::llround(
      std::max(benchmark_amount(json, "/failed"), benchmark_amount(json, "/num_prompts") - completed));
  read_listed_lengths(json, run);
  set_amount(run.cells, "requests", static_cast<double>(run.answered));
  for (const std::string side : {"input", "output"}) {
    const double total = benchmark_amount(json, fmt::format("/total_{}_tokens", side));
    set_amount(run.cells, side + "_tokens", std::max(1.0, total / std::max(completed, 1.0)));
  }
  for (const auto& [column, key] : {std::pair{"rate", "request_rate"}, {"concurrency", "max_concurrency"}}) {
    const std::string path = std::string{"/"} + key;
    const std::string text = json.text(path);
    const bool is_unlimited = text.empty() || text == "inf" || text == "Infinity" || text == "trace";
    if (!is_unlimited && !(json.number(path) && begins_with_digit(text))) {
      position.fail(fmt::format("'{}' is no amount; give the file as the benchmark wrote it", key));
    }
    set_amount(run.cells, column, benchmark_amount(json, path));
  }
}

ServingBenchmark read_serving_run(const JsonPart& json, const Position& position) {
  ServingBenchmark run{.line = position.line};
  read_benchmark_requests(json, position, run);
  // No label may stand in for what the benchmark did.
  const BenchmarkCells requests = run.cells;
  json.has("/dataset_name") && !json.has("/model_id") ? read_sglang_run(json, run) : read_vllm_run(json, run);
  for (const auto& [column, cell] : requests) {
    run.cells[column] = cell;
  }
  // `openai` and the like name a protocol, which any engine may speak.
  if (const std::string backend = json.text("/backend"); !backend.starts_with("openai")) {
    run.cells.try_emplace("engine", backend.starts_with("sglang") ? "sglang"
                                    : backend.starts_with("vllm") ? "vllm"
                                                                  : backend);
  }
  std::erase_if(run.cells, [](const auto& cell) { return cell.second.empty(); });
  run.output_tokens_per_s = benchmark_amount(json, "/output_throughput");
  for (const std::string statistic : {"mean", "median", "p90", "p95", "p99"}) {
    const ServingBenchmark::Times times{benchmark_amount(json, fmt::format("/{}_ttft_ms", statistic)),
                                        benchmark_amount(json, fmt::format("/{}_tpot_ms", statistic))};
    if (times.first_token_ms > 0 || times.per_token_ms > 0) {
      run.times[statistic == "median" ? "p50" : statistic] = times;
    }
  }
  return run;
}

} // namespace

std::string ServingBenchmark::failure() const {
  return answered == 0
             ? "no request was answered"
             : fmt::format("{} of {} failed", format_count(failed), counted(answered + failed, "request"));
}

std::vector<ServingBenchmark> parse_serving_benchmarks(std::string_view text, const std::string& file) {
  std::vector<ServingBenchmark> runs;
  const auto source = std::make_shared<const Source>(Source{file});
  simdjson::dom::parser parser;
  for (LineCursor cursor{is_serving_result(text) ? text : ""}; cursor.skip_to_object();) {
    const Position position{source, cursor.line, 1};
    std::string_view rest = cursor.rest;
    const std::optional<std::string_view> whole = take_json_object(rest);
    const std::string_view written = whole.value_or(cursor.rest);
    if (is_serving_result(written) || (!whole && !runs.empty())) {
      simdjson::dom::element root;
      if (!whole || parser.parse(without_python_numbers(written)).get(root) != simdjson::SUCCESS) {
        position.fail("this benchmark's result is cut off or is not valid JSON; remove it, or run it again");
      }
      // Another program's file may hold a result somewhere inside.
      if (const JsonPart json{root}; json.has("/total_input_tokens")) {
        runs.push_back(read_serving_run(json, position));
      }
    }
    cursor.skip(written.size());
  }
  return runs;
}

void report_serving_benchmarks(const std::vector<ServingBenchmark>& runs, const Record& facts) {
  facts.set("tool", runs.front().tool);
  facts.set("runs", runs.size());
  for (const char* column : {"model", "engine"}) {
    if (runs.front().cells.contains(column)) {
      facts.set(column, runs.front().cells.at(column));
    }
  }
  double answered = 0;
  double failed = 0;
  for (const ServingBenchmark& run : runs) {
    answered += static_cast<double>(run.answered);
    failed += static_cast<double>(run.failed);
  }
  facts.set("answered_requests", answered);
  facts.set("failed_requests", failed);
}

} // namespace rackcast::formats
