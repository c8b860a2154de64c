#pragma once

#include "models/workload/job/job_spec.h"
#include "models/workload/synthetic/size_distribution.h"

namespace rackcast::workload {

enum class TrafficPattern { permutation, incast, all_to_all, poisson };
constexpr auto names_of(TrafficPattern /*tag*/) {
  return std::array{"permutation", "incast", "all_to_all", "poisson"};
}

/// A synthetic pattern. A rank begins its next round when its own flows of the last one have ended.
struct TrafficSpec final : JobSpec {
  TrafficPattern pattern = TrafficPattern::permutation;
  SizeDistribution size;
  std::optional<int> ranks;
  int rounds = 1;
  std::optional<double> load;
  std::optional<Time> duration;
  int traffic_class = 0;

  [[nodiscard]] JobKind kind() const override;
  void declare(Keys& keys, const Catalog& catalog) override;
  void read(const Catalog& catalog, const JobFiles& files) override;
  [[nodiscard]] JobFootprint footprint(const RunScale& scale) const override;
  [[nodiscard]] std::unique_ptr<Job> make_job() const override;
};

} // namespace rackcast::workload
