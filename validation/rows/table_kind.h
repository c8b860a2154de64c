#pragma once

#include "models/workload/job/outcome.h"
#include "validation/rows/row_reader.h"

#include <array>

namespace rackcast::workload {
struct LatencySpread;
} // namespace rackcast::workload

namespace rackcast::validation {

/// A measured column, and how to predict it.
struct Output {
  /// Such as "time_us". The cell may be empty, or the column absent.
  std::string_view column;
  double (*figure)(const workload::JobOutcome&);
  /// From the figure's unit to the column's.
  double scale;
  /// Where a user finds the figure in a job's result.
  std::string_view shown_as;
  /// Whether it is left out of a table that lacks its column. Only a kind's first output may be.
  bool is_optional = false;
  /// Whether it is some amount over the first output, so that it gives that one too where a row lacks it.
  bool is_rate = false;
  /// In place of `figure`, for a time of which each row names a statistic.
  const workload::LatencySpread& (*spread)(const workload::JobOutcome&) = nullptr;

  /// In the column's unit.
  [[nodiscard]] double value(const workload::JobOutcome& job, const Row& row) const;
  /// `shown_as`, with the row's statistic.
  [[nodiscard]] std::string place_in_result(const Row& row) const;
};

/// What one kind of measurement table holds, and how its rows are simulated and grouped.
struct TableKind {
  std::string_view name;
  /// A table with all of these columns is of this kind.
  std::vector<std::string_view> columns;
  scenario::ScenarioSpec (*scenario)(RowReader&);
  std::vector<Output> outputs;
  /// Rows fall into three sizes, split at two values of one column.
  struct Sizes {
    std::string_view column;
    std::array<double, 2> limits;
    std::array<std::string_view, 3> names;
  } sizes;
  /// If there are any, a table of this kind has one of these columns too.
  std::vector<std::string_view> marks;

  [[nodiscard]] bool is_serving() const { return name.starts_with("serving"); }
  [[nodiscard]] bool is_latency() const { return name == "serving_latency"; }
  /// Each becomes a column `predicted_COLUMN`. The first is `predicted` too.
  [[nodiscard]] std::span<const Output> outputs_of(const Table& table) const;
  /// Empty if the row does not say.
  [[nodiscard]] std::string_view size_of(const Row& row) const;
};

std::span<const TableKind> table_kinds();
/// Null for a table of no known kind.
const TableKind* find_kind(const Table& table);
/// The same, but throws InputError that says which columns are missing.
const TableKind& kind_of(const Table& table);

} // namespace rackcast::validation
