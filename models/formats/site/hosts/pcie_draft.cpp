#include "models/formats/site/draft_steps.h"
#include "models/formats/site/scan_text.h"
#include "sim/arithmetic.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace rackcast::formats {
namespace {

using Reach = NodeScan::Reach;

/// The scan's NICs that are on the compute fabric: those that ibstat names, or else the nearest and fastest.
std::vector<NodeScan::Nic> nics_in_use(const NodeScan& node, const ComputeNics& compute, int count) {
  std::vector<NodeScan::Nic> nics = node.nics;
  std::ranges::stable_sort(nics, {}, [&compute](const NodeScan::Nic& nic) {
    return std::tuple{std::ranges::count(compute.names, nic.name) == 0, -nic.rate.bytes_per_s(),
                      std::ranges::min(nic.reach)};
  });
  nics.resize(std::min<std::size_t>(nics.size(), count));
  std::ranges::stable_sort(nics, {}, [](const NodeScan::Nic& nic) {
    return std::ranges::min_element(nic.reach) - nic.reach.begin();
  });
  return nics;
}

int gpus_under_a_switch(const NodeScan& node, const std::vector<NodeScan::Nic>& nics) {
  std::vector<int> counts;
  for (const NodeScan::Nic& nic : nics) {
    const auto count = static_cast<int>(std::ranges::count(nic.reach, Reach::same_switch));
    counts.insert(counts.end(), count > 0 ? 1 : 0, count);
  }
  return counts.empty() ? node.gpus_per_switch : scan::commonest(counts);
}

/// For each NIC, of the GPUs nearest to it the one with the fewest so far. Empty if each NIC is as near to
/// the GPU that it would have if they were spread evenly.
std::vector<int> gpus_beside(const std::vector<NodeScan::Nic>& nics, int gpus) {
  const int count = static_cast<int>(nics.size());
  std::vector<int> uses(gpus);
  std::vector<int> chosen;
  bool even = true;
  for (int index = 0; const NodeScan::Nic& nic : nics) {
    int best = 0;
    for (int gpu = 0; gpu < gpus; ++gpu) {
      best = std::pair{nic.reach[gpu], uses[gpu]} < std::pair{nic.reach[best], uses[best]} ? gpu : best;
    }
    ++uses[chosen.emplace_back(best)];
    even = even &&
           nic.reach[count > gpus ? index * gpus / count : ceil_div(index * gpus, count)] == nic.reach[best];
    ++index;
  }
  return even ? std::vector<int>{} : chosen;
}

void report_far_gpus(const NodeScan& node, const std::vector<NodeScan::Nic>& nics, ClusterDraft& draft) {
  std::map<Reach, std::vector<std::string>, std::greater<>> far;
  for (int gpu = 0; gpu < node.gpus && !nics.empty(); ++gpu) {
    const auto reach = [gpu](const NodeScan::Nic& nic) { return nic.reach[gpu]; };
    far[reach(*std::ranges::min_element(nics, {}, reach))].push_back(fmt::format("GPU{}", gpu));
  }
  far.erase(Reach::same_switch);
  for (const auto& [reach, gpus] : far) {
    draft.findings.push_back(
        {"far_gpu",
         fmt::format("{} in {} {} far from any NIC: the nearest is {}", scan::some_of(gpus),
                     node.host.empty() ? node.file : node.host, gpus.size() == 1 ? "is" : "are",
                     reach == Reach::other_cpu ? "on another CPU socket (SYS)"
                                               : "beyond the CPU's host bridge (PHB or NODE)"),
         {},
         fmt::format("{} in {}", scan::some_of(gpus), node.host.empty() ? node.file : node.host)});
  }
}

void draft_slots(const ClusterSurvey& survey, const catalog::NodeSpec& node, ClusterDraft& draft) {
  int generation = 0;
  bool direct = true;
  for (const NodeScan& host : survey.nodes) {
    // Slots that are all half as wide are like those of the generation before.
    if (host.pcie_generation > 0 && !host.slot_shares.empty()) {
      const auto halvings = static_cast<int>(std::lround(-std::log2(std::ranges::max(host.slot_shares))));
      generation = std::max({generation, host.pcie_generation - halvings, 1});
    }
    direct = direct && host.gpudirect_rdma;
  }
  if (generation > 0 && generation != node.pcie_generation.value_or(node.gpu.pcie_generation) &&
      node.gpu.form_factor != catalog::FormFactor::superchip) {
    draft.node_keys.emplace_back("pcie_generation", std::to_string(generation));
    draft.assumptions.push_back(fmt::format("The GPUs' slots are meant to have the rate of PCIe {} x16, as "
                                            "the best of them has; the GPU can take PCIe {}.",
                                            generation, node.gpu.pcie_generation));
  }
  if (!direct) {
    draft.node_keys.emplace_back("gpudirect_rdma", "false");
  }
}

} // namespace

void draft_pcie(const ClusterSurvey& survey, const ComputeNics& nics, const catalog::NodeSpec& node,
                ClusterDraft& draft) {
  draft_slots(survey, node, draft);
  const NodeScan* tree = nullptr;
  for (const NodeScan& host : survey.nodes) {
    if (host.shows_nics && host.gpus == node.gpus && (tree == nullptr || tree->nics.empty())) {
      tree = &host;
    }
  }
  if (tree == nullptr) {
    return;
  }
  const std::vector<NodeScan::Nic> used = nics_in_use(*tree, nics, *node.nics);
  report_far_gpus(*tree, used, draft);
  if (tree->cpus > 0 && tree->cpus <= 8 && node.gpus % tree->cpus == 0 && tree->cpus != node.cpus) {
    draft.node_keys.emplace_back("cpus", std::to_string(tree->cpus));
  }
  // NVLinks hide the PCIe tree in nvidia-smi's matrix, unless NICs show it.
  const int under_one = gpus_under_a_switch(*tree, used);
  if (under_one > 0 || !used.empty() || node.interior == catalog::Interior::pcie) {
    draft.node_keys.emplace_back("pcie_switches",
                                 std::to_string(under_one > 0 ? ceil_div(node.gpus, under_one) : 0));
  }
  if (const std::vector<int> beside = gpus_beside(used, node.gpus);
      std::ssize(beside) == *node.nics && !beside.empty()) {
    std::string list;
    for (const int gpu : beside) {
      list += fmt::format("{}{}", list.empty() ? "" : ", ", gpu);
    }
    draft.node_keys.emplace_back("nic_gpus", fmt::format("[{}]", list));
  }
}

} // namespace rackcast::formats
