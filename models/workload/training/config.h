#pragma once

#include "models/catalog/hardware/gpu_spec.h"
#include "models/catalog/model_shape.h"
#include "models/catalog/software/attention_spec.h"
#include "models/catalog/software/framework_spec.h"
#include "models/catalog/software/layer_module.h"
#include "models/workload/layers/expert_options.h"
#include "models/workload/training/host/host_use.h"
#include "models/workload/training/optimizer.h"
#include "models/workload/training/parallelism.h"

namespace rackcast::workload {

enum class Recompute { none, selective, per_operator, full };
constexpr auto names_of(Recompute /*tag*/) {
  return std::array{"none", "selective", "per_operator", "full"};
}
/// `true` is not among them, since it could mean either kind.
constexpr auto other_names_of(Recompute /*tag*/) {
  return std::array{std::pair{"false", Recompute::none}, std::pair{"no", Recompute::none},
                    std::pair{"off", Recompute::none}};
}

/// How narrow values are scaled: by tensor, from earlier steps' maxima or the present one, or by block.
enum class Scaling { delayed, current, blockwise, mxfp8, nvfp4 };
constexpr auto names_of(Scaling /*tag*/) {
  return std::array{"delayed", "current", "blockwise", "mxfp8", "nvfp4"};
}

/// The copies of a narrow operand that its two GEMMs need. A block's scale holds in one direction only.
inline int narrow_layouts(Scaling scaling, const GpuSpec& gpu) {
  const bool per_tensor = scaling == Scaling::delayed || scaling == Scaling::current;
  return per_tensor && gpu.generation.fp8_any_layout ? 1 : 2;
}

struct TrainConfig {
  catalog::ModelShape model;
  catalog::FrameworkSpec framework;
  catalog::AttentionSpec attention;
  Precision precision = Precision::bf16;
  std::optional<int> seq_len;
  std::optional<int> global_batch;
  int micro_batch = 1;
  Parallelism parallel;
  Recompute recompute = Recompute::none;
  /// What `selective` recomputes, if not what the framework means by it.
  std::vector<catalog::Module> recomputed_parts;
  std::optional<Scaling> scaling;
  bool fp8_attention = false;
  ExpertOptions experts;
  double expert_imbalance = 1;
  Optimizer optimizer = Optimizer::adam;
  /// Zero where all weights are trained.
  int lora_rank = 0;
  int steps = 1;
  HostUse host;
  /// What the user wrote under `framework`.
  Node framework_source;

  /// Of activations and of everything but the layers' GEMMs.
  [[nodiscard]] Precision base_precision() const { return quantised() ? Precision::bf16 : precision; }
  /// Whether the layers' GEMMs take operands cast to 8 bits or fewer.
  [[nodiscard]] bool quantised() const { return element_bytes(precision) < 2; }
  [[nodiscard]] double activation_bytes() const { return element_bytes(base_precision()); }
  [[nodiscard]] double gradient_bytes() const { return framework.fp32_gradients ? 4 : activation_bytes(); }

  [[nodiscard]] bool fuses_pointwise() const {
    return framework.fused_pointwise || (framework.compiles_fp8 && quantised());
  }
  [[nodiscard]] Scaling scaling_or_default() const {
    return scaling.value_or(precision == Precision::fp4 ? Scaling::nvfp4 : Scaling::delayed);
  }
  [[nodiscard]] bool recomputes_per_operator() const {
    return recompute == Recompute::per_operator ||
           (recompute == Recompute::selective && recomputed_parts.empty() &&
            framework.selective_per_operator);
  }
  /// `experts`, with the framework's choice where it makes none.
  [[nodiscard]] ExpertOptions expert_options() const;
  /// What `selective` comes to, unless the layers are recomputed per operator.
  [[nodiscard]] catalog::ModuleSet parts_recomputed() const;

  void declare(Keys& keys, const Catalog& catalog);
};

} // namespace rackcast::workload
