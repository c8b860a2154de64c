#include "sim/random.h"
#include "tests/validation/cases.h"
#include "validation/fit/fit.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace rackcast::validation {
namespace {

using Unknowns = std::vector<std::size_t>;

/// Three operations at twelve sizes in three bands. A row's residual is its offset, plus each unknown's
/// distance from 0.5 times its slope.
struct LinearSite {
  using ByRow = std::function<double(int operation, int size)>;

  LinearSite(const ByRow& offset, const std::vector<ByRow>& slopes) {
    constexpr int sizes = 12;
    Unknowns all;
    for (std::size_t j = 0; j < slopes.size(); ++j) {
      all.push_back(j);
      problem.priors.push_back({0.5});
    }
    for (int row = 0; row < 3 * sizes; ++row) {
      places.push_back(
          {fmt::format("op{}", row / sizes), fmt::format("band{}", row % sizes / 4), 1.0 * (row % sizes)});
      problem.terms.push_back({all, 1.0 / sizes});
    }
    problem.prior_weight = 0.05;
    problem.residuals = [offset, slopes](const std::vector<double>& at, std::span<const std::size_t> terms) {
      std::vector<double> residuals;
      for (const std::size_t term : terms) {
        const int row = static_cast<int>(term);
        residuals.push_back(offset(row / sizes, row % sizes));
        for (std::size_t j = 0; j < at.size(); ++j) {
          residuals.back() += (at[j] - 0.5) * slopes[j](row / sizes, row % sizes);
        }
      }
      return residuals;
    };
  }

  [[nodiscard]] Unknowns moved() const {
    const HeldBackCheck check{problem, places};
    check.report(report);
    return check.unknowns_to_move();
  }

  LeastSquares problem;
  std::vector<RowPlace> places;
  Record report;
};

double like_a_rate(int /*operation*/, int size) {
  return size / 11.0;
}
double like_a_latency(int operation, int size) {
  return 1 - like_a_rate(operation, size);
}

TEST_CASE("the one value that is off moves, and the error falls on every part held back") {
  const LinearSite site{[](int operation, int size) { return -0.2 * like_a_rate(operation, size); },
                        {like_a_latency, like_a_rate}};
  CHECK(site.moved() == Unknowns{1});
  const std::vector<Record> folds = site.report.items("folds");
  REQUIRE(folds.size() == 3 + 3);
  for (const Record& fold : folds) {
    CHECK(fold.number("rows") == 12);
    CHECK(fold.number("after") < fold.number("before") / 10);
  }
  double largest_band = 0;
  for (int size = 8; size < 12; ++size) {
    largest_band += (1 - std::exp(-0.2 * size / 11)) / 4;
  }
  CHECK(folds.back().number("before") == near(largest_band));
}

TEST_CASE("of two values that stand in for each other, only one moves") {
  const LinearSite site{[](int, int) { return 0.2; },
                        {[](int, int) { return 1.0; }, [](int, int) { return 0.9; }}};
  CHECK(site.moved() == Unknowns{0});
}

TEST_CASE("a value that the rows barely feel stays") {
  CHECK(LinearSite{[](int, int) { return 0.03; }, {[](int, int) { return 0.06; }}}.moved().empty());
}

TEST_CASE("a value that helps two operations and harms the third stays") {
  CHECK(
      LinearSite{[](int operation, int) { return operation == 0 ? 0 : 0.2; }, {[](int, int) { return 1.0; }}}
          .moved()
          .empty());
}

TEST_CASE("a few percent move a value if several operations show them, but not if only one was measured") {
  const auto moves = [](double offset, bool one_operation) {
    LinearSite site{[offset](int, int) { return offset; }, {[](int, int) { return 1.0; }}};
    for (RowPlace& place : site.places) {
      place.operation = one_operation ? "op" : place.operation;
    }
    return !site.moved().empty();
  };
  CHECK(moves(0.03, false));
  CHECK_FALSE(moves(0.03, true));
  CHECK(moves(0.1, true));
}

TEST_CASE("noise moves no value") {
  Random random{1, "noise"};
  for (int trial = 0; trial < 10; ++trial) {
    std::array<std::array<double, 12>, 3> noise{};
    for (auto& operation : noise) {
      std::ranges::generate(operation, [&random] { return 0.05 * random.normal(); });
    }
    CHECK(LinearSite{[&noise](int operation, int size) { return noise.at(operation).at(size); },
                     {like_a_latency, like_a_rate}}
              .moved()
              .empty());
  }
}

TEST_CASE("rows of one operation and band are held back by size, and those of one size in thirds") {
  const auto counts = [](const std::vector<double>& sizes) {
    std::vector<RowPlace> places;
    places.reserve(sizes.size());
    for (const double size : sizes) {
      places.push_back({"op", "band", size});
    }
    std::string text;
    for (const Fold& fold : whole_folds(places)) {
      text += fmt::format("{} {};", fold.by, fold.rows.size());
    }
    return text;
  };
  CHECK(counts({1, 2, 1, 1}) == "sizes 3;sizes 1;");
  CHECK(counts({1, 1, 1, 1}) == "rows 1;rows 1;rows 2;");
  CHECK(counts({1}) == "");
}

TEST_CASE("a site that the catalog already fits gets a profile that changes nothing, and says so") {
  std::vector<Case> cases = measurements_in("gpu,kernel,bytes_moved,time_us\nl40s,d2h_pinned,400000000,\n"
                                            "l40s,d2h_pinned,800000000,\nl40s,h2d_pinned,400000000,\n")
                                .cases;
  measure_as_predicted(cases, Catalog{}, [](const Row& /*row*/) { return 1; });
  CHECK(profile_text(fit_parameters(cases, Catalog{}, {.scope = FitOptions::Scope::site}))
            .ends_with("No value moved. Mean error on rows held back: 0.0% before, 0.0% if "
                       "calibrated.\nversion: 1\n"));
}

} // namespace
} // namespace rackcast::validation
