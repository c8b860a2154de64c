#include "models/formats/site/draft_steps.h"
#include "models/formats/site/hosts/nvlink_shape.h"
#include "models/formats/site/scan_text.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>
#include <unordered_set>

namespace rackcast::formats {
namespace {

using ScannedPort = PortScan::Port;

/// The working ports that carry the most: the compute fabric's. InfiniBand wins a tie.
std::optional<std::pair<catalog::FabricKind, Rate>> compute_class(const std::vector<PortScan>& hosts) {
  std::map<std::pair<catalog::FabricKind, Rate>, double> totals;
  for (const PortScan& host : hosts) {
    for (const ScannedPort& port : host.ports) {
      if (port.works()) {
        totals[{port.kind, port.rate}] += port.rate.bytes_per_s();
      }
    }
  }
  const auto best = std::ranges::max_element(totals, {}, [](const auto& entry) {
    return std::tuple{entry.second, entry.first.first == catalog::FabricKind::infiniband, entry.first.second};
  });
  return best == totals.end() ? std::nullopt : std::optional{best->first};
}

/// A host's ports on the compute fabric, in order. Those that are down or slow count if they are of the same
/// model and link layer as the rest, until there are `wanted`, or else a power of two.
std::vector<const ScannedPort*> compute_ports(const PortScan& host, const ComputeNics& nics,
                                              std::size_t wanted) {
  const auto is_sound = [&nics](const ScannedPort& port) {
    return port.works() && port.kind == nics.kind && port.rate >= nics.rate;
  };
  std::set<std::string> models;
  std::vector<const ScannedPort*> ports;
  for (const ScannedPort& port : host.ports) {
    if (is_sound(port)) {
      models.insert(port.model);
      ports.push_back(&port);
    }
  }
  wanted = wanted > 0 ? wanted : std::bit_ceil(ports.size());
  std::vector<const ScannedPort*> doubtful;
  for (const ScannedPort& port : host.ports) {
    if (!is_sound(port) && port.kind == nics.kind && (models.empty() || models.contains(port.model))) {
      doubtful.push_back(&port);
    }
  }
  // The same name on a sound host says most. Storage ports are slower, and up.
  std::ranges::stable_sort(doubtful, std::greater{}, [&nics](const ScannedPort* port) {
    return std::tuple{std::ranges::count(nics.names, port->adapter) > 0, !port->works(), port->rate};
  });
  ports.insert(ports.end(), doubtful.begin(), doubtful.end());
  ports.resize(std::min(ports.size(), wanted));
  std::ranges::sort(ports);
  return ports;
}

/// Without ibstat: the NICs that share a PCIe switch with a GPU, if any does.
ComputeNics nics_of_tree(const NodeScan& node, int gpus) {
  const auto is_near = [](const NodeScan::Nic& nic) {
    return std::ranges::count(nic.reach, NodeScan::Reach::same_switch) > 0;
  };
  const bool any_near = std::ranges::any_of(node.nics, is_near);
  const Rate fastest = std::ranges::max(node.nics, {}, &NodeScan::Nic::rate).rate;
  ComputeNics found{.rate = fastest};
  for (const NodeScan::Nic& nic : node.nics) {
    if ((is_near(nic) || !any_near) && nic.rate >= fastest * 0.75) {
      ++found.count;
      found.kind = nic.kind;
    }
  }
  found.count =
      std::min(found.count % gpus == 0 || found.count < gpus ? found.count : found.count / gpus * gpus, 64);
  return found;
}

class HealthReview {
public:
  HealthReview(const ClusterSurvey& survey, ClusterDraft& draft)
      : scanned_(!survey.fabric.cables.empty()), draft_(draft) {
    for (const catalog::Cabling::Host& host : draft.cabling.hosts) {
      cabled_.insert(host.name);
    }
    for (const NodeScan& host : survey.nodes) {
      for (const double share : host.slot_shares) {
        best_slot_ = std::max(best_slot_, share * (1 << host.pcie_generation));
      }
    }
  }

  void review_ports(const PortScan& scanned, int ordinal, const ComputeNics& nics) {
    const std::vector<const ScannedPort*> compute = compute_ports(scanned, nics, nics.count);
    const Host host{host_named(scanned.host, scanned.file), scanned.file, ordinal};
    // A scan of the fabric has already seen this host's cables, whichever it is.
    const auto impair = [&](int rail, double capacity) {
      if (!scanned_ || cabled_.contains(host.name)) {
        draft_.defects.push_back({.hosts = defect_host(host), .nic = rail, .capacity = capacity});
      }
    };
    for (const ScannedPort& port : scanned.ports) {
      const auto rail = static_cast<int>(std::ranges::find(compute, &port) - compute.begin());
      const bool computes = rail < std::ssize(compute);
      const std::string title = fmt::format("{} port {} of {}", port.adapter, port.number, host.place());
      if (!port.works()) {
        report(host, computes ? "port_down" : "idle_ports",
               fmt::format("{} is {}/{}, not Active and LinkUp; it {} the compute fabric", title, port.state,
                           port.physical_state, computes ? "is part of" : "seems not to be on"),
               title)
            .is_fault = computes;
      } else if (computes && port.rate < nics.rate) {
        report(host, "slow_link",
               fmt::format("{} runs at {}, below the {} of the others", title,
                           format_bit_rate(port.rate.bytes_per_s()),
                           format_bit_rate(nics.rate.bytes_per_s())),
               title);
      }
      if (computes && (!port.works() || port.rate < nics.rate)) {
        impair(rail, port.works() ? port.rate.bytes_per_s() / nics.rate.bytes_per_s() : 0);
      }
    }
    if (std::ssize(compute) < nics.count) {
      report(host, "missing_rail",
             fmt::format("{} shows {} of the usual {}", host.place(), compute.size(),
                         counted(nics.count, "compute port")));
      for (int rail = static_cast<int>(compute.size()); rail < nics.count; ++rail) {
        impair(rail, 0);
      }
    }
  }

  void review_gpus(const NodeScan& scanned, int ordinal, const catalog::NodeSpec& node) {
    const Host host{host_named(scanned.host, scanned.file), scanned.file, ordinal};
    for (const auto& [gpu, complaint] : scanned.complaints) {
      report(host, "gpu_health",
             fmt::format("in {}, GPU {} {}; a run leaves this out", host.place(), gpu, complaint),
             host.gpu(gpu));
    }
    // A superchip's GPU reaches its CPU by other means, and shows one lane.
    const bool has_slots = std::ssize(scanned.slot_shares) == node.gpus &&
                           node.gpu.form_factor != catalog::FormFactor::superchip;
    for (int gpu = 0; has_slots && gpu < node.gpus; ++gpu) {
      if (const double share = scanned.slot_shares[gpu] * (1 << scanned.pcie_generation) / best_slot_;
          scanned.pcie_generation > 0 && share < 1) {
        report(host, "slow_link",
               fmt::format("the PCIe slot of GPU {} in {} has {:.3g} of the others' rate", gpu, host.place(),
                           share),
               host.gpu(gpu))
            .link = ClusterFinding::Link::pcie;
        draft_.defects.push_back({.hosts = defect_host(host), .slot = gpu, .capacity = share});
      }
    }
    for (int gpu = 0; const auto& [limit, by_default] : scanned.power_limits) {
      if (limit > 0 && limit < by_default) {
        report(host, "gpu_health",
               fmt::format("in {}, GPU {} is capped at {:g} W of {:g} W; a run gives every GPU {:g} W",
                           host.place(), gpu, limit, by_default, node.gpu.power_limit.value),
               host.gpu(gpu));
      }
      ++gpu;
    }
    if (std::ssize(scanned.nvlinks) == node.gpus && node.gpus > 1 &&
        node.interior != catalog::Interior::pcie) {
      review_nvlinks(host, NvlinkFaults{scanned.nvlinks, node});
    }
  }

private:
  struct Host {
    /// Empty if it is unknown.
    std::string name;
    std::string file;
    /// The file's place among those of its kind.
    int ordinal;

    [[nodiscard]] const std::string& place() const { return name.empty() ? file : name; }
    [[nodiscard]] std::string gpu(int index) const { return fmt::format("GPU {} in {}", index, place()); }
  };

  /// Without a `part`, the finding is about the whole host.
  ClusterFinding& report(const Host& host, const char* kind, std::string message,
                         const std::string& part = {}) {
    return draft_.findings.emplace_back(ClusterFinding{kind, std::move(message),
                                                       std::vector(host.name.empty() ? 0 : 1, host.name),
                                                       part.empty() ? host.place() : part});
  }

  void review_nvlinks(const Host& host, const NvlinkFaults& faults) {
    if (!faults.oddity.empty()) {
      report(host, "odd_nvlinks", fmt::format("in {}, {}", host.place(), faults.oddity));
    }
    if (const auto moved = std::ranges::is_sorted_until(faults.places); moved != faults.places.end()) {
      report(host, "odd_nvlinks",
             fmt::format(
                 "in {}, NVLink joins GPUs that are not neighbours; a run numbers them island by island, so "
                 "this host's GPU {} is its GPU {}, and puts an island's GPUs in neighbouring slots",
                 host.place(), moved - faults.places.begin(), *moved))
          .is_fault = false;
    }
    for (const auto& [gpu, links, usual, peer] : faults.shortfalls) {
      report(host, "slow_link",
             fmt::format("GPU {} in {} has {} of its {} NVLinks{}{}", gpu, host.place(), links, usual,
                         peer < 0 ? "" : fmt::format(" to GPU {}", peer),
                         links > 0 ? "" : "; a run gives it one, for its PCIe slot"),
             host.gpu(gpu))
          .link = ClusterFinding::Link::nvlink;
      if (usual > 1) {
        draft_.defects.push_back({.hosts = defect_host(host),
                                  .nvlink = faults.places[gpu],
                                  .capacity = std::max(links, 1) / static_cast<double>(usual)});
      }
    }
  }

  /// By its label, or by the longest name of the fabric's that stands apart in the file's path.
  [[nodiscard]] std::string host_named(const std::string& label, std::string_view file) const {
    const auto is_edge = [file](std::size_t at) {
      return at >= file.size() || std::isalnum(static_cast<unsigned char>(file[at])) == 0;
    };
    constexpr std::size_t longest_name = 64;
    std::string_view found = label;
    for (std::size_t at = 0; label.empty() && at < file.size(); ++at) {
      for (std::size_t size = std::max<std::size_t>(found.size(), 1);
           is_edge(at - 1) && size <= std::min(file.size() - at, longest_name); ++size) {
        found = is_edge(at + size) && cabled_.contains(file.substr(at, size)) ? file.substr(at, size) : found;
      }
    }
    return std::string{found};
  }

  /// A name of the fabric's, or else the node of the host's ordinal.
  std::string defect_host(const Host& host) {
    if (cabled_.contains(host.name)) {
      return host.name;
    }
    const int node = host.ordinal % draft_.nodes;
    const std::string assumption = fmt::format(
        "The host of {} is node {}.", host.name.empty() ? host.file : host.name + " in " + host.file, node);
    if (assumed_.insert(assumption).second) {
      draft_.assumptions.push_back(assumption);
    }
    return draft_.cabling.hosts.empty() ? std::to_string(node) : draft_.cabling.hosts[node].name;
  }

  bool scanned_;
  std::unordered_set<std::string_view> cabled_;
  std::set<std::string> assumed_;
  /// Lanes over 16, times two to the power of the generation.
  double best_slot_ = 0;
  ClusterDraft& draft_;
};

} // namespace

ComputeNics compute_nics(const ClusterSurvey& survey, int gpus, int rails) {
  ComputeNics found;
  if (const auto chosen = compute_class(survey.ports)) {
    std::tie(found.kind, found.rate) = *chosen;
    std::vector<const ScannedPort*> fullest;
    for (const PortScan& host : survey.ports) {
      const std::vector<const ScannedPort*> ports = compute_ports(host, found, 0);
      const auto merit = [](const auto& list) {
        return std::pair{list.size(), std::ranges::count_if(list, &ScannedPort::works)};
      };
      fullest = merit(ports) > merit(fullest) ? ports : fullest;
    }
    for (const ScannedPort* port : fullest) {
      found.names.push_back(port->adapter);
    }
    found.count = std::min(static_cast<int>(fullest.size()), rails > 0 ? rails : 64);
    return found;
  }
  for (const NodeScan& node : survey.nodes) {
    if (const ComputeNics own =
            node.nics.empty() || node.gpus != gpus ? ComputeNics{} : nics_of_tree(node, gpus);
        own.count > 0 && (found.count == 0 || own.rate > found.rate)) {
      found = own;
    }
  }
  found.kind = found.kind ? found.kind : survey.kind;
  found.rate = found.rate > Rate{} ? found.rate : survey.link_rate.value_or(Rate{});
  return found;
}

void draft_host_health(const ClusterSurvey& survey, const ComputeNics& nics, const catalog::NodeSpec& node,
                       ClusterDraft& draft) {
  // Files of one kind are of different hosts, and files of different kinds may be of the same.
  std::map<std::pair<bool, bool>, int> counts;
  std::vector<int> ordinals;
  int hosts = static_cast<int>(survey.ports.size());
  for (const NodeScan& host : survey.nodes) {
    const bool of_hardware = !host.nvlinks.empty() || !host.slot_shares.empty();
    ordinals.push_back(of_hardware ? counts[{host.shows_nics, host.slot_shares.empty()}]++ : 0);
    hosts = std::max(hosts, ordinals.back() + 1);
  }
  draft.nodes =
      draft.cabling.hosts.empty() ? std::max(hosts, 1) : static_cast<int>(draft.cabling.hosts.size());
  HealthReview review{survey, draft};
  for (int index = 0; index < std::ssize(survey.ports); ++index) {
    review.review_ports(survey.ports[index], index, nics);
  }
  for (std::size_t index = 0; index < survey.nodes.size(); ++index) {
    review.review_gpus(survey.nodes[index], ordinals[index], node);
  }
}

} // namespace rackcast::formats
