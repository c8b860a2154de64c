#pragma once

#include "validation/acceptance/curve_verdict.h"
#include "validation/acceptance/finding.h"

namespace rackcast::validation {

/// One finding for each fault that the slow curves show, with its part and its likely cause.
std::vector<Finding> findings_of_slow_curves(std::span<const CurveVerdict> verdicts, const Catalog& catalog);

/// One for each curve that its hardware cannot have produced.
std::vector<Finding> findings_of_impossible_curves(std::span<const CurveVerdict> verdicts);

/// "all_reduce", or with its table where that says more: "gemm bf16".
std::string work_name(const Curve& curve);
/// One for each run of a service that is slow. The function for other curves leaves them out, since simulated
/// defects of hardware cannot tell one engine's setting from another.
std::vector<Finding> findings_of_slow_services(std::span<const CurveVerdict> verdicts);

} // namespace rackcast::validation
