#include "models/formats/jobs/megatron/arguments.h"
#include "sim/io/format.h"
#include "sim/io/strings.h"

#include <algorithm>
#include <cmath>

namespace rackcast::formats::megatron {
namespace {

const JobReader::Choices& fp8_recipes() {
  static const JobReader::Choices recipes{
      {"delayed", "delayed"}, {"tensorwise", "current"}, {"blockwise", "blockwise"}, {"mxfp8", "mxfp8"}};
  return recipes;
}

void read_precision(JobReader& in) {
  const bool fp16 = in.flag("fp16");
  const bool bf16 = in.flag("bf16");
  if (fp16 && bf16) {
    in.fail("--fp16 and --bf16 are both given; remove one");
  }
  const bool fp4 = !in.word("fp4-format").empty();
  const bool fp8 = in.flag("fp8-hybrid|fp8-e4m3") || !in.word("fp8-format").empty();
  in.set("precision", fp4 ? "fp4" : fp8 ? "fp8" : bf16 ? "bf16" : fp16 ? "fp16" : "fp32");
  if (fp4 || fp8) {
    in.set("scaling", fp4 ? in.choice("fp4-recipe", "nvfp4", {{"nvfp4", "nvfp4"}})
                          : in.choice("fp8-recipe", "delayed", fp8_recipes()));
    in.set("framework.fp8_parameters", in.flag(fp4 ? "fp4-param-gather" : "fp8-param-gather"));
  }
  in.pass_over(fp4 ? "*fp8*" : fp8 ? "*fp4*" : "*fp4* *fp8* *-bf16-layers first-last-layers-bf16");
  const bool narrow = in.flag("grad-reduce-in-bf16") || in.word("main-grads-dtype").ends_with("16") ||
                      in.word("megatron-fsdp-main-grads-dtype").ends_with("16");
  const bool wide = in.flag("accumulate-allreduce-grads-in-fp32") || (bf16 && !narrow);
  const bool travels_narrow = in.word("megatron-fsdp-grad-comm-dtype").ends_with("16");
  if (fp16 || bf16) {
    in.set("framework.fp32_gradients", wide);
    in.set("framework.fp32_reduction", wide && !travels_narrow);
  }
}

void write_precision(ArgumentWriter& out) {
  const workload::TrainConfig& config = out.config;
  const Precision base = config.base_precision();
  if (base == Precision::bf16 || base == Precision::fp16) {
    out.add(name_of(base));
    if (config.framework.fp32_gradients == (base == Precision::fp16)) {
      out.add(base == Precision::fp16 ? "accumulate-allreduce-grads-in-fp32" : "grad-reduce-in-bf16");
    }
  }
  if (config.precision == Precision::fp4) {
    out.add("fp4-format", "e2m1");
  } else if (config.precision == Precision::fp8) {
    out.add("fp8-format", matches_any(out.key("scaling"), "delayed current") ? "hybrid" : "e4m3");
    chosen("fp8-recipe", "scaling", fp8_recipes()).write(out);
  }
  if (config.quantised() && config.framework.fp8_parameters) {
    out.add(fmt::format("{}-param-gather", name_of(config.precision)));
    out.object_if(out.layout.zero_stage == 0,
                  "Megatron keeps weights in FP8 or FP4 only with a zero_stage above 0");
  }
}

/// The names that a scenario has too, among those that an argument lists.
std::vector<std::string> known_modules(JobReader& in, const std::vector<std::string>& listed,
                                       std::string_view known) {
  std::vector<std::string> modules;
  std::vector<std::string> others;
  for (const std::string& names : listed) {
    for (const std::string_view name : words_of(names, ", ")) {
      (std::ranges::count(words_of(known), name) > 0 ? modules : others).emplace_back(name);
    }
  }
  if (!others.empty()) {
    in.approximate(
        fmt::format("{} {} left out", join_words(others, "and"), others.size() == 1 ? "is" : "are"));
  }
  return modules;
}

void read_recomputation(JobReader& in) {
  const bool whole_layers = in.flag("checkpoint-activations") || in.has("activations-checkpoint-method");
  const bool experts = in.flag("moe-layer-recompute");
  const std::string_view usual = whole_layers                                  ? "full"
                                 : in.flag("recompute-activations") || experts ? "selective"
                                                                               : "";
  const std::string kind =
      in.choice("recompute-granularity", usual, {{"full", "full"}, {"selective", "selective"}});
  in.set("recompute", kind.empty() ? "none" : kind);
  if (kind == "selective" && (in.has("recompute-modules") || experts)) {
    std::vector<std::string> parts = known_modules(
        in, in.words("recompute-modules"), "core_attn layernorm mla_up_proj mlp moe moe_act shared_experts");
    parts.insert(parts.end(), in.has("recompute-modules") ? 0 : 1, "core_attn");
    parts.insert(parts.end(), experts && std::ranges::count(parts, "moe") == 0 ? 1 : 0, "moe");
    in.set_node("recompute", {});
    in.set("recompute.parts", parts);
  } else if (kind == "full") {
    const bool by_block = in.word("recompute-method|activations-checkpoint-method") == "block";
    const int layers =
        in.whole("recompute-num-layers|activations-checkpoint-num-layers|checkpoint-num-layers", 0)
            .value_or(1);
    const Node* chunks = in.job.train.find("parallel.layers_per_stage");
    const double in_chunk =
        1.0 * in.model().layer_count() / static_cast<double>(chunks != nullptr ? chunks->items().size() : 1);
    if (by_block && layers < in_chunk) {
      in.approximate("only that many layers of a chunk are recomputed, but the scenario recomputes all, "
                     "which is slower and needs less memory");
    } else if (!by_block && layers > 1) {
      in.approximate("each layer is taken to be recomputed by itself");
    }
  }
  in.pass_over("recompute-modules recompute-method *-checkpoint-num-layers checkpoint-num-layers "
               "recompute-num-layers");
}

void write_recomputation(ArgumentWriter& out) {
  if (out.config.recompute == workload::Recompute::full) {
    out.add("recompute-granularity", "full");
    out.add("recompute-method", "uniform");
    out.add("recompute-num-layers", 1);
  } else if (out.config.recompute == workload::Recompute::selective) {
    out.add("recompute-granularity", "selective");
    if (const std::string parts = out.key("recompute.parts"); !parts.empty()) {
      out.add_list("recompute-modules", parts);
    }
  }
}

void read_attention(JobReader& in) {
  const bool asks_flash = in.flag("use-flash-attn|use-flash-attn-v2|use-flash-attn-triton");
  const std::string flash = in.whole("flash-attention-version").value_or(2) > 2 ? "flash3" : "flash2";
  // Megatron-Core lets Transformer Engine choose, whatever --use-flash-attn says.
  const bool is_core = in.key("framework.base") == "megatron-core";
  const std::string kernels = in.choice(
      "attention-backend",
      is_core      ? "auto"
      : asks_flash ? "flash"
                   : "unfused",
      {{"auto", ""}, {"flash", flash}, {"fused", "cudnn"}, {"unfused", "unfused"}, {"local", "unfused"}});
  if (!kernels.empty()) {
    in.set("attention", kernels);
  }
}

void write_attention(ArgumentWriter& out) {
  const std::string kernels = out.key("attention");
  if (kernels == out.usual["attention"]) {
    return;
  }
  out.add("attention-backend", kernels.starts_with("flash") ? "flash"
                               : kernels == "unfused"       ? kernels
                                                            : "fused");
  if (kernels == "flash3") {
    out.add("flash-attention-version", 3);
  }
}

void read_cuda_graphs(JobReader& in) {
  const bool is_on = in.flag("enable-cuda-graph") || in.flag("external-cuda-graph");
  const std::string kind = in.choice(
      "cuda-graph-impl", "none",
      {{"none", ""}, {"local", "layer"}, {"transformer_engine", "layer"}, {"full_iteration", "full"}});
  if (kind.empty() && !is_on) {
    return in.pass_over("cuda-graph-*");
  }
  std::vector<std::string> parts = in.words("cuda-graph-scope|cuda-graph-modules");
  const bool whole_step = kind == "full" || std::erase(parts, "full_iteration") > 0;
  std::erase(parts, "full");
  if (whole_step || parts.empty()) {
    in.set("framework.cuda_graphs", whole_step ? "full" : "layer");
  } else {
    in.set("framework.cuda_graphs", known_modules(in, parts, "attn mlp moe moe_router moe_preprocess"));
  }
}

void write_cuda_graphs(ArgumentWriter& out) {
  const std::string graphs = out.key("framework.cuda_graphs");
  if (graphs == "full") {
    out.add("cuda-graph-impl", "full_iteration");
    out.add("no-check-for-nan-in-loss-and-grad");
  } else if (graphs != "none") {
    out.add("cuda-graph-impl", "transformer_engine");
    out.object_if(
        out.config.recompute == workload::Recompute::full || out.config.host.activations > 0,
        "Megatron captures layers in CUDA graphs only if it neither recomputes nor offloads them whole");
    if (graphs != "layer") {
      out.add_list("cuda-graph-modules", graphs);
    }
  }
}

void read_optimizer(JobReader& in) {
  const std::string name = in.word("optimizer", "adam");
  in.set("optimizer", name.ends_with("muon") ? "muon" : "adam");
  if (!matches_any(plain_setting_name(name), "adam muon dist_muon")) {
    in.approximate(fmt::format("it is simulated as {}", in.key("optimizer")));
  }
  if (!name.ends_with("muon")) {
    in.pass_over("muon-*");
  }
  const bool first = in.word("exp-avg-dtype").ends_with("16");
  const bool second = in.word("exp-avg-sq-dtype").ends_with("16");
  if (first != second) {
    in.approximate("both moments are taken to be in FP32");
  }
  const bool aware = in.flag("use-precision-aware-optimizer");
  in.set("framework.fp32_moments", !(aware && first && second));
  in.set("framework.master_remainders", aware);
}

void write_optimizer(ArgumentWriter& out) {
  const catalog::FrameworkSpec& framework = out.config.framework;
  if (out.config.optimizer == workload::Optimizer::muon) {
    out.add("optimizer", "muon");
  } else if (out.layout.zero_stage > 0 &&
             (framework.master_remainders || !framework.fp32_moments || out.config.host.optimizer > 0)) {
    out.add("use-precision-aware-optimizer");
    if (!framework.fp32_moments) {
      out.add("exp-avg-dtype", "bf16");
      out.add("exp-avg-sq-dtype", "bf16");
    }
  }
}

void read_offload(JobReader& in) {
  if (in.flag("optimizer-cpu-offload|cpu-optimizer")) {
    in.set("offload.optimizer", in.real("optimizer-offload-fraction").value_or(1));
  }
  if (const int layers = in.whole("cpu-offloading-num-layers", 0).value_or(0); layers > 0) {
    in.set("offload.activations", 1.0 * layers / in.model().layer_count());
  }
  if (in.flag("fine-grained-activation-offloading")) {
    const std::vector<std::string> parts =
        known_modules(in, in.words("offload-modules"),
                      "attn_norm qkv_linear core_attn attn_proj mlp_norm expert_fc1 moe_act");
    if (!parts.empty()) {
      in.set_node("offload.activations", {});
      in.set("offload.activations.parts", parts);
    }
  }
  in.pass_over("optimizer-offload-fraction offload-modules");
}

void write_offload(ArgumentWriter& out) {
  const workload::HostUse& host = out.config.host;
  if (host.optimizer > 0) {
    out.add("optimizer-cpu-offload");
    out.add("optimizer-offload-fraction", host.optimizer);
    out.object_if(out.layout.zero_stage == 0,
                  "Megatron offloads the optimizer only with a zero_stage above 0");
  }
  if (host.activations > 0) {
    out.add("cpu-offloading-num-layers", std::llround(host.activations * out.config.model.layer_count()));
    out.object_if(host.activations == 1 || out.layout.pp > 1 ||
                      out.config.recompute != workload::Recompute::none,
                  "Megatron offloads only some of the layers, and only without a pipeline or recomputation");
  }
  if (const std::string parts = out.key("offload.activations.parts"); !parts.empty()) {
    out.add("fine-grained-activation-offloading");
    out.add_list("offload-modules", parts);
  }
}

void read_dispatcher(JobReader& in) {
  const std::string type =
      in.choice("moe-token-dispatcher-type", "allgather",
                {{"allgather", "gather"}, {"alltoall", "nccl"}, {"alltoall_seq", "nccl"}, {"flex", "flex"}});
  if (type == "gather" && in.key("parallel.ep") != "1") {
    in.approximate("every rank gathers all tokens, but the scenario sends each only to its experts, which is "
                   "less traffic");
  }
  if (type == "flex") {
    in.flag("moe-enable-deepep");
    const std::string backend =
        in.choice("moe-flex-dispatcher-backend", "deepep", {{"deepep", "deepep"}, {"hybridep", "hybridep"}});
    in.set("experts.dispatcher", backend);
    in.set("experts.sms", in.whole(fmt::format("moe-flex-dispatcher-num-sms|moe-{}-num-sms", backend)));
  }
  in.pass_over("moe-*-num-sms moe-flex-dispatcher-backend");
  if (in.word("moe-dispatch-fwd-dtype", "bf16") != "bf16") {
    in.approximate("tokens are taken to travel in 16 bits");
  }
}

void write_dispatcher(ArgumentWriter& out) {
  if (out.config.model.experts == 0) {
    return;
  }
  const std::string dispatcher = out.key("experts.dispatcher");
  const bool is_flex = dispatcher == "deepep" || dispatcher == "hybridep";
  out.add("moe-token-dispatcher-type", is_flex ? "flex" : "alltoall");
  if (is_flex) {
    out.add("moe-flex-dispatcher-backend", dispatcher);
    out.add("moe-router-dtype", "fp32");
    copied("moe-flex-dispatcher-num-sms", "experts.sms").write(out);
  }
  // The simulated permutation is the fused one.
  out.add("moe-permute-fusion");
  const bool overlaps = out.config.experts.overlap;
  out.object_if(overlaps && out.layout.pp > 1 && out.layout.virtual_stages == 1,
                "Megatron overlaps the experts' exchanges in a pipeline only with virtual stages");
  out.object_if(overlaps &&
                    (out.config.recompute == workload::Recompute::full ||
                     holds(out.key("recompute.parts") + " ", "moe ") || out.config.experts.shared_overlap ||
                     out.config.model.mtp_layers > 1 || out.layout.ep == 1),
                "Megatron overlaps the experts' exchanges only with ep above 1, without shared_overlap or "
                "recomputed expert layers, "
                "and with at most one multi-token-prediction layer");
}

void read_expert_gemms(JobReader& in) {
  const bool grouped = in.flag("moe-grouped-gemm");
  in.set("experts.gemm", !grouped                                     ? "separate"
                         : in.flag("use-transformer-engine-op-fuser") ? "fused"
                                                                      : "grouped");
  const std::optional<double> capacity = in.real("moe-expert-capacity-factor");
  in.set("experts.capacity_factor", capacity);
  if (capacity && !in.flag("moe-pad-expert-input-to-capacity")) {
    in.approximate("each expert's tokens are taken to be padded to its capacity");
  }
  if (!in.flag("moe-router-force-load-balancing") && !capacity && in.key("parallel.ep") != "1") {
    in.job.assumptions.emplace_back(
        "the router spreads tokens evenly over the experts; set expert_imbalance if yours does not");
  }
  if (!in.flag("moe-permute-fusion")) {
    in.approximate("tokens are taken to be sorted by fused kernels, which are faster");
  }
}

void write_expert_gemms(ArgumentWriter& out) {
  const std::string gemm = out.key("experts.gemm");
  if (gemm == "grouped" || gemm == "fused") {
    out.add("moe-grouped-gemm");
  }
  if (gemm == "fused") {
    out.add("use-transformer-engine-op-fuser");
  }
  if (!gemm.empty() && out.config.experts.capacity_factor > 0) {
    out.add("moe-expert-capacity-factor", out.config.experts.capacity_factor);
    out.add("moe-pad-expert-input-to-capacity");
    out.object_if(out.key("experts.dispatcher") == "deepep",
                  "Megatron does not pad to a capacity under DeepEP");
  }
}

/// Arguments for the fused kernels of a model that has nothing for them to fuse.
void pass_over_idle_fusions(JobReader& in) {
  in.pass_over(in.model().gated_mlp || !in.model().bias ? "no-bias-gelu-fusion" : "");
  in.pass_over(in.model().gated_mlp ? "" : "no-bias-swiglu-fusion");
  in.pass_over(in.key("attention") == "unfused" ? "" : "no-masked-softmax-fusion attention-softmax-in-fp32");
}

} // namespace

std::vector<Rule> recipe_rules() {
  return {
      {read_precision, write_precision},
      {read_recomputation, write_recomputation},
      {read_attention, write_attention},
      {read_cuda_graphs, write_cuda_graphs},
      only_if([](JobReader& in) { return in.key("framework.base") != "megatron-deepspeed"; }, "",
              {switched("no-gradient-accumulation-fusion", "framework.fused_accumulation", "false", "true")}),
      {pass_over_idle_fusions},
      {read_optimizer, write_optimizer},
      {read_offload, write_offload},
      only_if([](JobReader& in) { return in.model().experts > 0; }, "*moe-*",
              {{read_dispatcher, write_dispatcher},
               {read_expert_gemms, write_expert_gemms},
               switched("overlap-moe-expert-parallel-comm", "experts.overlap"),
               switched("moe-shared-expert-overlap", "experts.shared_overlap")}),
  };
}

} // namespace rackcast::formats::megatron
