#pragma once

#include "sim/io/record.h"
#include "validation/case.h"
#include "validation/fit/held_back.h"
#include "validation/fit/least_squares.h"
#include "validation/fit/parameter.h"

namespace rackcast::validation {

/// One step of a fit: the tables that inform some sections of the catalog. Each builds on those before it.
struct Stage {
  std::string_view name;
  std::vector<std::string_view> tables;
  /// A measured column that it learns from, and how much that counts.
  struct Column {
    std::string_view name;
    double weight = 1;
  };
  std::vector<Column> columns;
  std::vector<std::string_view> sections;
  /// The most rows fitted for each table, source and GPU, and in serving for each engine and model too. More
  /// add time but little knowledge.
  std::size_t sample_size;
  /// As in LeastSquares. By default, moving a parameter across a fifth of its range costs as much as 0.1% of
  /// error on one source.
  double prior_weight = 0.05;
  double outlier = std::numeric_limits<double>::infinity();
  double slope_width = LeastSquares{}.slope_width;

  /// Zero for a column that it does not learn from.
  [[nodiscard]] double weight_of(std::string_view column) const;
  /// Whether the stage learns from this row.
  [[nodiscard]] bool uses(const Case& each) const;
};

std::span<const Stage> fit_stages();

struct FitOptions {
  /// Whose parameters move: those that the catalog's data files state, or those of a site that pass its
  /// HeldBackCheck.
  enum class Scope { catalog, site } scope = Scope::catalog;
  /// Starts from the priors, and not from the last fit.
  bool from_scratch = false;
  /// In place of the stage's own.
  std::optional<std::size_t> sample_size;
  int rounds = 4;
  /// A profile whose other settings the new one keeps.
  Node earlier;
};

/// The parameters of one stage, fitted to the logarithm of predicted over measured with each source weighted
/// alike. A weak prior ties each to its base's, or else to its written value.
class StageFit {
public:
  /// `cases` are rows that the stage uses, as `catalog` predicts them. They and `stage` must outlive the fit.
  /// At least one has a prediction.
  StageFit(const Stage& stage, std::span<const Case> cases, Catalog catalog, const FitOptions& options);
  StageFit(const StageFit&) = delete;
  StageFit& operator=(const StageFit&) = delete;

  /// A copy of `profile` with the fitted values. For a site, only those that moved.
  [[nodiscard]] Node add_to(Node profile) const;
  /// The catalog as it would have been fitted without the rows that `left_out` accepts, by refitting the
  /// model linearised at the full fit. An entry left with no rows inherits from its base.
  [[nodiscard]] Catalog without(const std::function<bool(const Case&)>& left_out) const;
  /// Writes `fitted_rows` and `parameters`, each with its value and how well the data pin it down. For a
  /// site, those are the ones that moved, and `held_back` follows.
  void report(const Record& record) const;

private:
  void define_problem();
  void weigh(std::vector<LeastSquares::Term>& terms, const std::function<bool(const Case&)>& left_out) const;
  /// For each parameter, the rows that it moves.
  [[nodiscard]] std::vector<std::size_t> rows_moved() const;
  /// Drops the parameters that the rows do not bear out, from the problem and from `start`.
  void narrow_to_site(std::vector<double>& start);
  [[nodiscard]] Catalog catalog_at(const std::vector<double>& places) const;
  [[nodiscard]] std::vector<double> residuals(const std::vector<double>& places,
                                              std::span<const std::size_t> terms) const;

  const Stage& stage_;
  Catalog catalog_;
  FitOptions::Scope scope_;
  std::vector<Parameter> parameters_;
  std::vector<const Case*> cases_;
  /// One for each term of the problem. Those of one case lie together.
  Comparisons comparisons_;
  LeastSquares problem_;
  Tangent tangent_;
  std::optional<HeldBackCheck> check_;
};

} // namespace rackcast::validation
