#pragma once

#include "models/formats/logs/nccl_tests.h"

#include <span>

namespace rackcast::formats::nccl_tests {

/// "all_reduce" for "./build/all_reduce_perf". Empty unless the word ends as those programs' names do.
std::string program_named(std::string_view word);
/// Whether nccl-tests has a program of this name, as against a fork's or a folder's.
bool is_stock_program(std::string_view program);

/// Reads the options in a program's arguments. The banner repeats some, and its word is the last.
void read_options(std::span<const std::string> arguments, NcclTestsRun::Options& options);

/// Enters "NCCL_ALGO=Ring", and returns whether the text has that form. A value that is empty, or that a
/// shell had yet to expand, is entered as empty.
bool read_assignment(std::string_view text, NcclTestsRun::Environment& environment);

/// Follows the shell's commands that were kept between the runs of a log.
class LaunchLines {
public:
  /// `line` is none of the program's own, nor NCCL's.
  void read(std::string_view line);
  /// Gives a new run what is known of its launch. Exported variables stay for later runs.
  void start(NcclTestsRun& run);

private:
  void read_command(std::span<const std::string> words);
  void read_launch(std::span<const std::string> words);

  /// The lines so far that ended in a backslash.
  std::string continued_;
  NcclTestsRun::Environment exported_;
  /// Those of a command that names no program, such as a script, which may start many runs.
  NcclTestsRun::Environment of_script_;
  /// The shell's trace (`set -x`) prints a command's variables on lines of their own before it.
  NcclTestsRun::Environment traced_;
  NcclTestsRun next_;
};

} // namespace rackcast::formats::nccl_tests
