#pragma once

#include "models/workload/job/job_spec.h"
#include "models/workload/serving/serve_outcome.h"

namespace rackcast::workload {

/// A model that answers requests. Reading leaves `parallel.dp` in `config.replicas` alone.
struct ServeSpec final : JobSpec {
  ServeConfig config;
  collective::NcclSettings nccl;
  /// No key: whether the outcome keeps `each_request`.
  bool keeps_requests = false;

  [[nodiscard]] JobKind kind() const override;
  void declare(Keys& keys, const Catalog& catalog) override;
  [[nodiscard]] collective::NcclSettings* nccl_settings() override { return &nccl; }
  void read(const Catalog& catalog, const JobFiles& files) override;
  void check() const override { config.check(); }
  [[nodiscard]] bool gpus_communicate() const override {
    return config.gpus_per_replica() > 1 || config.prefill;
  }
  [[nodiscard]] std::optional<std::string> second_pool() const override {
    return config.prefill ? config.prefill->pool : std::nullopt;
  }
  [[nodiscard]] JobFootprint footprint(const RunScale& scale) const override;
  [[nodiscard]] std::unique_ptr<Job> make_job() const override;
};

} // namespace rackcast::workload
