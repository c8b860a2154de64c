#pragma once

#include "models/workload/serving/serve_outcome.h"
#include "validation/rows/row_reader.h"

#include <array>

namespace rackcast::validation {

/// What a row's times say of its requests.
enum class Statistic { mean, p50, p90, p95, p99, max };
constexpr auto names_of(Statistic /*tag*/) {
  return std::array{"mean", "p50", "p90", "p95", "p99", "max"};
}
constexpr auto other_names_of(Statistic /*tag*/) {
  return std::to_array<std::pair<const char*, Statistic>>(
      {{"median", Statistic::p50}, {"average", Statistic::mean}, {"avg", Statistic::mean}});
}

/// The column `statistic`, or else the mean.
Statistic statistic_of(const Row& row);
double figure_of(const workload::LatencySpread& spread, Statistic statistic);

/// A column that sets a key of a serve job.
struct ServingColumn {
  std::string_view name;
  /// The key's path.
  std::string_view key;
  /// A cell with this text counts as empty. In `prefill_replicas`, it turns off all of `prefill`, and so on.
  std::string_view off;
};
std::span<const ServingColumn> serving_columns();

/// Every column that a prediction can depend on.
std::vector<std::string> steering_serving_columns(const Catalog& catalog);
/// The columns of a serving table that are filled, and neither steer a prediction nor label a row.
std::vector<std::string> unread_serving_columns(const Table& table, const Catalog& catalog);

/// The catalog's name for a checkpoint as people name it, such as `nvidia/Llama-3.3-70B-Instruct-FP8` or the
/// folder that it was loaded from.
std::optional<std::string> model_of_checkpoint(std::string_view checkpoint, const Catalog& catalog);
/// The `precision` that such a name states, such as "fp8". Empty if it states none.
std::string_view precision_of_checkpoint(std::string_view checkpoint);

/// Whether a rate paces the row's requests. Where it gives a concurrency too, Little's law tells which was
/// the limit.
bool comes_at_a_rate(const Row& row);
/// The requests that a row's service held at once, as far as the row tells.
double requests_in_flight(const Row& row);

} // namespace rackcast::validation
