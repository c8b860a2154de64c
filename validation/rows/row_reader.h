#pragma once

#include "models/catalog/model_shape.h"
#include "models/scenario/scenario_spec.h"
#include "sim/io/table.h"

namespace rackcast::validation {

class Site;

/// Reads one row's cells into a scenario's fields, and lists what it assumes for the empty ones. A bad cell
/// throws InputError with its file, line and column.
struct RowReader {
  const Row& row;
  const Catalog& catalog;
  /// Null if the row describes its own hardware.
  const Site* site = nullptr;
  /// Where a file that a cell names is entered. May be null.
  std::shared_ptr<FileLedger> ledger;
  /// Such as "nic_gbps is empty: the node's own NICs". Reports count the rows for each text, so it should not
  /// vary from row to row.
  std::vector<std::string> assumptions;

  /// Whether the cell is filled. If not, `assumption` says what stands for it, unless that goes without
  /// saying.
  bool has(std::string_view column, std::string_view assumption = {});

  /// Sets `field` from a cell that is filled.
  template <class Field>
  void read(Field& field, std::string_view column, std::string_view assumption = {}, Bounds bounds = {}) {
    if (has(column, assumption)) {
      field = row.get<Field>(column, bounds);
    }
  }
  /// The same for a column that is named after one of `keys`, and so has that key's range and spellings.
  void read_key(const Keys& keys, std::string_view column, std::string_view assumption = {});
  /// The same for a key of another name.
  void read_as(const Keys& keys, std::string_view key, std::string_view column,
               std::string_view assumption = {});
  /// A cell whose words are apart by spaces, as a list.
  [[nodiscard]] Node words(std::string_view column) const;
  void read_keys(const Keys& keys, std::initializer_list<std::string_view> columns);

  /// A cell that holds a number of `unit`, such as "Gb/s".
  template <class Quantity>
  [[nodiscard]] Quantity quantity(std::string_view column, std::string_view unit, Bounds bounds) const {
    const Node cell = row.cell(column);
    return Value<Quantity>::read(Node::scalar(cell.text() + std::string{unit}, cell.position()), bounds);
  }

  /// The column `gpu`. A site's GPU need not be in the catalog.
  [[nodiscard]] GpuSpec gpu() const;
  /// The column `model`: a name in the catalog, or a config.json.
  [[nodiscard]] catalog::ModelShape model() const;
  /// `model` with the sizes that the row gives.
  catalog::ModelShape resized(catalog::ModelShape model);
};

/// The keys that a part of a scenario declares, bound to its fields.
template <class Part>
Keys keys_of(Part& part, const Catalog& catalog) {
  Keys keys;
  if constexpr (requires { part.declare(keys, catalog); }) {
    part.declare(keys, catalog);
  } else {
    part.declare(keys);
  }
  return keys;
}

/// Reads `value` as the key `name`, which must be one of `keys`.
void set_key(const Keys& keys, std::string_view name, const Node& value);

} // namespace rackcast::validation
