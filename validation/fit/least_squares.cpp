#include "validation/fit/least_squares.h"

#include <Eigen/Cholesky>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace rackcast::validation {
namespace {

using Point = std::vector<double>;

/// The pseudo-Huber loss is this, less its least value.
double softened(double residual) {
  constexpr double corner = 0.05;
  return std::sqrt(residual * residual + corner * corner);
}

double loss(const LeastSquares& problem, double residual) {
  const double size = softened(residual) - softened(0);
  return std::isinf(problem.outlier) ? size : problem.outlier * std::log1p(size / problem.outlier);
}

/// The loss's slope over the residual.
double pull(const LeastSquares& problem, double residual) {
  return 1 / softened(residual) / (1 + (softened(residual) - softened(0)) / problem.outlier);
}

double prior_gap(const LeastSquares& problem, const Point& at, std::size_t unknown) {
  const LeastSquares::Prior& prior = problem.priors[unknown];
  return at[unknown] - prior.centre - (prior.base ? at[*prior.base] : 0);
}

/// The cost's gradient, and its curvature as reweighted least squares sees it.
struct NormalEquations {
  Eigen::MatrixXd curvature;
  Eigen::VectorXd gradient;

  NormalEquations(const LeastSquares& problem, const Point& at)
      : curvature(Eigen::MatrixXd::Zero(std::ssize(at), std::ssize(at))),
        gradient(Eigen::VectorXd::Zero(std::ssize(at))) {
    for (std::size_t j = 0; j < at.size(); ++j) {
      const std::optional<std::size_t> base = problem.priors[j].base;
      add(base ? std::vector{j, *base} : std::vector{j}, {1, -1}, prior_gap(problem, at, j),
          problem.prior_weight);
    }
  }

  void add_terms(const LeastSquares& problem, const Tangent& tangent, const std::vector<double>& residuals) {
    for (std::size_t i = 0; i < residuals.size(); ++i) {
      const LeastSquares::Term& term = problem.terms[i];
      add(term.unknowns, tangent.slopes[i], residuals[i], term.weight * pull(problem, residuals[i]));
    }
  }

  void add(const std::vector<std::size_t>& unknowns, const std::vector<double>& slopes, double residual,
           double weight) {
    for (std::size_t a = 0; a < unknowns.size(); ++a) {
      gradient(unknowns[a]) += weight * slopes[a] * residual;
      for (std::size_t b = 0; slopes[a] != 0 && b < unknowns.size(); ++b) {
        curvature(unknowns[a], unknowns[b]) += weight * slopes[a] * slopes[b];
      }
    }
  }

  [[nodiscard]] Eigen::VectorXd variances() const {
    return curvature.llt().solve(Eigen::MatrixXd::Identity(curvature.rows(), curvature.cols())).diagonal();
  }
};

/// Newton's step, with each unknown that presses against a bound held there.
Eigen::VectorXd bounded_step(const LeastSquares& problem, const Tangent& tangent, const Point& at,
                             double damping) {
  NormalEquations normal{problem, at};
  normal.add_terms(problem, tangent, linear_residuals(problem, tangent, at));
  for (Eigen::Index j = 0; j < std::ssize(at); ++j) {
    normal.curvature(j, j) += damping;
    normal.gradient(j) += damping * (at[j] - tangent.at[j]);
    constexpr double touching = 1e-4;
    if (normal.gradient(j) > 0 ? at[j] < touching : at[j] > 1 - touching) {
      const double own = normal.curvature(j, j);
      normal.curvature.row(j).setZero();
      normal.curvature.col(j).setZero();
      normal.curvature(j, j) = own;
    }
  }
  return -normal.curvature.llt().solve(normal.gradient);
}

/// Finite differences. `idle` gathers the unknowns and families that need no trying.
void measure_slopes(const LeastSquares& problem, Tangent& tangent,
                    std::set<std::pair<std::size_t, std::size_t>>& idle, double width) {
  std::vector<std::vector<std::size_t>> terms_of(tangent.at.size());
  for (std::size_t i = 0; i < problem.terms.size(); ++i) {
    tangent.slopes[i].assign(problem.terms[i].unknowns.size(), 0);
    for (const std::size_t j : problem.terms[i].unknowns) {
      if (!idle.contains({j, problem.terms[i].family})) {
        terms_of[j].push_back(i);
      }
    }
  }
  const bool first_time = idle.empty();
  for (std::size_t j = 0; j < terms_of.size(); ++j) {
    if (terms_of[j].empty()) {
      continue;
    }
    const double step = std::clamp(tangent.at[j] + width, 0.0, 1.0) == tangent.at[j] + width ? width : -width;
    Point moved = tangent.at;
    moved[j] += step;
    const std::vector<double> residuals = problem.residuals(moved, terms_of[j]);
    std::set<std::size_t> families_moved;
    for (std::size_t k = 0; const std::size_t i : terms_of[j]) {
      const LeastSquares::Term& term = problem.terms[i];
      if (const double change = residuals[k++] - tangent.residuals[i]; std::abs(change) > 0) {
        tangent.slopes[i][std::ranges::find(term.unknowns, j) - term.unknowns.begin()] = change / step;
        families_moved.insert(term.family);
      }
    }
    for (const std::size_t i : terms_of[j]) {
      if (first_time && !families_moved.contains(problem.terms[i].family)) {
        idle.emplace(j, problem.terms[i].family);
      }
    }
  }
}

/// Schubert's sparse form of Broyden's rule: the least change to each term's nonzero slopes that explains
/// what a step did.
void correct_slopes(const LeastSquares& problem, Tangent& tangent, const Point& at,
                    const std::vector<double>& residuals) {
  const std::vector<double> expected = linear_residuals(problem, tangent, at);
  for (std::size_t i = 0; i < residuals.size(); ++i) {
    std::vector<double>& slopes = tangent.slopes[i];
    const auto step = [&](std::size_t k) {
      const std::size_t j = problem.terms[i].unknowns[k];
      return slopes[k] == 0 ? 0 : at[j] - tangent.at[j];
    };
    double length = 1e-4; // Keeps a tiny step across a jump from making a huge slope.
    for (std::size_t k = 0; k < slopes.size(); ++k) {
      length += step(k) * step(k);
    }
    for (std::size_t k = 0; k < slopes.size(); ++k) {
      slopes[k] += (residuals[i] - expected[i]) * step(k) / length;
    }
  }
}

/// Takes several steps from one measurement of the slopes, which it leaves as measured.
void descend(const LeastSquares& problem, Tangent& measured, std::span<const std::size_t> all,
             double& damping) {
  constexpr int max_steps = 6;
  constexpr double least_gain = 5e-4;
  Tangent tangent = measured;
  for (int step = 0; step < max_steps; ++step) {
    const double cost = cost_at(problem, tangent.at, tangent.residuals);
    const Point next = linear_minimum(problem, tangent, damping);
    if (cost_at(problem, next, linear_residuals(problem, tangent, next)) > cost * (1 - least_gain)) {
      break;
    }
    const std::vector<double> residuals = problem.residuals(next, all);
    const double next_cost = cost_at(problem, next, residuals);
    if (!std::isnan(next_cost)) {
      correct_slopes(problem, tangent, next, residuals);
    }
    damping *= next_cost < cost ? 0.25 : 8;
    if (next_cost < cost) {
      tangent.at = measured.at = next;
      tangent.residuals = measured.residuals = residuals;
    }
  }
}

/// Calls `keep` with the new position of each of a term's unknowns that is among `unknowns`, and its old
/// place in the term.
template <class Keep>
void for_kept_unknowns(const LeastSquares::Term& term, std::span<const std::size_t> unknowns,
                       const Keep& keep) {
  for (std::size_t j = 0; j < unknowns.size(); ++j) {
    if (const auto found = std::ranges::find(term.unknowns, unknowns[j]); found != term.unknowns.end()) {
      keep(j, found - term.unknowns.begin());
    }
  }
}

} // namespace

double cost_at(const LeastSquares& problem, const std::vector<double>& at,
               const std::vector<double>& residuals) {
  double cost = 0;
  for (std::size_t i = 0; i < residuals.size(); ++i) {
    cost += problem.terms[i].weight * loss(problem, residuals[i]);
  }
  for (std::size_t j = 0; j < at.size(); ++j) {
    cost += problem.prior_weight * std::pow(prior_gap(problem, at, j), 2) / 2;
  }
  return cost;
}

std::vector<double> linear_residuals(const LeastSquares& problem, const Tangent& tangent,
                                     const std::vector<double>& at) {
  std::vector<double> residuals = tangent.residuals;
  for (std::size_t i = 0; i < residuals.size(); ++i) {
    for (std::size_t k = 0; const std::size_t j : problem.terms[i].unknowns) {
      residuals[i] += tangent.slopes[i][k++] * (at[j] - tangent.at[j]);
    }
  }
  return residuals;
}

LeastSquares part_of(const LeastSquares& problem, const std::vector<double>& at,
                     const std::vector<std::size_t>& terms, const std::vector<std::size_t>& unknowns) {
  LeastSquares part{.prior_weight = problem.prior_weight, .slope_width = problem.slope_width};
  for (const std::size_t i : terms) {
    LeastSquares::Term& term =
        part.terms.emplace_back(LeastSquares::Term{{}, problem.terms[i].weight, problem.terms[i].family});
    for_kept_unknowns(problem.terms[i], unknowns,
                      [&term](std::size_t j, std::size_t /*k*/) { term.unknowns.push_back(j); });
  }
  for (const std::size_t j : unknowns) {
    const LeastSquares::Prior& prior = problem.priors[j];
    part.priors.push_back({prior.centre + (prior.base ? at[*prior.base] : 0)});
  }
  part.residuals = [whole = problem.residuals, at, terms, unknowns](const Point& values,
                                                                    std::span<const std::size_t> wanted) {
    Point point = at;
    for (std::size_t j = 0; j < unknowns.size(); ++j) {
      point[unknowns[j]] = values[j];
    }
    std::vector<std::size_t> originals;
    originals.reserve(wanted.size());
    for (const std::size_t i : wanted) {
      originals.push_back(terms[i]);
    }
    return whole(point, originals);
  };
  return part;
}

Tangent part_of(const LeastSquares& problem, const Tangent& tangent, const std::vector<std::size_t>& terms,
                const std::vector<std::size_t>& unknowns) {
  Tangent part;
  for (const std::size_t j : unknowns) {
    part.at.push_back(tangent.at[j]);
  }
  for (const std::size_t i : terms) {
    part.residuals.push_back(tangent.residuals[i]);
    std::vector<double>& slopes = part.slopes.emplace_back();
    for_kept_unknowns(problem.terms[i], unknowns,
                      [&](std::size_t /*j*/, std::size_t k) { slopes.push_back(tangent.slopes[i][k]); });
  }
  return part;
}

Tangent tangent_at(const LeastSquares& problem, std::vector<double> at) {
  Tangent tangent = minimise(problem, std::move(at), 0);
  std::set<std::pair<std::size_t, std::size_t>> idle;
  measure_slopes(problem, tangent, idle, problem.slope_width);
  return tangent;
}

std::vector<double> linear_minimum(const LeastSquares& problem, const Tangent& tangent, double damping) {
  constexpr int max_iterations = 40;
  const auto cost_of = [&](const Point& at) {
    double distance = 0;
    for (std::size_t j = 0; j < at.size(); ++j) {
      distance += std::pow(at[j] - tangent.at[j], 2);
    }
    return cost_at(problem, at, linear_residuals(problem, tangent, at)) + damping * distance / 2;
  };
  Point at = tangent.at;
  double cost = cost_of(at);
  bool improving = true;
  for (int iteration = 0; improving && iteration < max_iterations; ++iteration) {
    const Eigen::VectorXd step = bounded_step(problem, tangent, at, damping);
    improving = false;
    for (int halvings = 0; !improving && halvings < 12; ++halvings) {
      Point next = at;
      for (Eigen::Index j = 0; j < step.size(); ++j) {
        next[j] = std::clamp(at[j] + std::ldexp(step(j), -halvings), 0.0, 1.0);
      }
      if (const double next_cost = cost_of(next); next_cost < cost * (1 - 1e-6)) {
        at = std::move(next);
        cost = next_cost;
        improving = true;
      }
    }
  }
  return at;
}

Tangent minimise(const LeastSquares& problem, std::vector<double> start, int rounds) {
  constexpr double least_gain = 0.003;
  std::vector<std::size_t> all(problem.terms.size());
  std::iota(all.begin(), all.end(), 0);
  Tangent tangent{std::move(start), {}, std::vector<std::vector<double>>(all.size())};
  tangent.residuals = problem.residuals(tangent.at, all);
  std::set<std::pair<std::size_t, std::size_t>> idle;
  double damping = 4 * problem.prior_weight;
  for (int round = 0; round < rounds; ++round) {
    const double cost = cost_at(problem, tangent.at, tangent.residuals);
    // Alternate sides, so that a kink on one does not mislead every round.
    measure_slopes(problem, tangent, idle, round % 2 == 0 ? problem.slope_width : -problem.slope_width);
    descend(problem, tangent, all, damping);
    if (cost_at(problem, tangent.at, tangent.residuals) > cost * (1 - least_gain)) {
      break;
    }
  }
  return tangent;
}

std::vector<double> variance_left(const LeastSquares& problem, const Tangent& tangent) {
  NormalEquations normal{problem, tangent.at};
  const Eigen::VectorXd before = normal.variances();
  normal.add_terms(problem, tangent, tangent.residuals);
  const Eigen::VectorXd shares = normal.variances().cwiseQuotient(before);
  return {shares.begin(), shares.end()};
}

std::vector<std::size_t> terms_moved(const LeastSquares& problem, const Tangent& tangent) {
  std::vector<std::size_t> counts(tangent.at.size());
  for (std::size_t i = 0; i < problem.terms.size(); ++i) {
    for (std::size_t k = 0; const std::size_t j : problem.terms[i].unknowns) {
      counts[j] += tangent.slopes[i][k++] != 0 && problem.terms[i].weight > 0 ? 1 : 0;
    }
  }
  return counts;
}

} // namespace rackcast::validation
