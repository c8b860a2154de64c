#include "models/formats/site/hosts/xml_text.h"
#include "models/formats/site/scan_text.h"
#include "models/formats/site/survey.h"
#include "sim/io/strings.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace rackcast::formats {
namespace {

/// What `nvidia-smi -q` says of one GPU, by `heading/key` and by key alone, in lower case.
class GpuFields {
public:
  /// The first value of a key stands, but a GPU's memory comes after that of its MIG devices.
  void set(const std::string& key, std::string_view value) {
    if (!value.empty() && !same_name(value, "n/a") &&
        (!values_.contains(key) || key == "fb memory usage/total")) {
      values_[key] = value;
    }
  }

  [[nodiscard]] std::string_view text(const std::string& key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? std::string_view{} : std::string_view{found->second};
  }
  [[nodiscard]] double number(const std::string& key) const {
    return scan::leading_number(text(key)).value_or(0);
  }

private:
  std::map<std::string, std::string> values_;
};

struct QueriedHost {
  std::string name;
  std::vector<GpuFields> gpus;
  /// More than those listed, under `-i`.
  int attached = 0;
};

/// `GPU 00000000:18:00.0`.
bool heads_gpu(std::string_view line) {
  const std::vector<std::string_view> words = words_of(line.substr(0, 200));
  return words.size() == 2 && same_name(words[0], "gpu") && std::ranges::count(words[1], ':') == 2 &&
         words[1].find('.') != std::string_view::npos;
}

std::vector<std::string> complaints_of(const GpuFields& gpu) {
  std::vector<std::string> found;
  const auto note = [&found](bool is_so, const char* words) {
    found.insert(found.end(), is_so ? 1 : 0, words);
  };
  const auto is = [&gpu](const char* key, std::string_view value) { return same_name(gpu.text(key), value); };
  note(is("hw slowdown", "active") || is("sw thermal slowdown", "active"),
       "is slowed by heat or its power brake");
  note(is("remapped rows/pending", "yes") || is("pending page blacklist", "yes"),
       "needs a reset to retire memory");
  note(is("remapping failure occurred", "yes"), "has failed to remap a row of its memory");
  note(gpu.number("volatile/dram uncorrectable") + gpu.number("volatile/sram uncorrectable") +
               gpu.number("volatile/sram uncorrectable parity") +
               gpu.number("volatile/sram uncorrectable sec-ded") >
           0,
       "has had uncorrectable memory errors");
  note(is("mig mode/current", "enabled"), "is in MIG mode");
  return found;
}

catalog::ReportedGpu reported_gpu(const GpuFields& gpu) {
  const double mebibytes = gpu.number("fb memory usage/total");
  // The vendor's id follows the device's. A vGPU shows those of the whole board.
  constexpr int vendor_bits = 16;
  const bool whole = !same_name(gpu.text("virtualization mode"), "vgpu");
  return {std::string{gpu.text("product name")},
          Bytes{mebibytes < 1e8 ? static_cast<std::int64_t>(mebibytes) << 20 : 0},
          whole ? scan::guid_in(gpu.text("device id")) >> vendor_bits : 0};
}

void add_gpu(const GpuFields& gpu, NodeScan& node) {
  // The current generation drops while a GPU idles, but the width does not.
  const int generation = static_cast<int>(std::min(gpu.number("pcie generation/max"), 8.0));
  const double lanes = gpu.number("link width/current");
  const catalog::ReportedGpu reported = reported_gpu(gpu);
  if (node.gpu.name.empty()) {
    node.gpu = reported;
  } else if (!reported.name.empty() &&
             (reported.name != node.gpu.name || reported.memory != node.gpu.memory)) {
    node.complaints.emplace_back(node.gpus, fmt::format("is another kind than the first: {} with {} MiB",
                                                        reported.title(), reported.memory.count() >> 20));
  }
  node.power_limits.emplace_back(
      gpu.number(gpu.text("current power limit").empty() ? "power limit" : "current power limit"),
      gpu.number("default power limit"));
  if (generation > node.pcie_generation) {
    for (double& share : node.slot_shares) {
      share /= node.pcie_generation > 0 ? 1 << (generation - node.pcie_generation) : 1;
    }
    node.pcie_generation = generation;
  }
  const int slower = generation > 0 ? 1 << (node.pcie_generation - generation) : 1;
  node.slot_shares.push_back((lanes >= 1 ? std::min(lanes / 16, 1.0) : 1) / slower);
  for (const std::string& complaint : complaints_of(gpu)) {
    node.complaints.emplace_back(node.gpus, complaint);
  }
  ++node.gpus;
}

/// A bus address that comes again belongs to the next host of a loop over them. Fields are also kept under
/// their heading, so that indentation does not matter.
void add_queried_hosts(const scan::HostLines& host, std::vector<QueriedHost>& hosts) {
  const std::size_t first = hosts.size();
  std::set<std::string_view> addresses;
  std::string heading;
  int attached = 0;
  for (const scan::NumberedLine& line : host.lines) {
    const auto [key, value] = scan::field_of(line.text);
    if (heads_gpu(line.text)) {
      if (addresses.empty() || !addresses.insert(line.text).second) {
        addresses = {line.text};
        hosts.push_back({host.host});
      }
      hosts.back().gpus.emplace_back();
    } else if (key == "attached gpus") {
      attached = scan::small_number(value).value_or(0);
    } else if (line.text.find(':') == std::string_view::npos) {
      heading = key;
    } else if (!addresses.empty()) {
      hosts.back().gpus.back().set(key, value);
      hosts.back().gpus.back().set(fmt::format("{}/{}", heading, key), value);
    }
  }
  if (hosts.size() == first + 1) {
    hosts.back().attached = attached;
  }
}

/// The text form's key, and the path below `gpu`. Newer drivers have renamed some.
constexpr std::array<std::pair<const char*, const char*>, 24> smi_elements{{
    {"product name", "product_name"},
    {"device id", "pci/pci_device_id"},
    {"virtualization mode", "gpu_virtualization_mode/virtualization_mode"},
    {"fb memory usage/total", "fb_memory_usage/total"},
    {"pcie generation/max", "pci/pci_gpu_link_info/pcie_gen/max_link_gen"},
    {"link width/current", "pci/pci_gpu_link_info/link_widths/current_link_width"},
    {"mig mode/current", "mig_mode/current_mig"},
    {"current power limit", "gpu_power_readings/current_power_limit"},
    {"default power limit", "gpu_power_readings/default_power_limit"},
    {"power limit", "gpu_power_readings/power_limit"},
    {"power limit", "power_readings/power_limit"},
    {"default power limit", "power_readings/default_power_limit"},
    {"hw slowdown", "clocks_event_reasons/clocks_event_reason_hw_slowdown"},
    {"hw slowdown", "clocks_throttle_reasons/clocks_throttle_reason_hw_slowdown"},
    {"sw thermal slowdown", "clocks_event_reasons/clocks_event_reason_sw_thermal_slowdown"},
    {"sw thermal slowdown", "clocks_throttle_reasons/clocks_throttle_reason_sw_thermal_slowdown"},
    {"remapped rows/pending", "remapped_rows/remapped_row_pending"},
    {"remapping failure occurred", "remapped_rows/remapped_row_failure"},
    {"pending page blacklist", "retired_pages/pending_blacklist"},
    {"pending page blacklist", "retired_pages/pending_retirement"},
    {"volatile/dram uncorrectable", "ecc_errors/volatile/dram_uncorrectable"},
    {"volatile/sram uncorrectable", "ecc_errors/volatile/sram_uncorrectable"},
    {"volatile/sram uncorrectable parity", "ecc_errors/volatile/sram_uncorrectable_parity"},
    {"volatile/sram uncorrectable sec-ded", "ecc_errors/volatile/sram_uncorrectable_secded"},
}};

bool opens_smi_log(std::string_view line) {
  return holds(line, "<nvidia_smi_log");
}

/// The hosts in the output of `nvidia-smi -q -x`, with their fields named as in the text form.
std::vector<QueriedHost> hosts_in_smi_xml(const SurveyFile& file) {
  std::vector<QueriedHost> hosts;
  // pdsh mixes the lines of its hosts, so each host's are put together again.
  for (const scan::HostLines& host : scan::lines_by_host(file.text, opens_smi_log)) {
    const XmlText xml{file.name, host.lines, "nvidia-smi log"};
    for (const pugi::xml_node log : xml.document().children("nvidia_smi_log")) {
      QueriedHost& queried = hosts.emplace_back(QueriedHost{host.host});
      queried.attached = scan::small_number(trim(log.child_value("attached_gpus"))).value_or(0);
      for (const pugi::xml_node gpu : log.children("gpu")) {
        GpuFields& fields = queried.gpus.emplace_back();
        for (const auto& [key, path] : smi_elements) {
          fields.set(key, trim(gpu.first_element_by_path(path).child_value()));
        }
      }
      if (queried.gpus.empty()) {
        xml.refuse(log, "this log lists no GPU; save the output of nvidia-smi -q -x again");
      }
    }
  }
  return hosts;
}

std::vector<QueriedHost> queried_hosts(const SurveyFile& file) {
  std::vector<QueriedHost> hosts;
  if (opens_smi_log(file.text)) {
    hosts = hosts_in_smi_xml(file);
  }
  if (scan::mentions(file.text, "attached gpus") || scan::mentions(file.text, "product name")) {
    for (const scan::HostLines& host : scan::lines_by_host(file.text, heads_gpu)) {
      add_queried_hosts(host, hosts);
    }
  }
  return hosts;
}

} // namespace

bool read_smi_query(const SurveyFile& file) {
  const std::vector<QueriedHost> hosts = queried_hosts(file);
  if (hosts.empty()) {
    return false;
  }
  const std::size_t before = file.survey.nodes.size();
  for (const QueriedHost& host : hosts) {
    NodeScan& node = file.survey.nodes.emplace_back(NodeScan{file.name, host.name});
    for (const GpuFields& gpu : host.gpus) {
      add_gpu(gpu, node);
    }
    // With -i, only some are listed, and which ones is not said.
    node.gpus = std::max(node.gpus, host.attached);
  }
  const NodeScan& node = file.survey.nodes[before];
  file.facts.set("gpus", node.gpus);
  file.facts.set("hosts", hosts.size());
  if (!node.gpu.name.empty()) {
    file.facts.set("gpu", node.gpu.name);
  }
  if (node.gpu.memory > Bytes{}) {
    file.facts.set("memory_bytes", node.gpu.memory.count());
  }
  if (node.pcie_generation > 0) {
    file.facts.set("pcie_generation", node.pcie_generation);
  }
  return true;
}

} // namespace rackcast::formats
