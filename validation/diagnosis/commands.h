#pragma once

#include <optional>
#include <string>
#include <vector>

/// Shell commands that a finding suggests. Words in capitals are for the user to fill in.
namespace rackcast::validation::diagnosis {

/// Where a command is to look.
struct Scene {
  /// Empty if it is not known.
  std::string host;
  std::optional<int> gpu;
  /// The narrowest slow run: its hosts, if they are known, and how many GPUs of each it used.
  std::vector<std::string> hosts;
  int gpus_per_host = 1;
  /// As in the column `op`; empty if the run was no collective.
  std::string operation;
  bool is_infiniband = true;
};

/// Each confirms or refutes one cause.
std::string check_ports(const Scene& scene);
std::string check_gpudirect(const Scene& scene);
std::string check_pcie(const Scene& scene);
std::string check_nvlinks(const Scene& scene);
std::string check_clocks(const Scene& scene);
std::string check_routing(const Scene& scene);

/// Repeats the slow run on other hosts.
std::string repeat_on(const Scene& scene, const std::vector<std::string>& hosts);

} // namespace rackcast::validation::diagnosis
