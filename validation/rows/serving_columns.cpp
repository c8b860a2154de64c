#include "validation/rows/serving_columns.h"

#include "sim/io/strings.h"

#include <algorithm>

namespace rackcast::validation {
namespace {

/// What a checkpoint's name may add to its model's, and the precision that it then states.
struct CheckpointTag {
  std::string_view word;
  std::string_view precision;
};
/// Of two tags in one name, the earlier here gives the precision.
constexpr auto checkpoint_tags = std::to_array<CheckpointTag>(
    {{"mxfp4", "mxfp4"}, {"nvfp4", "fp4"}, {"fp4", "fp4"},    {"int4", "int4"}, {"w4a16", "int4"},
     {"fp8", "fp8"},     {"int8", "int8"}, {"awq", "int4"},   {"gptq", "int4"}, {"w8a8", "int8"},
     {"bf16", "bf16"},   {"fp16", "fp16"}, {"quantized", ""}, {"dynamic", ""},  {"block", ""},
     {"kv", ""},         {"instruct", ""}, {"chat", ""},      {"it", ""},       {"hf", ""},
     {"preview", ""},    {"thinking", ""}});

/// The part of a path or a repository's name that names the model, in lower case.
std::string checkpoint_stem(std::string_view checkpoint) {
  const std::string lowered = lower_case(checkpoint);
  // The Hugging Face cache keeps a model in models--OWNER--NAME/snapshots/HASH.
  const std::vector<std::string_view> parts =
      words_of(std::string_view{lowered}.substr(0, lowered.find("/snapshots/")), "/");
  const std::string_view last = parts.empty() ? "" : parts.back();
  return std::string{holds(last, "--") ? last.substr(last.rfind("--") + 2) : last};
}

bool is_checkpoint_tag(std::string_view word) {
  constexpr std::size_t release_date_digits = 4;
  const bool is_release = word.size() == release_date_digits && to_index(word);
  return is_release || std::ranges::count(checkpoint_tags, word, &CheckpointTag::word) > 0;
}

/// The row's rate times the time to a whole answer. Zero if it lacks a plain rate or a time per token.
double in_flight_at_rate(const Row& row) {
  const double decoding_ms = row.get<double>("output_tokens") * row.get_or("per_token_ms", 0.0);
  const double seconds = (row.get_or("first_token_ms", 0.0) + decoding_ms) / 1000;
  return decoding_ms > 0 ? to_real(row.plain_text("rate")).value_or(0) * seconds : 0;
}

} // namespace

Statistic statistic_of(const Row& row) {
  return row.get_or("statistic", Statistic::mean);
}

double figure_of(const workload::LatencySpread& spread, Statistic statistic) {
  return std::array{spread.mean, spread.p50, spread.p90, spread.p95, spread.p99, spread.max}.at(
      static_cast<std::size_t>(statistic));
}

std::span<const ServingColumn> serving_columns() {
  static constexpr auto columns = std::to_array<ServingColumn>({
      {"tp", "parallel.tp"},
      {"pp", "parallel.pp"},
      {"ep", "parallel.ep"},
      {"attention_dp", "parallel.attention_dp", "1"},
      {"replicas", "replicas"},
      {"precision", "precision"},
      {"weights", "weights"},
      {"kv_precision", "kv_precision"},
      {"kv_tokens", "kv_tokens"},
      {"max_batch", "max_batch"},
      {"max_batch_tokens", "max_batch_tokens"},
      {"prefix_cache", "prefix_cache"},
      {"speculation_tokens", "speculation.tokens", "0"},
      {"speculation_acceptance", "speculation.acceptance"},
      {"prefill_replicas", "prefill.replicas", "0"},
      {"prefill_tp", "prefill.parallel.tp"},
      {"prefill_pp", "prefill.parallel.pp"},
      {"prefill_ep", "prefill.parallel.ep"},
      {"prefill_attention_dp", "prefill.parallel.attention_dp"},
      {"prefill_max_batch", "prefill.max_batch"},
      {"prefill_max_batch_tokens", "prefill.max_batch_tokens"},
      {"requests", "requests.count"},
      {"concurrency", "requests.concurrency"},
      {"rate", "requests.rate", "inf"},
      {"arrivals", "requests.arrivals"},
      {"burstiness", "requests.burstiness", "1"},
      {"shared_prefix", "requests.shared_prefix", "0"},
  });
  return columns;
}

std::vector<std::string> steering_serving_columns(const Catalog& catalog) {
  const std::vector<std::string_view> others = words_of(
      "model engine dp_attention input_tokens output_tokens input_range output_range lengths statistic "
      // The hardware.
      "gpu gpus_per_node intra nvlink_domain pcie_generation fabric nic_gbps nics_per_node nics_used racks "
      "routing "
      // A model's sizes.
      "layers hidden ffn_hidden heads kv_heads head_dim vocab gated_mlp tied_embeddings mtp_layers "
      "sliding_window sliding_window_every parallel_block experts top_k expert_ffn_hidden dense_layers "
      "moe_layer_every router_groups router_group_top_k shared_expert_ffn_hidden mla kv_lora_rank "
      "q_lora_rank qk_rope_dim qk_nope_dim v_head_dim");
  std::vector<std::string> columns;
  for (const ServingColumn& column : serving_columns()) {
    columns.emplace_back(column.name);
  }
  columns.insert(columns.end(), others.begin(), others.end());
  catalog::EngineSpec engine;
  const Keys engine_keys = keys_of(engine, catalog);
  for (const Key& key : engine_keys.all()) {
    columns.emplace_back(key.name);
  }
  return columns;
}

std::vector<std::string> unread_serving_columns(const Table& table, const Catalog& catalog) {
  std::vector<std::string> known = steering_serving_columns(catalog);
  known.insert(known.end(), {"first_token_ms", "per_token_ms", "output_tokens_per_s", "source", "run", "case",
                             "group", "notes", "graded", "ungraded_because", "host", "hosts", "device"});
  std::vector<std::string> unread;
  for (const std::string& column : table.columns) {
    const auto is_it = [&column](std::string_view name) { return same_name(name, column); };
    if (std::ranges::none_of(known, is_it) && !lower_case(column).starts_with("predicted") &&
        std::ranges::any_of(table.rows, [&column](const Row& row) { return row.has(column); })) {
      unread.push_back(column);
    }
  }
  return unread;
}

std::optional<std::string> model_of_checkpoint(std::string_view checkpoint, const Catalog& catalog) {
  const std::string stem = checkpoint_stem(checkpoint);
  std::string_view name = stem;
  name.remove_prefix(name.starts_with("meta-llama-3.") ? std::string_view{"meta-"}.size() : 0);
  for (;;) {
    for (const char* variant : {"", "-instruct", "-it", "-hf", "-bf16", "-v0.1"}) {
      if (auto found = catalog.lookup(catalog::ModelShape::section, std::string{name} + variant)) {
        return found;
      }
    }
    const std::size_t gap = name.find_last_of("-_.");
    if (gap == std::string_view::npos || !is_checkpoint_tag(name.substr(gap + 1))) {
      return std::nullopt;
    }
    name = name.substr(0, gap);
  }
}

std::string_view precision_of_checkpoint(std::string_view checkpoint) {
  const std::string stem = checkpoint_stem(checkpoint);
  const std::vector<std::string_view> words = words_of(stem, "-_.");
  const auto* const tag = std::ranges::find_first_of(checkpoint_tags, words, {}, &CheckpointTag::word);
  return tag == checkpoint_tags.end() ? "" : tag->precision;
}

bool comes_at_a_rate(const Row& row) {
  if (!row.has("rate") || same_name(row.text("rate"), "inf")) {
    return false;
  }
  const double in_flight = in_flight_at_rate(row);
  return !row.has("concurrency") || (in_flight > 0 && in_flight <= row.get<double>("concurrency"));
}

double requests_in_flight(const Row& row) {
  constexpr double unstated_requests = 1000;
  const double most = row.get_or("concurrency", row.get_or("requests", unstated_requests));
  const double at_rate = in_flight_at_rate(row);
  return at_rate > 0 ? std::min(at_rate, most) : most;
}

} // namespace rackcast::validation
