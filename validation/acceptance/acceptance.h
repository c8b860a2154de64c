#pragma once

#include "sim/io/record.h"
#include "validation/acceptance/curve_verdict.h"
#include "validation/acceptance/site_files.h"

namespace rackcast::validation {

/// One verdict on all that an operator's files show. It points into the SiteFiles that were judged.
struct Verdict {
  double tolerance = 0;
  std::vector<Finding> findings;
  /// What is unusual and no fault, such as a switch's spare ports.
  std::vector<std::string> remarks;
  std::vector<std::string> checked;
  std::vector<formats::Unjudged> unjudged;
  JudgedCases cases;
  std::vector<CurveVerdict> curves;

  [[nodiscard]] bool passed() const { return findings.empty(); }
};

/// The measurements have been predicted, and `tolerance` is a fraction. Throws InputError, with the reasons,
/// if nothing could be judged.
Verdict judge(const SiteFiles& files, const KnownErrors& known, const Catalog& catalog, double tolerance);

/// Writes the keys of `acceptance` in docs/results.md.
void write_verdict(const Record& record, const Verdict& verdict);
/// Writes one of a curve's `bands` there.
void write_band(const Record& record, const TableKind& kind, const BandVerdict& band);

} // namespace rackcast::validation
