#include "validation/fit/held_back.h"

#include "sim/statistics.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <set>

namespace rackcast::validation {
namespace {

using Positions = std::vector<std::size_t>;

/// A value is worth moving if it takes off this much error, and this share of the error.
constexpr double least_value_gain = 0.005;
constexpr double least_value_share = 0.1;
/// A calibration is kept if it takes this share off the error of rows that it never saw.
constexpr double least_held_back_share = 0.1;
/// No value may add more than this to the error of any fold.
constexpr double most_fold_harm = 0.01;
/// A value is pinned down if the rows leave no more than this of a broad prior's variance.
constexpr double most_variance_left = 0.02;
constexpr double broad_prior_weight = 0.005;
/// While values are chosen a firmer prior holds them, so that one which must move far to help is passed over.
constexpr double choosing_prior_weight = 0.3;

/// As a fraction of the measured value, as scores have it.
double relative_error(double residual) {
  return std::abs(std::expm1(residual));
}

Positions positions_below(std::size_t count) {
  Positions all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Positions positions_outside(const Fold& fold, std::size_t count) {
  std::vector<bool> held(count);
  for (const std::size_t row : fold.rows) {
    held[row] = true;
  }
  Positions rest = positions_below(count);
  std::erase_if(rest, [&held](std::size_t row) { return held[row]; });
  return rest;
}

template <class Item>
std::vector<Item> items_at(const std::vector<Item>& all, const Positions& positions) {
  std::vector<Item> some;
  some.reserve(positions.size());
  for (const std::size_t position : positions) {
    some.push_back(all[position]);
  }
  return some;
}

/// A problem, its tangent at the starting values, and where each of its terms stands.
struct SiteProblem {
  LeastSquares problem;
  Tangent tangent;
  std::vector<RowPlace> places;

  [[nodiscard]] SiteProblem part(const Positions& terms, const Positions& unknowns) const {
    return {part_of(problem, tangent.at, terms, unknowns), part_of(problem, tangent, terms, unknowns),
            items_at(places, terms)};
  }
  [[nodiscard]] SiteProblem with_unknowns(const Positions& unknowns) const {
    return part(positions_below(places.size()), unknowns);
  }

  /// Whether each term is of an operation that one of `unknowns` moves. Others would only dilute their gain.
  [[nodiscard]] std::vector<bool> concerned(const Positions& unknowns) const {
    std::set<std::string> operations;
    for (std::size_t i = 0; i < places.size(); ++i) {
      for (std::size_t k = 0; const std::size_t j : problem.terms[i].unknowns) {
        if (tangent.slopes[i][k++] != 0 && std::ranges::count(unknowns, j) > 0) {
          operations.insert(places[i].operation);
        }
      }
    }
    std::vector<bool> found;
    found.reserve(places.size());
    for (const RowPlace& place : places) {
      found.push_back(operations.contains(place.operation));
    }
    return found;
  }

  /// A fold's weighted mean error among the `counted` terms. Nothing if it has none of those.
  [[nodiscard]] std::optional<double> error(const Fold& fold, std::span<const double> residuals,
                                            const std::vector<bool>& counted) const {
    double sum = 0;
    double weight = 0;
    for (std::size_t k = 0; const std::size_t i : fold.rows) {
      const double share = counted[i] ? problem.terms[i].weight : 0;
      sum += share * relative_error(residuals[k++]);
      weight += share;
    }
    return weight > 0 ? std::optional{sum / weight} : std::nullopt;
  }
};

/// Chooses the unknowns to move, on the problem's linear form. It runs no simulation.
class ValueChooser {
public:
  explicit ValueChooser(SiteProblem site) : site_(std::move(site)), folds_(half_band_folds(site_.places)) {
    site_.problem.prior_weight = choosing_prior_weight;
    for (const Fold& fold : folds_) {
      at_start_.push_back(items_at(site_.tangent.residuals, fold.rows));
    }
  }

  [[nodiscard]] Positions choose() const {
    Positions chosen;
    if (folds_.empty()) {
      // One row can say no more than one thing, and nothing can check it.
      const Positions best = candidates(chosen);
      return !best.empty() && std::abs(site_.tangent.residuals[0]) > least_value_gain ? Positions{best[0]}
                                                                                      : chosen;
    }
    for (FoldResiduals now = at_start_;;) {
      std::optional<std::size_t> best;
      double best_gain = 0;
      FoldResiduals best_residuals;
      for (const std::size_t candidate : candidates(chosen)) {
        FoldResiduals tried = held_back(with(chosen, candidate));
        if (const double gain = gain_of(candidate, now, tried); gain > best_gain) {
          best = candidate;
          best_gain = gain;
          best_residuals = std::move(tried);
        }
      }
      if (!best) {
        return chosen;
      }
      chosen = with(chosen, *best);
      now = std::move(best_residuals);
    }
  }

private:
  using FoldResiduals = std::vector<std::vector<double>>;

  static Positions with(Positions unknowns, std::size_t another) {
    unknowns.insert(std::ranges::upper_bound(unknowns, another), another);
    return unknowns;
  }

  /// The further unknowns that fit best while all stay pinned down, best first.
  [[nodiscard]] Positions candidates(const Positions& chosen) const {
    constexpr std::size_t most_candidates = 6;
    const std::vector<std::size_t> moved = terms_moved(site_.problem, site_.tangent);
    std::vector<std::pair<double, std::size_t>> ranked;
    for (std::size_t j = 0; j < moved.size(); ++j) {
      if (moved[j] == 0 || std::ranges::binary_search(chosen, j)) {
        continue;
      }
      SiteProblem tried = site_.with_unknowns(with(chosen, j));
      const std::vector<double> at = linear_minimum(tried.problem, tried.tangent);
      tried.tangent = {at, linear_residuals(tried.problem, tried.tangent, at), tried.tangent.slopes};
      const double cost = cost_at(tried.problem, at, tried.tangent.residuals);
      tried.problem.prior_weight = broad_prior_weight;
      if (std::ranges::max(variance_left(tried.problem, tried.tangent)) <= most_variance_left) {
        ranked.emplace_back(cost, j);
      }
    }
    std::ranges::sort(ranked);
    ranked.resize(std::min(ranked.size(), most_candidates));
    Positions best;
    std::ranges::transform(ranked, std::back_inserter(best), [](const auto& each) { return each.second; });
    return best;
  }

  [[nodiscard]] FoldResiduals held_back(const Positions& unknowns) const {
    const SiteProblem whole = site_.with_unknowns(unknowns);
    FoldResiduals residuals;
    for (const Fold& fold : folds_) {
      LeastSquares rest = whole.problem;
      for (const std::size_t row : fold.rows) {
        rest.terms[row].weight = 0;
      }
      residuals.push_back(
          items_at(linear_residuals(rest, whole.tangent, linear_minimum(rest, whole.tangent)), fold.rows));
    }
    return residuals;
  }

  /// The error that moving one more unknown takes off all folds together. Zero if that is not worth it.
  [[nodiscard]] double gain_of(std::size_t unknown, const FoldResiduals& now,
                               const FoldResiduals& tried) const {
    const std::vector<bool> counted = site_.concerned({unknown});
    std::vector<double> before;
    std::vector<double> after;
    for (std::size_t f = 0; f < folds_.size(); ++f) {
      if (const std::optional<double> error = site_.error(folds_[f], tried[f], counted)) {
        if (*error > *site_.error(folds_[f], at_start_[f], counted) + most_fold_harm) {
          return 0;
        }
        before.push_back(*site_.error(folds_[f], now[f], counted));
        after.push_back(*error);
      }
    }
    const double gain = mean_of(before) - mean_of(after);
    return gain >= std::max(least_value_gain, least_value_share * mean_of(before))
               ? gain * static_cast<double>(std::ranges::count(counted, true))
               : 0;
  }

  SiteProblem site_;
  std::vector<Fold> folds_;
  FoldResiduals at_start_;
};

/// The simulated residuals of a fold's rows, under values that were chosen and fitted without them.
std::vector<double> residuals_held_back(const SiteProblem& site, const Fold& fold) {
  const Positions rest = positions_outside(fold, site.places.size());
  const Positions chosen = ValueChooser{site.part(rest, positions_below(site.tangent.at.size()))}.choose();
  if (chosen.empty()) {
    return items_at(site.tangent.residuals, fold.rows);
  }
  constexpr int rounds = 2;
  const SiteProblem seen = site.part(rest, chosen);
  std::vector<double> residuals = site.with_unknowns(chosen).problem.residuals(
      minimise(seen.problem, seen.tangent.at, rounds).at, fold.rows);
  // A row that the new values cannot run counts as wholly wrong.
  std::ranges::replace_if(residuals, [](double residual) { return std::isnan(residual); }, std::log(2.0));
  return residuals;
}

/// The model errs by a few percent on one operation and not on the next. Rows of a single operation cannot
/// tell that from the machine, so they move values only to make a larger change than that, on a quarter of
/// them.
bool could_be_one_operations_error(const SiteProblem& site) {
  constexpr double operations_differ_by = 0.05;
  if (std::ranges::count(site.places, site.places.front().operation, &RowPlace::operation) <
      std::ssize(site.places)) {
    return false;
  }
  std::vector<double> changes =
      linear_residuals(site.problem, site.tangent, linear_minimum(site.problem, site.tangent));
  for (std::size_t i = 0; i < changes.size(); ++i) {
    changes[i] = std::abs(changes[i] - site.tangent.residuals[i]);
  }
  return quantile_of(changes, 0.75) < operations_differ_by;
}

std::int64_t rows_in(const Fold& fold, std::span<const RowPlace> places) {
  return std::ranges::count_if(fold.rows, [places](std::size_t term) { return !places[term].repeats_row; });
}

double mean_relative_error(std::span<const double> residuals) {
  std::vector<double> errors;
  std::ranges::transform(residuals, std::back_inserter(errors), relative_error);
  return mean_of(errors);
}

} // namespace

HeldBackCheck::HeldBackCheck(const LeastSquares& problem, std::span<const RowPlace> places) {
  std::vector<double> start;
  std::ranges::transform(problem.priors, std::back_inserter(start), &LeastSquares::Prior::centre);
  SiteProblem site{problem, tangent_at(problem, std::move(start)), {places.begin(), places.end()}};
  std::ranges::replace_if(site.tangent.residuals, [](double residual) { return std::isnan(residual); }, 0);
  to_move_ = ValueChooser{site}.choose();
  const std::vector<bool> counted = site.concerned(to_move_);
  const SiteProblem chosen = site.with_unknowns(to_move_);
  double before = 0;
  double after = 0;
  for (const Fold& fold : whole_folds(places)) {
    const Trial& trial =
        trials_.emplace_back(Trial{fold, rows_in(fold, places), items_at(site.tangent.residuals, fold.rows),
                                   residuals_held_back(chosen, fold)});
    before += site.error(fold, trial.before, counted).value_or(0);
    after += site.error(fold, trial.after, counted).value_or(0);
  }
  if (after > before * (1 - least_held_back_share) || could_be_one_operations_error(chosen)) {
    to_move_.clear();
  }
}

void HeldBackCheck::report(const Record& record) const {
  const Record folds = record.list("folds");
  std::vector<double> before;
  std::vector<double> after;
  for (const Trial& trial : trials_) {
    const Record item = folds.append();
    item.set("by", trial.fold.by);
    item.set("name", trial.fold.name);
    item.set("rows", trial.rows);
    item.set("before", before.emplace_back(mean_relative_error(trial.before)));
    item.set("after", after.emplace_back(mean_relative_error(trial.after)));
  }
  if (!trials_.empty()) {
    record.set("before", mean_of(before));
    record.set("after", mean_of(after));
  }
}

} // namespace rackcast::validation
