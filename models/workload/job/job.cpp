#include "models/workload/job/footprint.h"
#include "models/workload/job/job_spec.h"

namespace rackcast::workload {

void JobSpec::read(const Catalog& catalog, const JobFiles& /*files*/) {
  Keys keys;
  declare(keys, catalog);
  keys.read(source);
}

JobFootprint JobSpec::footprint(const RunScale& /*scale*/) const {
  return {.gpus = 1};
}

void declare_nccl(Keys& keys, const Catalog& catalog, collective::NcclSettings& settings,
                  std::span<const collective::Purpose> purposes) {
  settings.classes.declare(keys, purposes);
  keys.section("nccl", "NCCL's settings.",
               [&settings, &catalog](Keys& inner) { settings.declare(inner, catalog); });
}

} // namespace rackcast::workload
