#include "core/nics.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace rackcast::capture {
namespace {

namespace fs = std::filesystem;

std::string first_line(const fs::path& path) {
  std::ifstream file{path};
  std::string line;
  std::getline(file, line);
  return line;
}

/// How many levels of the device tree lie above both of two links into it.
int shared_depth(const fs::path& first, const fs::path& second) {
  std::error_code missing;
  const auto a = fs::canonical(first, missing);
  const auto b = fs::canonical(second, missing);
  return static_cast<int>(
      std::distance(a.begin(), std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first));
}

std::string fabric_of(const fs::path& nic) {
  const auto link_layer = first_line(nic / "ports/1/link_layer");
  if (link_layer == "InfiniBand") {
    return "infiniband";
  }
  std::error_code missing;
  if (fs::read_symlink(nic / "device/driver", missing).filename() == "efa") {
    return "efa";
  }
  return link_layer == "Ethernet" ? "roce" : "other";
}

} // namespace

Nics find_nics(const std::string& pci_bus_id, const std::string& sysfs) {
  const auto gpu = fs::path{sysfs} / "bus/pci/devices" / lower_case(pci_bus_id);
  const auto folder = fs::path{sysfs} / "class/infiniband";
  std::vector<std::string> names;
  std::pair<int, int> best_gbps_and_depth;
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator{folder, missing}) {
    if (first_line(entry.path() / "ports/1/state") != "4: ACTIVE") {
      continue;
    }
    const auto rate = first_line(entry.path() / "ports/1/rate"); // "400 Gb/sec (4X NDR)"
    const std::pair<int, int> merit{std::strtol(rate.c_str(), nullptr, 10),
                                    shared_depth(gpu, entry.path() / "device")};
    if (merit > best_gbps_and_depth) {
      best_gbps_and_depth = merit;
      names.clear();
    }
    if (merit == best_gbps_and_depth) {
      names.push_back(entry.path().filename());
    }
  }
  Nics nics;
  if (!names.empty()) {
    std::sort(names.begin(), names.end());
    nics.names = join(names, " ");
    nics.model = first_line(folder / names.front() / "hca_type");
    nics.fabric = fabric_of(folder / names.front());
    if (best_gbps_and_depth.first > 0) {
      nics.gbps = best_gbps_and_depth.first;
    }
  }
  return nics;
}

} // namespace rackcast::capture
