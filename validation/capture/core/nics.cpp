#include "core/nics.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <tuple>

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

/// The list is like `mlx5_0,mlx5_1:1`. It holds prefixes, or after `=` whole names, and a first `^` turns it
/// round.
bool nccl_may_use(const std::string& nic, std::string_view list) {
  const auto take = [&list](char mark) {
    const bool found = !list.empty() && list.front() == mark;
    list.remove_prefix(found ? 1 : 0);
    return found;
  };
  const bool excludes = take('^');
  const bool exact = take('=');
  const auto entries = split(list, ",");
  const auto matches = [&](const std::string& entry) {
    const auto name = entry.substr(0, entry.find(':'));
    const auto port = entry.substr(std::min(name.size() + 1, entry.size()), 1);
    return (exact ? nic == name : nic.rfind(name, 0) == 0) && (port.empty() || port == ":" || port == "1");
  };
  return (entries.empty() || std::any_of(entries.begin(), entries.end(), matches)) != excludes;
}

} // namespace

Nics find_nics(const std::string& pci_bus_id, const std::string& ib_hca, const std::string& sysfs) {
  const auto gpu = fs::path{sysfs} / "bus/pci/devices" / lower_case(pci_bus_id);
  const auto folder = fs::path{sysfs} / "class/infiniband";
  std::vector<std::string> names;
  // The rate, the shared depth, and whether the NUMA node is the same. On Grace, only the last tells NICs
  // apart.
  using Merit = std::tuple<int, int, bool>;
  Merit best;
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator{folder, missing}) {
    if (first_line(entry.path() / "ports/1/state") != "4: ACTIVE" ||
        !nccl_may_use(entry.path().filename(), ib_hca)) {
      continue;
    }
    const auto rate = first_line(entry.path() / "ports/1/rate"); // "400 Gb/sec (4X NDR)"
    const Merit merit{std::strtol(rate.c_str(), nullptr, 10), shared_depth(gpu, entry.path() / "device"),
                      first_line(gpu / "numa_node") == first_line(entry.path() / "device/numa_node")};
    if (merit > best) {
      best = merit;
      names.clear();
    }
    if (merit == best) {
      names.push_back(entry.path().filename());
    }
  }
  Nics nics;
  if (!names.empty()) {
    std::sort(names.begin(), names.end());
    nics.names = join(names, " ");
    nics.model = first_line(folder / names.front() / "hca_type");
    nics.fabric = fabric_of(folder / names.front());
    if (std::get<0>(best) > 0) {
      nics.gbps = std::get<0>(best);
    }
  }
  return nics;
}

} // namespace rackcast::capture
