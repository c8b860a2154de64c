#include "tests/models/gpu/test_gpus.h"

namespace rackcast::gpu {
namespace {

TEST_CASE("every GPU of the catalog is complete") {
  const Catalog catalog;
  for (const std::string& name : catalog.names("gpus")) {
    CAPTURE(name);
    const auto gpu = catalog.get<GpuSpec>(name);
    CHECK(gpu.peak_flops(Precision::fp16) > gpu.peak_flops(Precision::fp32));
    CHECK(gpu.peak_flops(Precision::fp32) > 0);
    CHECK_FALSE(gpu.architecture.empty());
  }
}

TEST_CASE("an 80 GB H100 holds about 85e9 bytes") {
  CHECK(gpu_from("h100").name == "h100-sxm5");
  CHECK(gpu_from("h100").memory.real() == near(85e9, 0.01));
}

TEST_CASE("overriding one rate of a GPU keeps its others") {
  const GpuSpec gpu = gpu_from("{base: a100, peak_tflops: {bf16: 500}}");
  CHECK(gpu.peak_flops(Precision::bf16) == 500e12);
  CHECK(gpu.peak_flops(Precision::fp16) == 312e12);
}

TEST_CASE("a GPU whose keys disagree or are missing is refused") {
  CHECK(message_of([] { gpu_from("{base: h100, memory: 1GB}"); }) == doctest::Contains("memory_reserve"));
  CHECK(message_of([] { gpu_from("{base: l4, nvlinks: 2}"); }) == doctest::Contains("give both"));
  CHECK(message_of([] { gpu_from("hopper"); }) == doctest::Contains("'sms' is missing"));
}

TEST_CASE("a GPU belongs to the generation that it names, or else to that of its compute capability") {
  for (const auto& [capability, generation] : {std::pair{"1", "volta"},
                                               {"7.9", "volta"},
                                               {"8", "ampere"},
                                               {"8.6", "ada"},
                                               {"9", "hopper"},
                                               {"10", "blackwell"},
                                               {"10.3", "blackwell-ultra"},
                                               {"100", "blackwell-rtx"}}) {
    CHECK(gpu_from(std::string{"{base: h100, compute_capability: "} + capability + "}").generation.name ==
          generation);
  }
  CHECK(gpu_from("{base: h100, generation: ampere}").generation.interconnect == "nvlink3");
  CHECK(gpu_from("gb300").standard_node() == "gb300-nvl72");
  CHECK(gpu_from("gh200").standard_node() == "dgx-h100");
  CHECK(message_of([] { gpu_from("{base: h100, generation: hoper}"); }) ==
        doctest::Contains("did you mean 'hopper'"));
}

} // namespace
} // namespace rackcast::gpu
