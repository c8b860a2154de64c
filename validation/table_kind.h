#pragma once

#include "validation/rows/rows.h"

#include <array>

namespace rackcast {

/// What one kind of measurement table holds, and how its rows are simulated and grouped.
struct TableKind {
  std::string_view name;
  /// A table with all of these columns is of this kind.
  std::vector<std::string_view> columns;
  RowScenario (*scenario)(const Row&, const Catalog&);
  /// Rows fall into three sizes, split at two values of one column.
  struct Sizes {
    std::string_view column;
    std::array<double, 2> limits;
    std::array<std::string_view, 3> names;
  } sizes;

  /// Empty if the row does not say.
  [[nodiscard]] std::string_view size_of(const Row& row) const;
};

std::span<const TableKind> table_kinds();
/// Null for a table of no known kind.
const TableKind* find_kind(const Table& table);
/// The same, but throws InputError that says which columns are missing.
const TableKind& kind_of(const Table& table);

} // namespace rackcast
