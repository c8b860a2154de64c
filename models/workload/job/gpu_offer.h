#pragma once

#include "models/topology/topology.h"

#include <functional>
#include <limits>

namespace rackcast::workload {

/// The GPUs on offer to a job, in rank order. They are found only as far as the job looks, so that placing a
/// small job costs the same on any cluster.
class GpuOffer {
public:
  /// Appends any number of the next GPUs, or returns false if there are no more.
  using FindMore = std::function<bool(std::vector<GpuId>&)>;

  explicit GpuOffer(std::span<const GpuId> gpus = {}) : found_(gpus.begin(), gpus.end()) {}
  explicit GpuOffer(FindMore find_more) : find_more_(std::move(find_more)) {}

  /// All of them if there are fewer than `count`. The span lasts until the next call.
  std::span<const GpuId> first(std::int64_t count);
  std::span<const GpuId> all() { return first(std::numeric_limits<std::int64_t>::max()); }
  std::optional<GpuId> at(std::int64_t place);
  /// Those of them that are `wanted`. This offer must outlive that one.
  GpuOffer only(std::function<bool(GpuId)> wanted);

private:
  std::vector<GpuId> found_;
  /// Empty once all are found.
  FindMore find_more_;
};

/// The first `count` of `offered`, or a BadSetting on `key` that says how to get more.
std::vector<GpuId> take_gpus(GpuOffer& offered, std::int64_t count, const std::string& key);

/// For a `job` whose GPUs must be alike, such as "a replay": those on offer in the first pool that has
/// `count`. Throws BadSetting on `key` if none has.
GpuOffer offer_in_one_pool(GpuOffer& offered, std::int64_t count, const Topology& topology,
                           std::string_view job, const std::string& key);

} // namespace rackcast::workload
