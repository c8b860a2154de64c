#pragma once

#include "validation/case.h"

namespace rackcast::validation {

/// Where a row stands among a site's measurements.
struct RowPlace {
  /// Such as "all_reduce" or "gemm bf16".
  std::string operation;
  std::string band;
  double size = 0;
  /// Whether it stands for a further measured column of the row before.
  bool repeats_row = false;

  static RowPlace of(const Case& each);
};

/// Rows that are held back together. A row's neighbours share its error, so a fit that saw them would be
/// flattered: folds are whole operations and ranges of sizes, never rows picked at random.
struct Fold {
  /// "operation", "sizes" or "rows".
  std::string_view by;
  std::string name;
  /// Positions among the places.
  std::vector<std::size_t> rows;
};

/// Each operation and each band, where there are several. Failing both, thirds of the sizes, or of the rows
/// if they have one size. None for one row.
std::vector<Fold> whole_folds(std::span<const RowPlace> places);
/// The same with each band cut in two, so that a value which only one band shows can still be checked.
std::vector<Fold> half_band_folds(std::span<const RowPlace> places);

} // namespace rackcast::validation
