#include "core/plan.h"
#include "core/rows.h"
#include "core/sampling.h"
#include "tests/capture/fake_rig.h"

#include <doctest/doctest.h>
#include <set>

namespace rackcast::capture {
namespace {

Plan plan_for(Suite suite, const std::vector<Gpu>& gpus, std::int64_t free_bytes = 79 * gib) {
  Options options;
  options.suite = suite;
  return make_plan(options, gpus, free_bytes);
}

Cases cases_run_alone(const Plan& plan, int gpu) {
  Cases cases;
  for (const auto& stage : plan.stages) {
    for (const auto& round : stage.rounds) {
      if (std::count(round.wave.begin(), round.wave.end(), Group{gpu}) > 0) {
        cases.insert(cases.end(), round.cases.begin(), round.cases.end());
      }
    }
  }
  return cases;
}

std::set<std::string> descriptions(const Cases& cases) {
  std::set<std::string> lines;
  for (const auto& test : cases) {
    CHECK(lines.insert(describe(test)).second);
  }
  return lines;
}

} // namespace

TEST_CASE("on one GPU the quick suite is planned for under two minutes, and the full one for under ten") {
  CHECK(estimated_seconds(plan_for(Suite::quick, fake_cluster(1, 1))) < 120);
  CHECK(estimated_seconds(plan_for(Suite::full, fake_cluster(1, 1))) < 600);
}

TEST_CASE("every GPU runs the same cases once, and the full suite holds the quick one") {
  const auto gpus = fake_cluster(2, 4);
  const auto quick = descriptions(cases_run_alone(plan_for(Suite::quick, gpus), 0));
  const auto full = descriptions(cases_run_alone(plan_for(Suite::full, gpus), 0));
  CHECK(descriptions(cases_run_alone(plan_for(Suite::full, gpus), 7)) == full);
  CHECK(std::includes(full.begin(), full.end(), quick.begin(), quick.end()));
  CHECK(full.size() > quick.size());
}

TEST_CASE("cases that do not fit in the free memory are left out, and named") {
  const auto gpus = fake_cluster(1, 1);
  const auto roomy = plan_for(Suite::quick, gpus);
  const auto tight = plan_for(Suite::quick, gpus, 3 * gib);
  // 2 GiB stay free for the libraries. Adding two 65536 x 4096 bf16 tensors into a third takes 1.5 GiB.
  const auto add = describe(MemoryKernel{MemoryOp::add, Dtype::bf16, 65536, 4096});
  CHECK(descriptions(cases_run_alone(roomy, 0)).count(add) == 1);
  CHECK(descriptions(cases_run_alone(tight, 0)).count(add) == 0);
  CHECK(cases_run_alone(tight, 0).size() + tight.left_out.size() ==
        cases_run_alone(roomy, 0).size() + roomy.left_out.size());
}

TEST_CASE("a library that is missing leaves its tables out") {
  auto gpus = fake_cluster(1, 2);
  gpus[0].versions = {};
  const auto plan = plan_for(Suite::quick, gpus);
  CHECK(describe(plan).find("attention.csv") == std::string::npos);
  CHECK(describe(plan).find("collectives.csv") == std::string::npos);
  CHECK(plan.left_out.front().reason == "built without NCCL");
  CHECK(plan.left_out.back().reason == "built without cuDNN 9");
}

TEST_CASE("attention is left out on a GPU that is too old for it") {
  auto gpus = fake_cluster(1, 2);
  gpus[0].capability = 75;
  CHECK(plan_for(Suite::quick, gpus).left_out.at(0).reason == "needs compute capability 8.0");
}

TEST_CASE("every shape obeys the rules of the kernel that runs it") {
  for (const auto& test : cases_run_alone(plan_for(Suite::full, fake_cluster(1, 2)), 0)) {
    if (const auto* gemm = std::get_if<Gemm>(&test); gemm && element_bytes(gemm->dtype) == 1) {
      CHECK((gemm->k % 16 == 0 && gemm->n % 16 == 0)); // cuBLASLt's leading dimensions, for fp8 and int8.
    } else if (const auto* kernel = std::get_if<MemoryKernel>(&test)) {
      const auto row = kernel->cols * element_bytes(kernel->dtype);
      CHECK((row % 16 == 0 && row <= 32 * kib));
    } else if (const auto* shape = std::get_if<Attention>(&test)) {
      CHECK((shape->heads % shape->kv_heads == 0 && shape->head_dim % 8 == 0 && shape->head_dim <= 128));
      CHECK(shape->batch * shape->kv_heads * shape->seq_kv * shape->head_dim <
            2 * gib); // Elements, in 32 bits.
    } else if (const auto* copy = std::get_if<Occupancy>(&test)) {
      CHECK((copy->threads <= 1024 && copy->bytes % 16 == 0));
    }
  }
}

TEST_CASE("rails pair each host with its two neighbours, and no GPU is in two pairs at once") {
  CHECK(each_rail(fake_cluster(1, 2)).empty());
  CHECK(each_rail(fake_cluster(2, 2)) == std::vector<Wave>{{{0, 2}}, {{1, 3}}});
  for (int hosts = 3; hosts <= 8; ++hosts) {
    const auto gpus = fake_cluster(hosts, 2);
    std::vector<std::set<int>> peers(gpus.size());
    for (const auto& wave : each_rail(gpus)) {
      std::set<int> busy;
      for (const auto& pair : wave) {
        CHECK(gpus[pair[0]].device == gpus[pair[1]].device);
        busy.insert(pair.begin(), pair.end());
        peers[pair[0]].insert(pair[1]);
        peers[pair[1]].insert(pair[0]);
      }
      CHECK(busy.size() == 2 * wave.size());
    }
    CHECK(std::all_of(peers.begin(), peers.end(), [](const auto& own) { return own.size() == 2; }));
  }
}

TEST_CASE("kernels run in all processes at once, and copies on one GPU of a host at a time") {
  const auto gpus = fake_cluster(2, 2);
  CHECK(each_gpu(gpus) == std::vector<Wave>{{{0}, {1}, {2}, {3}}});
  CHECK(each_gpu_in_turn(gpus) == std::vector<Wave>{{{0}, {2}}, {{1}, {3}}});
}

TEST_CASE("a warm-up lasts until the pace is steady, or else three seconds") {
  // Returns the samples that it takes.
  const auto warm_up = [](auto seconds_of_sample) {
    int samples = 0;
    for (Settling settling; !settling.is_done(); ++samples) {
      settling.add(seconds_of_sample(samples));
    }
    return samples;
  };
  // Eight samples of 20 ms fill a window of 150 ms, and three windows must agree.
  CHECK(warm_up([](int) { return 0.02; }) == 3 * 8);
  // Two windows of ten at the boost clock come first.
  CHECK(warm_up([](int sample) { return sample < 20 ? 0.016 : 0.02; }) == 20 + 3 * 8);
  // This pace never settles. Thirteen samples make 2.9 s.
  CHECK(warm_up([](int sample) { return sample % 2 == 0 ? 0.2 : 0.25; }) == 14);
}

TEST_CASE("a sample is filled with calls, and the median ignores a spike") {
  CHECK(calls_to_fill(0.015, 0.004) == 4);
  CHECK(calls_to_fill(0.015, 1) == 1);
  CHECK(calls_to_fill(0.015, 0) == 500);
  CHECK(summarise({10, 29, 9}).median == 10);
  CHECK(summarise({10, 29, 9}).spread == 2); // (29 - 9) / 10
}

} // namespace rackcast::capture
