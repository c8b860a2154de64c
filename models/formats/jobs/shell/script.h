#pragma once

#include "models/formats/jobs/shell/values.h"

namespace rackcast::formats::shell {

/// A command that the script may run.
struct Invocation {
  Position position;
  /// Expanded, with marks.
  std::vector<std::string> words;
};

struct ScriptTrace {
  /// In order, from every branch that could not be ruled out.
  std::vector<Invocation> invocations;
  Values values;
  /// What was done about each file that the script sources.
  std::vector<std::string> notes;
};

/// Follows a script's assignments, branches, loops and functions. `start` has the environment and the pinned
/// variables. An argument that `is_command`, such as that of `bash -c`, is followed as a script too. Throws
/// InputError.
ScriptTrace follow_script(std::string_view text, const Source& source, Values start,
                          bool (*is_command)(std::string_view));

} // namespace rackcast::formats::shell
