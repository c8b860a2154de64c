#include "validation/acceptance/file_findings.h"

#include "models/formats/site/scan_text.h"
#include "sim/io/shell_word.h"
#include "sim/io/strings.h"
#include "validation/diagnosis/port_pairs.h"

#include <algorithm>

namespace rackcast::validation {
namespace {

using FindingLink = formats::ClusterFinding::Link;

struct Advice {
  std::string_view kind;
  std::string_view likely_cause;
  std::string_view command;
  FindingLink link = FindingLink::cable;
};

constexpr std::string_view narrow_slot = "its PCIe slot has trained to fewer lanes or an older generation";
constexpr std::string_view show_slots =
    "nvidia-smi --query-gpu=index,pcie.link.gen.max,pcie.link.width.current --format=csv";
constexpr std::string_view nvlinks_down = "NVLinks that are down, at the GPU or at an NVSwitch";
constexpr std::string_view show_nvlinks = "nvidia-smi nvlink --status";

/// The last is for any other kind.
constexpr std::array advice_by_kind{
    Advice{"missing_rail", "a NIC that is off the PCIe bus, has no driver, or has no working cable",
           "lspci -d 15b3:"},
    Advice{"port_down", "a loose or dead cable or transceiver, or no subnet manager", "iblinkinfo --down"},
    Advice{"slow_link", "a cable or transceiver that has trained to fewer or slower lanes", "ibdiagnet"},
    Advice{"slow_link", narrow_slot, show_slots, FindingLink::pcie},
    Advice{"slow_link", nvlinks_down, show_nvlinks, FindingLink::nvlink},
    Advice{"slow_copy", narrow_slot, show_slots, FindingLink::pcie},
    Advice{"slow_copy", nvlinks_down, show_nvlinks, FindingLink::nvlink},
    Advice{"slow_port",
           "a port below its rate, a narrow PCIe slot, or a buffer that is far from the NIC, as a GPU's is "
           "with ACS on",
           "ib_write_bw -a -q 4 --report_gbits"},
    Advice{"port_error", "a link that drops packets, or a buffer that the NIC cannot reach", "ibqueryerrors"},
    Advice{"uneven_uplinks", "cables between switches that are dead, or were never laid",
           "iblinkinfo --down"},
    Advice{"split_fabric", "dead cables between switches, or a scan of only part of the fabric",
           "ibnetdiscover"},
    Advice{"crossed_rails", "cables that were swapped at the host or at the leaves", "iblinkinfo"},
    Advice{"far_gpu", "a NIC that is missing or in the wrong slot, unless the node is built that way",
           "nvidia-smi topo -m"},
    Advice{"odd_nvlinks", "a missing NVLink bridge, or a fabric manager that is not running", show_nvlinks},
    Advice{"odd_host", "a GPU that is off the bus or hidden, or a host of another kind than was stated",
           "nvidia-smi -L"},
    Advice{"gpu_health", "its cooling, power or memory, or a setting that was left behind",
           "nvidia-smi -q -d PERFORMANCE,POWER,TEMPERATURE,ECC"},
    Advice{
        "gpu_lost",
        "a fault of the GPU, its PCIe link or its power; restart the node, and replace the GPU if it recurs",
        "sudo nvidia-bug-report.sh"},
    Advice{"gpu_error",
           "a fault of the GPU's memory, firmware or NVLinks; NVIDIA's catalogue of Xids says which",
           "dcgmi diag -r 3"},
    Advice{"nvswitch_error", "a fault of an NVSwitch, or of a GPU at the end of one of its links",
           "sudo nvidia-bug-report.sh"},
    Advice{"node_down", "a repair that is not finished", "sinfo -R"},
    Advice{"too_fast", "the hardware is not what --cluster says, or the figures are in other units",
           "nvidia-smi topo -m"},
    Advice{"wrong_values", "a GPU, link or NIC that corrupts data, or a fault in NCCL or its network plug-in",
           "dcgmi diag -r 3"},
    Advice{"run_failed",
           "a rank that crashed or lost a link, a limit on time or speed, or a log that was cut off",
           "sudo dmesg -T"},
    Advice{"requests_failed",
           "requests longer than the server allows, a client's time limit, or a server that ran out of "
           "memory; its log says which",
           "nvidia-smi"},
    Advice{"", "a fault of the hardware, or of its settings", "dcgmi diag -r 3"},
};

Finding with_advice(Finding finding, std::span<const std::string> hosts,
                    FindingLink link = FindingLink::cable) {
  const Advice& advice =
      *std::find_if(advice_by_kind.begin(), advice_by_kind.end() - 1,
                    [&](const Advice& each) { return each.kind == finding.kind && each.link == link; });
  finding.likely_cause = advice.likely_cause;
  finding.next_command = on_host(hosts, advice.command);
  finding.unit.host = hosts.size() == 1 ? hosts.front() : "";
  return finding;
}

} // namespace

std::vector<Finding> findings_in_files(const SiteFiles& files) {
  std::vector<Finding> findings;
  for (const std::string& fault : files.measurements.faults) {
    // Each begins with its file, line and column.
    const std::string place = fault.substr(0, fault.rfind(':', fault.find(": ") - 1));
    const bool of_requests = fault.ends_with("requests failed") || fault.ends_with("was answered");
    findings.push_back(with_advice({holds(fault, "wrong values") ? "wrong_values"
                                    : of_requests                ? "requests_failed"
                                                                 : "run_failed",
                                    place, fault},
                                   {}));
  }
  const diagnosis::PortFindings ports = diagnosis::blame_ports(files.inspection);
  for (const Finding& port : ports.findings) {
    findings.emplace_back(with_advice(port, {})).next_command = port.next_command;
  }
  for (const formats::ClusterFinding& found : files.inspection.findings) {
    if (found.is_fault &&
        std::ranges::count(ports.replaced, &found - files.inspection.findings.data()) == 0) {
      const std::string part = !found.part.empty()   ? found.part
                               : found.hosts.empty() ? "the fabric"
                                                     : formats::scan::some_of(found.hosts);
      findings.push_back(with_advice({found.kind, part, found.message}, found.hosts, found.link));
    }
  }
  for (const auto& [file, error] : files.unreadable) {
    findings.push_back({"unreadable", file, error,
                        "the file is broken, or needs the hardware to be named, and so it could hide a fault",
                        "rackcast import " + shell_word(file.starts_with('-') ? "./" + file : file)});
  }
  return findings;
}

} // namespace rackcast::validation
