#pragma once

#include "sim/input/keys.h"
#include "sim/literals.h"

namespace rackcast {

/// How close a GPU's kernels come to its datasheet, and why. The defaults suit a GPU with no base.
struct GpuTuning {
  Time kernel_latency = 2_us;
  Time graph_launch = 500_ns;
  Time stream_launch = 1_us;
  Time sync_launch = 25_us;

  double memory_efficiency = 0.88;
  double copy_efficiency = 0.85;
  double l2_usable = 0.6;
  Rate sm_bandwidth = 50_GBps;
  double row_flops = 30;

  double tensor_efficiency = 0.92;
  double fp32_efficiency = 0.9;
  double cast_efficiency = 0.9;
  double legacy_tensor_share = 1;
  Rate tile_bandwidth = 250_GBps;
  Time tile_latency = 1_us;
  double wave_quantisation = 0.8;
  double misalignment_cost = 0.25;
  double softmax_scale = 1;

  double tensor_energy_pj = 1.1;
  double fp32_energy_ratio = 12;
  double memory_energy_pj = 40;
  double throttle_exponent = 0.5;
  Time power_window = 300_us;

  void declare(Keys& keys);
};

} // namespace rackcast
