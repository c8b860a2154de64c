#pragma once

#include "models/catalog/hardware/node_spec.h"
#include "sim/arithmetic.h"

#include <bit>
#include <cstdint>

namespace rackcast::workload {

/// The GPUs of each NVLink domain that a job over several uses. In a rack that is a power of two, so that the
/// job's groups stay inside it.
inline int gpus_used_per_domain(const catalog::NodeSpec& node) {
  const int domain = node.domain_gpus();
  return domain > node.gpus ? static_cast<int>(std::bit_floor(1U * domain)) : domain;
}

/// The nodes for a job of `gpus`: whole racks, if it needs more than one.
inline std::int64_t nodes_for_job(const catalog::NodeSpec& node, std::int64_t gpus) {
  const int domain = node.domain_gpus();
  return gpus > domain ? ceil_div(gpus, gpus_used_per_domain(node)) * domain / node.gpus
                       : ceil_div(gpus, node.gpus);
}

} // namespace rackcast::workload
