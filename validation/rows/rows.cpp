#include "validation/rows/rows.h"

#include <fmt/core.h>

namespace rackcast {

RowScenario::RowScenario(const Row& row) : document(Node::mapping({}, row.position())) {}

void RowScenario::set(std::string_view path, std::string_view value) {
  set(path, Node::scalar(std::string{value}, document.position()));
}

void RowScenario::set(std::string_view path, const Node& value) {
  document = document.with(path, value);
}

void RowScenario::copy(std::string_view path, const Row& row, std::string_view column,
                       std::string_view unit) {
  const Node cell = row.cell(column);
  set(path, unit.empty() ? cell : Node::scalar(cell.text() + std::string{unit}, cell.position()));
}

void RowScenario::copy_or(std::string_view path, const Row& row, std::string_view column,
                          std::string_view assumption, std::string_view unit) {
  if (row.has(column)) {
    copy(path, row, column, unit);
  } else if (!assumption.empty()) {
    assumptions.push_back(fmt::format("{} is empty: {}", column, assumption));
  }
}

} // namespace rackcast
