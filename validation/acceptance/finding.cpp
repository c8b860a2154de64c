#include "validation/acceptance/finding.h"

#include "sim/io/shell_word.h"
#include "sim/io/strings.h"

#include <fmt/core.h>

namespace rackcast::validation {

std::string Finding::message() const {
  if (kind == "slow") {
    return fmt::format("{} is slow: {}", part, evidence);
  }
  return holds(evidence, part) ? evidence : fmt::format("{}: {}", part, evidence);
}

std::string on_host(std::span<const std::string> hosts, std::string_view command) {
  // ssh would take a name that begins with a dash for an option, and the far shell reads the command again.
  const std::string remote = holds(command, "'") ? shell_word(command) : std::string{command};
  return hosts.size() == 1 && !hosts.front().starts_with('-')
             ? fmt::format("ssh {} {}", shell_word(hosts.front()), remote)
             : std::string{command};
}

} // namespace rackcast::validation
