#include "models/workload/job/gpu_offer.h"

#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

namespace rackcast::workload {

std::span<const GpuId> GpuOffer::first(std::int64_t count) {
  while (find_more_ && std::ssize(found_) < count) {
    if (!find_more_(found_)) {
      find_more_ = nullptr;
    }
  }
  return std::span{found_}.first(std::min<std::size_t>(count, found_.size()));
}

std::optional<GpuId> GpuOffer::at(std::int64_t place) {
  return std::ssize(first(place + 1)) > place ? std::optional{found_[place]} : std::nullopt;
}

GpuOffer GpuOffer::only(std::function<bool(GpuId)> wanted) {
  return GpuOffer{[this, wanted = std::move(wanted), next = 0](std::vector<GpuId>& gpus) mutable {
    const std::optional<GpuId> gpu = at(next++);
    if (gpu && wanted(*gpu)) {
      gpus.push_back(*gpu);
    }
    return gpu.has_value();
  }};
}

std::vector<GpuId> take_gpus(GpuOffer& offered, std::int64_t count, const std::string& key) {
  const std::span<const GpuId> gpus = offered.first(count);
  if (count > std::ssize(gpus)) {
    throw BadSetting(key,
                     fmt::format("the job needs {} but has {} to choose from; raise cluster.nodes, make the "
                                 "job smaller, or give it a placement",
                                 counted(count, "GPU"), format_count(std::ssize(gpus))));
  }
  return {gpus.begin(), gpus.end()};
}

GpuOffer offer_in_one_pool(GpuOffer& offered, std::int64_t count, const Topology& topology,
                           std::string_view job, const std::string& key) {
  std::ignore = take_gpus(offered, count, key);
  // A share's number may pass the cluster's.
  const auto pool_of = [&topology](GpuId gpu) { return topology.pool_of(gpu % topology.gpu_count()).index; };
  std::vector<bool> tried(topology.pools().size());
  std::int64_t most = 0;
  for (int place = 0; const std::optional<GpuId> next = offered.at(place); ++place) {
    if (const int pool = pool_of(*next); !tried[pool]) {
      tried[pool] = true;
      GpuOffer alike = offered.only([pool_of, pool](GpuId gpu) { return pool_of(gpu) == pool; });
      most = std::max<std::int64_t>(most, std::ssize(alike.first(count)));
      if (most == count) {
        return alike;
      }
    }
  }
  throw BadSetting(key, fmt::format("{} needs {} of one pool, and no pool offers it more than {}; make it "
                                    "smaller, or list a job for each pool, with placement.pool",
                                    job, counted(count, "GPU"), format_count(most)));
}

} // namespace rackcast::workload
