#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <vector>

namespace rackcast::validation {

/// A robust least-squares problem in unknowns that each lie between 0 and 1. A residual costs about its
/// square while it is under 0.05, and its size beyond, so outliers pull no harder than ordinary errors.
struct LeastSquares {
  struct Term {
    /// The only unknowns that its residual can depend on.
    std::vector<std::size_t> unknowns;
    double weight = 1;
    /// An unknown that moves no term of a family at the start is not tried on that family again.
    std::size_t family = 0;
  };
  /// Draws an unknown towards `centre`, or towards that far above the unknown `base`.
  struct Prior {
    double centre = 0;
    std::optional<std::size_t> base;
  };

  std::vector<Term> terms;
  /// One for each unknown.
  std::vector<Prior> priors;
  double prior_weight = 0;
  /// The residual that pulls half as hard as that. Larger ones pull ever less.
  double outlier = std::numeric_limits<double>::infinity();
  /// The step of a finite difference. It must see past the small jumps of a simulation.
  double slope_width = 0.02;
  /// The residuals of some terms, NaN for any that cannot be found. All else is cheap beside it.
  std::function<std::vector<double>(const std::vector<double>& at, std::span<const std::size_t> terms)>
      residuals;
};

/// The residuals at a point, and their slopes.
struct Tangent {
  std::vector<double> at;
  std::vector<double> residuals;
  /// For each term, in the order of its unknowns.
  std::vector<std::vector<double>> slopes;
};

Tangent tangent_at(const LeastSquares& problem, std::vector<double> at);
/// What is minimised, given the residuals at a point.
double cost_at(const LeastSquares& problem, const std::vector<double>& at,
               const std::vector<double>& residuals);
/// The residuals at a point, if they were linear.
std::vector<double> linear_residuals(const LeastSquares& problem, const Tangent& tangent,
                                     const std::vector<double>& at);

/// The problem of some terms in some unknowns, with the other unknowns held as they are in `at`.
LeastSquares part_of(const LeastSquares& problem, const std::vector<double>& at,
                     const std::vector<std::size_t>& terms, const std::vector<std::size_t>& unknowns);
/// That problem's tangent.
Tangent part_of(const LeastSquares& problem, const Tangent& tangent, const std::vector<std::size_t>& terms,
                const std::vector<std::size_t>& unknowns);

/// Levenberg-Marquardt. Each round measures the slopes once and takes several steps, correcting them by
/// Broyden's rule in between.
Tangent minimise(const LeastSquares& problem, std::vector<double> start, int rounds);

/// The minimum if the residuals were linear. `damping` holds it near the tangent's point.
std::vector<double> linear_minimum(const LeastSquares& problem, const Tangent& tangent, double damping = 0);

/// For each unknown, the share of the prior's variance that the data leave: 1 if they say nothing about it.
std::vector<double> variance_left(const LeastSquares& problem, const Tangent& tangent);

/// For each unknown, how many terms of some weight it moves.
std::vector<std::size_t> terms_moved(const LeastSquares& problem, const Tangent& tangent);

} // namespace rackcast::validation
