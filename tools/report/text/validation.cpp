#include "tools/report/text/layout.h"
#include "tools/report/text/summary.h"

#include <algorithm>
#include <map>

namespace rackcast::report {
namespace {

std::string error_heading(std::string_view title) {
  return fmt::format("\n{:<58} {:>6} {:>7} {:>7} {:>7} {:>7}\n", title, "rows", "mean", "median", "p90",
                     "bias");
}

std::string error_line(std::string_view label, const Record& errors) {
  const auto percent = [&errors](std::string_view key) { return 100 * errors.number(key); };
  return fmt::format("  {:<56} {:>6} {:>6.1f}% {:>6.1f}% {:>6.1f}% {:>+6.1f}%\n", printable(label),
                     count_at(errors, "rows"), percent("mean_error"), percent("median_error"),
                     percent("p90_error"), percent("bias"));
}

std::string breakdown_lines(const Record& grade, const std::string& column) {
  const std::string label = column == "ungraded_because" ? "because" : column;
  std::string text;
  for (const Record& group : grade.child("by").list(column).items("")) {
    const std::string name = group.text("name");
    text += error_line(fmt::format("{:<{}} {}", text.empty() ? label : "",
                                   std::max<std::size_t>(7, label.size()), name.empty() ? "(empty)" : name),
                       group);
  }
  return text;
}

std::string worst_lines(const Record& grade) {
  std::string text = "  worst rows, predicted against measured\n";
  for (const Record& row : grade.items("worst")) {
    const std::string file = row.text("file");
    text += fmt::format("    {:>+6.0f}%  {:.4g} against {:.4g}  {}:{}  {}\n", 100 * row.number("error"),
                        row.number("predicted"), row.number("measured"),
                        printable(file.substr(file.rfind('/') + 1)), count_at(row, "line"),
                        printable(row.text("row")));
  }
  return text;
}

std::string score_title(const Record& score) {
  return fmt::format("{} {}", score.text("table"), score.text("column"));
}

std::string score_section(const Record& score) {
  std::string text;
  for (const std::string grade_name : {"graded", "ungraded"}) {
    if (!score.has(grade_name)) {
      continue;
    }
    const Record grade = score.at(grade_name);
    text += error_heading(fmt::format("{}, {}", score_title(score), grade_name)) + error_line("all", grade);
    // Beside graded rows, the others get only the breakdowns that were asked for.
    const bool in_full = grade_name == "graded" || !score.has("graded");
    for (const std::string& column : grade.at("by").keys()) {
      const bool usual = column == "source" || column == "gpu" || column == "size";
      text += in_full || !usual ? breakdown_lines(grade, column) : "";
    }
    text += in_full ? worst_lines(grade) : "";
  }
  for (const Record& ranking : score.items("layout_ranking")) {
    text += fmt::format("  rank correlation among layouts, {}: {:.2f} over {} of {}\n",
                        printable(ranking.text("source")), ranking.number("rank_correlation"),
                        counted_at(ranking, "layouts", "row"), counted_at(ranking, "workloads", "workload"));
  }
  if (score.has("pair_ranking") && score.number("pair_ranking.pairs") > 0) {
    text += fmt::format("  in the right order: {} of {} of one model's runs that differ by over 10%\n",
                        format_count(count_at(score, "pair_ranking.in_order")),
                        counted_at(score, "pair_ranking.pairs", "pair"));
  }
  return text;
}

/// The text at `path` of each item, or of the first `most` of them.
std::string bullet_list(std::string_view title, const std::vector<Record>& items, std::string_view path,
                        std::size_t most = 10) {
  std::string text = items.empty() ? "" : fmt::format("\n{}\n", title);
  for (std::size_t i = 0; i < std::min(items.size(), most); ++i) {
    text += bullet(items[i].text(path));
  }
  return text + and_more(items.size(), most);
}

std::string passed_over(const Record& report) {
  return bullet_list("Rows with no prediction", report.items("unpredicted"), "reason") +
         (report.has("acceptance") ? ""
                                   : bullet_list("Runs that went wrong", report.items("faults"), "") +
                                         bullet_list("Files with no measurements to simulate",
                                                     report.items("skipped_files"), "")) +
         bullet_list("Notes on the tables", report.items("notes"), "");
}

/// The verdict comes last, where a terminal leaves it in view.
std::string acceptance_section(const Record& acceptance) {
  constexpr std::size_t most_unjudged = 25;
  constexpr std::size_t most_failures = 50;
  const std::vector<Record> checked = acceptance.items("checked");
  std::string text = bullet_list("Checked", checked, "", checked.size());
  const std::vector<Record> unjudged = acceptance.items("not_judged");
  text += unjudged.empty() ? "" : "\nNot judged\n";
  for (const Record& entry : std::span{unjudged}.first(std::min(unjudged.size(), most_unjudged))) {
    text += bullet(fmt::format("{}: {}", entry.text("what"), entry.text("reason")));
  }
  text += and_more(unjudged.size(), most_unjudged) + bullet_list("Remarks", acceptance.items("remarks"), "");
  const std::vector<Record> failures = acceptance.items("failures");
  text += fmt::format("\nAcceptance {} at a tolerance of {:g}%\n", failures.empty() ? "passed" : "FAILED",
                      100 * acceptance.number("tolerance"));
  for (const Record& failure : std::span{failures}.first(std::min(failures.size(), most_failures))) {
    // A command stays on one line, to be copied.
    text += bullet(failure.text("message")) + wrap("    ", "Likely cause: " + failure.text("likely_cause")) +
            fmt::format("    Next: {}\n", printable(failure.text("next_command")));
  }
  return text + (failures.empty() ? "  Found nothing wrong in what was checked.\n"
                                  : and_more(failures.size(), most_failures));
}

std::string parameter_lines(const Record& stage) {
  std::string text =
      fmt::format("  {:<20} {:<30} {:>12} {:>12} {:>5}\n", "entry", "key", "prior", "fitted", "rows");
  std::map<std::string, int> counts;
  for (const Record& parameter : stage.items("parameters")) {
    const std::string evidence = parameter.text("evidence");
    ++counts[evidence];
    text += fmt::format("  {:<20} {:<30} {:>12} {:>12} {:>5}{}\n", printable(parameter.text("entry")),
                        parameter.text("key"), parameter.text("prior"), parameter.text("value"),
                        count_at(parameter, "rows"), evidence == "pinned" ? "" : "  " + evidence);
  }
  return text +
         fmt::format("  The data pin down {} of these; {} are loose, {} at a bound and {} have no data.\n",
                     counts["pinned"], counts["loose"], counts["at bound"], counts["no data"]);
}

std::string fitted_scores(const Record& scored, std::string_view label,
                          std::initializer_list<std::string> columns) {
  std::string text;
  for (const Record& score : scored.items("scores")) {
    text += error_line(fmt::format("{}, {}", score_title(score), label), score.at("graded"));
    for (const std::string& column : columns) {
      text += breakdown_lines(score.at("graded"), column);
    }
  }
  return text;
}

/// How a calibration did on rows that it was not given.
std::string held_back_lines(const Record& stage) {
  const bool moved = stage.size("parameters") > 0;
  if (!stage.has("held_back.before")) {
    return "\n" +
           wrap("  ", "One row leaves none to hold back, so nothing checks this fit; measure more sizes.");
  }
  const auto line = [](std::string_view label, std::string_view rows, const Record& errors) {
    return fmt::format("  {:<56} {:>6} {:>6.1f}% {:>6.1f}%\n", printable(label), rows,
                       100 * errors.number("before"), 100 * errors.number("after"));
  };
  std::string text =
      fmt::format("\n{:<58} {:>6} {:>7} {:>7}\n", "Mean error on rows held back, each part in turn", "rows",
                  "before", "after") +
      line("all", "", stage.at("held_back"));
  for (const Record& fold : stage.items("held_back.folds")) {
    text += line(fmt::format("{:<9} {}", fold.text("by"), fold.text("name")),
                 format_count(count_at(fold, "rows")), fold);
  }
  return text +
         (moved ? ""
                : wrap("  ", "Every value stays as it was. To move, one must be pinned down by the rows, and "
                             "do clearly better on those held back; with a single operation it must also "
                             "change times by over 5%. Measure more operations and sizes."));
}

std::string stage_section(const Record& stage) {
  std::string text =
      fmt::format("Stage {}: {}, fitted on {} of {}\n", stage.text("stage"),
                  counted(static_cast<std::int64_t>(stage.size("parameters")), "parameter"),
                  format_count(count_at(stage, "fitted_rows")), counted_at(stage, "rows", "row")) +
      (stage.size("parameters") > 0 ? parameter_lines(stage) : "") + error_heading("Errors") +
      fitted_scores(stage.at("before"), "before", {}) +
      fitted_scores(stage.at("after"), "after", {"source", "size"});
  text += stage.has("held_back") ? held_back_lines(stage) : "";
  for (const Record& folds : stage.items("cross_validation")) {
    const std::string column = folds.text("column");
    text += error_heading(fmt::format("Each {} left out in turn (linearised refits)", printable(column))) +
            fitted_scores(folds, "left out", {column});
    for (const auto& [range, models] :
         {std::pair{"range", "dense models"}, {"expert_range", "models with experts"}}) {
      const auto figure = [&, prefix = range](std::string_view key) {
        return fmt::format("{}_{}", prefix, key);
      };
      if (folds.has(figure("low"))) {
        text += fmt::format(
            "  For {}, {:.0f}% of measured times lie from {:.3f} to {:.3f} times the prediction.\n", models,
            100 * folds.number(figure("holds")), folds.number(figure("low")), folds.number(figure("high")));
      }
    }
  }
  return text + bullet_list("Rows with no prediction", stage.items("unpredicted"), "reason") + "\n";
}

/// What `calibrate` took from perftest and nvbandwidth, if anything.
std::string summarise_link_figures(const Record& report) {
  std::string text;
  for (const Record& figure : report.items("links")) {
    text += row(figure.text("key"), "{} on {}, from {}", figure.text("value"),
                printable(figure.text("entry")), figure.text("prior")) +
            wrap("    ", figure.text("evidence"));
  }
  return text.empty() ? "" : "Links, as measured\n" + text + "\n";
}

} // namespace

std::string summarise_validation(const Record& report) {
  std::string text =
      count_at(report, "rows") == 0
          ? "No file has rows to predict.\n"
          : fmt::format("Predicted {} of {}. Errors are absolute; bias is the mean signed error.\n",
                        format_count(count_at(report, "predicted_rows")), counted_at(report, "rows", "row"));
  for (const Record& score : report.items("scores")) {
    text += score_section(score);
  }
  text += report.items("assumptions").empty() ? "" : "\nAssumed\n";
  for (const Record& assumption : report.items("assumptions")) {
    text += bullet(fmt::format("{} ({})", assumption.text("text"), counted_at(assumption, "rows", "row")));
  }
  return text + passed_over(report) +
         (report.has("acceptance") ? acceptance_section(report.at("acceptance")) : "");
}

std::string summarise_fit(const Record& report) {
  std::string text = summarise_link_figures(report);
  for (const Record& stage : report.items("stages")) {
    text += stage_section(stage);
  }
  if (const std::int64_t unused = count_at(report, "unused_rows"); unused > 0) {
    text += fmt::format("Not fitted: {} (ungraded, unmeasured, or of a table that is only scored).\n",
                        counted(unused, "row"));
  }
  text += report.has("written_to") ? fmt::format("Written to {}\n", printable(report.text("written_to")))
                                   : "Nothing was written; -o names the folder.\n";
  return text + passed_over(report);
}

} // namespace rackcast::report
