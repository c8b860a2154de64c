#pragma once

#include "validation/case.h"

namespace rackcast {

/// One step of a fit: the tables that inform some sections of the catalog. Each builds on those before it.
struct Stage {
  std::string_view name;
  std::vector<std::string_view> tables;
  std::string_view measured_column;
  std::vector<std::string_view> sections;
  /// The most rows fitted for each table, source and GPU. More add time but little knowledge.
  std::size_t sample_size;

  /// Whether the stage learns from this row.
  [[nodiscard]] bool uses(const Case& each) const;
};

std::span<const Stage> fit_stages();

} // namespace rackcast
