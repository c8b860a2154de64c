#pragma once

#include "validation/acceptance/curve.h"

namespace rackcast::validation {

/// What the links of a collective's hardware allow, whatever the software does. Rates are the collective's
/// size over its time, in bytes a second, on links at their raw rate.
struct Wiring {
  /// With every link busy on the GPUs that took part, and the NICs beside them.
  double line_rate = 0;
  /// What no algorithm exceeds: over a GPU's own links, and over all the NICs of a node, with switches that
  /// reduce. The second is infinite within an NVLink domain.
  double gpu_limit = 0;
  double fabric_limit = 0;
  bool crosses_fabric = false;
  /// Whether the NICs are the usual node's, because neither the rows nor `--cluster` give them.
  bool nics_are_assumed = false;
  /// "PCIe", "EFA" or "Slingshot", for which no graded measurement has checked the model. Else empty.
  std::string_view unchecked_links;
};

/// Nothing unless the curve is a collective among several ranks. Its rows have been predicted.
std::optional<Wiring> wiring_of(const Curve& curve, const Catalog& catalog);

} // namespace rackcast::validation
