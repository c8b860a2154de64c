#include "models/formats/site/infiniband/scanned_fabric.h"

#include "models/formats/site/infiniband/fabric_scan.h"
#include "models/formats/site/scan_text.h"
#include "sim/io/format.h"
#include "sim/io/host_list.h"
#include "sim/io/strings.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace rackcast::formats {
namespace {

/// "leaf15" from "MF0;leaf15:MQM9701/U1", "core-L01" from "MF0;core:MCS8500/L01/U1", and of a long
/// description its last word, if that has a number.
std::string short_switch_name(std::string_view description) {
  std::vector<std::string_view> words = words_of(description, " \t#");
  if (const std::size_t start = description.find(';'); start != std::string_view::npos) {
    words = words_of(description.substr(start + 1), ":/");
    words = words.size() > 3 ? std::vector{words[0], words[2]}
                             : std::vector(words.begin(), words.begin() + (words.empty() ? 0 : 1));
  } else if (words.size() > 2) {
    words = words.back().find_first_of("0123456789") == std::string_view::npos ? decltype(words){}
                                                                               : std::vector{words.back()};
  }
  std::string name;
  for (const std::string_view word : words) {
    name.append(name.empty() ? "" : "-").append(word);
  }
  return catalog::is_device_name(name) && !catalog::is_node_part_name(name) && name.size() <= 48 ? name : "";
}

std::vector<int> name_switches(const FabricScan& seen, std::vector<std::string>& names) {
  std::vector<std::pair<std::string, int>> named;
  std::map<std::string, int> uses;
  for (int index = 0; index < std::ssize(seen.devices); ++index) {
    if (seen.devices[index].is_switch) {
      ++uses[lower_case(named.emplace_back(short_switch_name(seen.devices[index].description), index).first)];
    }
  }
  std::set<std::string> taken;
  for (auto& [name, index] : named) {
    if (name.empty() || uses[lower_case(name)] > 1) {
      name = fmt::format("{}-lid{}", name.empty() ? "switch" : name, seen.devices[index].lid);
    }
    if (!taken.insert(lower_case(name)).second) {
      name += fmt::format(".{}", index);
    }
  }
  std::ranges::sort(named, natural_less, &std::pair<std::string, int>::first);
  std::vector<int> places(seen.devices.size(), -1);
  for (const auto& [name, index] : named) {
    places[index] = static_cast<int>(names.size());
    names.push_back(name);
  }
  return places;
}

/// A cable should run at what it says that it could, and at what most of its kind do on its switches.
std::vector<Rate> design_rates_of(const FabricScan& seen) {
  const auto best = [](const FabricScan::Cable& cable) { return std::max(cable.rate, cable.could_be); };
  std::map<std::pair<int, bool>, std::vector<Rate>> by_switch;
  std::map<std::pair<int, int>, Rate> parallel;
  std::vector<Rate> all;
  for (const FabricScan::Cable& cable : seen.cables) {
    const FabricScan::Device& far = seen.devices[cable.far.first];
    if (best(cable) > Rate{} && !is_sharp_engine(far)) {
      all.push_back(best(cable));
      by_switch[{cable.near.first, far.is_switch}].push_back(best(cable));
      by_switch[{cable.far.first, far.is_switch}].push_back(best(cable));
      Rate& fastest = parallel[std::minmax(cable.near.first, cable.far.first)];
      fastest = std::max(fastest, best(cable));
    }
  }
  std::map<std::pair<int, bool>, Rate> usual;
  for (const auto& [key, rates] : by_switch) {
    usual[key] = scan::commonest(rates);
  }
  const Rate fallback = all.empty() ? catalog::NodeSpec{}.nic_rate : scan::commonest(all);
  std::vector<Rate> rates;
  for (const FabricScan::Cable& cable : seen.cables) {
    const int near = cable.near.first;
    const int far = cable.far.first;
    const Rate expected =
        seen.devices[far].is_switch
            ? std::max(std::min(usual[{near, true}], usual[{far, true}]), parallel[std::minmax(near, far)])
            : std::max(usual[{near, false}], best(cable));
    rates.push_back(expected > Rate{} ? expected : fallback);
  }
  return rates;
}

std::string device_title(const ScannedFabric& fabric, int device, const ClusterDraft& draft) {
  const int place = fabric.switch_of[device];
  return place >= 0 ? draft.cabling.switches[place] : fabric.seen.devices[device].description.substr(0, 80);
}

void review_cables(const ScannedFabric& fabric, ClusterDraft& draft) {
  const auto port_title = [&](const FabricScan::End& end) {
    return fmt::format("{} port {}", device_title(fabric, end.first, draft), end.second);
  };
  std::map<Rate, std::int64_t> designs;
  std::int64_t unknown = 0;
  for (std::size_t index = 0; index < fabric.seen.cables.size(); ++index) {
    const FabricScan::Cable& cable = fabric.seen.cables[index];
    const FabricScan::Device& far = fabric.seen.devices[cable.far.first];
    if (is_sharp_engine(far)) {
      continue;
    }
    const Rate design = fabric.design_rates[index];
    const std::string host = far.is_switch ? "" : host_and_adapter(far.description).first;
    const auto report = [&](const char* kind, const std::string& fault) {
      draft.findings.push_back(
          {kind,
           fmt::format("the link from {} to {} {}", port_title(cable.far), port_title(cable.near), fault),
           std::vector<std::string>(host.empty() ? 0 : 1, host),
           fmt::format("the link from {} to {}", port_title(cable.far), port_title(cable.near))});
    };
    if (!cable.state.empty()) {
      report("port_down", fmt::format("is {}, not Active and LinkUp", cable.state));
    } else if (cable.rate > Rate{} && cable.rate < design) {
      report("slow_link",
             fmt::format("runs at {} ({}), below its {}", format_bit_rate(cable.rate.bytes_per_s()),
                         cable.speed, format_bit_rate(design.bytes_per_s())));
    } else {
      designs[design] += 1;
    }
    unknown += cable.rate == Rate{} ? 1 : 0;
  }
  const auto usual = std::ranges::max_element(designs, {}, &decltype(designs)::value_type::second);
  for (auto slower = designs.begin(); slower != usual; ++slower) {
    draft.assumptions.push_back(
        fmt::format("The {} of {} are meant to be slower than the rest, since most beside them are too.",
                    counted(slower->second, "link"), format_bit_rate(slower->first.bytes_per_s())));
  }
  if (unknown > 0) {
    draft.assumptions.push_back(
        fmt::format("No rate is given for {}, taken to run at {}.", counted(unknown, "link"),
                    designs.empty() ? "the usual rate" : format_bit_rate(usual->first.bytes_per_s())));
  }
}

void review_idle_ports(const ScannedFabric& fabric, ClusterDraft& draft) {
  std::map<std::pair<int, std::string>, std::vector<std::string>> groups;
  for (const auto& [end, state] : fabric.seen.idle_ports) {
    groups[{end.first, state}].push_back(std::to_string(end.second));
  }
  for (const auto& [key, ports] : groups) {
    std::string numbers = compress_hosts(ports);
    std::erase_if(numbers, [](char letter) { return letter == '[' || letter == ']'; });
    draft.findings.push_back({.kind = "idle_ports",
                              .message = fmt::format("{} has {} {} ({}): unplugged, or the cable is dead",
                                                     device_title(fabric, key.first, draft),
                                                     counted(std::ssize(ports), "port"), key.second, numbers),
                              .is_fault = false});
  }
}

void review_coverage(const ScannedFabric& fabric, ClusterDraft& draft) {
  std::vector<std::string> unlisted;
  for (int index = 0; index < std::ssize(fabric.seen.devices); ++index) {
    if (const FabricScan::Device& device = fabric.seen.devices[index]; device.is_switch && !device.listed) {
      unlisted.push_back(device_title(fabric, index, draft));
    }
  }
  if (!unlisted.empty()) {
    draft.findings.push_back(
        {.kind = "partial_scan",
         .message = fmt::format("cables lead to {}, whose own ports are not listed; the scan is partial or "
                                "cut off, and the cluster lacks whatever else is there",
                                scan::some_of(unlisted)),
         .is_fault = false});
  }
}

} // namespace

ScannedFabric::ScannedFabric(const FabricScan& found, ClusterDraft& draft)
    : seen(found), switch_of(name_switches(found, draft.cabling.switches)),
      design_rates(design_rates_of(found)) {
  review_coverage(*this, draft);
  review_cables(*this, draft);
  review_idle_ports(*this, draft);
}

double ScannedFabric::capacity(std::size_t cable, Rate design) const {
  const FabricScan::Cable& found = seen.cables[cable];
  const Rate rate = found.rate > Rate{} ? found.rate : design;
  return found.state.empty() ? rate.bytes_per_s() / design.bytes_per_s() : 0;
}

} // namespace rackcast::formats
