#pragma once

#include "core/rig.h"

namespace rackcast::capture {

/// A GPU as NVML sees it. The library comes with the driver and is loaded when first needed, so the program
/// builds without its header and starts without it. What NVML cannot tell stays empty.
class NvmlDevice {
public:
  explicit NvmlDevice(const std::string& pci_bus_id);

  /// Fills in the index, limits of power and clock, links and driver version.
  void describe(Gpu& gpu) const;
  [[nodiscard]] Telemetry telemetry() const;
  /// Moves the calling thread, and so the host memory that it touches first, to the GPU's socket.
  void move_thread_near() const;

private:
  [[nodiscard]] std::optional<int> power_w() const;
  void describe_nvlinks(Gpu& gpu) const;
  [[nodiscard]] std::optional<GpuSet> nvlink_peers() const;
  [[nodiscard]] std::string nvlink_fabric() const;

  void* handle_ = nullptr;
};

} // namespace rackcast::capture
