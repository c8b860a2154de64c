#include "validation/rows/recipe_columns.h"

#include "sim/io/strings.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace rackcast::validation {
namespace {

/// The catalog's entry that a cell names, or else `nearest`.
template <class Entry>
Entry entry_or(RowReader& reader, std::string_view column, const std::string& nearest) {
  const auto known = reader.catalog.lookup(Entry::section, reader.row.text(column));
  if (!known) {
    reader.assumptions.push_back(fmt::format("{} is empty or not in the catalog: {}", column, nearest));
  }
  return reader.catalog.get<Entry>(known.value_or(nearest));
}

void read_parallel_columns(RowReader& reader, workload::TrainConfig& config) {
  using workload::Dimension;
  const Row& row = reader.row;
  workload::Parallelism& parallel = config.parallel;
  const Keys keys = keys_of(parallel, reader.catalog);
  reader.read_keys(keys, {"tp", "pp", "cp", "ep", "context_exchange", "shard_group"});
  if (config.model.experts > 0) {
    reader.read_key(keys, "expert_tp");
  }
  if (parallel.pp > 1) {
    reader.read_key(keys, "virtual_stages", "no interleaving");
    reader.read_key(keys, "pipeline_rounds");
    // The default interleaves wherever there are virtual stages.
    if (!same_name(row.text("schedule"), "none") && !same_name(row.text("schedule"), "interleaved")) {
      reader.read_key(keys, "schedule");
    }
    if (row.has("stage_layers")) {
      set_key(keys, "layers_per_stage", reader.words("stage_layers"));
    }
  }
  if (parallel.tp > 1) {
    reader.read_key(keys, "sequence_parallel", "on");
  }
  if (row.get_or("dp_outermost", false)) {
    parallel.rank_order = {Dimension::tp, Dimension::cp, Dimension::pp, Dimension::dp};
  }
  reader.read_key(keys, "zero_stage", "the framework's");
  if (parallel.zero_stage == 3) {
    reader.read_key(keys, "reshard_after_forward");
  }
}

void read_framework_columns(RowReader& reader, catalog::FrameworkSpec& framework) {
  const Row& row = reader.row;
  framework = entry_or<catalog::FrameworkSpec>(reader, "framework", "megatron-core");
  reader.read(framework.overlap.tensor, "tp_overlap", "the framework's");
  reader.read(framework.overlap.gradients, "grad_overlap");
  reader.read(framework.overlap.parameters, "param_overlap");
  reader.read(framework.overlap.pipeline, "pipeline_overlap");
  if (row.has("grad_dtype")) {
    framework.fp32_gradients = framework.fp32_reduction = row.get<Precision>("grad_dtype") == Precision::fp32;
  }
  if (row.has("cuda_graphs")) {
    const bool scope = std::ranges::any_of(names_of(catalog::CudaGraphs{}), [&row](const char* name) {
      return same_name(row.text("cuda_graphs"), name);
    });
    set_key(keys_of(framework, reader.catalog), "cuda_graphs",
            scope ? row.cell("cuda_graphs") : reader.words("cuda_graphs"));
  }
  framework.fused_pointwise = row.get_or("compiled", false) || framework.fused_pointwise;
  framework.compiles_fp8 = framework.compiles_fp8 && !row.has("compiled");
}

void read_expert_columns(RowReader& reader, int ep, workload::ExpertOptions& experts) {
  using workload::ExpertGemm;
  const Row& row = reader.row;
  const Keys keys = keys_of(experts, reader.catalog);
  experts.dispatcher = entry_or<catalog::DispatcherSpec>(reader, "dispatcher", "all_to_all");
  if (!experts.dispatcher.is_nccl()) {
    reader.read_as(keys, "sms", "dispatcher_sms", "the dispatcher's");
  }
  if (ep > 1) {
    reader.read_as(keys, "overlap", "a2a_overlap");
    reader.read_as(keys, "shared_overlap", "shared_expert_overlap");
  }
  if (experts.overlap && std::exchange(experts.shared_overlap, false)) {
    reader.assumptions.emplace_back("a2a_overlap and shared_expert_overlap are both on: the first alone");
  }
  reader.read_key(keys, "capacity_factor");
  if (row.has("grouped_gemm")) {
    experts.gemm = same_name(row.text("grouped_gemm"), "fused") ? ExpertGemm::fused
                   : row.get<bool>("grouped_gemm")              ? ExpertGemm::grouped
                                                                : ExpertGemm::separate;
  }
  if (experts.capacity_factor == 0 && !row.get_or("balanced_routing", false)) {
    reader.assumptions.emplace_back("the imbalance of real routing is not recorded: even loads");
  }
}

void read_memory_columns(RowReader& reader, const Keys& keys, workload::TrainConfig& config) {
  using Modules = Value<std::vector<catalog::Module>>;
  const Row& row = reader.row;
  reader.read_key(keys, "recompute", "none");
  if (config.recompute == workload::Recompute::selective && row.has("recompute_modules")) {
    config.recomputed_parts = Modules::read(reader.words("recompute_modules"), {});
  }
  const double layers = config.model.layer_count();
  config.host.activations = row.get_or("offload_layers", 0, {0, layers}) / layers;
  if (row.has("offload_modules")) {
    config.host.offloaded_parts = Modules::read(reader.words("offload_modules"), {});
  }
  if (row.get_or("optimizer_offload", false)) {
    config.host.optimizer = 1;
    config.host.update = workload::UpdatePlace::gpu;
  }
}

} // namespace

void read_recipe_columns(RowReader& reader, workload::TrainConfig& config) {
  const Keys keys = keys_of(config, reader.catalog);
  read_parallel_columns(reader, config);
  read_framework_columns(reader, config.framework);
  if (config.model.experts > 0) {
    read_expert_columns(reader, config.parallel.ep, config.experts);
  }
  if (reader.catalog.lookup(catalog::AttentionSpec::section, reader.row.text("attention"))) {
    reader.read_key(keys, "attention");
  } else {
    reader.assumptions.emplace_back("attention is empty or not in the catalog: the usual kernels on the GPU");
  }
  reader.read_key(keys, "precision", "bf16");
  if (config.quantised()) {
    reader.read_as(keys, "scaling", "fp8_recipe");
    reader.read_key(keys, "fp8_attention");
  }
  reader.read_key(keys, "optimizer");
  read_memory_columns(reader, keys, config);
}

} // namespace rackcast::validation
