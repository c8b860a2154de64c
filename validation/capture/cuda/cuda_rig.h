#pragma once

#include "core/rig.h"

namespace rackcast::capture {

/// The real GPUs.
class CudaRig final : public Rig {
public:
  std::vector<Gpu> visible_gpus(const NcclEnvironment& nccl) override;
  std::int64_t free_bytes(const Gpu& gpu) override;
  void set_nccl_variable(const std::string& name, const std::string& value) override;
  GroupId new_group_id() override;
  std::unique_ptr<Worker> open(const Gpu& gpu) override;
};

} // namespace rackcast::capture
