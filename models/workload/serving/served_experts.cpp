#include "models/workload/serving/served_experts.h"

namespace rackcast::workload {

void ServedExperts::declare(Keys& keys, const Catalog& catalog) {
  catalog.add(keys, "dispatcher", decoding, "What takes tokens to their experts and back.")
      .otherwise("`deepep-low-latency`, or `deepep` in a pass with prompts");
  keys.add("balanced", balanced, "Whether a load balancer spreads the popular experts evenly over the ranks.")
      .otherwise("where ep is above 8");
}

void ServedExperts::choose(const Catalog& catalog) {
  if (decoding.name.empty()) {
    decoding = catalog.get<catalog::DispatcherSpec>("deepep-low-latency");
    prompts = catalog.get<catalog::DispatcherSpec>("deepep");
  } else if (prompts.name.empty()) {
    prompts = decoding;
  }
}

} // namespace rackcast::workload
