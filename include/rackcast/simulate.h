#pragma once

#include "rackcast/errors.h"
#include "rackcast/result.h"
#include "rackcast/scenario.h"
#include "rackcast/units.h"

#include <functional>

namespace rackcast {

struct Progress {
  Time simulated;
  /// An estimate of the share of the work that is done, from 0 to 1.
  double fraction = 0;
};

struct RunOptions {
  /// Turns every shortcut off: each rank, kernel and transfer is simulated in full.
  bool exact = false;
  /// Called many times a second. Returning false stops the run with CannotFinish.
  std::function<bool(const Progress&)> on_progress;
};

/// Runs a scenario. Throws InputError or CannotFinish. Several threads may call it at once.
Result simulate(const Scenario& scenario, const RunOptions& options = {});

} // namespace rackcast
