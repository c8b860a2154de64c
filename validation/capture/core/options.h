#pragma once

#include "core/suites.h"
#include "core/table.h"

namespace rackcast::capture {

struct Options {
  Suite suite = Suite::quick;
  /// Empty for a new folder named by the time.
  std::string output;
  /// Empty for the name that the device suggests.
  std::string gpu;
  /// Empty for all.
  std::vector<Table> only;
  bool plan = false;
  bool help = false;
};

/// Throws CannotStart on a bad flag.
Options parse_options(const std::vector<std::string>& arguments);
std::string usage();

} // namespace rackcast::capture
