#pragma once

#include <map>
#include <string>
#include <vector>

namespace rackcast::capture {

/// The NCCL_ variables that can change what a process measures, by name.
using NcclEnvironment = std::map<std::string, std::string>;

/// As NCCL finds them: in the `NAME=value` entries, or else in NCCL_CONF_FILE or ~/.nccl.conf, or else in the
/// system's file.
NcclEnvironment read_nccl_environment(const std::vector<std::string>& environment,
                                      const std::string& system_file);
/// Empty if it is not set.
std::string setting_of(const NcclEnvironment& nccl, const std::string& name);
/// As the `env` column has them.
std::string env_cell(const NcclEnvironment& nccl);

/// 0 keeps NCCL off the NVLinks between hosts. NCCL reads it once in a process.
constexpr const char* mnnvl_variable = "NCCL_MNNVL_ENABLE";
bool allows_mnnvl(const NcclEnvironment& nccl);

} // namespace rackcast::capture
