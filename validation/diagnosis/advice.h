#pragma once

#include "validation/diagnosis/diagnosis.h"
#include "validation/diagnosis/explanations.h"

namespace rackcast::validation::diagnosis {

/// What has been found out about one fault.
struct Fault {
  /// Its slow readings. At least one.
  std::vector<std::size_t> readings;
  /// None for the fabric.
  std::vector<Part> suspects;
  /// The best of each cause that fits, the likeliest first.
  std::vector<Explanation> explanations;
};

/// Of some readings, one that has the fewest GPUs.
std::size_t narrowest_of(std::span<const std::size_t> readings, const Evidence& evidence);

/// Puts a fault into words.
Diagnosis advise(const Fault& fault, const Evidence& evidence, std::span<const JudgedCurve> curves);

} // namespace rackcast::validation::diagnosis
