#pragma once

#include "validation/acceptance/curve.h"
#include "validation/diagnosis/cause.h"

namespace rackcast::validation {

/// One thing that is wrong. Each text is a phrase, with no capital and no full stop.
struct Finding {
  /// A fixed word for scripts, such as "slow" or "port_down". docs/results.md lists them.
  std::string kind;
  /// What is at fault, as narrowly as the evidence allows: "node3 GPU 5".
  std::string part;
  /// What was measured or read, and what it should have been.
  std::string evidence;
  std::string likely_cause;
  /// What to run next. Any text of the user's in it has been through shell_word().
  std::string next_command;

  /// Where it was measured, and the host that the evidence points to. Any may be empty.
  Unit unit;
  std::string suspect_host;

  /// Of a slow curve: its operation, the bands of sizes that are slow, and the greatest time over its
  /// siblings' and over the model's, as fractions.
  std::string operation;
  std::vector<SizeBand> bands;
  double over_siblings = 0;
  double over_model = 0;
  /// The simulated defects that fit, the likeliest first.
  std::vector<diagnosis::Cause> causes;

  /// The part and the evidence, as one sentence.
  [[nodiscard]] std::string message() const;
};

/// `command` through ssh if there is exactly one host, and else as it is.
std::string on_host(std::span<const std::string> hosts, std::string_view command);

} // namespace rackcast::validation
