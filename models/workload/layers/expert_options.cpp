#include "models/workload/layers/expert_options.h"

namespace rackcast::workload {

void ExpertOptions::declare(Keys& keys, const Catalog& catalog) {
  catalog.add(keys, "dispatcher", dispatcher, "What takes tokens to their experts and back.")
      .otherwise("`all_to_all`");
  keys.add("sms", sms, "The SMs that the dispatcher's kernels hold.")
      .range(1, 1024)
      .otherwise("the dispatcher's");
  keys.add("overlap", overlap, "Whether one micro-batch's exchanges run under another's compute.");
  keys.add("shared_overlap", shared_overlap, "Whether the shared experts run during the dispatch.");
  keys.add("fp8_dispatch", fp8_dispatch, "Whether tokens travel to their experts in FP8.")
      .otherwise("the framework's");
  keys.add("capacity_factor", capacity_factor,
           "Each expert's tokens are cut or padded to this many times the mean; 0 drops none.")
      .range(0, 64);
  keys.add("gemm", gemm, "A GEMM for each expert, one call that launches them all, or one fused kernel.");
}

} // namespace rackcast::workload
