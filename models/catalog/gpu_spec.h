#pragma once

#include "models/catalog/catalog.h"
#include "models/catalog/gpu_tuning.h"
#include "models/catalog/precision.h"

namespace rackcast {

enum class FormFactor { sxm, oam, pcie, superchip };
constexpr auto names_of(FormFactor /*tag*/) {
  return std::array{"sxm", "oam", "pcie", "superchip"};
}

/// What one streaming multiprocessor can hold at a time.
struct SmLimits {
  Bytes shared_memory{65536};
  int registers = 65536;
  int warps = 64;
  int blocks = 32;
};

struct GpuSpec {
  static constexpr std::string_view section = "gpus";
  std::string name;
  /// "volta", "turing", "ampere", "ada", "hopper" or "blackwell".
  std::string architecture;
  double compute_capability = 0;
  FormFactor form_factor = FormFactor::sxm;
  int sms = 0;
  SmLimits sm;
  /// Dense, by Precision.
  std::array<double, names_of(Precision{}).size()> peak_tflops{};
  /// Whether the tensor cores skip the zeros of 2:4 sparse weights.
  bool sparsity = false;
  /// The device's real byte count.
  Bytes memory;
  /// Taken by the driver, the CUDA context and the libraries.
  Bytes memory_reserve;
  Rate memory_bandwidth;
  Bytes l2_cache;
  double power_limit_w = 0;
  /// Each way, over all its links. Zero without NVLink.
  Rate nvlink_bandwidth;
  int nvlinks = 0;
  int pcie_generation = 4;
  GpuTuning tuning;

  /// Dense FLOP/s on the datasheet; zero where the GPU lacks the precision.
  [[nodiscard]] double peak_flops(Precision precision) const {
    return peak_tflops[static_cast<std::size_t>(precision)] * 1e12;
  }

  void declare(Keys& keys, const Catalog& catalog);
  void check() const;
};

} // namespace rackcast
