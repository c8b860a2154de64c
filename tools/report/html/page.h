#pragma once

#include "rackcast/scenario.h"
#include "sim/io/record.h"

#include <span>

namespace rackcast::validation {
struct Case;
struct CurveVerdict;
} // namespace rackcast::validation

namespace rackcast::sweep {
struct SweepTable;
} // namespace rackcast::sweep

namespace rackcast::report {

/// What one HTML file shows. The scripts in web/ draw it.
struct ReportPage {
  /// "run", "sweep", "plan", "validate" or "compare".
  std::string_view kind;
  /// What the command printed or wrote.
  Record result;
  /// What was worked out for the page alone. Its writers keep it small.
  Record views;
  /// With the name under which the command reads each.
  std::vector<std::pair<std::string, Scenario>> scenarios;
  /// What makes the same page again.
  std::string command;
  /// The most items that the page keeps of any list in the result.
  std::size_t most_items = 1000;
};

/// A file of under 5 MB that needs no other, and whose policy forbids it every request.
std::string render_page(const ReportPage& page);

/// The pages that draw more than a record. `arguments` follow the command's name, and its scenario if it has
/// one.
std::string sweep_report(const Scenario& scenario, std::span<const std::string> arguments, bool exact,
                         const sweep::SweepTable& table);
std::string validation_report(std::span<const std::string> arguments, const Record& scores,
                              std::span<const validation::Case> cases,
                              const std::vector<validation::CurveVerdict>& curves);

} // namespace rackcast::report
