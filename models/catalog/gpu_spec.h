#pragma once

#include "models/catalog/catalog.h"
#include "models/catalog/precision.h"

namespace rackcast {

struct GpuSpec {
  static constexpr std::string_view section = "gpus";
  std::string name;
  /// "volta", "turing", "ampere", "ada", "hopper" or "blackwell".
  std::string architecture;
  double compute_capability = 0;
  int sms = 0;
  /// The device's real byte count.
  Bytes memory;
  /// Taken by the driver, the CUDA context and the libraries.
  Bytes memory_reserve;
  Rate memory_bandwidth;
  /// Each way, over all its links. Zero without NVLink.
  Rate nvlink_bandwidth;
  int nvlinks = 0;
  int pcie_generation = 0;

  /// Dense FLOP/s on the datasheet; zero where the GPU lacks the precision.
  [[nodiscard]] double peak_flops(Precision precision) const;

  void declare(Keys& keys, const Catalog& catalog);
};

} // namespace rackcast
