#include "sim/io/shell_word.h"
#include "tools/report/html/page.h"
#include "tools/sweep/sweep.h"
#include "validation/acceptance/acceptance.h"
#include "validation/acceptance/curve_findings.h"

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

/// A collective is drawn as its rate against its size, and other work as its speed over the model's.
void write_curve(const Record& view, const validation::CurveVerdict& verdict) {
  constexpr std::size_t most_points = 60;
  const validation::Curve& curve = verdict.curve;
  view.set("title", fmt::format("{}: {}", curve.name(), work_name(curve)));
  view.set("size_column", curve.kind().sizes.column);
  if (verdict.wiring) {
    view.set("line_rate", verdict.wiring->line_rate);
  }
  for (const validation::BandVerdict& band : verdict.bands) {
    write_band(view.list("bands").append(), curve.kind(), band);
  }
  const Record points = view.list("points");
  const std::size_t count = std::min(curve.points.size(), most_points);
  for (std::size_t i = 0; i < count; ++i) {
    const validation::Case& each = *curve.points[i * curve.points.size() / count];
    const Record point = points.append();
    const double speed = verdict.wiring ? measured_rate_of(each) : 1 / time_over_model(each);
    point.set("size", size_of(each));
    point.set("measured", speed);
    point.set("predicted", speed * time_over_model(each));
    point.set("band", name_of(band_of(each)));
  }
}

/// Those that failed come first.
void write_curves(const Record& list, const std::vector<validation::CurveVerdict>& curves) {
  constexpr std::size_t most_curves = 200;
  std::size_t written = 0;
  for (const bool failed : {true, false}) {
    for (const validation::CurveVerdict& verdict : curves) {
      if (failed == (verdict.impossible != nullptr || !verdict.slow_bands().empty()) &&
          written++ < most_curves) {
        write_curve(list.append(), verdict);
      }
    }
  }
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
                              std::span<const validation::Case> cases,
                              const std::vector<validation::CurveVerdict>& curves) {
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
  write_curves(page.views.list("curves"), curves);
  return render_page(page);
}

} // namespace rackcast::report
