#include "models/formats/jobs/training/job_reader.h"
#include "sim/io/format.h"
#include "sim/io/strings.h"
#include "sim/settings/yaml.h"

#include <algorithm>
#include <array>
#include <limits>

// Names and defaults are those of DeepSpeed's runtime/config.py, runtime/engine.py and runtime/zero/.
namespace rackcast::formats {
namespace {

constexpr IgnoredSettings deepspeed_ignored{
    .harmless = R"(steps_per_print wall_clock_breakdown memory_breakdown dump_state log_level scheduler.*
      optimizer.params.* gradient_clipping prescale_gradients gradient_predivide_factor tensorboard.* wandb.*
      csv_monitor.* comet.* comms_logger.* flops_profiler.* checkpoint.* dataloader_drop_last
      zero_allow_untested_optimizer zero_force_ds_cpu_optimizer fp16.*scale* fp16.*hysteresis fp16.auto_cast
      bf16.*scale* bf16.hysteresis *weights_on_model_save *.elastic_checkpoint *.load_from_fp32_weights
      *.ignore_unused_parameters *.nvme_path *.fast_init activation_checkpointing.profile)",
    .usual = R"(*.enabled=false *.contiguous_gradients=true *.reduce_scatter=true *.allgather_partitions=true
      *.allgather_bucket_size=5e8 *.sub_group_size=1e9 *.stage3_prefetch_bucket_size=5e7
      *.stage3_param_persistence_threshold=1e5 *.stage3_max_live_parameters=1e9 *.stage3_max_reuse_distance=1e9
      *.memory_efficient_linear=true *.round_robin_gradients=false *.zero_quantized_*=false sparse_gradients=false
      activation_checkpointing.*=false)"};

/// DeepSpeed reads Hjson, in which `//` and `#` begin comments.
std::string without_json_comments(std::string_view text) {
  std::string plain;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!quoted && (text[at] == '#' || text.substr(at).starts_with("//"))) {
      at = std::min(text.find('\n', at), text.size());
    }
    const std::string_view next = text.substr(at, quoted && text[at] == '\\' ? 2 : 1);
    quoted = quoted != (next == "\"");
    plain += next;
    at += next.size() == 2 ? 1 : 0;
  }
  return plain;
}

/// A setting that is "auto" is left out, and named in `open`.
void add_deepspeed_settings(JobReader& reader, const std::string& path, const Node& node,
                            std::vector<std::string>& open) {
  if (node.is_mapping()) {
    for (const Node::Entry& entry : node.entries()) {
      add_deepspeed_settings(reader, path.empty() ? entry.key : path + "." + entry.key, entry.value, open);
    }
  } else if (node.is_scalar() && same_name(trim(node.text()), "auto")) {
    open.push_back(plain_setting_name(path));
  } else if (!node.is_empty()) {
    reader.add({path, {node.is_scalar() ? node.text() : "[...]"}, node.position()});
  }
}

void read_deepspeed_batch(JobReader& reader) {
  const std::optional<int> step = reader.whole("train_batch_size");
  reader.set("global_batch", step);
  const std::optional<int> micro = reader.whole("train_micro_batch_size_per_gpu");
  reader.set("micro_batch", micro);
  const std::optional<int> passes = reader.whole("gradient_accumulation_steps");
  const std::int64_t each = std::int64_t{micro.value_or(1)} * passes.value_or(1);
  if (each > std::numeric_limits<int>::max() || (step && *step % each != 0)) {
    reader.fail(fmt::format("a GPU's {} sequences in a step do not divide train_batch_size; correct one of "
                            "the three batch settings",
                            format_count(each)));
  }
  if (!step) {
    reader.job.replica_batch = static_cast<int>(each);
  } else if (!micro) {
    reader.job.micro_batches = passes.value_or(1);
  } else if (passes) {
    reader.job.gpus = static_cast<int>(*step / each);
  }
  if (!step && !micro) {
    reader.job.assumptions.emplace_back(
        "a micro-batch is one sequence; give yours with --define train_micro_batch_size_per_gpu=N");
  }
  if (!passes && !(step && micro)) {
    reader.job.assumptions.emplace_back("a step is one micro-batch on each GPU; give their number with "
                                        "--define gradient_accumulation_steps=N");
  }
}

void read_deepspeed_precision(JobReader& reader, const std::vector<std::string>& open) {
  const JobReader::Choices types{{"fp32", "fp32"},  {"fp16", "fp16"},    {"bf16", "bf16"},
                                 {"bfp16", "bf16"}, {"float16", "fp16"}, {"bfloat16", "bf16"}};
  const bool fp16 = reader.flag("fp16.enabled");
  const bool bf16 = reader.flag("bf16.enabled|bfloat16.enabled");
  if (fp16 && bf16) {
    reader.fail("fp16 and bf16 are both enabled; turn one off");
  }
  std::string precision = bf16 ? "bf16" : fp16 ? "fp16" : "";
  if (reader.flag("torch_autocast.enabled") && precision.empty()) {
    reader.approximate("the weights are taken to be in 16 bits too");
    precision = reader.choice("torch_autocast.dtype", "float16", types);
  }
  for (const char* type : {"bf16", "fp16"}) {
    const std::string name = fmt::format("{}.enabled", type);
    if (precision.empty() && std::ranges::count(open, name) > 0 && !reader.has(name)) {
      precision = type;
      reader.job.assumptions.push_back(fmt::format(
          "the precision is {}, since {} is \"auto\"; --define {}=false turns it off", type, name, name));
    }
  }
  if (precision.empty()) {
    precision = "fp32";
    reader.job.assumptions.emplace_back("the precision is fp32, since neither bf16 nor fp16 is enabled; "
                                        "otherwise give --define bf16.enabled=true");
  }
  reader.set("precision", precision);
  if (precision != "fp32") {
    reader.set("framework.fp32_gradients",
               reader.choice("data_types.grad_accum_dtype", precision, types) == "fp32");
    reader.set("framework.fp32_reduction",
               reader.choice("communication_data_type", precision, types) == "fp32");
  }
}

bool offloads_to_host(JobReader& reader, const std::string& section, std::string_view old_name) {
  const bool old = reader.flag(fmt::format("zero_optimization.{}", old_name));
  const std::string device = reader.choice(section + ".device", old ? "cpu" : "none",
                                           {{"none", ""}, {"cpu", "cpu"}, {"nvme", "nvme"}});
  if (device == "nvme") {
    reader.approximate("it is simulated as offload to the host's memory, which is faster");
  }
  if (device.empty()) {
    reader.pass_over(section + ".*");
  } else if (!reader.flag(section + ".pin_memory", true)) {
    reader.set("pinned_memory", false);
  }
  return !device.empty();
}

void read_deepspeed_zero(JobReader& reader) {
  const bool is_on = reader.flag("zero_optimization");
  const int stage = reader.whole("zero_optimization.stage", 0).value_or(is_on ? 1 : 0);
  reader.set("parallel.zero_stage", stage);
  if (stage == 0) {
    reader.pass_over("zero_optimization.*");
    return;
  }
  reader.set("framework.overlap.gradients", reader.flag("zero_optimization.overlap_comm", stage == 3));
  if (stage < 3) {
    reader.pass_over("zero_optimization.stage3_* zero_optimization.offload_param.*");
    reader.set("framework.bucket_parameters", reader.real("zero_optimization.reduce_bucket_size"));
  } else {
    reader.set("framework.overlap.parameters", true);
    if (const int shards = reader.whole("zero_optimization.mics_shard_size", -1).value_or(0); shards > 0) {
      reader.set("parallel.shard_group", shards);
    }
    if (reader.whole("zero_optimization.zero_hpz_partition_size", 0).value_or(1) > 1) {
      reader.approximate("the backward pass is taken to gather weights from all ranks, which is slower");
    }
    if (offloads_to_host(reader, "zero_optimization.offload_param", "cpu_offload_param")) {
      reader.set("offload.parameters", true);
    }
  }
  if (offloads_to_host(reader, "zero_optimization.offload_optimizer", "cpu_offload")) {
    reader.set("offload.optimizer", reader.real("zero_optimization.offload_optimizer.ratio").value_or(1));
  }
}

void read_deepspeed_recomputation(JobReader& reader) {
  const bool said = reader.has("gradient_checkpointing");
  const bool partitions = reader.flag("activation_checkpointing.partition_activations");
  const bool offloads = reader.flag("activation_checkpointing.cpu_checkpointing");
  const bool recomputes = reader.flag("gradient_checkpointing", partitions || offloads);
  reader.set("recompute", recomputes ? "full" : "none");
  if (recomputes && offloads) {
    reader.set("offload.activations", true);
  }
  if (!said) {
    reader.job.assumptions.push_back(fmt::format(
        "{} recomputed, which the training script decides; otherwise give --define gradient_checkpointing={}",
        recomputes ? "every layer is" : "nothing is", !recomputes));
  }
}

TrainingJob read_deepspeed(std::string_view text, const Source& source, const JobHints& hints,
                           const Catalog& catalog) {
  constexpr std::string_view usual_model = "llama3-8b";
  JobReader reader{source, hints, catalog};
  std::vector<std::string> open;
  add_deepspeed_settings(reader, "", parse_yaml(without_json_comments(text), source), open);
  for (const auto& [name, value] : hints.defines) {
    reader.define(name, value);
  }
  if (hints.model.is_empty()) {
    reader.set("model", usual_model);
    reader.job.assumptions.push_back(fmt::format(
        "the model is {}, since a DeepSpeed config names none; give yours with --model", usual_model));
  }
  if (const catalog::ModelShape& model = reader.settle_model(); !hints.seq_len && model.is_transformer()) {
    reader.set("seq_len", model.seq_len);
    reader.job.assumptions.push_back(
        fmt::format("a sequence has {} tokens; give yours with --seq-len", format_count(model.seq_len)));
  }
  reader.set("framework", "deepspeed");
  read_deepspeed_batch(reader);
  read_deepspeed_precision(reader, open);
  const int tp = std::max(reader.whole("tensor_parallel.autotp_size", 0).value_or(1), 1);
  if (tp > 1) {
    reader.set("parallel.tp", tp);
    reader.set("parallel.sequence_parallel", false);
    reader.job.gpus = reader.job.gpus
                          ? std::optional{static_cast<int>(std::min(1.0 * *reader.job.gpus * tp, 1e9))}
                          : std::nullopt;
  }
  read_deepspeed_zero(reader);
  read_deepspeed_recomputation(reader);
  const std::string optimizer = lower_case(reader.word("optimizer.type", "adam"));
  reader.set("optimizer", holds(optimizer, "lamb") ? "lamb" : optimizer == "muon" ? "muon" : "adam");
  if (!matches_any(optimizer, "adam adamw fusedadam muadam muadamw lamb muon")) {
    reader.approximate(fmt::format("it is simulated as plain {}", reader.key("optimizer")));
  }
  std::erase_if(open, [&reader](const std::string& name) {
    return reader.has(name) || !matches_any(name, "zero_optimization.* amp.* communication_data_type");
  });
  for (std::string& name : open) {
    std::ranges::replace(name, '-', '_');
  }
  if (!open.empty()) {
    reader.job.assumptions.push_back(
        fmt::format("DeepSpeed's own default stands for \"auto\" in {}", join_words(open, "and")));
  }
  return reader.finish(deepspeed_ignored);
}

bool is_deepspeed_config(std::string_view text) {
  constexpr std::array keys{"\"train_batch_size\"", "\"train_micro_batch_size_per_gpu\"",
                            "\"zero_optimization\""};
  if (std::ranges::none_of(keys, [text](const char* key) { return holds(text, key); })) {
    return false;
  }
  const std::string plain = without_json_comments(text);
  return plain.find_first_not_of(" \t\n") == plain.find('{') && holds(plain, "{");
}

} // namespace

JobFormat deepspeed_format() {
  return {"deepspeed", is_deepspeed_config, read_deepspeed};
}

} // namespace rackcast::formats
