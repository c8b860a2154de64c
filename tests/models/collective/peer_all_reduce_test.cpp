#include "tests/models/collective/planning.h"

namespace rackcast::collective {
namespace {

constexpr PeerAllReduce engine_kernel{.most_bytes = 8_MB, .barrier = 2_us, .efficiency = 0.5};

CollectivePlan reduced_by_engine(const Planning& planning, int ranks, Bytes size) {
  std::vector<GpuId> gpus(ranks);
  std::iota(gpus.begin(), gpus.end(), 0);
  return planning.nccl.communicator(gpus, 1, engine_kernel).plan({CollectiveOp::all_reduce, size});
}

TEST_CASE("an engine's own all-reduce takes one shot while a second barrier would cost more than it saves") {
  const Planning planning{"{node: dgx-h100}"};
  const double rate = 0.5 * 450e9 * planning.catalog.get<catalog::NodeSpec>("dgx-h100").nvlink_efficiency;
  // Eight ranks take three doublings for a barrier. A kernel's least time is 1 us.
  const CollectivePlan small = reduced_by_engine(planning, 8, Bytes{100'000});
  CHECK(small.algorithm == "one_shot");
  CHECK(small.launch == 7_us);
  CHECK(small.chunking.least_drain.seconds() == near(7 * 100e3 / rate, 0.01));
  CHECK(small.delivered_bytes == 8 * 7 * 100e3);

  const CollectivePlan large = reduced_by_engine(planning, 8, 4_MB);
  CHECK(large.algorithm == "two_shot");
  CHECK(large.launch == 13_us);
  CHECK(large.chunking.least_drain.seconds() == near(2 * 7.0 / 8 * 4e6 / rate, 0.01));
  // Between two GPUs, the two ways move the same bytes.
  CHECK(reduced_by_engine(planning, 2, 4_MB).algorithm == "one_shot");
}

TEST_CASE("NCCL takes the all-reduces that are too large, leave NVLink, or have a chosen algorithm") {
  const auto by_nccl = [](const Planning& planning, int ranks, Bytes size) {
    return reduced_by_engine(planning, ranks, size).schedules != nullptr;
  };
  CHECK(by_nccl(Planning{"{node: dgx-h100}"}, 8, 9_MB));
  CHECK(by_nccl(Planning{"{node: dgx-h100, nodes: 2}"}, 16, Bytes{100'000}));
  CHECK(by_nccl(Planning{"{node: dgx-h100}", "{algorithm: ring}"}, 8, Bytes{100'000}));
}

} // namespace
} // namespace rackcast::collective
