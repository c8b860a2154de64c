#include "sim/io/format.h"
#include "sim/io/strings.h"
#include "tools/report/text/layout.h"
#include "tools/report/text/plan_parts.h"
#include "tools/report/text/summary.h"
#include "tools/sweep/sweep.h"

#include <algorithm>
#include <cmath>

namespace rackcast::report {
namespace {

/// A label, then words that may take several lines.
std::string plan_paragraph(std::string_view label, std::string_view words) {
  return wrap(std::string(row("", "").size() - 1, ' '), words).replace(2, label.size(), label);
}

std::string describe_plan_winner(const Record& plan) {
  const Record winner = plan.at("candidates.0");
  const auto likely = [&winner](std::string_view key, std::string_view range, const auto& format) {
    return fmt::format("{} (likely {} to {})", format(winner.number(key)),
                       format(winner.at(range).number("low")), format(winner.at(range).number("high")));
  };
  const auto money = [&plan](double amount) { return format_money(amount, plan.text("currency")); };
  std::string cluster = fmt::format("{} x {}, {}", format_count(count_at(winner, "nodes")),
                                    winner.text("node"), counted_at(winner, "gpus", "GPU"));
  cluster +=
      count_at(winner, "idle_gpus") > 0 ? fmt::format(" ({} idle)", count_at(winner, "idle_gpus")) : "";
  cluster += winner.text("fabric") == "none" ? "" : ", " + winner.text("fabric");
  std::string text =
      plan.size("clusters") > 1 ? fmt::format("Winner: {}\n", printable(winner.text("cluster"))) : "Winner\n";
  text += plan_paragraph("Cluster", cluster) + plan_paragraph("Layout", winner.text("layout"));
  text += row("Step time", "{}; MFU {:.1f}%", likely("step_time_s", "step_time_range_s", format_seconds),
              100 * winner.number("mfu"));
  text += row("Memory", "{} of {} on the fullest GPU", format_bytes(winner.number("memory.peak_bytes")),
              format_bytes(winner.number("memory.capacity_bytes")));
  if (winner.has("duration_s")) {
    text += row("Time", likely("duration_s", "duration_range_s", format_duration));
    text += row("Goodput", "{:.1f}%, with about {}", 100 * winner.number("goodput"),
                counted_at(winner, "interruptions", "interruption"));
    text += row("Cost", likely("cost", "cost_range", money));
  }
  if (winner.has("peak_power_w")) {
    text += row("A million tokens",
                money(winner.number("cost_per_million_tokens")) +
                    (plan.number("illustrative_prices") != 0 ? ", at illustrative prices" : ""));
    text += row("Peak power", format_watts(winner.number("peak_power_w")));
  }
  text += plan_paragraph("Why", plan.text("reason"));
  std::vector<std::string> close;
  for (const Record& name : plan.items("too_close_to_call")) {
    close.push_back(name.text(""));
  }
  return text + (close.empty()
                     ? ""
                     : plan_paragraph("Too close to call",
                                      fmt::format("The winner's range of {} overlaps that of {}.",
                                                  plan.text("minimise"), join_words(close, "and of"))));
}

std::string describe_plan_layouts(const Record& plan) {
  std::vector<PlanCells> rows{
      {"tp", "cp", "pp", "dp", "ep", "Virtual", "ZeRO", "Micro", "Recompute ", "Step", "MFU", "Memory"}};
  for (const Record& candidate : plan.items("candidates")) {
    PlanCells& cells = rows.emplace_back();
    for (const char* key : {"parallel.tp", "parallel.cp", "parallel.pp", "parallel.dp", "parallel.ep",
                            "parallel.virtual_stages", "parallel.zero_stage", "micro_batch"}) {
      cells.push_back(std::to_string(count_at(candidate, key)));
    }
    cells.insert(cells.end(), {candidate.text("recompute"), format_seconds(candidate.number("step_time_s")),
                               format_percent(candidate.number("mfu")),
                               format_bytes(candidate.number("memory.peak_bytes"))});
  }
  return "\nThe best layouts that were simulated\n" + plan_table(rows);
}

std::string describe_plan_designs(const Record& plan, const std::vector<Record>& designs) {
  const bool whole = designs.front().has("duration_s");
  std::vector<PlanCells> rows{{"Cluster ", "GPUs", whole ? "Time" : "Step",
                               whole ? "Cost" : "A million tokens", "Power", "Goodput", " "}};
  for (const Record& design : designs) {
    rows.push_back(
        {printable(design.text("cluster")), format_count(count_at(design, "gpus")),
         whole ? format_duration(design.number("duration_s")) : format_seconds(design.number("step_time_s")),
         format_money(design.number(whole ? "cost" : "cost_per_million_tokens"), plan.text("currency")),
         format_watts(design.number("peak_power_w")), format_percent(design.number("goodput")),
         design.number("meets_limits") != 0 ? "" : "over a limit"});
  }
  return plan_table(rows);
}

std::string describe_plan_clusters(const Record& plan) {
  std::vector<Record> best;
  std::string layouts;
  for (const Record& cluster : plan.items("clusters")) {
    if (cluster.has("candidate")) {
      best.push_back(plan.at(fmt::format("candidates.{}", count_at(cluster, "candidate"))));
    }
    layouts += wrap("    ", fmt::format("{}: {}", cluster.text("name"),
                                        cluster.has("candidate") ? best.back().text("layout")
                                                                 : cluster.text("reason")))
                   .erase(0, 2);
  }
  return "\nThe best of each cluster\n" + describe_plan_designs(plan, best) + "\n" + layouts;
}

std::string describe_plan_front(const Record& plan) {
  std::vector<Record> front = plan.items("candidates");
  std::erase_if(front, [](const Record& one) { return one.number("pareto") == 0; });
  std::ranges::stable_sort(front, std::greater{},
                           [](const Record& one) { return one.number("cost_per_million_tokens"); });
  return "\nPareto front: nothing that was found is both faster and cheaper\n" +
         describe_plan_designs(plan, front);
}

std::string describe_plan_search(const Record& search) {
  std::string words =
      fmt::format("Of {}, {} did not fit, {} could not win by their bounds and {} were simulated.",
                  counted_at(search, "layouts", "layout"), format_count(count_at(search, "over_memory")),
                  format_count(count_at(search, "ruled_out")), format_count(count_at(search, "simulated")));
  const double gain = search.number("possible_gain_fraction");
  if (count_at(search, "unexamined") > 0) {
    words += fmt::format(" {} were left.", format_count(count_at(search, "unexamined")));
  }
  words += gain > 0 ? fmt::format(" On the winner's cluster, none of those can be over {:.1f}% faster; "
                                  "plan.simulations searches further.",
                                  std::ceil(1000 * gain) / 10)
                    : " No layout is faster on the winner's cluster.";
  return "\nSearch\n" + wrap("  ", words);
}

std::string describe_megatron_command(const Record& megatron) {
  std::string text;
  const std::string command = megatron.text("command");
  for (const std::string_view line : split(command, '\n')) {
    text += fmt::format("  {}\n", line);
  }
  return text + (megatron.has("note") ? "\n" + wrap("  ", megatron.text("note")) : "");
}

std::string describe_megatron(const Record& megatron) {
  if (!megatron.has("reason")) {
    return "\nThe winner for Megatron-LM; add your data, tokenizer and learning rate\n" +
           describe_megatron_command(megatron);
  }
  const std::string text = "\nMegatron-LM\n" + wrap("  ", megatron.text("reason"));
  return megatron.has("runner_up") ? text + wrap("  ", megatron.text("runner_up.summary")) + "\n" +
                                         describe_megatron_command(megatron.at("runner_up"))
                                   : text;
}

std::string describe_training_plan(const Record& plan) {
  std::string text = describe_plan_winner(plan);
  text += plan.size("clusters") > 1 ? describe_plan_clusters(plan) : "";
  text += plan.text("compares") == "layouts" ? describe_plan_layouts(plan) : describe_plan_front(plan);
  return text + describe_plan_search(plan.at("search")) +
         (plan.has("megatron") ? describe_megatron(plan.at("megatron")) : "");
}

} // namespace

std::string plan_table(const std::vector<PlanCells>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const PlanCells& cells : rows) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      widths[i] = std::max(widths[i], cells[i].size());
    }
  }
  std::string text;
  for (const PlanCells& cells : rows) {
    std::string line;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      line += rows.front()[i].ends_with(' ') ? fmt::format("  {:<{}}", cells[i], widths[i])
                                             : fmt::format("  {:>{}}", cells[i], widths[i]);
    }
    text += line.erase(line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string summarise_plan(const Record& plan, std::string_view output) {
  const std::string text =
      plan.text("kind") == "serve" ? summarise_serving_plan(plan) : describe_training_plan(plan);
  return text + summarise_warnings(plan) +
         (output.empty() ? "\nAdd -o winner.yaml to write the winner as a scenario.\n"
                         : fmt::format("\nWrote the winner to {}\n", printable(output)));
}

std::string summarise_sweep(const sweep::SweepTable& table, std::string_view output) {
  std::string text = fmt::format("Wrote {} to {}", counted(std::ssize(table.rows), "row"), printable(output));
  text += table.resumed > 0 ? fmt::format(", {} of them from an earlier run\n", format_count(table.resumed))
                            : "\n";
  if (table.failed > 0) {
    text += fmt::format("{} failed; the columns status and reason say why. The first:\n",
                        counted(table.failed, "point")) +
            wrap("  ", table.first_reason);
  }
  for (const std::string& column : table.absent_columns) {
    text += fmt::format("No result has '{}'; rackcast run --json shows the paths\n", printable(column));
  }
  return text;
}

} // namespace rackcast::report
