#include "validation/case.h"

#include "models/scenario/handles.h"
#include "models/scenario/simulate.h"
#include "validation/parallel.h"

#include <fmt/core.h>

namespace rackcast {
namespace {

std::string failure_at(const Row& row, std::string_view message) {
  const Position position = row.position();
  return message.starts_with(fmt::format("{}:{}:", position.source->name, position.line))
             ? std::string{message}
             : position.describe(message);
}

Case make_case(const TableKind& kind, const Table& table, const Row& row, const Catalog& catalog) {
  constexpr Bounds measurable{1e-9, 1e15};
  Case made{&kind, row, row.has("source") ? std::string{row.text("source")} : table.name,
            row.get_or("graded", true) && !has_wrong_values(row)};
  try {
    made.scenario = kind.scenario(row, catalog);
  } catch (const InputError& error) {
    made.failure = failure_at(row, error.what());
    return made;
  }
  for (const Output& output : made.scenario->outputs) {
    made.measured.push_back(row.has(output.column) ? std::optional{row.get<double>(output.column, measurable)}
                                                   : std::nullopt);
  }
  return made;
}

} // namespace

bool has_wrong_values(const Row& row) {
  return row.get_or("wrong", 0.0) > 0;
}

std::string unit_name(const Row& row) {
  std::string name{row.text("host")};
  name += row.has("device") && !row.has("rail") ? fmt::format(" GPU {}", row.text("device")) : "";
  name += row.has("peer_host") ? fmt::format(" with {}", row.text("peer_host")) : "";
  return name + (row.has("rail") ? fmt::format(", rail {}", row.text("rail")) : "");
}

std::vector<Case> make_cases(std::span<const Table> tables, const Catalog& catalog) {
  std::vector<Case> cases;
  for (const Table& table : tables) {
    const TableKind& kind = kind_of(table);
    for (const Row& row : table.rows) {
      cases.push_back(make_case(kind, table, row, catalog));
    }
  }
  return cases;
}

std::vector<double> simulate_case(const Case& measured, const Catalog& catalog) {
  const Result result = simulate(HandleAccess::scenario(measured.scenario->document), catalog);
  std::vector<double> values;
  values.reserve(measured.scenario->outputs.size());
  for (const Output& output : measured.scenario->outputs) {
    values.push_back(result.number(output.result_path) * output.scale);
  }
  return values;
}

void predict(std::span<Case> cases, const Catalog& catalog) {
  for_each_index(cases.size(), [&](std::size_t index) {
    Case& each = cases[index];
    if (!each.scenario) {
      return;
    }
    each.predicted.clear();
    each.failure.clear();
    try {
      each.predicted = simulate_case(each, catalog);
    } catch (const Error& error) {
      each.failure = failure_at(each.row, error.what());
    } catch (const std::logic_error& bug) {
      each.failure = failure_at(each.row, fmt::format("a bug in Rackcast: {}", bug.what()));
    }
  });
}

} // namespace rackcast
