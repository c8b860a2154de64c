#include "tests/support/property.h"
#include "tests/support/services.h"

#include <fmt/core.h>

namespace rackcast::scenario {
namespace {

std::string image_service(const std::string& keys) {
  return "cluster: {node: dgx-a100}\njobs:\n  - serve: {model: resnet-50, " + keys + "}\n";
}

TEST_CASE("a server with batches of one and Poisson arrivals is an M/D/1 queue") {
  const auto check_queue = [](const std::string& yaml, double load, int count) {
    const double service = served(run(yaml), "time_s");
    const Result result = run(yaml, {{"jobs.0.serve.requests.count", std::to_string(count)},
                                     {"jobs.0.serve.requests.rate", fmt::format("{}/s", load / service)}});
    // Pollaczek and Khinchine: the mean wait is rho S / (2 (1 - rho)).
    const double wait = load * service / (2 * (1 - load));
    CHECK(served(result, "queue_s.mean") == near(wait, 0.03));
    CHECK(served(result, "latency_s.mean") == near(service + wait, 0.03));
    CHECK(served(result, "breakdown_s.idle") / served(result, "time_s") == near(1 - load, 0.03));
    CHECK(served(result, "overloaded") == 0);
  };
  check_queue(image_service("max_batch: 1, requests: {count: 1}"), 0.6, 200'000);
  // A host that works ahead would shorten the service of a request that has waited.
  check_queue(
      small_service("engine: {overlap_host: false, request_time: 0s, tokenising_time: 0s}, max_batch: 1, "
                    "requests: {count: 1, input_tokens: 64, output_tokens: 2}"),
      0.4, 100'000);
}

TEST_CASE("a lone decode reads the weights once for each token") {
  // Llama 3 8B has 8.030e9 parameters, of which the embedding's 0.525e9 are not read: 15.01 GB in bf16. That
  // takes 4.48 ms at the H100's 3.35 TB/s, and real kernels reach 65 to 90% of that rate.
  const Result result = run(small_service("requests: {count: 1, input_tokens: 16, output_tokens: 9}"),
                            {{"jobs.0.serve.model", "llama3-8b"}});
  CHECK(served(result, "memory.weights_bytes") == near(2 * 8.030e9, 1e-3));
  CHECK(served(result, "per_token_s.p50") > 4.48e-3 / 0.9);
  CHECK(served(result, "per_token_s.p50") < 4.48e-3 / 0.65);
  CHECK(served(result, "time_s") ==
        near(served(result, "first_token_s.p50") + 8 * served(result, "per_token_s.p50")));
  // Keys and values of 8 heads of 128 in 32 layers, two bytes each.
  CHECK(served(result, "memory.kv_cache_bytes") / served(result, "kv_cache.tokens") ==
        near(2 * 8 * 128 * 32 * 2));
}

TEST_CASE("a served model has the weights that training counts") {
  for (const char* model : {"mixtral-8x7b", "deepseek-v3", "gpt2-large", "bert-large"}) {
    const std::string top = fmt::format(
        "cluster: {{node: {{base: dgx-h100, gpus: 1, nics: 1, gpu: {{base: h100, memory: 2TB}}}}}}\njobs: ");
    const double parameters =
        served(run(top + fmt::format("[train: {{model: {}, seq_len: 16, check_memory: false}}]", model)),
               "parameters");
    const std::string lengths = model[0] == 'b' ? "" : ", input_tokens: 1, output_tokens: 1";
    const Result result =
        run(top + fmt::format("[serve: {{model: {}, requests: {{count: 1{}}}}}]", model, lengths));
    // Norms and biases, which serving leaves out, are under 0.2%.
    CHECK(served(result, "memory.weights_bytes") == near(2 * parameters, 2e-3));
  }
}

TEST_CASE("continuous batching takes as many iterations as worked out by hand") {
  const auto batches = [](const std::string& keys) { return served(run(ideal_service(keys)), "batches"); };
  // One iteration for all the prompts, then nine that decode.
  CHECK(batches("requests: {count: 4, input_tokens: 100, output_tokens: 10}") == 10);
  // Two at a time, twice.
  CHECK(batches("max_batch: 2, requests: {count: 4, input_tokens: 100, output_tokens: 10}") == 20);
  // Each reserves 110 tokens, or four pages of 32. Eleven pages hold two.
  CHECK(batches("kv_tokens: 352, requests: {count: 4, input_tokens: 100, output_tokens: 10}") == 20);
  // Chunks of 256, 256, 256 and 232, then nine.
  CHECK(batches("max_batch_tokens: 256, requests: {count: 1, input_tokens: 1000, output_tokens: 10}") == 13);
  // 150 tokens take one and a half prompts: 100 + 50, then 1 + 50 + 99, then 2 + 1. The last has nine to go.
  const std::string three =
      "max_batch_tokens: 150, requests: {count: 3, input_tokens: 100, output_tokens: 10}";
  CHECK(batches(three) == 12);
  // Unsplit, two prompts do not fit in 150 tokens. Split, 400 tokens take three iterations.
  CHECK(batches("engine: {chunked_prefill: false}, max_batch_tokens: 150, "
                "requests: {count: 4, input_tokens: 100, output_tokens: 1}") == 4);
  CHECK(batches("max_batch_tokens: 150, requests: {count: 4, input_tokens: 100, output_tokens: 1}") == 3);
}

TEST_CASE("a paged cache pre-empts the newest request and computes it again") {
  // Four pages of 16. Both prompts take a page, and both grow into a second at the first decode. After 17
  // tokens each has filled two, so the second is evicted. The first needs 13 more iterations; then the second
  // is prefilled with its 33 tokens, which gives its 18th, and needs 12 more: 17 + 13 + 1 + 12.
  const Result result = run(ideal_service(
      "engine: vllm, kv_tokens: 64, requests: {count: 2, input_tokens: 16, output_tokens: 30}"));
  CHECK(served(result, "kv_cache.preemptions") == 1);
  CHECK(served(result, "batches") == 43);
  CHECK(served(result, "output_tokens") == 60);
  CHECK(served(result, "kv_cache.peak_fraction") == 1);
}

TEST_CASE("every request is answered in full, whatever the limits") {
  for_all(40, [&](Dice& dice) {
    const int round = dice.turn();
    const std::string yaml = small_service(fmt::format(
        "engine: {{kv_policy: {}, kv_block_tokens: {}, chunked_prefill: {}}}, parallel: {{pp: {}}}, "
        "replicas: {}, "
        "kv_tokens: {}, max_batch: {}, max_batch_tokens: {}, "
        "requests: {{count: 30, rate: 2000, input_tokens: {{min: 1, max: 40}}, output_tokens: 25}}",
        round % 4 == 0 ? "reserve" : "preempt", 1 + dice.below(8), round % 3 != 0, 1 + dice.below(3),
        1 + dice.below(2), 80 + dice.below(200), 1 + dice.below(60), 40 + dice.below(30)));
    INFO(yaml);
    const Result result = run(yaml);
    CHECK(served(result, "requests") == 30);
    CHECK(served(result, "output_tokens") == 30 * 25);
    CHECK(served(result, "kv_cache.peak_fraction") <= 1);
  });
}

TEST_CASE("Triton's batcher follows its sizes, its delay and its queue limit") {
  const auto with = [](const std::string& keys) { return run(image_service(keys)); };
  // Fourteen at once go as 8, 4 and the 2 that are left.
  CHECK(served(with("preferred_batch: [4, 8], max_batch: 16, requests: {count: 14}"), "batches") == 3);
  CHECK(served(with("max_batch: 16, requests: {count: 14}"), "batches") == 1);
  // One every 10 ms, and a batch takes under 10 ms. The oldest waits 25 ms, by when there are three.
  const std::string steady = "requests: {count: 30, rate: 100, arrivals: even}, ";
  const Result held = with(steady + "queue_delay: 25ms");
  CHECK(served(held, "mean_batch") == 3);
  CHECK(served(held, "queue_s.max") == near(25e-3));
  CHECK(served(held, "queue_s.mean") == near((25e-3 + 15e-3 + 5e-3) / 3));
  // A preferred batch does not wait for the delay.
  CHECK(served(with(steady + "queue_delay: 25ms, preferred_batch: 2"), "queue_s.max") == near(10e-3));
  CHECK(served(with(steady + "max_batch: 8"), "queue_s.max") == 0);

  const Result full = with("max_queue: 6, target: {latency: 1s, percentile: 50}, requests: {count: 24}");
  CHECK(served(full, "rejected_requests") == 18);
  CHECK(served(full, "target.latency.attainment") == 0.25);
  CHECK(served(full, "target.met") == 0);
}

TEST_CASE("a second instance helps small batches more than ones that fill the GPU") {
  const auto gain = [](int batch) {
    const std::string yaml =
        image_service(fmt::format("max_batch: {}, requests: {{count: {}}}", batch, 20 * batch));
    return served(run(yaml, {{"jobs.0.serve.instances", "2"}}), "requests_per_s") /
           served(run(yaml), "requests_per_s");
  };
  CHECK(gain(1) > 1.3);
  CHECK(gain(1) <= 2);
  // A large batch hides only its host time and its copy from the host.
  CHECK(gain(256) - 1 < (gain(1) - 1) / 2);
}

TEST_CASE("engine options change the kernels") {
  const std::string yaml = small_service("requests: {count: 64, input_tokens: 2000, output_tokens: 50}");
  const auto with = [&yaml](const std::string& key, const std::string& value) {
    return run(yaml, {{"jobs.0.serve." + key, value}});
  };
  const Result plain = run(yaml);
  CHECK(served(with("engine.fusion", "false"), "time_s") > 1.02 * served(plain, "time_s"));
  // Without graphs, each of 49 decoding passes takes over 30 launches, here of 150 us.
  const auto slow_host = [&yaml](const char* graphs) {
    return served(run(yaml, {{"jobs.0.serve.engine.launch_time", "150us"},
                             {"jobs.0.serve.engine.cuda_graphs", graphs}}),
                  "time_s");
  };
  CHECK(slow_host("false") > 1.1 * slow_host("true"));
  CHECK(slow_host("false") > 49 * 30 * 150e-6);
  CHECK(served(with("engine.overlap_host", "false"), "time_s") > 1.1 * served(plain, "time_s"));
  for (const char* narrow : {"fp8", "int8"}) {
    CHECK(served(with("precision", narrow), "time_s") < 0.8 * served(plain, "time_s"));
    CHECK(served(with("kv_precision", narrow), "kv_cache.tokens") ==
          near(2 * served(plain, "kv_cache.tokens"), 0.01));
    CHECK(served(with("kv_precision", narrow), "time_s") < served(plain, "time_s"));
  }
}

TEST_CASE("parallel replicas send what their layers call for") {
  const std::string keys =
      "engine: {cuda_graphs: false}, requests: {count: 1, input_tokens: 1000, output_tokens: 3}";
  // 1,002 tokens of 4,096 values in two bytes cross each of three gaps.
  CHECK(run(small_service("parallel: {pp: 4}, " + keys)).number("network.delivered_bytes") ==
        near(3 * 1002 * 8192.0));
  // On two ranks, an all-reduce delivers twice its size and an all-gather its size. There are two all-reduces
  // in each of four layers and one after the embedding, and three gathers of 128,256 logits.
  CHECK(run(small_service("parallel: {tp: 2}, " + keys)).number("network.delivered_bytes") ==
        near(9 * 2 * 1002 * 8192.0 + 3 * 128256 * 2.0));
}

TEST_CASE("replicas and pipeline stages multiply throughput") {
  const std::string yaml =
      ideal_service("max_batch: 16, requests: {count: 128, input_tokens: 64, output_tokens: 64}");
  const auto with = [&yaml](const std::string& key, const char* count) {
    return served(run(yaml, {{"jobs.0.serve." + key, count}}), "time_s");
  };
  CHECK(with("replicas", "4") == near(with("replicas", "1") / 4));
  CHECK(with("parallel.dp", "2") == near(with("replicas", "1") / 2));
  const auto deep = [&yaml](const std::string& stages) {
    return served(run(yaml, {{"jobs.0.serve.model.layers", "64"}, {"jobs.0.serve.parallel.pp", stages}}),
                  "time_s");
  };
  // The output layer is about 4% of the work, and all of it falls to the last stage.
  CHECK(deep("1") / deep("2") > 1.85);
  CHECK(deep("1") / deep("2") < 2);
}

TEST_CASE("a serve job feels faults and neighbours") {
  const std::string yaml = small_service("requests: {count: 8, input_tokens: 512, output_tokens: 20}",
                                         "overheads: false\ncluster: {node: dgx-h100, nodes: 2}");
  const double healthy = served(run(yaml), "time_s");
  // The copies are no slower: four bytes for each of 8 x 531 tokens in and 160 out, at PCIe 5's 63.015 GB/s.
  const double copies = 4 * (8 * 531 + 160) / 63.015e9;
  CHECK(served(run(yaml, {{"faults", "[{gpu: 0, slowdown: 1.5}]"}}), "time_s") ==
        near(1.5 * (healthy - copies) + copies));
  // Half speed for 2 ms, in the middle of an iteration, loses 1 ms.
  CHECK(served(run(yaml, {{"faults", "[{at: 1ms, gpu: 0, slowdown: 2, duration: 2ms}]"}}), "time_s") ==
        near(healthy + 1e-3));

  // The stages' 33.6 MB of prompts take 0.67 ms on an idle NIC, and twice that beside a flow.
  const Settings apart{{"jobs.0.serve.parallel.pp", "2"},
                       {"jobs.0.placement", "{gpus: [0, 8]}"},
                       {"jobs.0.serve.max_batch_tokens", "4096"}};
  const double added =
      served(run(yaml + "  - flows: [{from: 0, to: 8, size: 5GB}]\n", apart), "first_token_s.max") -
      served(run(yaml, apart), "first_token_s.max");
  CHECK(added > 0.1e-3);
  CHECK(added < 4096 * 8192 / 50e9 * 1.01);
}

TEST_CASE("routing by load spares a slow replica, and clients wait for their answers") {
  const std::string top = "overheads: false\ncluster: {node: dgx-h100}\nfaults: [{gpu: 0, slowdown: 3}]";
  const std::string lengths = "input_tokens: 8, output_tokens: 4}";
  const double slow = served(run(small_service("requests: {count: 1, " + lengths, top)), "time_s");
  const std::string yaml =
      small_service("replicas: 2, max_batch: 1, requests: {count: 40, concurrency: 2, " + lengths, top);
  // The slow replica answers one request in four, or else every other one.
  CHECK(served(run(yaml), "time_s") == near(10 * slow, 0.04));
  CHECK(served(run(yaml), "queue_s.max") == 0);
  CHECK(served(run(yaml, {{"jobs.0.serve.routing", "round_robin"}}), "time_s") == near(20 * slow));
}

TEST_CASE("two services on one GPU take about twice as long, and on MIG slices do not meet") {
  const std::string job = "  - serve: {model: {base: llama3-8b, layers: 4}, requests: {count: 4, "
                          "input_tokens: 64, output_tokens: 20}}\n";
  const std::string top = "overheads: false\ncluster: {node: dgx-h100}\njobs:\n";
  const auto both = [&](const std::string& key, const std::string& value) {
    return served(run(top + job + job, {{"jobs.0." + key, value}, {"jobs.1." + key, value}}), "time_s");
  };
  const double alone = served(run(top + job), "time_s");
  // Decoding is bound by memory, apart from the latency of each kernel.
  CHECK(both("placement", "{gpus: [0]}") / alone == near(1.85, 0.1));
  CHECK(both("gpu_share", "{mps: true}") / alone == near(1.85, 0.1));
  CHECK(both("gpu_share", "{vgpu: 40C}") / alone == near(2, 0.1));
  const double sliced = served(run(top + job, {{"jobs.0.gpu_share", "{mig: 3g.40gb}"}}), "time_s");
  CHECK(sliced / alone == near(1.85, 0.1));
  CHECK(both("gpu_share", "{mig: 3g.40gb}") == near(sliced));
}

TEST_CASE("cached and merged passes agree with running every kernel") {
  const std::array<std::string, 4> places{
      "cluster: {node: dgx-h100}", "cluster: {node: pcie-l40s}",
      "cluster: {node: {base: dgx-a100, gpus: 2, nics: 2}, nodes: 4}",
      "cluster: {node: dgx-h100}\nfaults: [{at: 3ms, gpu: 0, slowdown: 1.7}]"};
  for_all(12, [&](Dice& dice) {
    const int round = dice.turn();
    const std::string yaml = small_service(
        fmt::format("parallel: {{tp: {}, pp: {}}}, engine: {}, max_batch_tokens: 700, requests: {{count: {}, "
                    "input_tokens: {{min: 30, max: 900}}, output_tokens: {{min: 1, max: 9}}}}",
                    1 << dice.below(3), 1 + dice.below(2), round % 3 == 0 ? "eager" : "tensorrt-llm",
                    2 + dice.below(5)),
        places[round % places.size()]);
    INFO(yaml);
    const Result quick = run(yaml);
    const Result exact = simulate(scenario_of(yaml), {.exact = true});
    for (const char* path : {"time_s", "jobs.0.first_token_s.p50", "network.delivered_bytes"}) {
      CHECK(std::abs(quick.number(path) - exact.number(path)) <= 1e-4 * exact.number(path));
    }
    // An eager engine's kernels each wait for their launch, so a pass that is disturbed cannot merge them.
    CHECK(quick.number("engine.events") < exact.number("engine.events") + (round % 3 == 0 ? 1 : 0));
  });
}

TEST_CASE("a service that falls behind says so, and misses its target") {
  const std::string yaml = image_service("max_batch: 1, target: {latency: 1h}, requests: {count: 1}");
  const double rate = 1.1 / served(run(yaml), "time_s");
  const Result result =
      run(yaml, {{"jobs.0.serve.requests", fmt::format("{{count: 2000, rate: {}, arrivals: even}}", rate)}});
  CHECK(warnings_of(result) == doctest::Contains("falls behind"));
  CHECK(served(result, "target.met") == 0);
}

TEST_CASE("a service that cannot work is refused with the remedy") {
  using doctest::Contains;
  const std::string yaml = small_service("requests: {count: 1, input_tokens: 100, output_tokens: 10}");
  const auto refusal = [&yaml](const std::string& key, const std::string& value) {
    return message_of([&] { run(yaml, {{"jobs.0.serve." + key, value}}); });
  };
  CHECK(refusal("parallel.tp", "3") == Contains("32 heads do not divide"));
  CHECK(refusal("parallel.pp", "5") == Contains("4 layers cannot fill"));
  CHECK(refusal("replicas", "9") == Contains("needs 9 GPUs"));
  CHECK(refusal("queue_delay", "1ms") == Contains("is for fixed-shape models"));
  CHECK(refusal("kv_tokens", "100") == Contains("takes 128 tokens"));
  CHECK(refusal("kv_precision", "fp4") == Contains("no fp4"));
  CHECK(refusal("requests.rate", "10GB/s") == Contains("like 100/s"));
  CHECK(refusal("requests.duration", "1s") == Contains("needs a rate"));
  CHECK(refusal("requests", "{count: 1, input_tokens: 5}") == Contains("'output_tokens' is missing"));
  // 405 billion parameters in bf16 are 812 GB, which is too much for eight H100s.
  const doctest::String misfit =
      message_of<CannotFinish>([&] { run(yaml, {{"jobs.0.serve.model", "llama3-405b"}}); });
  CHECK(misfit == Contains("811.7 GB for weights"));
  CHECK(misfit == Contains("try tp 16"));
}

} // namespace
} // namespace rackcast::scenario
