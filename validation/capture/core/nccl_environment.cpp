#include "core/nccl_environment.h"

#include "core/text.h"

#include <cstdlib>
#include <fstream>

namespace rackcast::capture {
namespace {

/// The first value of a name stands.
void add_assignment(NcclEnvironment& variables, const std::string& entry) {
  if (const auto equals = entry.find('='); equals != std::string::npos) {
    variables.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
}

void add_file(NcclEnvironment& variables, const std::string& path) {
  std::ifstream file{path};
  for (std::string line; std::getline(file, line);) {
    add_assignment(variables, line.substr(0, line.find('\r')));
  }
}

bool tunes_nccl(const std::string& name) {
  return name.rfind("NCCL_", 0) == 0 && name.rfind("NCCL_DEBUG", 0) != 0 && name != "NCCL_VERSION" &&
         name != "NCCL_HOME" && name != "NCCL_ROOT" && name != "NCCL_CONF_FILE";
}

} // namespace

NcclEnvironment read_nccl_environment(const std::vector<std::string>& environment,
                                      const std::string& system_file) {
  NcclEnvironment all;
  for (const auto& entry : environment) {
    add_assignment(all, entry);
  }
  if (const auto named = setting_of(all, "NCCL_CONF_FILE"); !named.empty()) {
    add_file(all, named);
  } else if (const auto home = setting_of(all, "HOME"); !home.empty()) {
    add_file(all, home + "/.nccl.conf");
  }
  add_file(all, system_file);
  NcclEnvironment nccl;
  for (const auto& [name, value] : all) {
    if (tunes_nccl(name) && !value.empty()) {
      nccl.emplace(name, value);
    }
  }
  return nccl;
}

std::string setting_of(const NcclEnvironment& nccl, const std::string& name) {
  const auto found = nccl.find(name);
  return found == nccl.end() ? "" : found->second;
}

std::string env_cell(const NcclEnvironment& nccl) {
  std::vector<std::string> assignments;
  for (const auto& [name, value] : nccl) {
    assignments.push_back(join({name, value}, "="));
  }
  return join(assignments, ";");
}

bool allows_mnnvl(const NcclEnvironment& nccl) {
  const auto value = setting_of(nccl, mnnvl_variable);
  return value.empty() || std::strtoll(value.c_str(), nullptr, 0) != 0;
}

} // namespace rackcast::capture
