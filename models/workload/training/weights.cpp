#include "models/workload/training/weights.h"

#include <algorithm>

namespace rackcast::workload {
namespace {

/// The scales' bytes for each weight.
double weight_scale_bytes(Scaling scaling) {
  switch (scaling) {
  case Scaling::blockwise:
    return 4.0 / (128 * 128);
  case Scaling::mxfp8:
    return 1.0 / 32;
  case Scaling::nvfp4:
    return 1.0 / 16;
  default:
    return 0;
  }
}

} // namespace

void WeightCounts::add(const Unit& unit) {
  const double in_experts = std::min(unit.quantised_parameters, unit.parameters.expert);
  const Parameters narrow{unit.quantised_parameters - in_experts, in_experts};
  const auto not_frozen = [&unit](Parameters whole) {
    return Parameters{std::max(0.0, whole.dense - unit.frozen.dense),
                      std::max(0.0, whole.expert - unit.frozen.expert)};
  };
  all += unit.parameters;
  trained += not_frozen(unit.parameters);
  frozen += unit.frozen;
  quantised += narrow;
  trained_quantised += not_frozen(narrow);
}

double owned_parameters(Parameters parameters, const TrainLayout& layout) {
  return parameters.dense / layout.dense.shards + parameters.expert / layout.expert.shards;
}

WeightFormat::WeightFormat(const TrainConfig& config, const TrainLayout& layout, const GpuSpec& gpu)
    : wide_bytes_(config.activation_bytes()),
      stored_narrow_(config.quantised() && config.framework.fp8_parameters) {
  const Scaling scaling = config.scaling_or_default();
  narrow_bytes_ = element_bytes(config.precision) + weight_scale_bytes(scaling);
  // MXFP8's two copies cannot be made from one another, so the distributed optimizer gathers 16 bits and
  // casts them twice. FSDP gathers the one copy that a pass needs.
  travels_narrow_ = stored_narrow_ && (scaling != Scaling::mxfp8 || layout.zero_stage == 3);
  needs_transpose_ = narrow_layouts(scaling, gpu) > 1;
}

double WeightFormat::sent_bytes(double count, double quantised) const {
  return count * wide_bytes_ - (travels_narrow_ ? quantised * (wide_bytes_ - narrow_bytes_) : 0);
}

double WeightFormat::held_bytes(double count, double quantised) const {
  return (stored_narrow_ ? count - quantised : count) * wide_bytes_ +
         quantised * narrow_bytes_ * (needs_transpose_ ? 2 : 1);
}

} // namespace rackcast::workload
