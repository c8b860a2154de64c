#include "models/workload/training/optimizer_step.h"

#include "models/workload/training/data_parallel.h"
#include "models/workload/training/roles.h"
#include "sim/arithmetic.h"

#include <algorithm>

namespace rackcast::workload {
namespace {

// Bytes of memory traffic for each parameter.
constexpr double unfused_adam_traffic = 64;
/// Beyond Adam's: LAMB stores its update, reads it and the weight for their norms, and reads both to apply
/// it.
constexpr double lamb_extra_traffic = 4 + 2 * 8;
/// Muon's momentum is normalised in FP32, cast to bf16 and back, and scaled.
constexpr double muon_cast_traffic = 12 + 6 + 6 + 8;

constexpr int newton_schulz_steps = 5;

} // namespace

void OptimizerStep::stream(Block& block, double bytes) const {
  if (bytes > 0) {
    block.push_back(ops_.pointwise(bytes));
  }
}

Block OptimizerStep::clip() const {
  const TrainLayout& layout = ops_.layout();
  Block block;
  if (!offloads_parameters(ops_.config(), layout)) {
    stream(block, state_.parameters() * ops_.config().gradient_bytes());
  }
  if (layout.gpus() > 1 && !layout.schedule.overlaps_steps) {
    block.push_back(ops_.collective(role::world, collective::CollectiveOp::all_reduce, 4, Account::data));
    block.back().idle_account = layout.pp > 1 ? Account::bubble : Account::data;
  }
  return block;
}

/// Tensor-parallel ranks gather a matrix and each orthogonalise all of it, as Megatron does by default. With
/// X the matrix turned to be wide, a Newton-Schulz step finds A = X X', then A A, and multiplies X by their
/// mix.
void OptimizerStep::orthogonalise(Block& block, const Unit::Matrices& matrices) const {
  const std::int64_t rows = matrices.rows * matrices.row_parts;
  const std::int64_t columns = matrices.columns * matrices.column_parts;
  const std::int64_t narrow = std::min(rows, columns);
  const std::int64_t wide = std::max(rows, columns);
  const Precision precision =
      ops_.gpu().peak_flops(Precision::bf16) > 0 ? Precision::bf16 : ops_.config().base_precision();

  // Each matrix has its own kernels. Past this many they are batched, which bounds the program's size.
  constexpr int most_turns = 256;
  const int at_once = ceil_div(matrices.count, most_turns);
  for (const auto& [batch, turns] :
       {std::pair{at_once, matrices.count / at_once}, std::pair{matrices.count % at_once, 1}}) {
    if (batch == 0) {
      continue;
    }
    const double elements = 1.0 * rows * columns * batch;
    Block turn;
    if (matrices.row_parts * matrices.column_parts > 1) {
      turn.push_back(ops_.collective(matrices.expert ? role::expert_tensor : role::tensor,
                                     collective::CollectiveOp::all_gather, 4 * elements, Account::tensor));
    }
    stream(turn, elements * muon_cast_traffic);
    const auto product = [&, count = batch](std::int64_t n, std::int64_t k) {
      return ops_.gemm({.m = narrow, .n = n, .k = k, .batch = count, .precision = precision});
    };
    const Block step{product(narrow, wide), product(narrow, narrow), product(wide, narrow)};
    for (int i = 0; i < newton_schulz_steps; ++i) {
      turn.insert(turn.end(), step.begin(), step.end());
    }
    for (int i = 0; i < turns; ++i) {
      block.insert(block.end(), turn.begin(), turn.end());
    }
  }
}

/// Under ZeRO-3, the shards of Muon's matrices go to the ranks that orthogonalise them, or back, in 16 bits.
void OptimizerStep::exchange_matrices(Block& block) const {
  const TrainLayout& layout = ops_.layout();
  Parameters own;
  for (const Unit::Matrices& matrices : state_.matrices) {
    (matrices.expert ? own.expert : own.dense) += 1.0 * matrices.rows * matrices.columns * matrices.count;
  }
  const auto exchange = [&](Slot slot, int shards, double parameters) {
    if (layout.zero_stage == 3 && shards > 1 && parameters > 0) {
      block.push_back(
          ops_.collective(slot, collective::CollectiveOp::all_to_all, 2 * parameters, Account::data));
    }
  };
  exchange(role::shard, layout.dense.shards, own.dense);
  exchange(role::expert_shard, layout.expert.shards, own.expert);
}

/// LAMB needs two norms of every tensor, whose parts lie on all of its shards.
void OptimizerStep::sum_norms(Block& block) const {
  constexpr double norms_bytes = 4096;
  if (ops_.layout().dense.shards > 1) {
    block.push_back(
        ops_.collective(role::shard, collective::CollectiveOp::all_reduce, norms_bytes, Account::data));
  }
}

Block OptimizerStep::update() const {
  const TrainConfig& config = ops_.config();
  Block block;
  if (offloads_parameters(config, ops_.layout())) {
    return block;
  }
  exchange_matrices(block);
  for (const Unit::Matrices& matrices : state_.matrices) {
    orthogonalise(block, matrices);
  }
  exchange_matrices(block);

  // A fused update reads and writes its state once. Every update also scales a gradient, reads it again and
  // leaves a working weight.
  const double gradient = config.gradient_bytes();
  const double master =
      state_.master_bytes > 0 ? state_.master_bytes : state_.parameters() * master_weight_bytes;
  double bytes = config.fuses_pointwise() ? 2 * (state_.moment_bytes + master)
                                          : state_.parameters() * unfused_adam_traffic;
  bytes += state_.parameters() * (3 * gradient + config.activation_bytes());
  if (config.optimizer == Optimizer::lamb) {
    bytes += state_.parameters() * lamb_extra_traffic;
    sum_norms(block);
  }
  const double cleared = shard_schedule(config, ops_.layout()).reduces_each_pass ? state_.parameters()
                                                                                 : weights_.trained.total();
  stream(block, bytes * (state_.updated_on_host ? 1 - state_.on_host : 1) + cleared * gradient);
  return block;
}

Block OptimizerStep::quantise() const {
  const TrainLayout& layout = ops_.layout();
  const WeightFormat format{ops_.config(), layout, ops_.gpu()};
  const bool whole = layout.zero_stage < 3 ||
                     shard_schedule(ops_.config(), layout).gather == ShardSchedule::Gather::each_step;
  // Frozen weights that are stored narrow never change, but those that are not are cast afresh each step.
  const Parameters changed =
      ops_.config().framework.fp8_parameters ? weights_.trained_quantised : weights_.quantised;
  Block block;
  if (changed.total() == 0 || (!format.travels_narrow() && !whole)) {
    return block;
  }
  const double cast = format.travels_narrow() ? owned_parameters(changed, layout) : changed.total();
  block.push_back(ops_.cast(cast));
  if (whole && format.needs_transpose()) {
    stream(block, 2 * format.narrow_bytes() * (changed.total() - cast));
  }
  return block;
}

} // namespace rackcast::workload
