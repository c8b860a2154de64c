#pragma once

#include "sim/io/record.h"
#include "validation/case.h"

namespace rackcast::validation {

/// Writes `scores`: the errors for each kind of table and measured column, graded and ungraded rows apart, in
/// all and by source, GPU, size and each of `by_columns`. Errors are fractions of the measured value.
void write_scores(const Record& report, std::span<const Case> cases, std::span<const std::string> by_columns);

/// Writes the counts of `rows` and `predicted_rows`, the `unpredicted` with their reasons, and the
/// `assumptions` made for empty cells.
void write_coverage(const Record& report, std::span<const Case> cases);

/// The cases' rows as CSV, under all the columns of `tables` and then `predicted`, with `predicted_COLUMN`
/// for any further output. A row with no prediction has empty cells there.
std::string predictions_csv(std::span<const Table> tables, std::span<const Case> cases);

} // namespace rackcast::validation
