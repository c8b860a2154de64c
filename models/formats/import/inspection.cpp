#include "models/formats/import/inspection_steps.h"
#include "models/formats/site/scan_text.h"
#include "sim/io/format.h"
#include "sim/io/strings.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace rackcast::formats {
namespace {

void inspect_collectives(const LogSurvey& logs, Inspection& inspection) {
  for (const auto& [file, run] : logs.collectives) {
    if (run.wrong_at) {
      inspection.findings.push_back(
          {"wrong_values",
           fmt::format("{}:{}: the collective gave wrong values", file, *run.wrong_at),
           {},
           file});
    }
    if (run.too_slow_at) {
      inspection.findings.push_back(
          {"run_failed",
           fmt::format("{}:{}: this run fell short of its own NCCL_TESTS_MIN_BW", file, *run.too_slow_at),
           {},
           file});
    }
    if (run.broken_at) {
      inspection.findings.push_back(
          {"run_failed",
           fmt::format("{}:{}: this run crashed, hung or was cut off", file, *run.broken_at),
           {},
           file});
    }
  }
  if (!logs.collectives.empty()) {
    inspection.checked.push_back(fmt::format("that {} of nccl-tests finished with no wrong values",
                                             counted(std::ssize(logs.collectives), "run")));
    inspection.unjudged.push_back(
        {"the speed of nccl-tests", "give the logs to rackcast validate with --tolerance"});
  }
}

void inspect_services(const LogSurvey& logs, Inspection& inspection) {
  for (const auto& [file, run] : logs.services) {
    if (run.failed > 0 || run.answered == 0) {
      inspection.findings.push_back(
          {"requests_failed", fmt::format("{}:{}: {}", file, run.line, run.failure()), {}, file});
    }
  }
  if (!logs.services.empty()) {
    inspection.checked.push_back(fmt::format("{} of a serving benchmark for failed requests",
                                             counted(std::ssize(logs.services), "run")));
    inspection.unjudged.push_back(
        {"the speed of the service", "give the results to rackcast validate with --tolerance"});
  }
}

ClusterFinding finding_of_incident(const std::string& file, const operations::XidIncident& incident) {
  using enum catalog::FailureRecovery;
  const bool of_switch = incident.name.starts_with("nvswitch");
  const bool is_lost = incident.name == "gpu-lost" || incident.name == "xid-79";
  const std::string part =
      fmt::format("{}{}{} in {}", of_switch ? "NVSwitch" : "GPU", incident.device.empty() ? "" : " ",
                  incident.device, incident.host.empty() ? file : incident.host);
  const std::string code =
      incident.name.starts_with("xid-") ? fmt::format("Xid {}, ", split(incident.name, '-')[1]) : "";
  const catalog::FailureRecovery recovery = incident.effect.recovery;
  const std::string_view outcome =
      is_lost                   ? "has fallen off the bus"
      : recovery == none        ? "reported an error that needs no action"
      : recovery == restart_job ? "reported an error that ends the job, and is most often the program's own"
      : recovery == reset_gpu   ? "reported an error that needs a reset"
      : recovery == power_cycle ? "reported an error that needs a restart of the node"
                                : "reported an error that needs a repair";
  return {is_lost     ? "gpu_lost"
          : of_switch ? "nvswitch_error"
                      : "gpu_error",
          fmt::format("{} {} ({}{}:{})", part, outcome, code, file, incident.line),
          std::vector(incident.host.empty() ? 0 : 1, incident.host), part, recovery > restart_job};
}

void inspect_kernel_logs(const LogSurvey& logs, Inspection& inspection) {
  for (const auto& [file, log] : logs.kernel_logs) {
    // A sick GPU reports the same thing for days.
    std::set<std::tuple<std::string, std::string, std::string>> seen;
    for (const operations::XidIncident& incident : log.incidents) {
      if (seen.emplace(incident.host, incident.device, incident.name).second) {
        inspection.findings.push_back(finding_of_incident(file, incident));
      }
    }
  }
  if (!logs.kernel_logs.empty()) {
    inspection.checked.push_back(
        fmt::format("{} for Xids and lost GPUs", counted(std::ssize(logs.kernel_logs), "kernel log")));
  }
}

/// A fault that has ended is history.
void inspect_fault_traces(const LogSurvey& logs, Inspection& inspection) {
  for (const auto& [file, trace] : logs.fault_traces) {
    std::set<std::string> nodes;
    for (const operations::TracedFault& fault : trace.faults) {
      if (!fault.end_s) {
        nodes.insert(fault.node);
      }
    }
    const std::vector<std::string> hosts{nodes.begin(), nodes.end()};
    if (!hosts.empty()) {
      inspection.findings.push_back(
          {"node_down",
           fmt::format("{} {} still out of service where {} ends", scan::some_of(hosts),
                       hosts.size() == 1 ? "is" : "are", file),
           hosts});
    }
    inspection.checked.push_back(fmt::format("that each fault in {} has ended", file));
  }
}

void list_wiring_checks(const ClusterSurvey& survey, Inspection& inspection) {
  const auto note = [&inspection](std::string_view what, std::int64_t count, std::string_view noun) {
    if (count > 0) {
      inspection.checked.push_back(fmt::format("{} of {}", what, counted(count, noun)));
    }
  };
  const auto hosts_with = [&survey](const auto& shows) { return std::ranges::count_if(survey.nodes, shows); };
  note("the state, rate and place in the fabric", std::ssize(survey.fabric.cables), "cable");
  note("the number, state and rate of the ports", std::ssize(survey.ports), "host");
  note("the NVLinks", hosts_with([](const NodeScan& host) { return !host.nvlinks.empty(); }), "host");
  note("the distance from GPUs to NICs",
       hosts_with([](const NodeScan& host) { return host.gpus > 0 && !host.nics.empty(); }), "host");
  note("the PCIe slots",
       hosts_with([](const NodeScan& host) { return host.pcie_generation > 0 && !host.slot_shares.empty(); }),
       "host");
  note("the GPUs' throttling, memory errors and power limits",
       hosts_with([](const NodeScan& host) { return !host.power_limits.empty(); }), "host");
  for (const NodeScan& host : survey.nodes) {
    if (host.gpus == 0 && host.gpu.name.empty()) {
      inspection.unjudged.push_back({host.file, "it shows no GPU"});
    }
  }
  if (!survey.slurm.empty()) {
    inspection.unjudged.push_back(
        {"Slurm's topology", "it says how the fabric should be, and not how it is"});
  }
}

} // namespace

Inspection inspect(const ClusterSurvey& survey, const ClusterDraft& draft, const LogSurvey& logs,
                   const Expectation& expected, const Catalog& catalog) {
  Inspection inspection{.findings = draft.findings};
  list_wiring_checks(survey, inspection);
  inspect_hosts(survey, draft, expected, catalog, inspection);
  inspect_kernel_logs(logs, inspection);
  inspect_fault_traces(logs, inspection);
  inspect_collectives(logs, inspection);
  inspect_services(logs, inspection);
  inspect_ports(survey, logs, expected, inspection);
  inspect_copies(logs, expected, catalog, inspection);
  return inspection;
}

} // namespace rackcast::formats
