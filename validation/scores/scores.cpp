#include "validation/scores/scores.h"

#include "sim/io/strings.h"
#include "sim/statistics.h"
#include "validation/grouping.h"
#include "validation/scores/rankings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace rackcast::validation {
namespace {

Comparisons comparisons_in(std::span<const Case> cases) {
  Comparisons all;
  for (const Case& each : cases) {
    for (std::size_t output = 0; output < each.predicted.size(); ++output) {
      if (each.is_scored(output)) {
        all.push_back({&each, output});
      }
    }
  }
  return all;
}

void write_errors(const Record& record, const Comparisons& comparisons) {
  std::vector<double> errors;
  std::vector<double> sizes;
  for (const Comparison& each : comparisons) {
    errors.push_back(each.error());
    sizes.push_back(std::abs(each.error()));
  }
  record.set("rows", comparisons.size());
  record.set("mean_error", mean_of(sizes));
  record.set("median_error", quantile_of(sizes, 0.5));
  record.set("p90_error", quantile_of(sizes, 0.9));
  record.set("bias", mean_of(errors));
}

std::string_view group_name(const Case& each, std::string_view column) {
  if (same_name(column, "source")) {
    return each.source;
  }
  return same_name(column, "size") ? each.kind->size_of(each.row) : each.row.text(column);
}

void write_breakdown(const Record& by, const Comparisons& comparisons, std::string_view column) {
  auto groups =
      group_by(comparisons, [column](const Comparison& each) { return group_name(*each.of, column); });
  if (groups.size() == 1 && groups[0].name.empty()) {
    return;
  }
  const auto& sizes = comparisons[0].of->kind->sizes.names;
  // Sizes go from small to large, numbers by value, and other names by the alphabet.
  std::ranges::sort(groups, {}, [&sizes](const Named<Comparison>& group) {
    return std::tuple{std::ranges::find(sizes, group.name), to_index(group.name), group.name};
  });
  const Record list = by.list(column);
  for (const auto& [name, members] : groups) {
    const Record record = list.append();
    record.set("name", name);
    write_errors(record, members);
  }
}

void write_worst(const Record& list, Comparisons comparisons) {
  constexpr std::size_t rows_shown = 5;
  std::ranges::stable_sort(comparisons, std::greater{},
                           [](const Comparison& each) { return std::abs(each.error()); });
  for (const Comparison& each : std::span{comparisons}.first(std::min(rows_shown, comparisons.size()))) {
    const Row& row = each.of->row;
    std::string what;
    for (const std::string_view column : each.of->kind->columns) {
      what += fmt::format("{}{}={}", what.empty() ? "" : " ", column, row.text(column));
    }
    const Record record = list.append();
    record.set("file", row.position().source->name);
    record.set("line", row.position().line);
    record.set("row", what);
    record.set("measured", *each.of->measured[each.output]);
    record.set("predicted", each.of->predicted[each.output]);
    record.set("error", each.error());
  }
}

void write_grade(const Record& record, const Comparisons& comparisons, std::span<const std::string> columns) {
  write_errors(record, comparisons);
  const Record by = record.child("by");
  for (const std::string& column : columns) {
    if (!by.has(column)) {
      write_breakdown(by, comparisons, column);
    }
  }
  write_worst(record.list("worst"), comparisons);
}

} // namespace

void write_scores(const Record& report, std::span<const Case> cases,
                  std::span<const std::string> by_columns) {
  std::vector<std::string> columns{"source", "gpu", "size", "ungraded_because"};
  columns.insert(columns.end(), by_columns.begin(), by_columns.end());
  const auto table_and_column = [](const Comparison& each) {
    return fmt::format("{} {}", each.of->kind->name, each.column());
  };
  const auto grade = [](const Comparison& each) { return each.of->graded ? "graded" : "ungraded"; };
  const Record scores = report.list("scores");
  for (const auto& [name, comparisons] : group_by(comparisons_in(cases), table_and_column)) {
    const Comparison& first = comparisons[0];
    const Record score = scores.append();
    score.set("table", first.of->kind->name);
    score.set("column", first.column());
    for (const auto& [grade_name, members] : group_by(comparisons, grade)) {
      write_grade(score.child(grade_name), members, columns);
    }
    if (first.of->kind->name == "training" && first.column() == "step_time_s") {
      write_layout_ranking(score.list("layout_ranking"), comparisons);
      write_pair_ranking(score.child("pair_ranking"), comparisons);
    }
  }
}

void write_coverage(const Record& report, std::span<const Case> cases) {
  report.set("rows", cases.size());
  report.set("predicted_rows", std::ranges::count(cases, std::string{}, &Case::failure));
  const Record unpredicted = report.list("unpredicted");
  std::vector<std::string> assumed;
  for (const Case& each : cases) {
    if (each.failure.empty()) {
      assumed.insert(assumed.end(), each.assumptions.begin(), each.assumptions.end());
    } else {
      const Record record = unpredicted.append();
      record.set("table", each.kind->name);
      record.set("graded", each.graded);
      record.set("reason", each.failure);
    }
  }
  const Record assumptions = report.list("assumptions");
  for (const auto& [text, rows] : group_by(assumed, std::identity{})) {
    const Record record = assumptions.append();
    record.set("text", text);
    record.set("rows", rows.size());
  }
}

} // namespace rackcast::validation
