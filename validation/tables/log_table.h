#pragma once

#include "models/formats/logs/nccl_tests.h"
#include "validation/rows/site.h"

namespace rackcast::validation {

/// An nccl-tests log as a table of collectives.
struct LogTable {
  /// Without the rows of size zero. No row is graded if any value in the log was wrong. Beside a table's
  /// usual columns it has `run`, which differs for each run of each file, and `hosts`, apart by spaces and
  /// empty unless the banner is whole. A run in groups has `groups`, `split` and, if each group is a rail,
  /// `rails`; its `ranks` are one group's, and its time is the mean of all. `rail` is set where the time is
  /// one rail's.
  Table table;
  /// Wrong values, and runs that did not finish. Each begins with the file and line.
  std::vector<std::string> faults;
};

/// Works out each run's collective, GPU and ranks from its banner and figures, or else from `site`, which may
/// be null. Throws InputError if they do not say.
LogTable tabulate_log(std::span<const formats::NcclTestsRun> runs, const std::string& file, const Site* site,
                      const Catalog& catalog);

} // namespace rackcast::validation
