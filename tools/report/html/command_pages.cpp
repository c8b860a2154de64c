#include "sim/io/shell_word.h"
#include "tools/report/html/page.h"
#include "tools/sweep/sweep.h"
#include "validation/case.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace rackcast::report {
namespace {

std::string command_line(std::string command, std::span<const std::string> arguments) {
  for (const std::string& argument : arguments) {
    command += " " + shell_word(argument);
  }
  return command;
}

void write_validation_point(const Record& point, const validation::Case& each, std::size_t output) {
  const std::string& file = each.row.position().source->name;
  point.set("measured", *each.measured[output]);
  point.set("predicted", each.predicted[output]);
  point.set("graded", each.graded);
  point.set("source", each.source);
  point.set("at", fmt::format("{}:{}", file.substr(file.rfind('/') + 1), each.row.position().line));
}

} // namespace

std::string sweep_report(const Scenario& scenario, std::span<const std::string> arguments, bool exact,
                         const sweep::SweepTable& table) {
  const std::span rows{table.rows};
  const ReportPage page{.kind = "sweep",
                        .scenarios = {{"scenario.yaml", scenario}},
                        .command = command_line("rackcast sweep scenario.yaml", arguments) +
                                   (exact ? " --exact" : "") + " -o sweep.csv",
                        .most_items = 20'000};
  page.result.set("points", rows.size());
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const Record column = page.result.list("columns").append();
    column.set("name", table.columns[i]);
    // A column that never changes is given once.
    const bool steady = std::ranges::all_of(rows, [&](const auto& row) { return row[i] == rows[0][i]; });
    const Record cells = column.list("cells");
    for (const std::vector<std::string>& row :
         rows.first(std::min(rows.size(), steady ? 1 : page.most_items))) {
      cells.append(row[i]);
    }
  }
  return render_page(page);
}

std::string validation_report(std::span<const std::string> arguments, const Record& scores,
                              std::span<const validation::Case> cases) {
  constexpr std::size_t most_points = 12'000;
  std::map<std::string, std::vector<std::pair<const validation::Case*, std::size_t>>> by_score;
  for (const validation::Case& each : cases) {
    for (std::size_t output = 0; output < each.predicted.size(); ++output) {
      if (each.is_scored(output)) {
        by_score[fmt::format("{} {}", each.kind->name, each.outputs[output].column)].emplace_back(&each,
                                                                                                  output);
      }
    }
  }
  const ReportPage page{
      .kind = "validate", .result = scores, .command = command_line("rackcast validate", arguments)};
  for (const auto& [name, scored] : by_score) {
    const Record points = page.views.list(name);
    const std::size_t count = std::min(scored.size(), most_points / by_score.size());
    for (std::size_t i = 0; i < count; ++i) {
      const auto& [each, output] = scored[i * scored.size() / count];
      write_validation_point(points.append(), *each, output);
    }
  }
  return render_page(page);
}

} // namespace rackcast::report
