#include "models/formats/jobs/training/torchtitan_models.h"
#include "sim/arithmetic.h"
#include "sim/io/format.h"
#include "sim/io/strings.h"

#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <utility>

// Names and defaults are those of torchtitan 0.2.2's config/job_config.py. A second name is that of 0.1.0 or
// before.
namespace rackcast::formats {
namespace {

constexpr IgnoredSettings torchtitan_ignored{
    .harmless =
        R"(job.* profiling.* metrics.* lr_scheduler.* checkpoint.* validation.* memory_estimation.* comm.*timeout*
      comm.trace_buf_size comm.save_traces* model.*_path model.print_after_conversion optimizer.lr optimizer.beta?
      optimizer.eps optimizer.weight_decay training.dataset* training.max_norm training.steps training.warmup_steps
      training.seed training.gc_debug debug.seed activation_checkpoint.debug activation_checkpoint.determinism_check
      activation_checkpoint.visualize_*)",
    .usual =
        R"(*=false optimizer.implementation=fused compile.backend=inductor training.gc_freq=50 comm.mode=default
      training.mixed_precision_reduce=float32 training.dtype=float32 *.context_parallel_load_balancer=headtail
      model.norm_type=rmsnorm activation_checkpoint.preserve_rng_state=true)"};

void add_toml_values(const toml::node& node, std::vector<std::string>& values) {
  if (const toml::array* items = node.as_array()) {
    for (const toml::node& item : *items) {
      add_toml_values(item, values);
      values.insert(values.end(), item.is_array() ? 1 : 0, "|");
    }
  } else if (const auto* text = node.as_string()) {
    values.push_back(text->get());
  } else if (const auto* flag = node.as_boolean()) {
    values.push_back(fmt::format("{}", flag->get()));
  } else {
    values.push_back(node.is_number() ? fmt::format("{}", node.value_or(0.0)) : "...");
  }
}

void add_toml_table(JobReader& reader, const std::string& path, const toml::table& table,
                    const Position& file) {
  for (const auto& [key, node] : table) {
    JobSetting setting{
        path + std::string{key.str()}, {}, {file.source, static_cast<int>(node.source().begin.line)}};
    if (const toml::table* inner = node.as_table()) {
      add_toml_table(reader, setting.name + ".", *inner, file);
    } else {
      add_toml_values(node, setting.values);
      reader.add(std::move(setting));
    }
  }
}

void add_toml(JobReader& reader, std::string_view text, const Source& source) {
  constexpr std::size_t largest = 1'000'000;
  constexpr std::ptrdiff_t most_dots = 1000;
  Position place{std::make_shared<Source>(source)};
  if (text.size() > largest) {
    place.fail("a torchtitan config may have 1 MB; remove what is not the job's");
  }
  // Each dot of a key is a level of tables, and the parser frees them by recursion.
  for (const std::string_view line : split(text, '\n')) {
    ++place.line;
    if (std::ranges::count(line, '.') > most_dots) {
      place.fail(fmt::format("a line may have {} dots; break it up", format_count(most_dots)));
    }
  }
  try {
    add_toml_table(reader, "", toml::parse(text), place);
  } catch (const toml::parse_error& error) {
    const toml::source_position at = error.source().begin;
    Position{place.source, static_cast<int>(at.line), static_cast<int>(at.column)}.fail(
        fmt::format("this is not TOML ({}); correct it", printable(error.description())));
  }
}

std::string parallelism_key(std::string_view name) {
  return fmt::format("parallelism.{0}|training.{0}|experimental.{0}", name);
}

/// The embedding and the output layer count as layers, and the first chunks take what does not divide.
std::vector<int> torchtitan_stage_layers(JobReader& reader, int pp, bool loops) {
  constexpr int most_chunks = 4096;
  const int first = reader.whole(parallelism_key("pipeline_parallel_first_stage_less_layers"), 0).value_or(1);
  const int last = reader.whole(parallelism_key("pipeline_parallel_last_stage_less_layers"), 0).value_or(1);
  const std::int64_t weight = std::int64_t{reader.model().layer_count()} + first + last;
  const std::optional<int> each = reader.whole(parallelism_key("pipeline_parallel_layers_per_stage"));
  const std::int64_t chunks = each ? ceil_div(weight, *each) : std::int64_t{pp} * (loops ? 2 : 1);
  std::vector<int> counts;
  int layers = 0;
  for (const std::string& module : reader.words(parallelism_key("module_fqns_per_model_part"))) {
    layers += module.starts_with("layers.") ? 1 : 0;
    if (module == "|") {
      counts.push_back(std::exchange(layers, 0));
    }
  }
  if (counts.empty() && chunks <= most_chunks && weight / chunks >= std::max({first, last, 1})) {
    for (int chunk = 0; chunk < chunks; ++chunk) {
      counts.push_back(static_cast<int>(weight / chunks) + (chunk < weight % chunks ? 1 : 0));
    }
    counts.front() -= first;
    counts.back() -= last;
  }
  if (counts.empty() || counts.size() % pp != 0) {
    reader.fail(fmt::format("{} layers in {} chunks cannot be dealt to {} stages; change the pipeline's "
                            "degree or its layers per stage",
                            reader.model().layer_count(), counts.empty() ? chunks : std::ssize(counts), pp));
  }
  return counts;
}

void read_torchtitan_pipeline(JobReader& reader, int pp, int local_batch) {
  if (pp == 1) {
    reader.set("micro_batch", local_batch);
    reader.pass_over("*.pipeline_parallel_*");
    return;
  }
  const std::string name = parallelism_key("pipeline_parallel_schedule");
  const bool loops = !matches_any(lower_case(reader.word(name, "1F1B")), "1f1b gpipe");
  reader.set("parallel.schedule", reader.choice(name, "1F1B",
                                                {{"1F1B", "1f1b"},
                                                 {"Interleaved1F1B", "1f1b"},
                                                 {"GPipe", "gpipe"},
                                                 {"LoopedBFS", "gpipe"},
                                                 {"InterleavedZeroBubble", "zero_bubble"},
                                                 {"ZBVZeroBubble", "zb_v"},
                                                 {"DualPipeV", "zb_v"}}));
  if (same_name(reader.word(name), "DualPipeV")) {
    reader.approximate("it is simulated as ZB-V, which has the same shape but pairs no passes");
  }
  const std::vector<int> counts = torchtitan_stage_layers(reader, pp, loops);
  reader.set("parallel.virtual_stages", counts.size() / pp);
  reader.set("parallel.layers_per_stage", counts);
  if (const std::optional<int> passes = reader.whole(parallelism_key("pipeline_parallel_microbatches"))) {
    reader.set("micro_batch", local_batch / *passes);
  } else {
    reader.set("micro_batch", reader.whole(parallelism_key("pipeline_parallel_microbatch_size")).value_or(1));
  }
}

void read_torchtitan_experts(JobReader& reader) {
  const int ep = reader.whole(parallelism_key("expert_parallel_degree")).value_or(1);
  if (ep == 1) {
    reader.pass_over("*expert_* debug.moe_*");
    return;
  }
  reader.set("parallel.ep", ep);
  reader.set("parallel.expert_tp",
             reader.whole(parallelism_key("expert_tensor_parallel_degree")).value_or(1));
  reader.set("experts.dispatcher", reader.choice(parallelism_key("expert_parallel_comm_backend"), "standard",
                                                 {{"standard", "all_to_all"}, {"deepep", "deepep"}}));
  if (!reader.flag("debug.moe_force_load_balance")) {
    reader.job.assumptions.emplace_back(
        "the router spreads tokens evenly over the experts; set expert_imbalance if yours does not");
  }
}

void read_torchtitan_layout(JobReader& reader) {
  double replica = 1;
  const auto degree = [&](std::string_view name, std::string_view key) {
    const int ranks = reader.whole(parallelism_key(name)).value_or(1);
    reader.set(key, ranks);
    replica *= ranks;
    return ranks;
  };
  const int tp = degree("tensor_parallel_degree", "parallel.tp");
  const int cp = degree("context_parallel_degree", "parallel.cp");
  const int pp = degree("pipeline_parallel_degree", "parallel.pp");
  reader.set("framework.overlap.tensor",
             reader.flag(parallelism_key("enable_async_tensor_parallel")) && tp > 1);
  // Both ways pass keys and values round, but this one gathers them all at once.
  if (reader.word(parallelism_key("context_parallel_rotate_method"), "allgather") == "allgather" && cp > 1) {
    reader.approximate("keys and values are taken to pass round a ring");
  }
  const int copies = reader.whole(parallelism_key("data_parallel_replicate_degree")).value_or(1);
  const int shards =
      reader.whole(parallelism_key("data_parallel_shard_degree") + "|training.data_parallel_degree", -1)
          .value_or(-1);
  if (shards > 0) {
    reader.job.gpus = static_cast<int>(std::min(replica * copies * shards, 1e9));
  }
  const bool is_sharded = shards != 1 || cp > 1;
  reader.set("parallel.zero_stage", is_sharded ? 3 : 0);
  const std::string reshards = reader.choice(parallelism_key("fsdp_reshard_after_forward"), "default",
                                             {{"default", ""}, {"always", "true"}, {"never", "false"}});
  if (is_sharded) {
    reader.job.shard_groups = copies;
    if (!reshards.empty()) {
      reader.set("parallel.reshard_after_forward", reshards);
    }
    if (reader.flag("training.enable_cpu_offload")) {
      reader.set("offload.parameters", true);
    }
  }
  const int local_batch = reader.whole("training.local_batch_size|training.batch_size").value_or(8);
  reader.job.replica_batch = local_batch;
  read_torchtitan_pipeline(reader, pp, local_batch);
  if (const int batch = reader.whole("training.global_batch_size", -1).value_or(-1); batch >= 0) {
    reader.set("global_batch", batch);
  }
  read_torchtitan_experts(reader);
}

void read_torchtitan_precision(JobReader& reader) {
  reader.set("precision", reader.choice("training.mixed_precision_param", "bfloat16",
                                        {{"bfloat16", "bf16"}, {"float32", "fp32"}}));
  bool float8 = reader.flag("float8.enable_float8_linear");
  bool mx = false;
  for (const std::string& converters : reader.words("model.converters")) {
    for (const std::string_view converter : split(converters, ',')) {
      float8 = float8 || converter.ends_with("float8");
      mx = mx || converter.ends_with("mx");
      if (!converter.ends_with("float8") && !converter.ends_with("mx")) {
        reader.approximate(fmt::format("{} is not simulated", converter));
      }
    }
  }
  if (!float8 && !mx) {
    reader.pass_over("quantize.* float8.* mx.*");
    return;
  }
  if (reader.model().experts > 0) {
    reader.approximate("all the layers' GEMMs are taken to run in FP8, the experts' and the others'");
  }
  reader.set("precision", "fp8");
  reader.set("scaling", mx ? "mxfp8" : "current");
  reader.pass_over(mx ? "*float8.*" : "*mx.*");
  if (!mx &&
      reader.word("quantize.linear.float8.recipe_name|float8.recipe_name", "tensorwise") != "tensorwise") {
    reader.approximate("it is simulated with one scale for each tensor");
  }
}

void read_torchtitan_recomputation(JobReader& reader) {
  const std::string mode = reader.choice(
      "activation_checkpoint.mode", "selective",
      {{"none", "none"}, {"full", "full"}, {"selective", "per_operator"}, {"memory_budget", "budget"}});
  reader.set("recompute", mode == "budget" ? "per_operator" : mode);
  if (mode == "budget") {
    reader.approximate("it is simulated as recomputation per operator");
  }
  if (mode != "per_operator") {
    reader.pass_over("activation_checkpoint.selective_ac_option");
  } else if (reader.word("activation_checkpoint.selective_ac_option", "2") != "op") {
    const int every = reader.whole("activation_checkpoint.selective_ac_option", 0).value_or(2);
    reader.set("recompute", "full");
    if (every > 1) {
      reader.approximate(fmt::format("one layer in {} is recomputed, but the scenario recomputes all, which "
                                     "is slower and needs less memory",
                                     every));
    }
  }
}

TrainingJob read_torchtitan(std::string_view text, const Source& source, const JobHints& hints,
                            const Catalog& catalog) {
  JobReader reader{source, hints, catalog};
  add_toml(reader, text, source);
  for (const auto& [name, value] : hints.defines) {
    reader.define(name, value);
  }
  read_torchtitan_model(reader);
  reader.settle_model();
  reader.set("framework", "torchtitan");
  reader.set("seq_len", reader.whole("training.seq_len").value_or(2048));
  read_torchtitan_layout(reader);
  read_torchtitan_precision(reader);
  read_torchtitan_recomputation(reader);
  const std::vector<std::string> compiled = reader.words("compile.components");
  const bool has_layers = !reader.has("compile.components") || std::ranges::count(compiled, "model") > 0;
  if (reader.flag("compile.enable|training.compile")) {
    has_layers ? reader.set("framework.fused_pointwise", true)
               : reader.approximate("the layers are not compiled, so nothing is taken to be fused");
  }
  if (!matches_any(lower_case(reader.word("optimizer.name", "AdamW")), "adam adamw")) {
    reader.approximate("it is simulated as Adam");
  }
  return reader.finish(torchtitan_ignored);
}

bool is_torchtitan_config(std::string_view text) {
  constexpr std::array tables{"[job]", "[model]", "[training]", "[parallelism]", "[activation_checkpoint]"};
  constexpr std::array keys{"flavor", "_parallel_degree", "local_batch_size", "[parallelism]"};
  const auto in_text = [text](const char* part) { return holds(text, part); };
  return std::ranges::any_of(tables, in_text) && std::ranges::any_of(keys, in_text);
}

} // namespace

JobFormat torchtitan_format() {
  return {"torchtitan", is_torchtitan_config, read_torchtitan};
}

} // namespace rackcast::formats
