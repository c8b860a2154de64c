#include "core/wiring.h"

#include <algorithm>
#include <set>

namespace rackcast::capture {
namespace {

/// The oldest that Rackcast models. A virtual machine may report less, whatever its links are.
constexpr int oldest_pcie_generation = 3;

template <class Merit>
const Gpu& best_by(const std::vector<Gpu>& gpus, Merit merit) {
  return *std::max_element(gpus.begin(), gpus.end(),
                           [&](const Gpu& a, const Gpu& b) { return merit(a) < merit(b); });
}

std::string best_intra(const std::vector<Gpu>& gpus) {
  const auto worst_first = split("pcie nvlink nvswitch", " ");
  const auto merit = [&](const Gpu& gpu) {
    return std::find(worst_first.rbegin(), worst_first.rend(), gpu.intra.str()).base() - worst_first.begin();
  };
  return best_by(gpus, merit).intra.str();
}

/// Of two GPUs in one host, whose peers NVML has listed.
bool are_linked(const Gpu& first, const Gpu& second) {
  const auto index = static_cast<std::size_t>(*second.device);
  return index < first.nvlink_peers->size() && (*first.nvlink_peers)[index];
}

/// The size of the largest part of the group that `joins` connects, directly or through other members.
template <class Joins>
std::size_t largest_part(Group rest, const std::vector<Gpu>& gpus, Joins joins) {
  std::size_t largest = 0;
  // The part grows at the front of what is left.
  for (auto first = rest.begin(), end = first; first != rest.end(); first = end) {
    ++end;
    for (auto member = first; member != end; ++member) {
      end = std::partition(end, rest.end(), [&](int other) { return joins(gpus[*member], gpus[other]); });
    }
    largest = std::max<std::size_t>(largest, end - first);
  }
  return largest;
}

/// The most GPUs of the group that NVLink joins. Empty if NVML did not say, or the GPUs have no NVLinks.
std::optional<std::size_t> nvlink_domain(const Group& group, const std::vector<Gpu>& gpus,
                                         const std::string& intra) {
  if (intra == "nvswitch") {
    return largest_part(group, gpus, [](const Gpu& a, const Gpu& b) {
      return a.host == b.host || share_nvlink_fabric(a, b);
    });
  }
  const auto lists_peers = [&](int member) { return gpus[member].nvlink_peers.has_value(); };
  if (intra != "nvlink" || !std::all_of(group.begin(), group.end(), lists_peers)) {
    return std::nullopt;
  }
  return largest_part(group, gpus,
                      [](const Gpu& a, const Gpu& b) { return a.host == b.host && are_linked(a, b); });
}

/// The NICs that are nearest to any of the job's GPUs, in the host that has most.
std::size_t most_nics(const std::vector<Gpu>& gpus) {
  std::map<std::string, std::set<std::string>> by_host;
  std::size_t most = 0;
  for (const auto& gpu : gpus) {
    auto& names = by_host[gpu.host.str()];
    const auto nearest = split(gpu.nics.names.str(), " ");
    names.insert(nearest.begin(), nearest.end());
    most = std::max(most, names.size());
  }
  return most;
}

/// NCCL gives a GPU that is alone in its host all of its nearest NICs. One that has lost its own NIC has
/// several that are equally far, so the job's median stands for every GPU.
std::size_t nics_of_lone_gpu(const std::vector<Gpu>& gpus) {
  std::vector<std::size_t> counts(gpus.size());
  std::transform(gpus.begin(), gpus.end(), counts.begin(),
                 [](const Gpu& gpu) { return split(gpu.nics.names.str(), " ").size(); });
  std::sort(counts.begin(), counts.end());
  return counts[counts.size() / 2];
}

Row fabric_cells(const std::vector<Gpu>& gpus, bool one_gpu_a_host) {
  const Nics& fastest = best_by(gpus, [](const Gpu& gpu) { return gpu.nics.gbps; }).nics;
  Row row{{"fabric", fastest.fabric.str()}, {"nic_gbps", optional_cell(fastest.gbps)}};
  if (const auto in_host = most_nics(gpus); in_host > 0) {
    row["nics_per_node"] = std::to_string(in_host);
    row["nics_used"] =
        std::to_string(one_gpu_a_host ? std::max<std::size_t>(nics_of_lone_gpu(gpus), 1) : in_host);
  }
  return row;
}

} // namespace

bool share_nvlink_fabric(const Gpu& first, const Gpu& second) {
  return first.nccl_allows_mnnvl && second.nccl_allows_mnnvl && !first.nvlink_fabric.empty() &&
         first.nvlink_fabric == second.nvlink_fabric;
}

std::vector<std::string> host_names(const Group& group, const std::vector<Gpu>& gpus) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const int member : group) {
    if (seen.insert(gpus[member].host.str()).second) {
      names.push_back(gpus[member].host.str());
    }
  }
  return names;
}

Row wiring_cells(const Group& group, const std::vector<Gpu>& gpus) {
  const auto nodes = host_names(group, gpus).size();
  const auto intra = best_intra(gpus);
  const auto domain = nvlink_domain(group, gpus, intra);
  const auto pcie = best_by(gpus, [](const Gpu& gpu) { return gpu.pcie_generation; }).pcie_generation;
  Row row = nodes == 1 || domain == group.size() ? Row{{"fabric", "none"}}
                                                 : fabric_cells(gpus, nodes == group.size());
  row.insert({{"ranks", std::to_string(group.size())},
              {"nodes", std::to_string(nodes)},
              {"gpus_per_node", std::to_string((group.size() + nodes - 1) / nodes)},
              {"intra", intra},
              {"nvlink_domain", domain ? std::to_string(*domain) : ""},
              {"pcie_generation", pcie >= oldest_pcie_generation ? optional_cell(pcie) : ""}});
  return row;
}

Row copy_wiring_cells(int source, const std::string& peer, const std::vector<Gpu>& gpus) {
  const Gpu& own = gpus[source];
  Group host;
  const Gpu* target = nullptr;
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    if (gpus[index].host == own.host) {
      host.push_back(static_cast<int>(index));
      target = gpus[index].pci_bus_id.str() == peer ? &gpus[index] : target;
    }
  }
  Row row = wiring_cells(host, gpus);
  if (target != nullptr) {
    row["peer_device"] = optional_cell(target->device);
    if (row["intra"] == "nvlink" && own.nvlink_peers && !are_linked(own, *target)) {
      row["intra"] = "pcie";
      row["nvlink_domain"] = "";
    }
  }
  return row;
}

} // namespace rackcast::capture
