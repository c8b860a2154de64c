#include "core/gpu.h"

#include "core/elements.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace rackcast::capture {
namespace {

struct KnownGpu {
  const char* catalog_name;
  /// Words that the device's name has, and words that it must not have.
  const char* words;
  const char* other_words;
  double memory_gb;
};

/// This program builds without the rest of Rackcast, so a test holds this list to the catalog.
constexpr std::array<KnownGpu, 36> known_gpus{{
    {"v100-sxm2-16gb", "v100 sxm2", "", 16},
    {"v100-sxm2", "v100 sxm2", "", 32},
    {"v100-sxm3", "v100 sxm3", "", 32},
    {"v100-pcie-16gb", "v100 pcie", "", 16},
    {"v100-pcie", "v100 pcie", "", 32},
    {"t4", "t4", "", 16},
    {"a100-sxm4-40gb", "a100", "pcie", 40},
    {"a100-sxm4-80gb", "a100", "pcie", 80},
    {"a100-sxm4-80gb", "pg509 210", "", 80},
    {"a100-pcie-40gb", "a100 pcie", "", 40},
    {"a100-pcie-80gb", "a100 pcie", "", 80},
    {"a800-sxm4-80gb", "a800 sxm4", "", 80},
    {"a800-pcie-80gb", "a800 pcie", "", 80},
    {"a10", "a10", "", 24},
    {"a30", "a30", "", 24},
    {"a40", "a40", "", 48},
    {"l4", "l4", "", 24},
    {"l20", "l20", "", 48},
    {"l40", "l40", "", 48},
    {"l40s", "l40s", "", 48},
    {"rtx-4090", "rtx 4090", "d", 24},
    {"rtx-pro-6000", "rtx pro 6000 server", "", 96},
    {"h100-sxm5", "h100", "pcie nvl", 80},
    {"h100-96gb-hbm2e-500w", "h100", "pcie nvl", 96},
    {"h100-pcie", "h100 pcie", "", 80},
    {"h100-nvl", "h100 nvl", "", 94},
    {"h800-sxm5", "h800", "pcie nvl", 80},
    {"h800-pcie", "h800 pcie", "", 80},
    {"h20", "h20", "", 96},
    {"h200-sxm", "h200", "nvl", 141},
    {"h200-nvl", "h200 nvl", "", 141},
    {"gh200", "gh200", "", 96},
    {"b200", "b200", "", 180},
    {"gb200", "gb200", "", 186},
    {"b300", "b300", "", 288},
    {"gb300", "gb300", "", 288},
}};

/// ECC and the driver take up to a tenth of the memory on the label.
constexpr double memory_tolerance = 0.12;

std::vector<std::string> name_words(const std::string& device_name) {
  auto words = split(lower_case(device_name), " -_");
  const auto is_brand = [](const std::string& word) { return word == "nvidia" || word == "tesla"; };
  words.erase(std::remove_if(words.begin(), words.end(), is_brand), words.end());
  return words;
}

bool has_name(const KnownGpu& known, const std::vector<std::string>& words) {
  const auto has = [&](const std::string& word) { return std::count(words.begin(), words.end(), word) > 0; };
  const auto wanted = split(known.words, " ");
  const auto unwanted = split(known.other_words, " ");
  return !has("mig") && std::all_of(wanted.begin(), wanted.end(), has) &&
         std::none_of(unwanted.begin(), unwanted.end(), has);
}

void number_devices(std::vector<Gpu>& host) {
  std::set<int> indices;
  for (const auto& gpu : host) {
    if (gpu.device) {
      indices.insert(*gpu.device);
    }
  }
  if (indices.size() < host.size()) {
    int next = 0;
    for (auto& gpu : host) {
      gpu.device = next++;
      gpu.nvlink_peers.reset(); // They go by the old indices.
    }
  }
}

} // namespace

std::optional<std::string> find_catalog_name(const std::string& device_name, std::int64_t memory_bytes) {
  const auto words = name_words(device_name);
  for (const auto& known : known_gpus) {
    if (has_name(known, words) && std::abs(memory_bytes / (known.memory_gb * gib) - 1) < memory_tolerance) {
      return known.catalog_name;
    }
  }
  return std::nullopt;
}

std::string plain_gpu_name(const std::string& device_name, std::int64_t memory_bytes) {
  auto words = name_words(device_name);
  if (std::any_of(known_gpus.begin(), known_gpus.end(),
                  [&](const KnownGpu& known) { return has_name(known, words); })) {
    words.push_back(std::to_string((memory_bytes + gib - 1) / gib) + "gb");
  }
  return join(words, "-");
}

std::vector<Gpu> assign_gpus(const std::vector<Gpu>& sightings) {
  std::map<std::string, std::map<std::string, std::vector<const Gpu*>>> hosts;
  for (const auto& gpu : sightings) {
    hosts[gpu.host.str()][gpu.pci_bus_id.str()].push_back(&gpu);
  }
  std::map<int, int> load;
  const auto less_loaded = [&](const Gpu* a, const Gpu* b) { return load[a->process] < load[b->process]; };
  std::vector<Gpu> gpus;
  for (const auto& [host_name, addresses] : hosts) {
    std::vector<Gpu> host;
    for (const auto& [address, views] : addresses) {
      host.push_back(**std::min_element(views.begin(), views.end(), less_loaded));
      ++load[host.back().process];
    }
    number_devices(host);
    gpus.insert(gpus.end(), host.begin(), host.end());
  }
  return gpus;
}

} // namespace rackcast::capture
