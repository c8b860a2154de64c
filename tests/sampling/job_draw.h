#pragma once

#include "models/topology/topology.h"
#include "tests/sampling/mapping.h"
#include "tests/support/checks.h"

#include <numeric>

namespace rackcast {

/// The settings of a job, and how many GPUs it takes at most.
struct DrawnJob {
  std::string settings;
  int gpus = 1;
};

/// Random jobs that are valid on one cluster. Each takes at most `room` GPUs.
class JobDraw {
public:
  /// Jobs that are `confined` to small vGPUs have no NVLink.
  JobDraw(Dice& dice, const Topology& topology, bool packets, bool confined = false)
      : dice_(dice), topology_(topology), node_(topology.cluster().only_pool("a random job").node),
        packets_(packets), confined_(confined) {}

  DrawnJob of_kind(std::string_view kind, int room) {
    return kind == "train"        ? train(room)
           : kind == "serve"      ? serve(room)
           : kind == "replay"     ? replay(room)
           : kind == "collective" ? collective(room)
           : kind == "traffic"    ? traffic(room)
           : kind == "flows"      ? flows()
           : kind == "kernel"     ? kernel()
                                  : copy(room);
  }

  /// A transformer of 8 heads. Packets are costly, so theirs is tiny.
  Mapping transformer(int layers, bool experts) {
    const int hidden = packets_ ? 64 : dice_.item_of<int>({256, 1024, 4096});
    Mapping model{dice_};
    model.set("layers", layers).set("hidden", hidden).set("heads", 8).set("vocab", packets_ ? 500 : 32003);
    model.maybe("kv_heads", "1|2|4").maybe("gated_mlp", "true").maybe("tied_embeddings", "true");
    model.maybe("norm", "layer", 5).maybe("bias", "true", 5).maybe("dropout", "true", 5);
    model.maybe("latent", "{kv_rank: 32, query_rank: 48, rope_dim: 4, value_dim: 8}", 10);
    if (experts) {
      model.set("experts", 8)
          .pick("top_k", "1|2")
          .maybe("shared_ffn_hidden", "128")
          .maybe("dense_layers", "1");
    }
    return model;
  }

  /// Those of `wanted` that the GPU has.
  [[nodiscard]] std::string precision(std::string_view wanted) {
    std::vector<std::string_view> offered = split(wanted, '|');
    std::erase_if(offered, [this](std::string_view name) {
      const auto names = names_of(Precision{});
      return node_.gpu.peak_tflops[std::ranges::find(names, name) - names.begin()] == 0;
    });
    return std::string{dice_.item_of(offered)};
  }

private:
  static std::string fixture(const std::string& name) {
    return "'" + source_path("tests/sampling/data/" + name).string() + "'";
  }

  std::int64_t bytes() { return dice_.one_in(25) ? 0 : dice_.scaled(packets_ ? 2e6 : 4e9); }

  /// Forcing NVLS is refused for a service whose ranks lie unevenly over nodes.
  Mapping nccl(bool may_force_nvls = true) {
    std::string algorithms = "ring|tree|pat";
    // On a rail-only fabric, SHARP needs ranks on the same rails of every node.
    const bool sharp = topology_.fabric_kind() == catalog::FabricKind::infiniband && !topology_.rail_only();
    algorithms += sharp ? "|sharp" : "";
    if (node_.interior == catalog::Interior::nvswitch && node_.gpu.generation.nvswitch_reduces &&
        !confined_) {
      algorithms += sharp && may_force_nvls ? "|nvls_tree|nvls" : "|nvls_tree";
    }
    return Mapping{dice_}
        .maybe("algorithm", algorithms, 4)
        .maybe("protocol", "LL|LL128|Simple", 6)
        .maybe("channels", "1|3|8|32", 6)
        .maybe("queue_pairs", "2|4", 8)
        .maybe("pxn", topology_.rail_only() ? "true" : "false", 8)
        .maybe("nvls", "false", 8)
        .maybe("sharp", "true", 8)
        .maybe("schedule", fixture("pair.yaml"), 16)
        .maybe("transport", "efa|slingshot", 16);
  }

  DrawnJob train(int room) {
    Mapping job{dice_};
    Mapping parallel{dice_};
    room = std::min(room, packets_ ? 12 : 32);
    const bool images = !packets_ && dice_.one_in(12);
    const int tp = images ? 1 : dice_.power_of_two(std::min(room, 8));
    const int pp = images ? 1 : dice_.between(1, std::min(room / tp, 4));
    const int cp = images || !dice_.one_in(3) ? 1 : dice_.power_of_two(std::min(room / tp / pp, 4));
    const int dp = dice_.between(1, room / tp / pp / cp);
    const std::string schedule = draw_schedule(pp);
    const int rounds = pp > 1 && dice_.one_in(8) ? 2 : 1;
    const int micro_batches = rounds * (schedule == "dualpipe" ? 2 * pp : dice_.between(1, 2 * pp));
    parallel.set("tp", tp).set("pp", pp).set("cp", cp).set("dp", dp);
    parallel.set("schedule", schedule).set("pipeline_rounds", rounds);
    if (images) {
      job.set("model", "{base: resnet-50, blocks: [1, 2, 1, 1]}")
          .set("precision", precision("fp16|bf16|fp32"));
    } else {
      split_transformer(job, parallel, schedule, tp, pp, cp, dp);
    }
    parallel.maybe("zero_stage", "0|1|2|3", 2)
        .maybe("reshard_after_forward", "false", 5)
        .maybe("shard_group", dp % 2 == 0 ? "1|2" : "1", 6)
        .maybe("rank_order", "[tp, cp, pp, dp]|[dp, pp, cp, tp]|[cp, tp, dp, pp]", 6);
    const int micro_batch = dice_.between(1, 3);
    job.set("parallel", parallel)
        .set("micro_batch", micro_batch)
        .set("global_batch", std::int64_t{dp} * micro_batch * micro_batches)
        .maybe("steps", "2", 12)
        .maybe("framework",
               "nemo|megatron-lm|megatron-deepspeed|pytorch-ddp|pytorch-fsdp|nanotron|maxtext|llm.c", 2)
        .maybe("recompute", "selective|full")
        .maybe("check_memory", "false")
        .maybe("offload",
               "{optimizer: true}|{activations: true}|{optimizer: 0.5, activations: 0.5}|{parameters: "
               "true}|{optimizer: true, update: gpu}",
               6)
        .maybe("optimizer", "lamb", 8)
        .maybe("pinned_memory", "false", 12)
        .maybe("unified_memory", "true", 12)
        .maybe("input",
               "{sample_size: 100kB, decode: 2ms}|{sample_size: 1MB, prefetch: false}|{sample_size: 8kB, "
               "gpudirect_storage: true}",
               8)
        .maybe("virtual_functions", "2|7", 12);
    return {job.set("nccl", nccl()).text(), tp * pp * cp * dp};
  }

  std::string draw_schedule(int pp) {
    if (pp == 1 || !dice_.one_in(2)) {
      return dice_.one_in(5) ? "gpipe" : "1f1b";
    }
    return pp % 2 == 0 && dice_.one_in(3) ? "dualpipe"
                                          : dice_.one_of("zero_bubble|zero_bubble_2p|zb_v|v_half|v_min");
  }

  void split_transformer(Mapping& job, Mapping& parallel, const std::string& schedule, int tp, int pp, int cp,
                         int dp) {
    const bool v_shaped = schedule == "zb_v" || schedule.starts_with("v_");
    const bool interleaves = schedule == "1f1b" || schedule == "gpipe";
    const int chunks = v_shaped || (interleaves && pp > 1 && dice_.one_in(3)) ? 2 : 1;
    const bool experts = dice_.one_in(4);
    Mapping model = transformer(std::max(pp * chunks + dice_.between(-2, 2), 2), experts);
    job.set("model", model.maybe("family", "encoder", 8))
        .set("precision", precision("fp16|bf16|bf16|fp8|fp8|fp4|tf32|fp32"))
        .pick("seq_len", packets_ ? "32|96" : "32|480|2048|8192")
        .maybe("attention", "unfused|flash2", 6);
    parallel.set("virtual_stages", chunks).maybe("context_exchange", tp * cp <= 8 ? "all_to_all" : "ring");
    if (!experts) {
      parallel.maybe("sequence_parallel", "false");
      return;
    }
    const int ep = dice_.power_of_two(std::gcd(tp * cp * dp, 8));
    parallel.set("ep", ep).maybe("expert_tp", "1");
    job.maybe("expert_imbalance", "1.2|1.9");
    if (ep > 1 && schedule == "1f1b") {
      job.maybe("experts", "{overlap: true}", 2);
    }
  }

  Mapping replica_layout(int tp, int pp, int groups, bool experts) {
    Mapping parallel{dice_};
    parallel.set("tp", tp).set("pp", pp).set("attention_dp", groups);
    return parallel.set("ep", experts ? dice_.power_of_two(std::min(tp * groups, 8)) : 1);
  }

  /// Returns its GPUs.
  int add_prefill(Mapping& job, int room, bool experts) {
    const int tp = dice_.power_of_two(std::min(room, 8));
    const int pp = dice_.between(1, std::min(room / tp, 2));
    const int groups = experts ? dice_.power_of_two(std::min(room / tp / pp, 2)) : 1;
    const int replicas = dice_.between(1, std::min(room / tp / pp / groups, 2));
    job.set(
        "prefill",
        Mapping{dice_}.set("replicas", replicas).set("parallel", replica_layout(tp, pp, groups, experts)));
    return tp * pp * groups * replicas;
  }

  DrawnJob serve(int room) {
    Mapping job{dice_};
    Mapping requests{dice_};
    const std::string family = dice_.one_of("decoder|decoder|decoder|encoder|resnet");
    const int tp = family == "resnet" ? 1 : dice_.power_of_two(std::min(room, 8));
    const int pp = family == "resnet" || !dice_.one_in(3) ? 1 : dice_.between(1, std::min(room / tp, 3));
    const bool experts = family == "decoder" && dice_.one_in(3);
    const int groups = experts ? dice_.power_of_two(std::min(room / tp / pp, 4)) : 1;
    const int replicas = dice_.between(1, std::min(room / tp / pp / groups, 3));
    int gpus = tp * groups * pp * replicas;
    const bool caches = family == "decoder" && dice_.one_in(3);
    job.set("model", family == "resnet" ? "resnet-50" : transformer(3, experts).set("family", family).text())
        .set("precision", precision("fp16|bf16|fp8|int8|fp4"))
        .set("parallel", replica_layout(tp, pp, groups, experts))
        .set("replicas", replicas)
        .maybe("routing", caches ? "cache_aware|least_loaded" : "round_robin|least_loaded")
        .maybe("max_batch", "4|7|64")
        .maybe("target", "{latency: 50ms}|{first_token: 5ms, percentile: 50}");
    requests.set("count", dice_.scaled(packets_ ? 12 : 80));
    if (dice_.one_in(4)) {
      requests.pick("concurrency", "1|3|100");
    } else {
      job.maybe("max_queue", "1|5", 5);
      if (!dice_.one_in(3)) {
        requests.pick("rate", "20/s|1000/s|1e5/s").maybe("arrivals", "even");
      }
    }
    if (caches) {
      job.set("prefix_cache", "true");
      requests.pick("input_tokens", "100|{min: 100, max: 300}").pick("shared_prefix", "100|70");
    } else if (family != "resnet") {
      requests.pick("input_tokens", "1|100|{min: 1, max: 300}");
    }
    if (family == "decoder") {
      requests.pick("output_tokens", packets_ ? "1|3" : "1|2|12|{min: 1, max: 40}");
      job.maybe("engine",
                "vllm|eager|{base: vllm, chunked_prefill: false}|{kv_policy: preempt}|"
                "{kv_policy: estimate, prompts_first: true}|{batch_wait_iterations: 3, batch_wait_fraction: "
                "0.5}",
                2)
          .maybe("kv_tokens", "400|1000")
          .maybe("max_batch_tokens", "300|1000", 4)
          .maybe("speculation", "{tokens: 1, acceptance: 0.9}|{tokens: 3, acceptance: 0.5}", 4);
      gpus += room > gpus && dice_.one_in(2) ? add_prefill(job, room - gpus, experts) : 0;
    } else {
      job.maybe("preferred_batch", "[2]|[2, 4]").maybe("queue_delay", "0s|2ms").maybe("instances", "2|3");
    }
    return {job.set("requests", requests).set("nccl", nccl(topology_.node_count() == 1)).text(), gpus};
  }

  DrawnJob replay(int room) {
    const int ranks = dice_.between(1, std::min(room, packets_ ? 4 : 24));
    Mapping job{dice_};
    job.set("trace", fixture("step.json")).set("ranks", ranks);
    return {
        job.maybe("collectives", "traced", 5).maybe("traced_gpu", "h100|t4", 5).set("nccl", nccl()).text(),
        ranks};
  }

  DrawnJob collective(int room) {
    const std::string op = dice_.one_of(std::string{"all_reduce|all_reduce|all_reduce|all_gather|reduce_"
                                                    "scatter|all_to_all|broadcast|reduce|send_recv"} +
                                        (room > 1 ? "|send" : ""));
    const int ranks = op == "send" ? 2 : dice_.between(1, std::min(room, packets_ ? 16 : 96));
    Mapping job{dice_};
    job.set("op", op).set("ranks", ranks);
    if (dice_.one_in(6)) {
      job.pick("size", "{min: 1B, max: 1MB, factor: 32}|[0B, 100kB, 4B]");
    } else {
      job.set("size", bytes(), "B");
    }
    return {job.set("nccl", nccl()).text(), ranks};
  }

  DrawnJob traffic(int room) {
    const std::string pattern = dice_.one_of("permutation|incast|all_to_all|poisson");
    // Above 128 ranks, an all-to-all is summed into loads on links.
    const int ranks = room > 128 ? room : dice_.between(2, std::min(room, pattern == "all_to_all" ? 8 : 24));
    Mapping job{dice_};
    job.set("pattern", pattern).set("ranks", ranks).maybe("traffic_class", "1");
    if (pattern == "poisson") {
      job.pick("load", "0.1|0.5|1.5").set("duration", "20us");
      job.pick("size",
               "200kB|{min: 0B, max: 400kB}|[{size: 4kB, cumulative: 0.5}, {size: 1MB, cumulative: 1}]");
    } else if (dice_.one_in(3)) {
      job.set("size", Mapping{dice_}.set("min", "0B").set("max", bytes(), "B")).maybe("rounds", "2|3");
    } else {
      job.set("size", bytes(), "B").maybe("rounds", "2|3");
    }
    return {job.text(), ranks};
  }

  DrawnJob flows() {
    std::vector<std::string> items;
    for (int left = dice_.between(1, 8); left > 0; --left) {
      const std::vector<int> ends = dice_.distinct(2, topology_.gpu_count());
      Mapping flow{dice_};
      flow.set("from", ends[0]).set("to", ends[1]).set("size", bytes(), "B");
      items.push_back(flow.maybe("start", "1us|30us|5ms").maybe("traffic_class", "1").text());
    }
    return {yaml_list(items), 0};
  }

  DrawnJob kernel() {
    const std::string kind = dice_.one_of("gemm|gemm|attention|attention|memory|copy|custom");
    const std::string format =
        precision(kind == "attention" ? "fp16|bf16|fp8" : "fp32|tf32|fp16|bf16|fp8|int8|fp4");
    Mapping inner{dice_};
    if (kind == "gemm") {
      inner.set("m", dice_.scaled(3e4)).set("n", dice_.scaled(3e4)).set("k", dice_.scaled(3e4));
      inner.maybe("batch", "3|200").maybe("sustained", "true").maybe("accumulate_fp32", "true");
      inner.maybe("sparse", node_.gpu.sparsity && format != "fp32" ? "true" : "false");
      inner.maybe("cast", format == "fp8" || format == "int8" || format == "fp4" ? "true" : "false");
    } else if (kind == "attention") {
      inner.pick("heads", "4|12|64").set("seq_len", dice_.scaled(1e5)).maybe("kv_heads", "1|4");
      inner.maybe("pass", "backward|decode", 2).maybe("batch", "5|256").maybe("queries", "1|7|3000");
      inner.maybe("implementation", "unfused|flash1|flash2|flash3|cudnn|flashinfer", 2)
          .maybe("causal", "true");
      inner.maybe("head_dim", "1|64|192|512").maybe("value_dim", "32|128").maybe("dropout", "true");
      inner.maybe("append_kv", "true").maybe("sustained", "true").maybe("warm_cache", "true");
    } else if (kind == "memory" && dice_.one_in(2)) {
      inner.pick("size", "1MB|3GB").pick("passes", "2|3").set("row_length", dice_.scaled(2e5));
    } else if (kind == "memory") {
      inner.set("size", bytes(), "B").maybe("warm_cache", "true");
    } else if (kind == "copy") {
      inner.set("size", bytes(), "B").maybe("peer", "gpu");
    } else {
      inner.set("blocks", dice_.scaled(1e7)).maybe("threads", "1|33|512").maybe("registers", "1|100");
      inner.maybe("shared_memory", "1kB|48kB").set("flops", dice_.scaled(1e14) - 1).set("size", bytes(), "B");
      inner.maybe("coalescing", "0.125").maybe("divergence", "0.5");
    }
    return {
        Mapping{dice_}.set(kind, inner).set("precision", format).maybe("timing", "kernel|graph|sync").text()};
  }

  DrawnJob copy(int room) {
    const int gpus = dice_.between(1, std::min(room, 16));
    Mapping job{dice_};
    job.set("size", dice_.scaled(4e9), "B").set("gpus", gpus);
    return {job.maybe("direction", "to_host|both", 2).maybe("memory", "pageable|unified", 2).text(), gpus};
  }

  Dice& dice_;
  const Topology& topology_;
  const catalog::NodeSpec& node_;
  bool packets_;
  bool confined_;
};

} // namespace rackcast
