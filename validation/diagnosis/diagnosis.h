#pragma once

#include "validation/diagnosis/cause.h"
#include "validation/diagnosis/evidence.h"

namespace rackcast::validation::diagnosis {

/// One fault. Its texts are phrases, as a Finding's are.
struct Diagnosis {
  /// Positions of the slow curves that it accounts for, in rising order. At least one.
  std::vector<std::size_t> curves;
  /// Several, if the runs cannot tell them apart. None for the fabric, or where the rows name no host.
  std::vector<Part> suspects;
  /// Those that fit about equally well, the likeliest first. None, if no single defect fits.
  std::vector<Cause> causes;

  std::string part;
  std::string likely_cause;
  /// Empty where there is one suspect and no cause.
  std::string next_command;
};

/// Sorts the slow curves by fault, and finds each fault's part and cause. Every slow curve that has a scored
/// row in a slow band is in some diagnosis. Nothing is simulated unless a curve is slow.
std::vector<Diagnosis> diagnose(std::span<const JudgedCurve> curves, const Catalog& catalog);

} // namespace rackcast::validation::diagnosis
