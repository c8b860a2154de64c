#include "models/workload/training/stage_state.h"

#include "models/workload/training/memory.h"
#include "models/workload/training/optimizer_step.h"

#include <algorithm>
#include <iterator>

namespace rackcast::workload {
namespace {

HostOps host_ops_of(const OpMaker& ops, const ModelUnits& model, int stage) {
  const MemoryUse use = ops.config().host.unified_memory
                            ? stage_memory(ops.config(), ops.layout(), model, ops.gpu(), stage)
                            : MemoryUse{};
  return {ops, stage, paged_bytes(ops.config(), use, ops.gpu()), use.optimizer};
}

} // namespace

StageState::StageState(const OpMaker& ops, const ModelUnits& model, int stage)
    : ops_(ops), config_(ops.config()), layout_(ops.layout()), schedule_(shard_schedule(config_, layout_)),
      data_(ops), host_(host_ops_of(ops, model, stage)),
      tied_parameters_(config_.lora_rank == 0 && layout_.output_stage() > 0 &&
                               (stage == 0 || stage == layout_.output_stage())
                           ? model.input.tied_parameters
                           : 0) {
  std::vector<const Unit*> all;
  for (const int number : layout_.chunks_on(stage)) {
    Chunk& chunk = chunks_.emplace_back();
    chunk.units = model.in_chunk(layout_, number);
    chunk.offloaded = offloaded_activations(config_, layout_, number, chunk.units);
    chunk.buckets = data_.buckets(chunk.units, number);
    for (std::size_t bucket = 0; bucket < chunk.buckets.size(); ++bucket) {
      chunk.bucket_of.insert(chunk.bucket_of.end(), chunk.buckets[bucket].units.size(), bucket);
    }
    for (const Unit* unit : chunk.units) {
      all.push_back(unit);
      weights_.add(*unit);
    }
  }
  optimizer_ = optimizer_state(config_, layout_, all, weights_);
  write_prologue();
}

Block StageState::gather(const WeightCounts& weights) const {
  Block block = host_.fetch_shard(weights, data_.format());
  std::ranges::copy(data_.gather(weights), std::back_inserter(block));
  return block;
}

Block StageState::reduce(const WeightCounts& weights, bool end_of_step) const {
  Block block = data_.reduce(weights, end_of_step);
  std::ranges::copy(host_.store_gradients(weights), std::back_inserter(block));
  return block;
}

/// In a steady step, the weights that the last one updated are gathered beside the first forward pass.
void StageState::write_prologue() {
  BlockWriter block;
  host_.begin_step(block);
  if (ops_.overheads()) {
    // A step that is one graph reads nothing back, so the host's work runs beside it.
    const bool captured = config_.framework.cuda_graphs == catalog::CudaGraphs::full;
    const Op overhead = ops_.script().delay(config_.framework.step_overhead);
    block.add(captured ? on_stream(role::input_stream, overhead) : overhead);
  }
  block.add(OptimizerStep{ops_, weights_, optimizer_}.quantise());
  std::vector<std::pair<Chunk*, BlockWriter::Mark>> marks;
  if (schedule_.gather == ShardSchedule::Gather::each_step && config_.framework.overlap.parameters) {
    for (Chunk& chunk : chunks_) {
      for (const DataParallel::Bucket& bucket : chunk.buckets) {
        block.add(gather(bucket.weights));
        marks.emplace_back(&chunk, block.mark(role::data_stream));
      }
    }
  }
  if (block.mark(role::data_stream).issued > 0) {
    for (const auto& [chunk, mark] : marks) {
      chunk->gathered.push_back(block.wait(mark, Account::data));
    }
  }
  prologue_ = block.block();
}

Block StageState::sum_between_stages() const {
  const bool mirrored = layout_.schedule.mirrored;
  const double owned = owned_parameters(mirrored ? weights_.trained : Parameters{tied_parameters_}, layout_);
  if (owned == 0) {
    return {};
  }
  Op sum = ops_.collective(mirrored ? role::mirror : role::embedding, collective::CollectiveOp::all_reduce,
                           owned * config_.gradient_bytes(), Account::pipeline);
  sum.idle_account = Account::bubble;
  return {sum};
}

Block StageState::epilogue() const {
  BlockWriter block;
  if (!schedule_.reduces_each_pass && !config_.framework.overlap.gradients) {
    block.add(reduce(weights_, true));
  }
  block.add(DataParallel::await);
  host_.await_gradients(block);
  if (!layout_.schedule.overlaps_steps) {
    block.add(sum_between_stages());
  }

  const OptimizerStep optimizer{ops_, weights_, optimizer_};
  block.add(optimizer.clip());
  host_.begin_update(block, optimizer_);
  block.add(optimizer.update());
  host_.end_update(block, optimizer_);
  if (schedule_.gather == ShardSchedule::Gather::each_step && !config_.framework.overlap.parameters) {
    block.add(gather(weights_));
    block.add(DataParallel::await);
  }
  host_.end_step(block);
  return block.block();
}

StageState::Traffic::Traffic(const StageState& state, BlockWriter& block, std::size_t chunk, PassKind kind,
                             bool at_edge)
    : state_(state), block_(block), chunk_(chunk), kind_(kind), at_edge_(at_edge),
      copies_(state.units(chunk).size()) {
  if (kind != PassKind::weight_gradient) {
    state.host_.begin_pass(block, kind == PassKind::forward, chunk);
  }
}

/// Waits for the weights of the bucket that is about to run, and fetches those of the next.
void StageState::Traffic::fetch_weights(std::size_t bucket) {
  const std::vector<DataParallel::Bucket>& buckets = state_.chunks_[chunk_].buckets;
  const WeightCounts& weights = buckets[bucket].weights;
  const Block own = state_.gather(weights);
  if (!fetched_) {
    block_.add(own);
    fetched_ = block_.mark(role::data_stream);
  }
  if (!own.empty()) {
    block_.add(block_.wait(*fetched_, Account::data));
  }
  fetched_.reset();
  const bool forward = kind_ == PassKind::forward;
  if (state_.config_.framework.overlap.parameters && (forward ? bucket + 1 < buckets.size() : bucket > 0)) {
    block_.add(state_.gather(buckets[forward ? bucket + 1 : bucket - 1].weights));
    fetched_ = block_.mark(role::data_stream);
  }
  // Weights that arrive in 16 bits are cast once for a micro-batch's two passes.
  if (forward && weights.quantised.total() > 0 && !state_.data_.format().travels_narrow()) {
    block_.add(state_.ops_.cast(weights.quantised.total()));
  }
}

/// Weights and offloaded activations are fetched for the input's gradient, and not again for the weights'.
void StageState::Traffic::before(std::size_t unit) {
  if (kind_ == PassKind::weight_gradient) {
    return;
  }
  const Chunk& chunk = state_.chunks_[chunk_];
  const std::size_t bucket = chunk.bucket_of[unit];
  const bool opens_bucket = unit == 0 || chunk.bucket_of[unit - 1] != bucket;
  const ShardSchedule::Gather when = state_.schedule_.gather;
  if (when == ShardSchedule::Gather::each_pass ||
      (when == ShardSchedule::Gather::each_forward_pass && kind_ == PassKind::forward)) {
    fetch_weights(bucket);
  } else if (kind_ == PassKind::forward && at_edge_ && opens_bucket && !chunk.gathered.empty()) {
    block_.add(chunk.gathered[bucket]);
  }
  if (kind_ != PassKind::forward) {
    state_.host_.before_backward(block_, chunk.offloaded, unit, copies_);
  }
}

void StageState::Traffic::after(std::size_t unit) {
  const Chunk& chunk = state_.chunks_[chunk_];
  if (kind_ == PassKind::forward) {
    return state_.host_.after_forward(block_, chunk.offloaded, unit, copies_);
  }
  const std::size_t bucket = chunk.bucket_of[unit];
  const bool fills_bucket = unit == 0 || chunk.bucket_of[unit - 1] != bucket;
  const bool overlapped = state_.config_.framework.overlap.gradients;
  if (kind_ != PassKind::input_gradient && fills_bucket &&
      (state_.schedule_.reduces_each_pass || (at_edge_ && overlapped))) {
    const Block reduce = state_.reduce(chunk.buckets[bucket].weights, at_edge_);
    block_.add(reduce);
    if (!reduce.empty() && !overlapped) {
      block_.add(DataParallel::await);
    }
  }
}

void StageState::Traffic::finish() {
  if (kind_ != PassKind::forward && state_.schedule_.reduces_each_pass &&
      block_.mark(role::data_stream).issued > 0) {
    block_.add(DataParallel::await);
    state_.host_.await_gradients(block_);
  }
}

} // namespace rackcast::workload
