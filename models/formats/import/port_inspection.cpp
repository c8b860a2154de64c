#include "models/formats/import/inspection_steps.h"
#include "models/formats/site/draft_steps.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::formats {
namespace {

/// The smallest messages that fill a port: queued, and one at a time.
constexpr double fewest_streamed_bytes = 0x1p16;
constexpr double fewest_single_bytes = 0x1p22;

/// Nothing if the run's sizes are too small to show it.
std::optional<Rate> sustained_rate(const PerftestRun& run) {
  const PerftestRun::Row& largest = run.rows.back();
  if (!run.is_latency) {
    return largest.bytes >= fewest_streamed_bytes ? std::optional{run.best_rate()} : std::nullopt;
  }
  return largest.bytes >= fewest_single_bytes && largest.typical_s > 0
             ? std::optional{Rate::from_bytes_per_s(largest.bytes / largest.typical_s)}
             : std::nullopt;
}

struct PortClaim {
  Rate rate;
  std::string_view source;
};

/// What the ports should be: by the user's word, by ibstat, or else by the fastest run that fills one.
PortClaim claimed_port(const ClusterSurvey& survey, const Expectation& expected) {
  if (expected.node) {
    return {expected.port, "the cluster's"};
  }
  if (const Rate rate = survey.ports.empty() ? Rate{} : compute_nics(survey, 1, 0).rate; rate > Rate{}) {
    return {rate, "ibstat's"};
  }
  return {survey.link_rate.value_or(Rate{}), "the best run's"};
}

/// Returns whether the run could be judged.
bool inspect_port(const std::string& file, const PerftestRun& run, const PortClaim& port,
                  const Expectation& expected, Inspection& inspection) {
  const std::string place = fmt::format("{}:{}", file, run.line);
  const std::string part = fmt::format("the port that {} tests", place);
  const std::optional<Rate> rate = sustained_rate(run);
  if (!rate) {
    inspection.unjudged.push_back({place, run.is_latency
                                              ? "latency depends on the switches between the two ports; add "
                                                "-a, whose largest sizes show the rate"
                                              : "these sizes are too small to fill a port; run it with -a"});
    return false;
  }
  const std::string reached = format_bit_rate(rate->bytes_per_s());
  if (port.rate == Rate{}) {
    if (run.is_latency) {
      inspection.unjudged.push_back(
          {place, "nothing gives the port's rate; add --cluster, or the output of ibstat"});
      return false;
    }
    inspection.findings.push_back(
        {"slow_port", fmt::format("{} reaches {}, which fills no standard port", part, reached), {}, part});
    return true;
  }
  const double efficiency = expected.node ? expected.node->nic_efficiency : 1;
  const double share = rate->bytes_per_s() / run.ceiling(port.rate).bytes_per_s();
  const std::string message =
      fmt::format("{} reaches {}, which is {:.0f}% of what headers leave of {} {}", part, reached,
                  100 * share, port.source, format_bit_rate(port.rate.bytes_per_s()));
  if (share * (1 + expected.tolerance) < efficiency) {
    inspection.findings.push_back({"slow_port", message, {}, part});
  } else if (expected.node && share > beyond_the_link) {
    inspection.findings.push_back({"too_fast", message, {}, part});
  }
  return true;
}

} // namespace

void inspect_ports(const ClusterSurvey& survey, const LogSurvey& logs, const Expectation& expected,
                   Inspection& inspection) {
  const PortClaim port = claimed_port(survey, expected);
  int judged = 0;
  for (const auto& [file, run] : logs.perftests) {
    if (run.broken_at || run.rows.empty()) {
      inspection.findings.push_back({"port_error",
                                     fmt::format("the port that {}:{} tests did not finish the run (line {})",
                                                 file, run.line, run.broken_at.value_or(run.line)),
                                     {},
                                     fmt::format("the port that {}:{} tests", file, run.line)});
    } else if (const std::size_t next = inspection.findings.size();
               inspect_port(file, run, port, expected, inspection)) {
      ++judged;
      const bool is_slow = next < inspection.findings.size() && inspection.findings[next].kind == "slow_port";
      if (!run.ports[0].empty() && !run.ports[1].empty()) {
        inspection.port_runs.push_back(
            {fmt::format("{} {} {}", run.is_latency, run.is_read, run.uses_gpu_memory), run.ports,
             is_slow ? std::optional{next} : std::nullopt});
      }
    }
  }
  if (judged > 0) {
    inspection.checked.push_back(
        fmt::format("{} of perftest against {}", counted(judged, "run"),
                    port.rate == Rate{}
                        ? "the standard rates of ports"
                        : fmt::format("{} {} port", port.source, format_bit_rate(port.rate.bytes_per_s()))));
  }
}

} // namespace rackcast::formats
