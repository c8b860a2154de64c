#pragma once

#include "models/workload/training/model_units.h"
#include "tests/support/checks.h"

namespace rackcast::workload {

inline constexpr int tokens = 512;
inline constexpr double hidden = 256;
inline constexpr double vocab = 1024;

/// Four layers, each with 8 heads of 32 and a gated MLP of 512. `more` is further keys of the model.
inline std::string small_model(const std::string& more) {
  return "{layers: 4, hidden: 256, heads: 8, ffn_hidden: 512, vocab: 1024, gated_mlp: true, seq_len: 512" +
         more + "}";
}
inline const std::string grouped_queries = small_model(", kv_heads: 2");
inline const std::string with_experts =
    small_model(", experts: 8, top_k: 2, expert_ffn_hidden: 64, shared_ffn_hidden: 128, dense_layers: 1");
inline const std::string with_latent =
    small_model(", latent: {kv_rank: 64, query_rank: 96, rope_dim: 16, value_dim: 32}");

inline const Catalog& builtin() {
  static const Catalog catalog;
  return catalog;
}

inline const GpuSpec& h100() {
  static const auto gpu = builtin().get<GpuSpec>("h100-sxm5");
  return gpu;
}

template <class Config>
Config job_of(const std::string& yaml) {
  Config config;
  Keys keys;
  config.declare(keys, builtin());
  keys.read(parse_yaml("{" + yaml + "}", {"job.yaml", {}}));
  return config;
}

inline double gemm_flops(const gpu::Kernel& kernel) {
  const auto* gemm = std::get_if<gpu::Gemm>(&kernel);
  return gemm == nullptr ? 0 : 2.0 * gemm->batch * gemm->m * gemm->n * gemm->k;
}

/// A model as one rank of a training job runs it.
struct Trained {
  explicit Trained(const std::string& yaml, int gpus = 1, std::span<const PartKind> parts = part_kinds())
      : config(job_of<TrainConfig>(yaml)) {
    Warnings ignored;
    config.attention = builtin().get<catalog::AttentionSpec>("flash2");
    layout = resolve_layout(config, gpus, ignored);
    model =
        write_model({script, config, layout, h100(), false}, list_layers(config.model, parts), nullptr, 1);
  }

  [[nodiscard]] std::vector<const Unit*> units() const { return model.in_chunk(layout, 0); }
  [[nodiscard]] double flops_of(const Block& block) const {
    double flops = 0;
    for (const Op& op : block) {
      flops += op.kind == Op::Kind::kernel ? gemm_flops(script.kernels[op.index].kernel()) : 0;
    }
    return flops;
  }

  TrainConfig config;
  TrainLayout layout;
  Script script;
  ModelUnits model;
};

} // namespace rackcast::workload
