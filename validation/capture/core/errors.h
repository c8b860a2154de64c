#pragma once

#include <stdexcept>

namespace rackcast::capture {

enum ExitStatus {
  exit_done = 0,
  exit_bug = 1,
  exit_cannot_start = 2,
  exit_failed = 3,
  exit_wrong_values = 4
};

/// A bad flag, an unusable output folder or no GPU: nothing can be measured.
struct CannotStart : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// This GPU or library does not offer the case. Any other exception from a case means that it failed.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

} // namespace rackcast::capture
