#include "validation/case.h"

#include "models/scenario/run/run.h"
#include "validation/parallel.h"

#include <fmt/core.h>

namespace rackcast::validation {
namespace {

std::string failure_at(const Row& row, std::string_view message) {
  const Position position = row.position();
  return message.starts_with(fmt::format("{}:{}:", position.source->name, position.line))
             ? std::string{message}
             : position.describe(message);
}

std::vector<double> outputs_of_run(const Case& measured, const scenario::ScenarioSpec& spec) {
  const scenario::Outcome outcome = run(spec);
  std::vector<double> values;
  values.reserve(measured.outputs.size());
  for (const Output& output : measured.outputs) {
    values.push_back(output.figure(outcome.jobs.front()) * output.scale);
  }
  return values;
}

} // namespace

std::optional<std::size_t> Case::measured_rate() const {
  for (std::size_t output = 1; output < outputs.size(); ++output) {
    if (outputs[output].is_rate && measured[output]) {
      return output;
    }
  }
  return std::nullopt;
}

bool has_wrong_values(const Row& row) {
  return row.get_or("wrong", 0.0) > 0;
}

std::string unit_name(const Row& row) {
  std::string name{row.text("host")};
  name += row.has("device") && !row.has("rail") ? fmt::format(" GPU {}", row.text("device")) : "";
  name += row.has("peer_host") ? fmt::format(" with {}", row.text("peer_host")) : "";
  return name + (row.has("rail") ? fmt::format(", rail {}", row.text("rail")) : "");
}

std::vector<Case> make_cases(std::span<const Table> tables, const std::shared_ptr<const Site>& site,
                             const std::shared_ptr<FileLedger>& ledger) {
  constexpr Bounds measurable{1e-9, 1e15};
  std::vector<Case> cases;
  for (const Table& table : tables) {
    const TableKind& kind = kind_of(table);
    for (const Row& row : table.rows) {
      Case& made = cases.emplace_back(
          Case{&kind, row, row.has("source") ? std::string{row.text("source")} : table.name,
               row.get_or("graded", true) && !has_wrong_values(row), site, ledger, kind.outputs_of(table)});
      for (const Output& output : made.outputs) {
        made.measured.push_back(row.has(output.column)
                                    ? std::optional{row.get<double>(output.column, measurable)}
                                    : std::nullopt);
      }
    }
  }
  return cases;
}

RowScenario scenario_of_case(const Case& measured, const Catalog& catalog) {
  RowReader reader{measured.row, catalog, measured.site.get(), measured.ledger};
  try {
    if (measured.site) {
      measured.site->check_gpu(measured.row, catalog);
    }
    RowScenario scenario{measured.kind->scenario(reader), std::move(reader.assumptions)};
    if (measured.site) {
      measured.site->move_here(scenario.spec, measured.row);
    }
    return scenario;
  } catch (const InputError& error) {
    throw InputError(failure_at(measured.row, error.what()));
  }
}

std::vector<double> simulate_case(const Case& measured, const Catalog& catalog) {
  return outputs_of_run(measured, scenario_of_case(measured, catalog).spec);
}

void predict(std::span<Case> cases, const Catalog& catalog) {
  for_each_index(cases.size(), [&](std::size_t index) {
    Case& each = cases[index];
    each.predicted.clear();
    each.failure.clear();
    try {
      RowScenario scenario = scenario_of_case(each, catalog);
      each.assumptions = std::move(scenario.assumptions);
      each.predicted = outputs_of_run(each, scenario.spec);
      if (const auto rate = each.measured_rate(); rate && !each.measured[0] && each.predicted[*rate] > 0) {
        each.measured[0] = each.predicted[0] * each.ratio(*rate);
      }
    } catch (const Error& error) {
      each.failure = failure_at(each.row, error.what());
    } catch (const std::logic_error& bug) {
      each.failure = failure_at(each.row, fmt::format("a bug in Rackcast: {}", bug.what()));
    }
  });
}

} // namespace rackcast::validation
