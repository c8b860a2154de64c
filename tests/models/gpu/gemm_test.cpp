#include "tests/models/gpu/test_gpus.h"

namespace rackcast::gpu {
namespace {

/// 2 x 10^12 x 1.024^3 FLOPs, in whole waves of 100 tiles.
constexpr Gemm large_gemm{.m = 10240, .n = 10240, .k = 10240};
constexpr double large_gemm_flops = 2.0 * 10240 * 10240 * 10240;

TEST_CASE("a large GEMM on an ideal GPU runs at each precision's peak") {
  const GpuSpec gpu = ideal_gpu();
  for (std::size_t i = 0; i < gpu.peak_tflops.size(); ++i) {
    Gemm gemm = large_gemm;
    gemm.precision = static_cast<Precision>(i);
    CHECK(seconds_on(gpu, gemm) == near(large_gemm_flops / (gpu.peak_tflops[i] * 1e12), 0.01));
  }
}

TEST_CASE("2:4 sparsity halves a large GEMM's time") {
  Gemm gemm = large_gemm;
  gemm.sparse = true;
  CHECK(seconds_on(ideal_gpu(), gemm) == near(large_gemm_flops / 200e12, 0.01));
}

TEST_CASE("a product with one row takes the time to read the weights") {
  // 20,000 x 20,000 x 2 bytes at 1 TB/s; the tensor cores are made fast enough to hide the padding.
  GpuSpec gpu = ideal_gpu();
  gpu.peak_tflops.fill(1e4);
  CHECK(seconds_on(gpu, Gemm{.m = 1, .n = 20000, .k = 20000}) == near(0.8e-3, 0.01));
}

TEST_CASE("packed weights are read at their own width, and unpacking them takes Ampere's instructions") {
  GpuSpec gpu = ideal_gpu();
  gpu.tuning.legacy_tensor_share = 0.5;
  Gemm gemm = large_gemm;
  gemm.packed_bytes = 0.5;
  gemm.unpacks = true;
  CHECK(seconds_on(gpu, gemm) == near(large_gemm_flops / 50e12, 0.01));
  gpu.peak_tflops.fill(1e4);
  gemm.m = 1;
  CHECK(seconds_on(gpu, gemm) == near(0.5 * 10240 * 10240 / 1e12, 0.01));
}

TEST_CASE("an FP4 product with one tile streams its weights through half of one SM's buffers") {
  GpuSpec gpu = ideal_gpu();
  gpu.peak_tflops.fill(1e6);
  gpu.tuning.sm_bandwidth = 50_GBps;
  CHECK(seconds_on(gpu, Gemm{1, 128, 1'000'000, 1, Precision::fp4}) == near(64e6 / (50e9 / 2), 0.01));
}

TEST_CASE("one tile more than the SMs costs a second wave") {
  // 64 x 64 is the smallest tile, and a k of 256 is too short to split.
  GpuSpec gpu = ideal_gpu();
  gpu.memory_bandwidth = 1000000_GBps;
  const auto seconds = [&gpu](std::int64_t batch) { return seconds_on(gpu, Gemm{64, 64, 256, batch}); };
  CHECK(seconds(100) == near(2.0 * 64 * 64 * 256 / 1e12, 0.01));
  CHECK(seconds(1) == near(seconds(100), 0.01));
  CHECK(seconds(101) == near(2 * seconds(100), 0.01));
}

TEST_CASE("a long reduction with few tiles is split over the SMs") {
  const KernelCost cost = cost_on(gpu_from("h100"), Gemm{.m = 128, .n = 128, .k = 1 << 20});
  CHECK(cost.grid.splits > 8);
  CHECK(cost.sms > 64);
}

TEST_CASE("rows that are not multiples of 16 bytes cost the misalignment") {
  GpuSpec gpu = ideal_gpu();
  gpu.tuning.misalignment_cost = 0.5;
  Gemm gemm = large_gemm;
  gemm.n -= 8;
  CHECK(seconds_on(gpu, gemm) == near(large_gemm_flops / 100e12, 0.01));
  gemm.n += 6;
  CHECK(seconds_on(gpu, gemm) == near(1.5 * large_gemm_flops / 100e12, 0.01));
}

TEST_CASE("operands are read once if one fits in L2, and again if not") {
  GpuSpec gpu = ideal_gpu();
  const Gemm gemm{.m = 4096, .n = 4096, .k = 4096};
  const double once = 3 * 2.0 * 4096 * 4096;
  CHECK(cost_on(gpu, gemm).hbm_bytes == near(once));
  // A wave of 100 tiles is 1,280 on a side, so each operand is read 3.2 times.
  gpu.l2_cache = 1_MB;
  CHECK(cost_on(gpu, gemm).hbm_bytes == near(once / 3 * (2 * 3.2 + 1)));
}

TEST_CASE("the power limit slows a sustained GEMM, and spares a burst") {
  // 100 TFLOP/s at 4 pJ wants 400 W. A quarter of that allows half the clock.
  GpuSpec gpu = ideal_gpu();
  gpu.power_limit.value = 100;
  gpu.tuning.tensor_energy_pj = 4;
  gpu.tuning.throttle_exponent = 0.5;
  gpu.tuning.power_window = 1_s;
  Gemm gemm = large_gemm;
  CHECK(cost_on(gpu, gemm).clock == 1);
  gemm.sustained = true;
  CHECK(cost_on(gpu, gemm).clock == near(0.5, 0.01));
  CHECK(seconds_on(gpu, gemm) == near(large_gemm_flops / 50e12, 0.01));
}

TEST_CASE("casting the input adds a pass over it") {
  // The input is read in 2 bytes and written in 1. With one column of tiles, the GEMM reads nothing twice.
  const GpuSpec gpu = ideal_gpu();
  Gemm gemm{.m = 12800, .n = 128, .k = 1024, .precision = Precision::fp8};
  const double bare = seconds_on(gpu, gemm);
  gemm.cast = true;
  CHECK(seconds_on(gpu, gemm) - bare == near(3.0 * 12800 * 1024 / 1e12, 0.01));
}

TEST_CASE("a GEMM that the GPU cannot run is refused with a remedy") {
  const GpuSpec v100 = gpu_from("v100");
  CHECK(message_of([&] { cost_on(v100, Gemm{}); }) == doctest::Contains("use fp32 or fp16"));
  CHECK(message_of([&] { cost_on(v100, Gemm{.precision = Precision::fp16, .sparse = true}); }) ==
        doctest::Contains("no 2:4 sparsity"));
  CHECK(message_of([] { cost_on(ideal_gpu(), Gemm{.cast = true}); }) == doctest::Contains("use fp8"));
}

TEST_CASE("large bf16 GEMMs sustain the share of the peak that was measured") {
  // Medians of the GEMMs over 1 ms in NVIDIA's AIConfigurator tables.
  for (const auto& [name, share] :
       {std::pair{"a100", 0.77}, {"h100", 0.72}, {"gb200", 0.58}, {"l40s", 0.54}}) {
    const GpuSpec gpu = gpu_from(name);
    const KernelCost cost = cost_on(gpu, Gemm{.m = 16384, .n = 16384, .k = 16384});
    CHECK(cost.flops / cost.seconds / gpu.peak_flops(Precision::bf16) == near(share, 0.12));
  }
}

} // namespace
} // namespace rackcast::gpu
