#pragma once

#include "core/rig.h"

namespace rackcast::capture {

/// The real GPUs.
class CudaRig final : public Rig {
public:
  std::vector<Gpu> visible_gpus() override;
  std::int64_t free_bytes(const Gpu& gpu) override;
  GroupId new_group_id() override;
  std::unique_ptr<Worker> open(const Gpu& gpu) override;
};

} // namespace rackcast::capture
