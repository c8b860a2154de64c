#pragma once

#include "models/formats/import/inspection.h"
#include "validation/acceptance/finding.h"

namespace rackcast::validation::diagnosis {

/// A finding for each port that the slow runs of perftest point to.
struct PortFindings {
  std::vector<Finding> findings;
  /// Positions, among the inspection's findings, of those that these stand for.
  std::vector<std::ptrdiff_t> replaced;
};

/// Leaves a run as it is if it is the only one, if both its ports run well elsewhere, or if all runs are
/// slow. The findings have no likely cause yet.
PortFindings blame_ports(const formats::Inspection& inspection);

} // namespace rackcast::validation::diagnosis
