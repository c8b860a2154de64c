#include "tools/report/text/layout.h"
#include "tools/report/text/summary.h"

namespace rackcast::report {
namespace {

/// nccl-tests' columns, for floats, with NCCL's choice in place of the check for wrong values.
std::string size_table(const Record& job) {
  constexpr std::string_view heading = "#{:>11}  {:>12}  {:>8}  {:>6}  {:>6}  {:>9}  {:>7}  {:>7}  {}\n";
  constexpr int float_bytes = 4;
  const std::string op = job.text("op");
  const bool split =
      op == "all_gather" || op == "reduce_scatter" || op == "all_to_all" || op == "gather" || op == "scatter";
  const double element_bytes = float_bytes * (split ? job.number("ranks") : 1);
  std::string text =
      fmt::format(heading, "size", "count", "type", "redop", "root", "time", "algbw", "busbw", "choice");
  text += fmt::format(heading, "(B)", "(elements)", "", "", "", "(us)", "(GB/s)", "(GB/s)", "(channels)");
  for (const Record& size : job.items("sizes")) {
    text += fmt::format("{:12.0f}  {:12}  {:>8}  {:>6}  {:6}  {:9.2f}  {:7.2f}  {:7.2f}  {} {} ({})\n",
                        size.number("bytes"), static_cast<std::int64_t>(size.number("bytes") / element_bytes),
                        "float", op.find("reduce") != std::string::npos ? "sum" : "none",
                        op == "broadcast" || op == "reduce" || op == "gather" || op == "scatter" ? 0 : -1,
                        size.number("time_s") * 1e6, size.number("algorithm_bandwidth_bytes_per_s") / 1e9,
                        size.number("bus_bandwidth_bytes_per_s") / 1e9, size.text("algorithm"),
                        size.text("protocol"), size.number("channels"));
  }
  return text;
}

std::string summarise_collective(const Record& job) {
  const std::string ranks =
      counted_at(job, "ranks", "rank") +
      (job.has("groups") ? fmt::format(", in {} at once", counted_at(job, "groups", "group")) : "");
  if (job.has("experts")) {
    return row("Exchange", "{} by {} over {}, on {}", job.text("experts.direction"),
               job.text("experts.dispatcher"), ranks, counted_at(job, "channels", "SM")) +
           row("Time", format_seconds(job.number("time_s"))) +
           row("A token needs", "{:.2f} ranks in {:.2f} NVLink domains",
               job.number("experts.ranks_per_token"), job.number("experts.domains_per_token")) +
           row("Bandwidth", "{} ({})", format_byte_rate(job.number("experts.bandwidth_bytes_per_s")),
               job.text("experts.bandwidth_of"));
  }
  if (job.has("sizes")) {
    return row("Collective", "{} over {}", job.text("op"), ranks) + size_table(job);
  }
  return row("Collective", "{} of {} over {}", job.text("op"), format_bytes(job.number("bytes")), ranks) +
         row("Time", format_seconds(job.number("time_s"))) +
         row("Bus bandwidth", format_byte_rate(job.number("bus_bandwidth_bytes_per_s"))) +
         row("Algorithm", "{}, {} protocol, {}", job.text("algorithm"), job.text("protocol"),
             counted_at(job, "channels", "channel"));
}

} // namespace

JobPresenter collective_presenter() {
  return {{"collective"}, summarise_collective};
}

} // namespace rackcast::report
