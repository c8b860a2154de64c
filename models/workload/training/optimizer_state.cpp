#include "models/workload/training/optimizer_state.h"

#include "sim/arithmetic.h"

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>

namespace rackcast::workload {
namespace {

double elements_of(const Unit::Matrices& matrices) {
  return 1.0 * matrices.rows * matrices.columns;
}

/// Muon needs each matrix whole, so matrices are dealt to the `shards` in turn, from the largest. The first
/// rank gets the most. Adds its matrices to `own`, and returns the parameters of all.
double deal_matrices(std::span<const Unit* const> units, bool expert, std::int64_t shards,
                     std::vector<Unit::Matrices>& own) {
  struct Kind {
    Unit::Matrices shape{};
    std::int64_t count = 0;
  };
  std::map<std::tuple<double, std::int64_t, int, int>, Kind, std::greater<>> by_size;
  for (const Unit* unit : units) {
    for (const Unit::Matrices& each : unit->matrices) {
      if (each.expert == expert) {
        Kind& kind = by_size[{elements_of(each), each.rows, each.row_parts, each.column_parts}];
        kind = {each, kind.count + each.count};
      }
    }
  }
  double parameters = 0;
  std::int64_t dealt = 0;
  for (auto& [size, kind] : by_size) {
    parameters += elements_of(kind.shape) * kind.count;
    kind.shape.count = static_cast<int>(ceil_div(dealt + kind.count, shards) - ceil_div(dealt, shards));
    dealt += kind.count;
    if (kind.shape.count > 0) {
      own.push_back(kind.shape);
    }
  }
  return parameters;
}

/// The two copies of a mirrored chunk sum their gradients in any case, so the distributed optimizer divides
/// its state between them too.
int mirror_shards(const TrainLayout& layout) {
  return layout.schedule.mirrored && (layout.zero_stage == 1 || layout.zero_stage == 2) ? 2 : 1;
}

void share_out_matrices(const TrainLayout& layout, std::span<const Unit* const> units,
                        OptimizerState& state) {
  const std::int64_t copies = mirror_shards(layout);
  const Parameters all{deal_matrices(units, false, copies * layout.dense.shards, state.matrices),
                       deal_matrices(units, true, copies * layout.expert.shards, state.matrices)};
  state.elementwise = std::max(0.0, state.elementwise - owned_parameters(all, layout) / copies);
  if (layout.zero_stage == 3) {
    // The state stays evenly sharded, and a matrix visits its rank for the update.
    state.in_matrices = owned_parameters(all, layout);
    return;
  }
  for (const Unit::Matrices& matrices : state.matrices) {
    state.in_matrices += elements_of(matrices) * matrices.count;
  }
}

} // namespace

OptimizerState optimizer_state(const TrainConfig& config, const TrainLayout& layout,
                               std::span<const Unit* const> units, const WeightCounts& weights) {
  const bool all_on_host = offloads_parameters(config, layout);
  OptimizerState state{.elementwise = owned_parameters(weights.trained, layout) / mirror_shards(layout),
                       .on_host = all_on_host ? 1 : config.host.optimizer};
  state.updated_on_host = all_on_host || (state.on_host > 0 && config.host.update == UpdatePlace::host);
  if (config.optimizer == Optimizer::muon) {
    if (state.updated_on_host) {
      throw BadSetting("offload",
                       "Muon's GEMMs need a GPU; offload only the optimizer, with offload.update: gpu");
    }
    share_out_matrices(layout, units, state);
  }

  // Adam and LAMB keep two moments. Muon keeps one, in FP32.
  const double moment = config.framework.fp32_moments ? 4 : 2;
  state.moment_bytes = 2 * moment * state.elementwise + 4 * state.in_matrices;
  // A bf16 weight is the upper half of its master, so Adam may keep only the lower half.
  const bool halved = config.framework.master_remainders && config.precision == Precision::bf16 &&
                      config.optimizer == Optimizer::adam && layout.zero_stage < 3;
  if (config.activation_bytes() < master_weight_bytes) {
    state.master_bytes = state.parameters() * (halved ? master_weight_bytes / 2 : master_weight_bytes);
  }
  return state;
}

} // namespace rackcast::workload
