#include "validation/rows/table_kind.h"

#include "models/workload/serving/serve_outcome.h"
#include "models/workload/synthetic/collective_job.h"
#include "models/workload/training/train_job.h"
#include "sim/io/format.h"
#include "validation/rows/rows.h"
#include "validation/rows/serving_columns.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::validation {
namespace {

constexpr Output time_output{"time_us", [](const workload::JobOutcome& job) { return job.seconds(); }, 1e6,
                             "time_s"};
/// Where groups run at once, nccl-tests prints their mean time, which the job outlasts if they differ.
constexpr Output collective_time_output{
    "time_us",
    [](const workload::JobOutcome& job) {
      return job.as<workload::CollectiveOutcome>().calls.front().time.seconds();
    },
    1e6, "time_s"};
constexpr Output step_output{
    "step_time_s", [](const workload::JobOutcome& job) { return job.as<workload::TrainOutcome>().step_s; }, 1,
    "step_time_s"};
constexpr Output flops_output{
    "tflops_per_gpu",
    [](const workload::JobOutcome& job) { return job.as<workload::TrainOutcome>().flops_per_gpu_per_s; },
    1e-12, "flops_per_gpu_per_s", true};
/// PyTorch and nvidia-smi print powers of two, which the sources call GB.
constexpr Output memory_output{
    "peak_memory_gb",
    [](const workload::JobOutcome& job) { return job.as<workload::TrainOutcome>().memory.total(); }, 0x1p-30,
    "memory.peak_bytes"};
constexpr Output tokens_output{
    "output_tokens_per_s",
    [](const workload::JobOutcome& job) { return job.as<workload::ServeOutcome>().output_tokens_per_s; }, 1,
    "output_tokens_per_s"};
constexpr Output first_token_output{
    .column = "first_token_ms",
    .scale = 1e3,
    .shown_as = "first_token_s",
    .spread = [](const workload::JobOutcome& job) -> const workload::LatencySpread& {
      return job.as<workload::ServeOutcome>().first_token;
    }};
constexpr Output per_token_output{
    .column = "per_token_ms",
    .scale = 1e3,
    .shown_as = "per_token_s",
    .spread = [](const workload::JobOutcome& job) -> const workload::LatencySpread& {
      return job.as<workload::ServeOutcome>().per_token;
    }};
constexpr Output token_bandwidth_output{
    .column = "bandwidth_gb_s",
    .figure =
        [](const workload::JobOutcome& job) { return job.as<workload::CollectiveOutcome>().token_bandwidth; },
    .scale = 1e-9,
    .shown_as = "experts.bandwidth_bytes_per_s",
    .is_rate = true};

std::vector<std::string> missing_columns(const TableKind& kind, const Table& table) {
  std::vector<std::string> missing;
  for (const std::string_view column : kind.columns) {
    if (!table.has_column(column)) {
      missing.push_back(fmt::format("'{}'", column));
    }
  }
  return missing;
}

bool is_of_kind(const Table& table, const TableKind& kind) {
  const auto is_there = [&table](std::string_view column) { return table.has_column(column); };
  return std::ranges::all_of(kind.columns, is_there) &&
         (kind.marks.empty() || std::ranges::any_of(kind.marks, is_there));
}

} // namespace

double Output::value(const workload::JobOutcome& job, const Row& row) const {
  return scale * (spread != nullptr ? figure_of(spread(job), statistic_of(row)) : figure(job));
}

std::string Output::place_in_result(const Row& row) const {
  return spread != nullptr ? fmt::format("{}.{}", shown_as, name_of(statistic_of(row)))
                           : std::string{shown_as};
}

std::span<const Output> TableKind::outputs_of(const Table& table) const {
  return std::span{outputs}.subspan(outputs[0].is_optional && !table.has_column(outputs[0].column) ? 1 : 0);
}

std::string_view TableKind::size_of(const Row& row) const {
  if (!row.has(sizes.column)) {
    return {};
  }
  return sizes
      .names[std::ranges::upper_bound(sizes.limits, row.get<double>(sizes.column)) - sizes.limits.begin()];
}

std::span<const TableKind> table_kinds() {
  constexpr TableKind::Sizes by_time{"time_us", {100, 1000}, {"under 100 us", "0.1 to 1 ms", "1 ms and up"}};
  constexpr TableKind::Sizes by_bytes{
      "bytes", {0x1p20, 0x1p26}, {"under 1 MiB", "1 to 64 MiB", "64 MiB and up"}};
  constexpr TableKind::Sizes by_gpus{"gpus", {9, 257}, {"up to 8 GPUs", "9 to 256 GPUs", "over 256 GPUs"}};
  constexpr TableKind::Sizes by_prompt{
      "input_tokens", {1000, 4096}, {"prompts under 1,000", "1,000 to 4,095", "4,096 and up"}};
  constexpr TableKind::Sizes by_ranks{"ranks", {9, 33}, {"up to 8 ranks", "9 to 32 ranks", "over 32 ranks"}};
  static const std::vector<TableKind> kinds{
      {"serving_latency",
       {"model", "gpu", "input_tokens", "output_tokens"},
       serving_latency_row,
       {tokens_output, first_token_output, per_token_output},
       by_prompt,
       {"first_token_ms", "per_token_ms", "statistic"}},
      {"serving", {"model", "gpu", "input_tokens", "output_tokens"}, serving_row, {tokens_output}, by_prompt},
      {"gemm", {"gpu", "m", "n", "k"}, gemm_row, {time_output}, by_time},
      {"attention", {"gpu", "heads", "seq_q", "seq_kv", "head_dim"}, attention_row, {time_output}, by_time},
      {"memory", {"gpu", "kernel", "bytes_moved"}, memory_row, {time_output}, by_time},
      {"collectives", {"gpu", "op", "ranks", "bytes"}, collective_row, {collective_time_output}, by_bytes},
      {"expert_dispatch",
       {"gpu", "op", "ranks", "tokens_per_rank"},
       expert_dispatch_row,
       {time_output, token_bandwidth_output},
       by_ranks},
      {"training",
       {"gpu", "gpus", "layers", "hidden", "seq_len", "global_batch"},
       training_row,
       {flops_output, step_output, memory_output},
       by_gpus},
      {"ddp_scaling",
       {"gpu", "gpus", "model", "micro_batch", "grad_accum"},
       ddp_scaling_row,
       {step_output},
       by_gpus}};
  return kinds;
}

const TableKind* find_kind(const Table& table) {
  // rackcast-capture's GEMMs beside a partner or in a long run have a gemm table's sizes, but are no plain
  // rows.
  if (table.has_column("together_us") || table.has_column("gemm_us")) {
    return nullptr;
  }
  const auto found = std::ranges::find_if(
      table_kinds(), [&table](const TableKind& kind) { return is_of_kind(table, kind); });
  return found == table_kinds().end() ? nullptr : &*found;
}

const TableKind& kind_of(const Table& table) {
  if (const TableKind* kind = find_kind(table)) {
    return *kind;
  }
  const auto columns_found = [&table](const TableKind& kind) {
    return kind.marks.empty() ? kind.columns.size() - missing_columns(kind, table).size() : 0;
  };
  const TableKind& nearest = *std::ranges::max_element(table_kinds(), {}, columns_found);
  if (columns_found(nearest) < 2) {
    throw InputError(
        fmt::format("{}: this is neither an nccl-tests log nor a table of gemm, attention, memory, "
                    "collectives, expert_dispatch, training or serving measurements; docs/validation.md "
                    "lists their columns",
                    table.name));
  }
  throw InputError(
      fmt::format("{}: this looks like a {} table, but it has no column {}; check the header row", table.name,
                  nearest.name, join_words(missing_columns(nearest, table))));
}

} // namespace rackcast::validation
