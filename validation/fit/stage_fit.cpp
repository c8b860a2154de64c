#include "validation/fit/stage_fit.h"

#include "sim/random.h"
#include "validation/grouping.h"
#include "validation/parallel.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <set>

namespace rackcast::validation {
namespace {

std::string source_name(const Case& each) {
  return fmt::format("{},{}", each.kind->name, each.source);
}

std::string stratum_name(const Case* each) {
  const Row& row = each->row;
  const std::string name =
      fmt::format("{},{}", source_name(*each), row.text("gpu")) + (each->graded ? "" : ",ungraded");
  return each->kind->is_serving() ? fmt::format("{},{},{}", name, row.text("engine"), row.text("model"))
                                  : name;
}

std::vector<const Case*> stratified_sample(std::span<const Case> cases, std::size_t most) {
  std::vector<const Case*> sample;
  for (auto& [name, members] :
       group_by(pointers_to(cases, [](const Case& each) { return each.has_score(); }), stratum_name)) {
    Random{1, members[0]->kind->name}.shuffle(members);
    // Ungraded rows only inform a few parameters, and must not outweigh the others.
    members.resize(std::min(members[0]->graded ? most : most / 4, members.size()));
    sample.insert(sample.end(), members.begin(), members.end());
  }
  return sample;
}

std::size_t sample_size_for(const Stage& stage, const FitOptions& options) {
  // A site has few kinds of row, and must spare some of each to be held back.
  constexpr std::size_t least_for_a_site = 80;
  return options.sample_size.value_or(
      std::max(stage.sample_size, options.scope == FitOptions::Scope::site ? least_for_a_site : 0));
}

/// The entries of the stage's sections that a case reads.
std::set<EntryName> entries_read(const Case& each, const Stage& stage, const Catalog& catalog) {
  std::set<EntryName> entries;
  simulate_case(each, catalog.watched([&](std::string_view section, std::string_view name) {
    if (std::ranges::find(stage.sections, section) != stage.sections.end()) {
      entries.insert({std::string{section}, std::string{name}});
    }
  }));
  return entries;
}

std::string_view evidence_for(double place, double variance_share, std::size_t rows, bool is_base) {
  constexpr double near_bound = 0.002;
  if (rows == 0 && (!is_base || variance_share > 0.999)) {
    return "no data";
  }
  if (variance_share > 0.06) {
    return "loose";
  }
  return place < near_bound || place > 1 - near_bound ? "at bound" : "pinned";
}

} // namespace

double Stage::weight_of(std::string_view column) const {
  const auto found = std::ranges::find(columns, column, &Column::name);
  return found == columns.end() ? 0 : found->weight;
}

bool Stage::uses(const Case& each) const {
  // A short attention call is too brief to be graded, but a decoding pass is made of them. In a graph its
  // time is the GPU's alone.
  const bool short_call = each.kind->name == "attention" && each.row.text("timing") == "graph";
  bool is_measured = each.measured_rate().has_value();
  for (std::size_t output = 0; output < each.outputs.size(); ++output) {
    is_measured = is_measured || (each.measured[output] && weight_of(each.outputs[output].column) > 0);
  }
  return (each.graded || short_call) && is_measured && weight_of(each.outputs[0].column) > 0 &&
         std::ranges::find(tables, each.kind->name) != tables.end();
}

std::span<const Stage> fit_stages() {
  static const std::vector<Stage> stages{
      {"kernels", {"gemm", "attention", "memory"}, {{"time_us"}}, {"gpus", "attention"}, 150},
      // NCCL's own figures are good priors, and a run whose settings are not recorded may have taken another
      // algorithm.
      {"collectives", {"collectives"}, {{"time_us"}}, {"interconnects", "transports"}, 80, 0.8, 0.15},
      {"dispatchers", {"expert_dispatch"}, {{"time_us"}}, {"dispatchers"}, 80},
      {"training", {"training"}, {{"step_time_s"}}, {"frameworks"}, 80},
      // A first token turns on the order in which requests meet, and on settings that few sources record.
      {.name = "serving",
       .tables = {"serving", "serving_latency"},
       .columns = {{"output_tokens_per_s"}, {"per_token_ms"}, {"first_token_ms", 0.5}},
       .sections = {"engines"},
       .sample_size = 16,
       .prior_weight = 0.02,
       .outlier = 0.3,
       .slope_width = 0.05}};
  return stages;
}

StageFit::StageFit(const Stage& stage, std::span<const Case> cases, Catalog catalog,
                   const FitOptions& options)
    : stage_(stage), catalog_(std::move(catalog)), scope_(options.scope),
      cases_(stratified_sample(cases, sample_size_for(stage, options))) {
  define_problem();
  std::vector<double> start;
  for (const Parameter& parameter : parameters_) {
    const auto prior_of = [](const Parameter& each) { return each.key.place_of(each.prior); };
    problem_.priors.push_back(
        {prior_of(parameter) - (parameter.base ? prior_of(parameters_[*parameter.base]) : 0),
         parameter.base});
    start.push_back(parameter.key.place_of(options.from_scratch ? parameter.prior : parameter.value));
  }
  const Stage& strictness = scope_ == FitOptions::Scope::catalog ? stage : Stage{};
  problem_.prior_weight = strictness.prior_weight;
  problem_.outlier = strictness.outlier;
  problem_.slope_width = stage.slope_width;
  problem_.residuals = [this](const auto& places, auto terms) { return residuals(places, terms); };
  weigh(problem_.terms, [](const Case&) { return false; });
  if (scope_ == FitOptions::Scope::site) {
    narrow_to_site(start);
  }
  tangent_ = minimise(problem_, std::move(start), options.rounds);
}

void StageFit::narrow_to_site(std::vector<double>& start) {
  std::vector<RowPlace> places;
  std::vector<std::size_t> terms;
  for (const Comparison& each : comparisons_) {
    RowPlace place = RowPlace::of(*each.of);
    place.repeats_row = !terms.empty() && comparisons_[terms.back()].of == each.of;
    terms.push_back(places.size());
    places.push_back(std::move(place));
  }
  const std::vector<std::size_t>& moving = check_.emplace(problem_, places).unknowns_to_move();
  LeastSquares narrowed = part_of(problem_, start, terms, moving);
  problem_.terms = std::move(narrowed.terms);
  problem_.priors = std::move(narrowed.priors);
  for (std::size_t j = 0; j < moving.size(); ++j) {
    parameters_[j] = parameters_[moving[j]];
    start[j] = start[moving[j]];
  }
  parameters_.resize(moving.size());
  start.resize(moving.size());
}

void StageFit::define_problem() {
  std::vector<std::set<EntryName>> read(cases_.size());
  for_each_index(cases_.size(), [&](std::size_t i) { read[i] = entries_read(*cases_[i], stage_, catalog_); });
  std::set<EntryName> used;
  for (const auto& entries : read) {
    used.insert(entries.begin(), entries.end());
  }
  parameters_ = scope_ == FitOptions::Scope::site
                    ? site_parameters(catalog_, std::vector<EntryName>{used.begin(), used.end()})
                    : stated_parameters(catalog_, stage_.sections);
  std::map<EntryName, std::vector<std::size_t>> unknowns_of;
  for (const EntryName& entry : used) {
    unknowns_of[entry] = parameters_of(entry, parameters_, catalog_);
  }
  std::map<std::string, std::size_t> families;
  for (std::size_t i = 0; i < cases_.size(); ++i) {
    std::set<std::size_t> unknowns;
    for (const EntryName& entry : read[i]) {
      unknowns.insert(unknowns_of[entry].begin(), unknowns_of[entry].end());
    }
    const std::size_t family = families.emplace(stratum_name(cases_[i]), families.size()).first->second;
    for (std::size_t output = 0; output < cases_[i]->outputs.size(); ++output) {
      const Comparison each{cases_[i], output};
      if (each.of->is_scored(output) && each.of->predicted[output] > 0 &&
          stage_.weight_of(each.column()) > 0) {
        comparisons_.push_back(each);
        problem_.terms.push_back({{unknowns.begin(), unknowns.end()}, 1, family});
      }
    }
  }
}

/// Each measured column of each source weighs as much in all as the stage says. One with only a few rows
/// weighs less, or its noise would be taken for fact. Rows with the same `group` repeat one configuration,
/// and together count as one. Each of a site's operations counts as a source.
void StageFit::weigh(std::vector<LeastSquares::Term>& terms,
                     const std::function<bool(const Case&)>& left_out) const {
  constexpr double fewest_rows = 8;
  const auto name_of_source = [this](const Comparison& each) {
    return fmt::format("{},{},{}", source_name(*each.of), each.column(),
                       scope_ == FitOptions::Scope::site ? RowPlace::of(*each.of).operation : "");
  };
  const auto group_of = [&](const Comparison& each) {
    return std::pair{name_of_source(each), std::string{each.of->row.text("group")}};
  };
  std::map<std::pair<std::string, std::string>, double> repeats;
  for (const Comparison& each : comparisons_) {
    repeats[group_of(each)] += left_out(*each.of) ? 0 : 1;
  }
  std::map<std::string, double> rows;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const Comparison& each = comparisons_[i];
    terms[i].weight = left_out(*each.of) ? 0 : each.of->row.has("group") ? 1 / repeats[group_of(each)] : 1;
    rows[name_of_source(each)] += terms[i].weight;
  }
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const Comparison& each = comparisons_[i];
    // A table's columns share its sources' weight.
    double columns = 0;
    for (const Output& output : each.of->outputs) {
      columns += stage_.weight_of(output.column);
    }
    terms[i].weight *=
        stage_.weight_of(each.column()) / columns / std::max(fewest_rows, rows[name_of_source(each)]);
  }
}

std::vector<std::size_t> StageFit::rows_moved() const {
  std::vector<std::size_t> counts(parameters_.size());
  std::vector<const Case*> last_counted(parameters_.size());
  for (std::size_t i = 0; i < comparisons_.size(); ++i) {
    for (std::size_t k = 0; const std::size_t j : problem_.terms[i].unknowns) {
      if (tangent_.slopes[i][k++] != 0 && last_counted[j] != comparisons_[i].of) {
        last_counted[j] = comparisons_[i].of;
        ++counts[j];
      }
    }
  }
  return counts;
}

Catalog StageFit::catalog_at(const std::vector<double>& places) const {
  Node profile;
  for (std::size_t j = 0; j < places.size(); ++j) {
    const Parameter& parameter = parameters_[j];
    profile = with_setting(profile, parameter.entry, parameter.key.path, parameter.written_at(places[j]));
  }
  return catalog_.with_profile(profile);
}

std::vector<double> StageFit::residuals(const std::vector<double>& places,
                                        std::span<const std::size_t> terms) const {
  const Catalog catalog = catalog_at(places);
  // One simulation serves all the terms of a case.
  std::vector<std::size_t> starts;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    if (i == 0 || comparisons_[terms[i]].of != comparisons_[terms[i - 1]].of) {
      starts.push_back(i);
    }
  }
  starts.push_back(terms.size());
  std::vector<double> found(terms.size());
  for_each_index(starts.size() - 1, [&](std::size_t run) {
    const Case& each = *comparisons_[terms[starts[run]]].of;
    std::vector<double> predicted;
    try {
      predicted = simulate_case(each, catalog);
    } catch (const Error&) {
      predicted.assign(each.outputs.size(), std::numeric_limits<double>::quiet_NaN());
    }
    for (std::size_t i = starts[run]; i < starts[run + 1]; ++i) {
      const std::size_t output = comparisons_[terms[i]].output;
      found[i] = std::log(predicted[output] / *each.measured[output]);
    }
  });
  return found;
}

Node StageFit::add_to(Node profile) const {
  for (std::size_t j = 0; j < parameters_.size(); ++j) {
    const Parameter& parameter = parameters_[j];
    profile =
        with_setting(profile, parameter.entry, parameter.key.path, parameter.written_at(tangent_.at[j]));
  }
  return profile;
}

Catalog StageFit::without(const std::function<bool(const Case&)>& left_out) const {
  LeastSquares fold = problem_;
  weigh(fold.terms, left_out);
  const std::vector<std::size_t> before = terms_moved(problem_, tangent_);
  const std::vector<std::size_t> after = terms_moved(fold, tangent_);
  for (std::size_t j = 0; j < parameters_.size(); ++j) {
    if (before[j] > 0 && after[j] == 0 && fold.priors[j].base) {
      fold.priors[j].centre = 0;
    }
  }
  return catalog_at(linear_minimum(fold, tangent_));
}

void StageFit::report(const Record& record) const {
  record.set("fitted_rows", cases_.size());
  // Under a far weaker prior, parameters that can stand in for each other stay uncertain and others do not.
  LeastSquares by_data_alone = problem_;
  by_data_alone.prior_weight /= 10;
  const std::vector<double> variances = variance_left(by_data_alone, tangent_);
  const std::vector<std::size_t> rows = rows_moved();
  const Record list = record.list("parameters");
  for (std::size_t j = 0; j < parameters_.size(); ++j) {
    const Parameter& parameter = parameters_[j];
    const bool is_base =
        std::ranges::any_of(parameters_, [j](const Parameter& other) { return other.base == j; });
    const Record item = list.append();
    item.set("section", parameter.entry.section);
    item.set("entry", parameter.entry.name);
    item.set("key", parameter.key.path);
    item.set("prior", parameter.key.write(parameter.prior).text());
    item.set("value", parameter.written_at(tangent_.at[j]).text());
    item.set("rows", rows[j]);
    item.set("evidence", evidence_for(tangent_.at[j], variances[j], rows[j], is_base));
  }
  if (check_) {
    check_->report(record.child("held_back"));
  }
}

} // namespace rackcast::validation
