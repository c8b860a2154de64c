#pragma once

#include "models/catalog/hardware/precision.h"
#include "models/catalog/model_shape.h"
#include "models/catalog/software/attention_spec.h"
#include "models/catalog/software/framework_spec.h"
#include "models/catalog/software/layer_module.h"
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

/// A GEMM for each expert, a library's call that launches them all, or one kernel for all of a rank's
/// experts.
enum class ExpertGemm { separate, grouped, fused };
constexpr auto names_of(ExpertGemm /*tag*/) {
  return std::array{"separate", "grouped", "fused"};
}

/// A job's `experts` key.
struct ExpertOptions {
  std::optional<int> sms;
  bool overlap = false;
  bool shared_overlap = false;
  bool fp8_dispatch = false;
  double capacity_factor = 0;
  ExpertGemm gemm = ExpertGemm::grouped;

  void declare(Keys& keys);
};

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

  void declare(Keys& keys, const Catalog& catalog);
};

} // namespace rackcast::workload
