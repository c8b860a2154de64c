#pragma once

#include "sim/io/text_file.h"
#include "tests/support/checks.h"
#include "tests/support/temporary_folder.h"

#include <sys/wait.h>

namespace rackcast {

struct CommandOutcome {
  int status = 0;
  std::string output;
  std::string errors;
};

/// Runs the `rackcast` program in `folder`. The shell reads `arguments`, and first runs `before`.
inline CommandOutcome run_rackcast(const TemporaryFolder& folder, const std::string& arguments,
                                   const std::string& before = "true") {
  const TemporaryFolder streams;
  const std::string output = streams.path() / "output";
  const std::string errors = streams.path() / "errors";
  const std::string command = before + " && cd '" + folder.path().string() +
                              "' && '" RACKCAST_BUILD_DIR "/rackcast' " + arguments + " >'" + output +
                              "' 2>'" + errors + "'";
  const int status = std::system(command.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_text_file(output, 100),
          read_text_file(errors, 100)};
}

} // namespace rackcast
