#include "tools/cli/terminal.h"

#include "rackcast/errors.h"

#include <cerrno>
#include <cstdio>
#include <system_error>

namespace rackcast::cli {

void print(std::string_view text) {
  const bool written =
      std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  if (!written && errno != EPIPE) {
    throw InputError("cannot write to standard output: " + std::generic_category().message(errno));
  }
}

void print_error(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stderr);
}

} // namespace rackcast::cli
