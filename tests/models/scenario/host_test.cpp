#include "tests/support/training.h"

#include <fmt/core.h>

namespace rackcast::scenario {
namespace {

/// The payload rate of PCIe 5 x16: 16 lanes of 32 GT/s, 128b/130b coding, and 88% payload.
constexpr double pcie_5_payload = 16 * 32e9 / 8 * 128 / 130 * 0.88;

double copy_time(const std::string& keys, const Settings& settings = {}) {
  return run("cluster: {node: dgx-h100}\njobs: [{copy: {size: 1GB, " + keys + "}}]", settings)
      .number("time_s");
}

TEST_CASE("host: a copy takes its latency, and its bytes at the slowest part of its way") {
  constexpr double latency = 10e-6;
  CHECK(copy_time("memory: pinned") == near(latency + 1e9 / pcie_5_payload));
  CHECK(copy_time("direction: both") == near(latency + 1e9 / pcie_5_payload));
  CHECK(copy_time("memory: pageable") == near(latency + 1 / 12.0));
  CHECK(copy_time("memory: unified") == near(latency + 1 / 5.4));
  // Four GPUs behind each PCIe switch share its link to the CPU.
  CHECK(copy_time("gpus: 8", {{"cluster.node.pcie_switches", "2"}}) == near(latency + 4e9 / pcie_5_payload));
  CHECK(copy_time("gpus: 8", {{"cluster.node.host.memory_bandwidth", "80GB/s"}}) == near(latency + 0.1));
  // Sixteen copies divide the 614 GB/s of the host's memory.
  CHECK(copy_time("gpus: 8, direction: both") == near(latency + 16 / 614.0));
  CHECK(copy_time("gpus: 4", {{"cluster.node", "gb200-nvl72"}}) == near(latency + 1 / 180.0));
  for (const char* back_end : {"analytic", "packet"}) {
    CHECK(copy_time("gpus: 1", {{"network", back_end}}) == near(latency + 1e9 / pcie_5_payload));
  }
}

TEST_CASE("host: a copy and the NIC's traffic share the GPU's PCIe link") {
  // Each gets half the link, which is less than the NIC's rate.
  const Result result =
      run("cluster: {node: dgx-h100, nodes: 2}\njobs: [{copy: {size: 1GB, direction: to_host}}, "
          "{flows: [{from: 0, to: 8, size: 1GB}]}]");
  CHECK(result.number("jobs.0.time_s") == near(2e9 / pcie_5_payload, 0.002));
  CHECK(result.number("jobs.1.time_s") == near(2e9 / pcie_5_payload, 0.002));
}

const Settings one_training_gpu{{".parallel.dp", "1"}, {".global_batch", "2"}};

TEST_CASE(
    "host: an offloaded optimizer frees 12 bytes a parameter, and is updated at the host's memory rate") {
  const Result plain = train(one_training_gpu);
  const Settings slow_host{{"cluster.node.host.memory_bandwidth", "200GB/s"},
                           {"cluster.node.host.memory_efficiency", "0.05"}};
  const Result offloaded = train(one_training_gpu + slow_host + Settings{{".offload.optimizer", "true"}});
  const double parameters = plain.number("jobs.0.parameters");
  CHECK(plain.number("jobs.0.memory.peak_bytes") - offloaded.number("jobs.0.memory.peak_bytes") ==
        near(12 * parameters));
  CHECK(offloaded.number("jobs.0.host.memory_bytes") == near(18 * parameters));
  // 30 bytes a parameter at 10 GB/s, after the first of 16 pieces has come and before the last has gone back.
  const double update = 30 * parameters / 10e9;
  CHECK(offloaded.number("jobs.0.host.update_s") == near(update));
  CHECK(offloaded.number("jobs.0.breakdown_s.other") - plain.number("jobs.0.breakdown_s.other") ==
        near(update + 6 * parameters / 16 / pcie_5_payload, 0.002));
  CHECK(train(one_training_gpu + Settings{{".offload.optimizer", "0.25"}})
            .number("jobs.0.memory.optimizer_bytes") == near(9 * parameters));
  CHECK(message_of<CannotFinish>([] {
          train({{".offload.optimizer", "true"}, {"cluster.node.host.memory", "1GB"}});
        }) == doctest::Contains("of a host's memory"));
}

TEST_CASE("host: offloaded activations cross PCIe twice, beside the next layer") {
  const Result plain = train(one_training_gpu);
  const Settings offload = one_training_gpu + Settings{{".offload.activations", "true"}};
  const Result pinned = train(offload);
  const double away =
      plain.number("jobs.0.memory.activations_bytes") - pinned.number("jobs.0.memory.activations_bytes");
  CHECK(pinned.number("jobs.0.host.memory_bytes") == near(away));
  CHECK(pinned.number("jobs.0.step_time_s") < plain.number("jobs.0.step_time_s") + 4 * away / pcie_5_payload);
  // So slow a copy hides nearly nothing: two micro-batches go out and come back.
  CHECK(step_time(offload +
                  Settings{{".pinned_memory", "false"}, {"cluster.node.host.pageable_rate", "10MB/s"}}) ==
        near(4 * away / 10e6, 0.002));
}

TEST_CASE("host: where half the layers stay, a copy has as many layers' time to hide under") {
  // Four of eight layers go out and come back. With its update, a layer takes about four forward passes'
  // time.
  const Settings job =
      one_training_gpu +
      Settings{{".model.layers", "8"}, {".global_batch", "1"}, {".seq_len", "8192"}, {"overheads", "false"}};
  const double plain = step_time(job);
  const double forward = (plain - step_time(job + Settings{{".model.layers", "4"}})) / 4 / 4;
  const Settings half = job + Settings{{".offload.activations", "0.5"}, {".pinned_memory", "false"}};
  const double layer = train(half).number("jobs.0.host.memory_bytes") / 4;
  const auto waits = [&](double layers_a_copy) {
    const auto rate = static_cast<std::int64_t>(layer / (layers_a_copy * forward));
    return train(half + Settings{{"cluster.node.host.pageable_rate", std::to_string(rate) + "B/s"},
                                 {"cluster.node.gpu.pcie_generation", "6"}})
        .number("jobs.0.breakdown_s.other");
  };
  // The last copy ends four copies after the first layer, and is needed seven layers after it.
  CHECK(waits(1.6) == 0);
  CHECK(waits(4) > 4 * forward);
}

TEST_CASE("host: a part's activations are offloaded from every layer but the last") {
  const Result plain = train(one_training_gpu);
  const Result parts = train(one_training_gpu + Settings{{".offload.activations", "{parts: [mlp]}"}});
  // An MLP keeps its input, gate and up, and their product, in 2 bytes for each of 2048 tokens.
  const double away = 3 * 2048 * 2.0 * (4096 + 3 * 14336);
  CHECK(parts.number("jobs.0.host.memory_bytes") == near(away));
  CHECK(plain.number("jobs.0.memory.activations_bytes") - parts.number("jobs.0.memory.activations_bytes") ==
        near(away));
  CHECK(message_of([] { train({{".offload.activations", "{parts: [mpl]}"}}); }) == doctest::Contains("mlp"));
}

TEST_CASE("host: state that the GPU updates comes in and goes out once a step") {
  const Settings job = one_training_gpu + Settings{{".framework.pointwise_traffic", "1"}};
  const Result plain = train(job);
  const Result parked = train(job + Settings{{".offload", "{optimizer: true, update: gpu}"}});
  const double state = 12 * plain.number("jobs.0.parameters");
  CHECK(parked.number("jobs.0.memory.optimizer_bytes") == 0);
  CHECK(parked.number("jobs.0.host.memory_bytes") == near(state));
  // Sixteen pieces come, and each leaves beside the next. The update's 42 bytes a parameter run meanwhile.
  const double copies = state * 17 / 16 / pcie_5_payload;
  const double added = parked.number("jobs.0.step_time_s") - plain.number("jobs.0.step_time_s");
  CHECK(added == near(copies - 42 * state / 12 / 3.35e12, 0.02));
}

TEST_CASE("host: offloaded parameters cross PCIe for each pass, and their gradients once") {
  const Settings job =
      one_training_gpu + Settings{{".parallel.zero_stage", "3"}, {".offload.parameters", "true"}};
  const Result result = train(job);
  const double parameters = result.number("jobs.0.parameters");
  for (const std::string kind : {"weights", "gradients", "optimizer"}) {
    CHECK(result.number("jobs.0.memory." + kind + "_bytes") == 0);
  }
  CHECK(result.number("jobs.0.host.memory_bytes") == near((12 + 2 + 4) * parameters));
  // So slow a copy hides nothing. Two micro-batches each fetch 2 bytes going forward. Going back, 2 come
  // while 4 leave, but the first gradient leaves only after the output layer's weights and the next layer's
  // have come.
  const Settings slow{{".pinned_memory", "false"}, {"cluster.node.host.pageable_rate", "1MB/s"}};
  const double first_two = 4096.0 * (128256 + 6144 + 4096 + 3 * 14336);
  CHECK(step_time(job + slow) == near(2 * (6 * parameters + 2 * first_two) / 1e6, 0.002));
  CHECK(warnings_of(train({{".offload.parameters", "true"}})) ==
        doctest::Contains("it needs parallel.zero_stage 3"));
}

TEST_CASE("host: unified memory runs what does not fit, paging the optimizer first") {
  const Result plain = train(one_training_gpu);
  const double reserve = 2e9;
  const auto with_excess = [&](double bytes) {
    const auto memory = static_cast<std::int64_t>(plain.number("jobs.0.memory.peak_bytes") + reserve - bytes);
    return one_training_gpu +
           Settings{{"cluster.node.gpu",
                     "{base: h100-sxm5, memory_reserve: 2GB, memory: " + std::to_string(memory) + "B}"}};
  };
  const Settings unified{{".unified_memory", "true"}};
  CHECK_THROWS_AS(train(with_excess(5.4e9)), CannotFinish);
  // One second out and one in, once a step; then as much again in each of four passes.
  const double step = plain.number("jobs.0.step_time_s");
  CHECK(step_time(with_excess(5.4e9) + unified) == near(step + 2, 1e-4));
  const double optimizer = plain.number("jobs.0.memory.optimizer_bytes");
  CHECK(step_time(with_excess(optimizer + 5.4e9) + unified) == near(step + 2 * optimizer / 5.4e9 + 8, 1e-4));
  CHECK(warnings_of(train(one_training_gpu + unified)) == doctest::Contains("unified_memory has no effect"));
}

TEST_CASE("host: input is held back by storage, by cores, or by nothing") {
  const double plain = step_time();
  // A small input costs only its launch.
  const Settings slow_host{{".framework.host_time", "100us"}};
  CHECK(step_time(slow_host + Settings{{".input.sample_size", "8kB"}}) ==
        near(step_time(slow_host) + 100e-6, 1e-4));
  // Each node reads 32 samples of 1 GB at 8 GB/s.
  const Settings heavy{{".input.sample_size", "1GB"}};
  CHECK(step_time(heavy) == near(4, 1e-4));
  CHECK(step_time(heavy + Settings{{".input.prefetch", "false"}}) == near(4 + plain, 0.02));
  // The one core that the ranks leave reads 5.25 GB/s, unless a DPU or GPUDirect Storage does that.
  const Settings starved = heavy + Settings{{"cluster.node.host.cores", "9"}};
  CHECK(step_time(starved) == near(32 / 5.25, 1e-4));
  CHECK(train(starved).text("jobs.0.host.input_limit") == "cores");
  CHECK(step_time(starved + Settings{{"cluster.node.host.dpu", "true"}}) == near(4, 1e-4));
  CHECK(step_time(starved + Settings{{".input.gpudirect_storage", "true"}}) == near(4, 1e-4));
  // 32 samples of 13 core-seconds, on 112 - 8 cores; and 4 samples a GPU of 100 GB each.
  CHECK(step_time({{".input", "{sample_size: 1kB, decode: 13s}"}}) == near(4, 1e-4));
  CHECK(step_time({{".input", "{sample_size: 1kB, decoded_size: 100GB}"}}) ==
        near(400e9 / pcie_5_payload, 0.01));
  CHECK(message_of([] { train({{".input", "{sample_size: 1kB, decode: 1ms, gpudirect_storage: true}"}}); }) ==
        doctest::Contains("no CPU sees the data"));
}

TEST_CASE("host: jobs on one node share its storage, its cores and its memory's rate") {
  const auto beside = [](const std::string& first, const std::string& second) {
    const std::string job =
        "  - train: {{model: {{base: llama3-8b, layers: 1}}, seq_len: 64, global_batch: 4, "
        "parallel: {{dp: 4}}, input: {{{}}}}}\n";
    return run("cluster: {node: dgx-h100}\njobs:\n" + fmt::format(fmt::runtime(job), first) +
               fmt::format(fmt::runtime(job), second))
        .number("jobs.0.time_s");
  };
  // Each job reads four samples of 4 GB, at the node's 8 GB/s. One that reads little takes little.
  CHECK(beside("sample_size: 4GB", "sample_size: 4GB") == near(4, 1e-4));
  CHECK(beside("sample_size: 4GB", "sample_size: 4kB") == near(2, 1e-4));
  // Eight samples of 27 core-seconds, on the 108 cores that a job's ranks leave.
  CHECK(beside("sample_size: 1kB, decode: 27s", "sample_size: 1kB, decode: 27s") == near(2, 1e-4));
  // As sixteen copies of one job do, those of two divide the 614 GB/s of the host's memory.
  const std::string copy = "  - copy: {size: 1GB, gpus: 4, direction: both}\n";
  CHECK(run("cluster: {node: dgx-h100}\njobs:\n" + copy + copy).number("time_s") == near(10e-6 + 16 / 614.0));
}

TEST_CASE("host: a virtual function is as a slower NIC") {
  const Settings exposed{{"overheads", "false"}, {".framework", "megatron-lm"}, {".nccl.algorithm", "ring"}};
  for (const Settings& layout : {Settings{}, Settings{{".parallel.tp", "8"}, {"cluster.node.nics", "2"}}}) {
    const double split = step_time(exposed + layout + Settings{{".virtual_functions", "8"}});
    CHECK(split ==
          near(step_time(exposed + layout + Settings{{"cluster.fabric.link_rate", "50Gb/s"}}), 0.01));
    CHECK(split > 1.1 * step_time(exposed + layout));
  }
  CHECK(warnings_of(train(one_training_gpu + Settings{{".virtual_functions", "2"}})) ==
        doctest::Contains("does not cross the fabric"));
}

TEST_CASE("host: the shortcuts keep to the exact run") {
  const Settings all{{".offload", "{optimizer: 0.5, activations: true}"},
                     {".input.sample_size", "10MB"},
                     {".global_batch", "16"}};
  for (const Settings& layout : {Settings{{".parallel.tp", "2"}, {".parallel.pp", "2"}},
                                 Settings{{".parallel.zero_stage", "3"}, {"cluster.node.pcie_switches", "2"}},
                                 Settings{{".parallel.tp", "4"}, {"cluster.node", "gb200-nvl72"}}}) {
    CHECK(step_time(all + layout) ==
          near(simulate(small_training(all + layout), {.exact = true}).number("time_s"), 0.005));
  }
}

} // namespace
} // namespace rackcast::scenario
