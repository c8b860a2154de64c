#pragma once

#include "models/formats/import/inspection.h"
#include "validation/acceptance/finding.h"
#include "validation/tables/measurements.h"

namespace rackcast::validation {

/// All that an operator's files hold.
struct SiteFiles {
  /// The tables and the logs of nccl-tests.
  Measurements measurements;
  /// What the other files show. Its `unjudged` has every file that holds nothing to judge.
  formats::Inspection inspection;
  /// The errors of the files that are of a known kind and broken, each of which could hide a fault.
  struct Unreadable {
    std::string file;
    std::string error;
  };
  std::vector<Unreadable> unreadable;
};

/// Reads the files that `input` names, and everything under its folders. Throws InputError only for a name
/// that cannot be opened, or a bad option.
SiteFiles read_site_files(const MeasurementInput& input, const Catalog& catalog, double tolerance);

} // namespace rackcast::validation
