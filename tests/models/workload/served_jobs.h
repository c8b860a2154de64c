#pragma once

#include "models/workload/serving/sizing.h"
#include "tests/models/workload/small_models.h"

namespace rackcast::workload {

/// A serve job on one kind of GPU, with its defaults chosen. It has one request of 1,000 tokens in all.
struct JobOnGpu {
  explicit JobOnGpu(const std::string& keys, const std::string& gpu_name = "h100-sxm5")
      : gpu(builtin().get<GpuSpec>(gpu_name)),
        config(job_of<ServeConfig>(keys + ", requests: {count: 1, "
                                          "input_tokens: 900, output_tokens: 100}")) {
    config.check();
    config.choose_for(gpu, builtin());
  }

  [[nodiscard]] ReplicaSizing sizing() const {
    ServedRequest request;
    request.input_tokens = 900;
    request.output_tokens = 100;
    return size_replica(config, gpu, std::span{&request, 1}, "job", true);
  }

  GpuSpec gpu;
  ServeConfig config;
};

} // namespace rackcast::workload
