#pragma once

#include "sim/io/record.h"
#include "validation/fit/folds.h"
#include "validation/fit/least_squares.h"

namespace rackcast::validation {

/// Decides which of a site's values a calibration may move.
///
/// Values are added one at a time, each only if the rows pin it down and it lowers the error on parts of the
/// rows that its fit did not see. The values so chosen are then chosen among and fitted again without each
/// operation and each band, and scored on those. Unless the error there falls, no value moves.
class HeldBackCheck {
public:
  /// `places` has one for each term of `problem`, whose priors are the values that it starts from.
  HeldBackCheck(const LeastSquares& problem, std::span<const RowPlace> places);

  /// In order. None if the starting values are to be kept.
  [[nodiscard]] const std::vector<std::size_t>& unknowns_to_move() const { return to_move_; }
  /// Writes the `folds` and, if there are any, the mean error over them `before` and `after`.
  void report(const Record& record) const;

private:
  /// The residuals of a fold's rows, with the starting values and with those fitted to all other rows.
  struct Trial {
    Fold fold;
    std::int64_t rows = 0;
    std::vector<double> before;
    std::vector<double> after;
  };

  std::vector<Trial> trials_;
  std::vector<std::size_t> to_move_;
};

} // namespace rackcast::validation
