#include "models/scenario/read/read_scenario.h"
#include "models/scenario/run/deployment.h"
#include "sim/settings/yaml.h"
#include "tests/support/scenarios.h"

namespace rackcast::scenario {
namespace {

const std::string big_gemm = "kernel: {gemm: {m: 8192, n: 8192, k: 8192}}";
const std::string long_gemm = "kernel: {gemm: {m: 8192, n: 8192, k: 8192, batch: 50}}";
const std::string streamer = "kernel: {memory: {size: 30GB}}";
const std::string bert_step = "train: {model: bert-large, seq_len: 512, global_batch: 16, micro_batch: 4";

/// Jobs and their shares, on a DGX A100 at fixed clocks.
Result run_shared(const Settings& jobs, const Settings& settings = {}) {
  std::string yaml = "cluster: {node: {base: dgx-a100, gpu: {base: a100, fixed_clock: true}}}\njobs:\n";
  for (const auto& [job, share] : jobs) {
    yaml += "  - {" + job + (share.empty() ? "" : ", gpu_share: " + share) + "}\n";
  }
  return run(yaml, settings);
}

double first_time(const Settings& jobs, const Settings& settings = {}) {
  return run_shared(jobs, settings).number("jobs.0.time_s");
}

doctest::String sharing_error(const Settings& jobs, const Settings& settings = {}) {
  return message_of([&] { run_shared(jobs, settings); });
}

std::string vgpu_under(const std::string& scheduler, const std::string& more = "") {
  return "{vgpu: {profile: 20C, scheduler: " + scheduler + more + "}}";
}

TEST_CASE("sharing by MIG gives a GEMM its SMs, whatever its neighbour does") {
  const double alone = first_time({{big_gemm, "{mig: 3g.40gb}"}});
  CHECK(alone / first_time({{big_gemm, ""}}) == near(108.0 / 42, 0.03));
  const Result beside = run_shared({{big_gemm, "{mig: 3g.40gb}"}, {streamer, "{mig: 4g.40gb}"}});
  CHECK(beside.number("jobs.0.time_s") == alone);
  CHECK(beside.number("jobs.1.gpu_share.places.0.gpu") == 0);
  // Half of the memory slices have half of the bandwidth.
  CHECK(beside.number("jobs.1.time_s") / first_time({{streamer, ""}}) == near(2, 0.01));
  // Compute instances keep their SMs apart, but not their memory.
  const std::string part = "{mig: 2c.4g.40gb}";
  CHECK(first_time({{streamer, part}, {streamer, part}}) == near(2 * beside.number("jobs.1.time_s"), 0.01));
}

TEST_CASE("sharing by MPS caps the SMs, and a memory-bound neighbour slows a GEMM") {
  const double whole = first_time({{big_gemm, ""}});
  const double capped = first_time({{big_gemm, "{mps: 50%}"}});
  CHECK(first_time({{big_gemm, "{mps: true}"}}) == whole);
  CHECK(capped / whole == near(2, 0.02));
  CHECK(first_time({{big_gemm, "{mps: 50%}"}, {big_gemm, "{mps: 50%}"}}) == near(capped, 0.005));
  CHECK(first_time({{big_gemm, "{mps: 50%}"}, {streamer, "{mps: 50%}"}}) > 1.02 * capped);
  CHECK(first_time({{big_gemm, "{mps: true}"}, {streamer, "{mps: true}"}}) > 2 * whole);
  // Two streams have one HBM between them.
  CHECK(first_time({{streamer, "{mps: true}"}, {streamer, "{mps: true}"}}) ==
        near(2 * first_time({{streamer, ""}}), 0.01));
  // Clients without a limit halve what the other leaves: (80 - 20) / 2 GiB.
  CHECK(run_shared({{big_gemm, "mps"}, {big_gemm, "{mps: {memory: 20GiB}}"}, {big_gemm, "mps"}})
            .number("jobs.0.gpu_share.memory_bytes") == 30.0 * (1 << 30));
}

TEST_CASE("sharing by time slices follows the scheduler") {
  const double whole = first_time({{long_gemm, ""}});
  const std::string brief = "kernel: {memory: {size: 1kB}}";
  const std::string equal = vgpu_under("equal_share");
  const std::string best = vgpu_under("best_effort");
  // 50 us of each 2 ms turn go to the switch. The last round, of 4 or 8 ms in 400 or 800, is not whole.
  const double halved = whole * 2 * 2 / 1.95;
  const Result both = run_shared({{long_gemm, equal}, {long_gemm, equal}});
  CHECK(both.number("jobs.0.time_s") == near(halved, 0.006));
  CHECK(both.number("jobs.1.time_s") == near(halved, 0.006));
  CHECK(first_time({{long_gemm, best}, {long_gemm, best}}) == near(halved, 0.006));
  CHECK(first_time({{long_gemm, equal}, {brief, equal}}) == near(halved, 0.006));
  CHECK(first_time({{long_gemm, best}, {brief, best}}) == near(whole, 0.001));
  CHECK(first_time({{long_gemm, equal}}) == whole);
  CHECK(first_time({{long_gemm, vgpu_under("fixed_share")}}) == near(2 * halved, 0.01));
  const std::string costly = vgpu_under("equal_share", ", time_slice: 1ms, switch_time: 500us");
  CHECK(first_time({{long_gemm, costly}, {long_gemm, costly}}) == near(4 * whole, 0.003));
  // A short kernel waits out its neighbour's turn, and the switch.
  CHECK(run_shared({{long_gemm, best}, {brief, best}}).number("jobs.1.time_s") ==
        near(2e-3 + first_time({{brief, ""}})));
  // Within a MIG instance, turns halve the instance.
  const std::string inside = "{mig: 3g.40gb, vgpu: 20C}";
  CHECK(first_time({{long_gemm, inside}, {long_gemm, inside}}) ==
        near(first_time({{long_gemm, "{mig: 3g.40gb, vgpu: true}"}}) * 2 * 2 / 1.95, 0.006));
}

TEST_CASE("sharing a GPU with a VM that is paused") {
  const double whole = first_time({{long_gemm, ""}});
  const auto paused = [](const std::string& profile, const std::string& pause) {
    return "{vgpu: " + profile + ", pauses: [{at: 1ms, link_rate: 10GiB/s, " + pause + "}]}";
  };
  // 20 GiB take 2 s each way.
  CHECK(first_time({{long_gemm, paused("20C", "kind: migrate")}}) == near(whole + 2));
  const Result result =
      run_shared({{long_gemm, paused("20C", "kind: suspend, duration: 5s")}, {long_gemm, "{vgpu: 20C}"}});
  CHECK(result.number("jobs.0.gpu_share.paused_s") == near(2 + 5 + 2));
  CHECK(result.number("jobs.1.time_s") == near(1e-3 + 50e-6 + whole));
  // A VM's two whole vGPUs take 16 s, and its transfers stand still too.
  const std::string collective = "collective: {size: 8GB, ranks: 2}";
  CHECK(first_time({{collective, paused("80C", "kind: migrate")}}) ==
        near(first_time({{collective, ""}}) + 16));
  CHECK(warnings_of(run_shared({{"kernel: {memory: {size: 1kB}}", paused("20C", "kind: migrate")}})) ==
        doctest::Contains("ends before its pause"));
}

TEST_CASE("sharing limits how GPUs communicate") {
  const std::string collective = "collective: {size: 4GB, ranks: 2}";
  const double nvlink = first_time({{collective, ""}});
  CHECK(first_time({{collective, "passthrough"}}) == nvlink);
  CHECK(first_time({{collective, "{vgpu: 80C}"}}) == nvlink);
  const double pcie = first_time({{collective, ""}},
                                 {{"cluster.node.interior", "pcie"}, {"cluster.node.pcie_switches", "8"}});
  const Result small = run_shared({{collective, "{vgpu: 20C}"}});
  CHECK(small.number("jobs.0.time_s") == pcie);
  CHECK(small.number("network.delivered_bytes") == near(8e9));
  CHECK(first_time({{collective, vgpu_under("fixed_share")}}) == near(pcie * 4 * 2 / 1.95, 0.02));
  // Two VMs take turns at the link as they do at the GPU, and pay for that once.
  CHECK(first_time({{collective, "{vgpu: 20C}"}, {collective, "{vgpu: 20C}"}}) ==
        near(pcie * 2 * 2 / 1.95, 0.02));
  CHECK(sharing_error({{collective, "{mig: 3g.40gb}"}}) ==
        doctest::Contains("NCCL does not run across them"));
  CHECK(sharing_error({{"flows: {from: 0, to: 1, size: 1GB}", "{mig: 3g.40gb}"}}) ==
        doctest::Contains("peer-to-peer"));
  CHECK(sharing_error({{bert_step + ", parallel: {dp: 2}}", "{mig: 3g.40gb}"}}) == doctest::Contains("NCCL"));
  CHECK(sharing_error({{"collective: {size: 1GB, ranks: 16}", "{vgpu: 20C}"}}, {{"cluster.nodes", "2"}}) ==
        doctest::Contains("within one VM"));
}

TEST_CASE("sharing leaves a small vGPU's transfers on the cluster's links") {
  const Settings job{{"collective: {size: 4GB, ranks: 2}", "{vgpu: 20C}"}};
  const auto with_slot = [&job](const std::string& capacity) {
    return first_time(job, {{"faults", "[{link: [gpu1, pcie1], capacity: " + capacity + "}]"}});
  };
  // Each rank of a ring of two sends 4 GB, here at a hundredth of the payload rate of PCIe 4 x16.
  CHECK(with_slot("0.01") == near(4e9 / (0.01 * 16 * 16e9 / 8 * 128 / 130 * 0.88), 0.01));
  CHECK_THROWS_AS(with_slot("0"), CannotFinish);
}

TEST_CASE("a VM's transfers that contend for a link gain nothing from a fault on another") {
  const Settings job{{"traffic: {pattern: incast, ranks: 4, size: 100MB}",
                      "{vgpu: {profile: 20C, scheduler: fixed_share}}"}};
  const std::string flap =
      "[{link: [gpu7, pcie7], capacity: 0.5, duration: 50us, period: 100us, repeats: 1000}]";
  CHECK(first_time(job, {{"faults", flap}}) == near(first_time(job), 0.005));
}

TEST_CASE("sharing by MPS leaves a collective one channel for each of its SMs") {
  // 4% of 108 SMs are four.
  const std::string collective = "collective: {size: 1GB, ranks: 8";
  const double capped = first_time({{collective + "}", "{mps: 4%}"}});
  CHECK(capped == first_time({{collective + ", nccl: {channels: 4}}", ""}}));
  CHECK(capped > 2 * first_time({{collective + "}", ""}}));
}

TEST_CASE("sharing packs jobs on to a GPU while they fit, unless they say where") {
  const std::string three = "{mig: 3g.40gb}";
  const Result result = run_shared({{big_gemm, three},
                                    {big_gemm, "{mps: 60%}"},
                                    {big_gemm, three},
                                    {big_gemm, three},
                                    {big_gemm, "{mps: 60%}"},
                                    {big_gemm + ", placement: {gpus: [1]}", "{mps: 60%}"}});
  int job = 0;
  for (const int gpu : {0, 1, 0, 2, 3, 1}) {
    CHECK(result.number("jobs." + std::to_string(job++) + ".gpu_share.places.0.gpu") == gpu);
  }
  CHECK(warnings_of(result) == "");
  const Settings two_fours{{big_gemm, "{mig: 4g.40gb}"}, {big_gemm, "{mig: 4g.40gb}"}};
  CHECK(sharing_error(two_fours, {{"jobs.1.placement.gpus", "0"}}) ==
        doctest::Contains("does not fit on GPU 0: it holds 4g.40gb at 0"));
  CHECK(sharing_error(two_fours, {{"cluster.node.gpus", "1"}}) == doctest::Contains("no GPU has room"));
  const std::string on_first = big_gemm + ", placement: {gpus: [0]}";
  CHECK(sharing_error({{big_gemm, three}, {on_first, ""}}) == doctest::Contains("give this job a gpu_share"));
  CHECK(sharing_error({{big_gemm, ""}, {on_first, three}}) == doctest::Contains("has all of it"));
}

/// Takes nine GPUs that exchange nothing.
class NineReplicas final : public workload::Job {
public:
  std::vector<GpuId> choose_gpus(workload::GpuOffer& offered, workload::World& /*world*/) override {
    return gpus_ = workload::take_gpus(offered, 9, "");
  }
  void prepare(const std::string& /*name*/, workload::World& world) override {
    CHECK(world.devices.fraction() == near(1.0 / 7));
    CHECK(&world.devices[gpus_[0]] != &world.devices[gpus_[1]]);
    CHECK(!world.devices[gpus_[1]].contended());
  }
  void start(Callback done) override { done(); }
  [[nodiscard]] double progress() const override { return 0; }
  [[nodiscard]] std::string waiting_for() const override { return ""; }
  void report(workload::JobOutcome& /*outcome*/, const Record& /*record*/) override {}

private:
  std::vector<GpuId> gpus_;
};

struct NineReplicasSpec final : workload::JobSpec {
  [[nodiscard]] workload::JobKind kind() const override { return {.name = "nine"}; }
  void declare(Keys& /*keys*/, const Catalog& /*catalog*/) override {}
  [[nodiscard]] bool gpus_communicate() const override { return false; }
  [[nodiscard]] std::unique_ptr<workload::Job> make_job() const override {
    return std::make_unique<NineReplicas>();
  }
};

TEST_CASE("sharing gives replicas several slices of one GPU") {
  const Node document =
      parse_yaml("cluster: {node: dgx-a100}\njobs:\n- {" + big_gemm + ", gpu_share: {mig: 4g.40gb}}\n- {" +
                     big_gemm + ", gpu_share: {mig: 1g.10gb}}",
                 {"in.yaml", {}});
  ScenarioSpec spec = read_scenario(document);
  spec.jobs[1].spec = NineReplicasSpec{};
  Engine engine;
  const Deployment deployment{spec, engine, false, nullptr};
  // The 4g leaves three compute slices on the first GPU.
  CHECK(std::ranges::equal(deployment.gpus_of(1), std::array{0, 0, 0, 1, 1, 1, 1, 1, 1}));
}

TEST_CASE("sharing passes a GPU's faults on to its shares") {
  for (const Settings& jobs :
       {Settings{{big_gemm, "{mig: 3g.40gb}"}}, Settings{{big_gemm, "mps"}, {big_gemm, "mps"}}}) {
    // After 1 ms the rest takes twice as long.
    CHECK(first_time(jobs, {{"faults", "[{at: 1ms, gpu: 0, slowdown: 2}]"}}) ==
          near(2 * first_time(jobs) - 1e-3));
  }
}

TEST_CASE("sharing shows a training job its slice") {
  // Without graphs, so small a step would wait for its host on any slice.
  const std::string step = bert_step + ", framework: {cuda_graphs: full}";
  const Result slice = run_shared({{step + "}", "{mig: 3g.40gb}"}});
  CHECK(slice.number("jobs.0.gpus") == 1);
  CHECK(slice.number("jobs.0.memory.capacity_bytes") == (39.25 - 1.5) * (1 << 30));
  const std::string single = step + ", parallel: {dp: 1}}";
  const double whole = first_time({{single, ""}});
  CHECK(slice.number("jobs.0.time_s") > 1.3 * whole);
  CHECK(slice.number("jobs.0.time_s") < 108.0 / 42 * whole);
  CHECK(message_of<CannotFinish>([] {
          run_shared({{"train: {model: llama3-8b, seq_len: 512, global_batch: 1}", "{mig: 1g.10gb}"}});
        }) == doctest::Contains("Its GPU is a share (MIG 1g.10gb)"));
  const std::string pair = step + ", parallel: {dp: 2}}";
  CHECK(first_time({{pair, "mps"}, {pair, "mps"}}) > 1.1 * first_time({{pair, "mps"}}));
}

TEST_CASE("a GPU's clock can be fixed, or held down") {
  const auto clock = [](const Settings& settings) { return run_shared({{long_gemm, ""}}, settings); };
  const Result fixed = clock({{"cluster.node.gpu.power_limit", "200W"}});
  CHECK(fixed.number("jobs.0.clock_fraction") == 1);
  CHECK(clock({{"cluster.node.gpu.power_limit", "200W"}, {"cluster.node.gpu.fixed_clock", "false"}})
            .number("jobs.0.clock_fraction") < 0.9);
  CHECK(clock({{"cluster.node.gpu.max_clock", "0.5"}}).number("jobs.0.time_s") ==
        near(2 * fixed.number("jobs.0.time_s"), 0.001));
}

} // namespace
} // namespace rackcast::scenario
