#include "sim/settings/yaml.h"
#include "tests/validation/cases.h"
#include "validation/fit/fit.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace rackcast::validation {
namespace {

Catalog with_engines(std::string_view engines) {
  return Catalog{}.with_profile(Node{}.with("engines", parse_yaml(engines, {"profile", {}})));
}

/// Runs of a model of two layers with each of `clients`, whose every column is as `catalog` predicts it.
std::vector<Case> simulated_runs(std::string_view engine, std::string_view gpu,
                                 std::initializer_list<int> clients, std::initializer_list<int> prompts,
                                 const Catalog& catalog) {
  std::string table =
      "engine,model,layers,gpu,input_tokens,output_tokens,concurrency,requests,per_token_ms\n";
  for (const int prompt : prompts) {
    for (const int each : clients) {
      table += fmt::format("{},llama3-8b,2,{},{},6,{},{},\n", engine, gpu, prompt, each, 2 * each);
    }
  }
  std::vector<Case> cases = measurements_in(table).cases;
  predict(cases, catalog);
  for (Case& each : cases) {
    REQUIRE(each.failure == "");
    each.measured.assign(each.predicted.begin(), each.predicted.end());
  }
  return cases;
}

/// Over all columns.
double worst_serving_error(std::vector<Case> cases, const Catalog& catalog) {
  predict(cases, catalog);
  double worst = 0;
  for (const Case& each : cases) {
    for (std::size_t output = 0; output < each.outputs.size(); ++output) {
      worst = std::max(worst, each.is_scored(output) ? std::abs(each.ratio(output) - 1) : 0);
    }
  }
  return worst;
}

constexpr std::string_view plain_engine = "ours: {matmul_efficiency: 1.1}";
constexpr std::string_view slow_engine = "ours: {matmul_efficiency: 0.8}";

TEST_CASE("an engine is fitted to first tokens alone, and cross-validated by pairs of columns") {
  std::vector<Case> cases;
  for (const char* gpu : {"h100-sxm5", "h200-sxm"}) {
    for (Case& each : simulated_runs("ours", gpu, {1, 2}, {6000}, with_engines(slow_engine))) {
      each.measured[0] = each.measured[2] = std::nullopt;
      cases.push_back(each);
    }
  }
  const Catalog catalog = with_engines(plain_engine);
  REQUIRE(worst_serving_error(cases, catalog) > 0.1);
  const Fit fit = fit_parameters(cases, catalog, {}, std::array{std::string{"model+gpu"}});
  CHECK(worst_serving_error(cases, catalog.with_profile(fit.profile)) < 0.03);
  const Record left_out = fit.report.at("stages.0.cross_validation.0.scores.0");
  CHECK(left_out.text("column") == "first_token_ms");
  CHECK(left_out.number("graded.rows") == 4);
  CHECK(left_out.number("graded.mean_error") < 0.06);
}

TEST_CASE("a calibrated engine predicts the latencies of runs that it never saw") {
  const Catalog catalog = with_engines(plain_engine);
  const Catalog real = with_engines(slow_engine);
  const std::vector<Case> seen = simulated_runs("ours", "h100-sxm5", {2, 12, 40}, {500, 2000}, real);
  const std::vector<Case> unseen = simulated_runs("ours", "h100-sxm5", {1, 24}, {6000}, real);
  const Fit fit = fit_parameters(seen, catalog, {.scope = FitOptions::Scope::site});
  CHECK(worst_serving_error(unseen, catalog) > 0.1);
  CHECK(worst_serving_error(unseen, catalog.with_profile(fit.profile)) < 0.03);
  // Two lengths and three loads are each held back in turn.
  const Record held_back = fit.report.at("stages.0.held_back");
  CHECK(held_back.size("folds") == 5);
  CHECK(held_back.number("folds.0.rows") == 3);
  CHECK(held_back.number("after") < held_back.number("before") / 3);
}

} // namespace
} // namespace rackcast::validation
