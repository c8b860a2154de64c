#include "models/scenario/job.h"

#include "sim/format.h"

#include <fmt/core.h>

namespace rackcast {

std::vector<GpuId> take_gpus(std::span<const GpuId> offered, std::int64_t count, const std::string& key) {
  if (count > std::ssize(offered)) {
    throw BadSetting(key,
                     fmt::format("the job needs {} but has {} to choose from; raise cluster.nodes, make the "
                                 "job smaller, or give it a placement",
                                 counted(count, "GPU"), format_count(std::ssize(offered))));
  }
  return {offered.begin(), offered.begin() + count};
}

} // namespace rackcast
