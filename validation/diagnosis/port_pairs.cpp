#include "validation/diagnosis/port_pairs.h"

#include "sim/io/format.h"
#include "sim/io/shell_word.h"
#include "validation/diagnosis/suspects.h"

#include <fmt/core.h>

namespace rackcast::validation::diagnosis {
namespace {

constexpr std::string_view lid_prefix = "LID ";

std::string look_at_port(std::string_view port) {
  return port.starts_with(lid_prefix) ? fmt::format("smpquery nodedesc {0}; smpquery portinfo {0} 1",
                                                    shell_word(port.substr(lid_prefix.size())))
                                      : "ibstat";
}

Finding finding_of_ports(const Suspicion& suspicion, std::span<const std::size_t> slow_findings,
                         const formats::Inspection& inspection) {
  std::vector<std::string> names;
  names.reserve(suspicion.suspects.size());
  for (const Part& part : suspicion.suspects) {
    names.push_back("the port with " + part.host);
  }
  Finding finding{.kind = "slow_port", .part = join_words(names)};
  finding.evidence = fmt::format("{} is in {}, and in no healthy one: {}", finding.part,
                                 counted(std::ssize(slow_findings), "slow run"),
                                 inspection.findings[slow_findings.front()].message);
  finding.next_command = names.size() == 1 ? look_at_port(suspicion.suspects.front().host)
                                           : "ib_write_bw -a -q 4 --report_gbits HEALTHY_HOST";
  return finding;
}

} // namespace

PortFindings blame_ports(const formats::Inspection& inspection) {
  std::vector<Trial> trials;
  trials.reserve(inspection.port_runs.size());
  for (const formats::Inspection::PortRun& run : inspection.port_runs) {
    trials.push_back({run.work, {run.ports.begin(), run.ports.end()}, {}, run.finding.has_value()});
  }
  PortFindings found;
  for (const Suspicion& suspicion : find_suspects(trials)) {
    std::vector<std::size_t> slow;
    for (const auto* positions : {&suspicion.own_trials, &suspicion.shared_trials}) {
      for (const std::size_t trial : *positions) {
        slow.push_back(*inspection.port_runs[trial].finding);
      }
    }
    const bool is_narrowed = !suspicion.suspects.empty() && !suspicion.suspects.front().host.empty();
    if (is_narrowed && trials.size() > 1) {
      found.findings.push_back(finding_of_ports(suspicion, slow, inspection));
      found.replaced.insert(found.replaced.end(), slow.begin(), slow.end());
    }
  }
  return found;
}

} // namespace rackcast::validation::diagnosis
