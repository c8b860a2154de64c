#include "sim/io/shell_word.h"
#include "sim/io/strings.h"
#include "tools/report/text/layout.h"
#include "tools/report/text/summary.h"

#include <algorithm>
#include <map>
#include <utility>

namespace rackcast::report {
namespace {

/// The facts that are single values.
std::string facts_line(const Record& entry) {
  const Record facts = entry.at("facts");
  std::string line = entry.text("kind");
  const char* joint = ": ";
  for (std::string key : facts.keys()) {
    std::string value = facts.at(key).json();
    if (!value.starts_with('{') && !value.starts_with('[')) {
      std::erase(value, '"');
      std::ranges::replace(key, '_', ' ');
      line += fmt::format("{}{} {}", std::exchange(joint, ", "), key,
                          value.substr(0, value.ends_with(".0") ? value.size() - 2 : value.size()));
    }
  }
  std::string text = wrap("    ", line);
  for (const Record& note : facts.items("notes")) {
    text += wrap("    ", note.text(""));
  }
  return text + (entry.has("use") ? wrap("    ", "to use it, " + entry.text("use")) : "");
}

std::string findings_section(const Record& report) {
  constexpr int most_of_a_kind = 15;
  const std::vector<Record> findings = report.items("findings");
  std::string checked;
  for (const Record& what : report.items("checked")) {
    checked += bullet(what.text(""));
  }
  std::string unjudged;
  for (const Record& entry : report.items("not_judged")) {
    unjudged += bullet(fmt::format("{}: {}", entry.text("what"), entry.text("reason")));
  }
  std::string text = !findings.empty() ? "\nFound\n"
                     : checked.empty() ? ""
                                       : "\nFound nothing wrong in what was checked.\n";
  std::map<std::string, int> counts;
  int hidden = 0;
  for (const Record& finding : findings) {
    if (++counts[finding.text("kind")] <= most_of_a_kind) {
      text += bullet(finding.text("message"));
    } else {
      ++hidden;
    }
  }
  text += hidden > 0 ? bullet(fmt::format("and {} more like these, which --json lists", hidden)) : "";
  return text + (checked.empty() ? "" : "\nChecked\n" + checked) +
         (unjudged.empty() ? "" : "\nNot judged\n" + unjudged);
}

std::string assumptions_section(const Record& report) {
  std::string text;
  for (const Record& assumption : report.items("assumptions")) {
    text += bullet(assumption.text(""));
  }
  return text;
}

/// What a reader of the scenario should know: the assumptions, and the settings that could change the time.
std::string job_caveats(const Record& report) {
  const std::string assumed = assumptions_section(report);
  std::string ignored;
  for (const Record& entry : report.items("ignored.could_change_time")) {
    const bool is_elsewhere = entry.has("file") && entry.text("file") != report.text("files.0.file");
    const std::string place = entry.has("line")
                                  ? fmt::format(" ({}line {})", is_elsewhere ? entry.text("file") + ", " : "",
                                                count_at(entry, "line"))
                                  : "";
    ignored +=
        bullet(entry.text("setting") + place + (entry.has("reason") ? ": " + entry.text("reason") : ""));
  }
  return (assumed.empty() ? "" : "\nAssumed\n" + assumed) +
         (ignored.empty() ? "" : "\nIgnored, and could change the time\n" + ignored);
}

std::string imported_job_section(const Record& report) {
  constexpr std::size_t most_named = 40;
  const Record job = report.at("job");
  const auto size = [&job](std::string_view key) { return count_at(job.at("parallel"), key); };
  std::string text = "\nJob\n";
  text += row("Model", "{}{}, {} wide{}",
              job.text("model") == "custom" ? "" : printable(job.text("model")) + ": ",
              counted_at(job, "layers", "layer"), format_count(count_at(job, "hidden")),
              count_at(job, "experts") > 0 ? ", " + counted_at(job, "experts", "expert") : "");
  text += row("Cluster", "{} of {} x {} ({})", counted_at(job, "gpus", "GPU"),
              format_count(count_at(job, "nodes")), job.text("node"), printable(job.text("gpu")));
  text +=
      row("Layout", "tp {} x cp {} x pp {} x dp {}, ep {}, {}, ZeRO-{}", size("tp"), size("cp"), size("pp"),
          size("dp"), size("ep"), counted(size("virtual_stages"), "virtual stage"), size("zero_stage"));
  text += row("Batch", "{} of {}, {} at a time", counted_at(job, "global_batch", "sequence"),
              counted_at(job, "seq_len", "token"), count_at(job, "micro_batch"));
  text += row("Software", "{} in {}, recompute: {}", job.text("framework"), job.text("precision"),
              job.text("recompute"));
  text += job_caveats(report);
  const std::vector<Record> harmless = report.items("ignored.cannot_change_time");
  std::string names;
  for (std::size_t i = 0; i < std::min(harmless.size(), most_named); ++i) {
    names += (i > 0 ? ", " : "") + harmless[i].text("");
  }
  text += names.empty() ? ""
                        : "\nIgnored, and cannot change the time\n" + wrap("  ", names) +
                              and_more(harmless.size(), most_named);
  return text + (report.has("written_to") ? fmt::format("\nWritten to {}. To use it: rackcast run {}\n",
                                                        printable(report.text("written_to")),
                                                        printable(shell_word(report.text("written_to"))))
                                          : "\nNothing was written; -o names the scenario.\n");
}

} // namespace

std::string imported_job_comments(const Record& report) {
  const std::string notes =
      wrap("", fmt::format("Imported from {}.", report.text("files.0.file"))) + job_caveats(report);
  std::string text;
  for (std::string_view rest = notes; !rest.empty();) {
    const std::string_view line = take_line(rest);
    text += fmt::format("#{}{}\n", line.empty() ? "" : " ", line);
  }
  return text;
}

std::string summarise_import(const Record& report) {
  std::string text = "Files\n";
  for (const Record& file : report.items("files")) {
    text += fmt::format("  {}\n{}", printable(file.text("file")), facts_line(file));
    for (const Record& more : file.items("also")) {
      text += facts_line(more);
    }
  }
  for (const Record& file : report.items("skipped_files")) {
    text += fmt::format(
        "  {}\n    skipped: it is of no known kind or cannot be read; import it alone to see which\n",
        printable(file.text("")));
  }
  if (!report.has("cluster")) {
    return report.has("job") ? text + imported_job_section(report) : text + findings_section(report);
  }
  text += "\n" + summarise_cluster(report) + findings_section(report) + "\nAssumed\n" +
          assumptions_section(report);
  return text + (report.has("written_to")
                     ? fmt::format("\nWritten to {0}. To use it: rackcast run SCENARIO --set cluster={0}\n",
                                   printable(report.text("written_to")))
                     : "\nNothing was written; -o names the cluster file.\n");
}

} // namespace rackcast::report
