#include "models/workload/training/stage_state.h"

#include "models/workload/training/memory.h"

namespace rackcast::workload {
namespace {

HostOps host_ops_of(const OpMaker& ops, const ModelUnits& model, int stage) {
  const MemoryUse use =
      ops.config().host.unified_memory ? stage_memory(ops.config(), ops.layout(), model, stage) : MemoryUse{};
  return {ops, stage, paged_bytes(ops.config(), use, ops.gpu()), use.optimizer};
}

} // namespace

StageState::StageState(const OpMaker& ops, const ModelUnits& model, int stage)
    : ops_(ops), config_(ops.config()), layout_(ops.layout()), data_(ops),
      host_(host_ops_of(ops, model, stage)),
      tied_parameters_(layout_.output_stage() > 0 && (stage == 0 || stage == layout_.output_stage())
                           ? model.input.tied_parameters
                           : 0) {
  for (const int number : layout_.chunks_on(stage)) {
    Chunk& chunk = chunks_.emplace_back();
    chunk.units = model.in_chunk(layout_, number);
    chunk.offloaded = offloaded_activations(config_, layout_, number, chunk.units);
    chunk.buckets = data_.buckets(chunk.units);
    for (std::size_t bucket = 0; bucket < chunk.buckets.size(); ++bucket) {
      chunk.bucket_of.insert(chunk.bucket_of.end(), chunk.buckets[bucket].units.size(), bucket);
    }
    for (const Unit* unit : chunk.units) {
      parameters_ += unit->parameters;
      quantised_parameters_ += unit->quantised_parameters;
    }
  }
  write_prologue();
}

/// In a steady step, the weights that the last one updated are gathered beside the first forward pass.
void StageState::write_prologue() {
  BlockWriter block;
  host_.begin_step(block);
  if (ops_.overheads()) {
    block.add(ops_.script().delay(config_.framework.step_overhead));
  }
  if (quantised_parameters_ > 0) {
    block.add(ops_.cast(quantised_parameters_));
  }
  std::vector<std::pair<Chunk*, BlockWriter::Mark>> marks;
  if (data_.gathers_once() && config_.framework.overlap.parameters) {
    for (Chunk& chunk : chunks_) {
      for (const DataParallel::Bucket& bucket : chunk.buckets) {
        block.add(data_.gather(bucket.parameters));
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

Block StageState::epilogue() const {
  const double gradient = config_.gradient_bytes();
  const auto all_reduce = [&](Slot slot, double bytes, Account account) {
    Op call = ops_.collective(slot, collective::CollectiveOp::all_reduce, bytes, account);
    call.idle_account = layout_.pp > 1 ? Account::bubble : account;
    return call;
  };

  BlockWriter block;
  if (!data_.reduces_each_pass() && !config_.framework.overlap.gradients) {
    block.add(data_.reduce(parameters_, true));
  }
  block.add(DataParallel::await);
  if (tied_parameters_ > 0) {
    block.add(all_reduce(role::embedding, owned_parameters({tied_parameters_}, layout_) * gradient,
                         Account::pipeline));
  }

  // Clipping needs the norm of all gradients, so every rank waits here for the last.
  const double owned = owned_parameters(parameters_, layout_);
  block.add(ops_.pointwise(owned * gradient));
  if (layout_.gpus() > 1) {
    block.add(all_reduce(role::world, 4, Account::data));
  }

  // The update scales a gradient, reads it again and leaves a working weight. Gradients are then cleared.
  constexpr double unfused_adam_traffic = 64;
  const double update = (config_.framework.fused_pointwise ? fused_adam_traffic : unfused_adam_traffic) +
                        3 * gradient + config_.activation_bytes();
  const double cleared = data_.reduces_each_pass() ? owned : parameters_.total();
  host_.begin_update(block, owned);
  block.add(ops_.pointwise(owned * (1 - config_.host.optimizer) * update + cleared * gradient));
  host_.end_update(block);
  if (data_.gathers_once() && !config_.framework.overlap.parameters) {
    block.add(data_.gather(parameters_));
    block.add(DataParallel::await);
  }
  host_.end_step(block);
  return block.block();
}

StageState::Traffic::Traffic(const StageState& state, BlockWriter& block, std::size_t chunk, PassKind kind,
                             bool at_edge)
    : state_(state), block_(block), chunk_(chunk), kind_(kind), at_edge_(at_edge) {
  if (kind != PassKind::weight_gradient) {
    state.host_.begin_pass(block, kind == PassKind::forward, chunk);
  }
}

/// Under ZeRO-3, waits for the weights of the bucket that is about to run, and fetches those of the next.
void StageState::Traffic::fetch_weights(std::size_t bucket) {
  const std::vector<DataParallel::Bucket>& buckets = state_.chunks_[chunk_].buckets;
  const Block own = state_.data_.gather(buckets[bucket].parameters);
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
    block_.add(state_.data_.gather(buckets[forward ? bucket + 1 : bucket - 1].parameters));
    fetched_ = block_.mark(role::data_stream);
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
  if (state_.layout_.zero_stage == 3) {
    fetch_weights(bucket);
  } else if (kind_ == PassKind::forward && at_edge_ && opens_bucket && !chunk.gathered.empty()) {
    block_.add(chunk.gathered[bucket]);
  }
  if (kind_ != PassKind::forward) {
    state_.host_.before_backward(block_, chunk.offloaded, unit);
  }
}

void StageState::Traffic::after(std::size_t unit) {
  const Chunk& chunk = state_.chunks_[chunk_];
  if (kind_ == PassKind::forward) {
    return state_.host_.after_forward(block_, chunk.offloaded, unit);
  }
  const std::size_t bucket = chunk.bucket_of[unit];
  const bool fills_bucket = unit == 0 || chunk.bucket_of[unit - 1] != bucket;
  const bool overlapped = state_.config_.framework.overlap.gradients;
  if (kind_ != PassKind::input_gradient && fills_bucket &&
      (state_.data_.reduces_each_pass() || (at_edge_ && overlapped))) {
    const Block reduce = state_.data_.reduce(chunk.buckets[bucket].parameters, at_edge_);
    block_.add(reduce);
    if (!reduce.empty() && !overlapped) {
      block_.add(DataParallel::await);
    }
  }
}

void StageState::Traffic::finish() {
  if (kind_ != PassKind::forward && state_.data_.reduces_each_pass() &&
      block_.mark(role::data_stream).issued > 0) {
    block_.add(DataParallel::await);
  }
}

} // namespace rackcast::workload
