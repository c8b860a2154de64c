#include "models/scenario/read/read_scenario.h"
#include "sim/random.h"
#include "sim/settings/yaml.h"
#include "tests/validation/cases.h"
#include "validation/fit/fit.h"

#include <fmt/core.h>

#include <map>

namespace rackcast::validation {
namespace {

Catalog catalog_under(std::string_view profile) {
  return Catalog{}.with_profile(parse_yaml(profile, {"profile", {}}));
}

/// Rows for copies to the host from 400 MB up, whose time depends on copy_efficiency alone.
std::string copies_of(std::string_view source, std::string_view gpu, int count) {
  std::string text;
  for (int i = 1; i <= count; ++i) {
    text += fmt::format("{},{},d2h_pinned,{}00000000,kernel,\n", source, gpu, 4 * i);
  }
  return text;
}

std::vector<Case> memory_cases(const std::string& rows) {
  return measurements_in("source,gpu,kernel,bytes_moved,timing,time_us\n" + rows).cases;
}

double worst_error(std::vector<Case> cases, const Catalog& catalog) {
  predict(cases, catalog);
  double worst = 0;
  for (const Case& each : cases) {
    worst = std::max(worst, std::abs(each.ratio() - 1));
  }
  return worst;
}

const FitOptions site_fit{.scope = FitOptions::Scope::site};

TEST_CASE("calibration recovers known parameters through noise and outliers") {
  std::string rows = copies_of("site", "h100-sxm5", 30);
  for (int i = 1; i <= 30; ++i) {
    rows += fmt::format("site,h100-sxm5,d2h_pinned,{},sync,\n", 1000 * i);
  }
  std::vector<Case> cases = memory_cases(rows);
  Random random{1, "noise"};
  measure_as_predicted(
      cases, catalog_under("gpus: {h100-sxm5: {tuning: {copy_efficiency: 0.7, sync_launch: 38us}}}"),
      [&](const Row& row) { return row.position().line % 20 == 0 ? 3 : std::exp(0.03 * random.normal()); });

  const TemporaryFolder folder;
  folder.write("site.yaml", profile_text(fit_parameters(cases, Catalog{}, site_fit)));
  const Node profile = load_yaml(folder.path() / "site.yaml");
  CHECK(profile.find("version")->text() == "1");
  const Node& gpu = *profile.find("gpus.h100-sxm5.tuning");
  CHECK(Value<double>::read(*gpu.find("copy_efficiency"), {}) == near(0.7, 0.03));
  CHECK(Value<Time>::read(*gpu.find("sync_launch"), {}).seconds() == near(38e-6, 0.05));
  CHECK(gpu.find("tile_latency") == nullptr);
  CHECK_NOTHROW(scenario::read_profile(Catalog{}, profile));
}

TEST_CASE("a source with many rows weighs no more than one with few") {
  // Two sources of 10 rows agree with the model, and one of 100 is 10% slower: the two prevail.
  std::vector<Case> cases =
      memory_cases(copies_of("a", "l40s", 10) + copies_of("b", "l40s", 10) + copies_of("many", "l40s", 100));
  measure_as_predicted(cases, Catalog{},
                       [](const Row& row) { return row.text("source") == "many" ? 1.1 : 1; });
  const Catalog fitted = Catalog{}.with_profile(fit_parameters(cases, Catalog{}, site_fit).profile);
  CHECK(worst_error({cases.begin(), cases.begin() + 20}, fitted) < 0.04);
}

TEST_CASE("rows of one group count once") {
  // Ten groups of one row agree with the model, and one group of 50 is 10% slower: the ten prevail.
  std::string table = "gpu,kernel,bytes_moved,timing,time_us,group\n";
  for (int row = 0; row < 60; ++row) {
    table += fmt::format("l40s,d2h_pinned,400000000,kernel,,g{}\n", std::min(row, 10));
  }
  std::vector<Case> cases = measurements_in(table).cases;
  measure_as_predicted(cases, Catalog{}, [](const Row& row) { return row.text("group") == "g10" ? 1.1 : 1; });
  const Catalog fitted = Catalog{}.with_profile(fit_parameters(cases, Catalog{}, site_fit).profile);
  CHECK(worst_error({cases.begin(), cases.begin() + 10}, fitted) < 0.02);
}

constexpr std::string_view sibling_gpus = R"(gpus:
  family: {base: h100-sxm5, abstract: true, tuning: {copy_efficiency: 0.85}}
  slow: {base: family, tuning: {copy_efficiency: 0.85}}
  fast: {base: family, tuning: {copy_efficiency: 0.85}}
  plain: {base: family})";

TEST_CASE("a parameter is free on the entries that state it, and inherited by the rest") {
  const Catalog catalog = catalog_under(sibling_gpus);
  const std::vector<Parameter> parameters =
      stated_parameters(catalog, std::array<std::string_view, 1>{"gpus"});
  const auto parameter_for = [&](const std::string& gpu) {
    std::vector<std::size_t> found = parameters_of({"gpus", gpu}, parameters, catalog);
    std::erase_if(found, [&](std::size_t i) { return parameters[i].key.path != "tuning.copy_efficiency"; });
    REQUIRE(found.size() == 1);
    return parameters[found[0]];
  };
  CHECK(parameter_for("plain").entry.name == "family");
  CHECK(parameter_for("slow").entry.name == "slow");
  CHECK(parameters[*parameter_for("slow").base].entry.name == "family");
}

TEST_CASE("a GPU that is left out of a fit gains nothing from its own rows") {
  const Catalog catalog = catalog_under(sibling_gpus);
  std::vector<Case> cases = memory_cases(copies_of("a", "slow", 10) + copies_of("a", "fast", 10));
  const auto left_out_prediction = [&](double slowdown) {
    measure_as_predicted(cases, catalog,
                         [slowdown](const Row& row) { return row.text("gpu") == "slow" ? slowdown : 1; });
    const StageFit fit{fit_stages()[0], cases, catalog, {}};
    CHECK(worst_error(cases, catalog.with_profile(fit.add_to({}))) < 0.02);
    return simulate_case(cases[9],
                         fit.without([](const Case& each) { return each.row.text("gpu") == "slow"; }))[0];
  };
  CHECK(left_out_prediction(1.3) == near(left_out_prediction(1), 0.02));
}

TEST_CASE("a fit says which parameters its data leave open") {
  std::vector<Case> cases = memory_cases(copies_of("a", "slow", 10));
  const Catalog catalog = catalog_under(sibling_gpus);
  measure_as_predicted(cases, catalog, [](const Row&) { return 1.1; });
  std::map<std::string, std::string> evidence;
  for (const Record& each : fit_parameters(cases, catalog, {}).report.items("stages.0.parameters")) {
    evidence[each.text("entry") + " " + each.text("key")] = each.text("evidence");
  }
  CHECK(evidence.at("slow tuning.copy_efficiency") == "pinned");
  CHECK(evidence.at("fast tuning.copy_efficiency") == "no data");
}

} // namespace
} // namespace rackcast::validation
