#include "models/workload/training/host/host_ops.h"

#include "models/workload/training/roles.h"

#include <algorithm>
#include <cmath>

namespace rackcast::workload {

int offloaded_layers(const HostUse& use, int layers) {
  const double share = use.offloaded_parts.empty() ? use.activations : 1;
  return std::clamp(static_cast<int>(std::lround(share * layers)), 0, std::max(layers - 1, 0));
}

OffloadedActivations offloaded_activations(const TrainConfig& config, const TrainLayout& layout, int chunk,
                                           std::span<const Unit* const> units) {
  const int first_layer = chunk == 0 ? 1 : 0;
  const int layers = layout.chunk_bounds[chunk + 1] - layout.chunk_bounds[chunk];
  const int away = offloaded_layers(config.host, layers);
  OffloadedActivations offloaded{std::vector<double>(units.size()),
                                 static_cast<std::size_t>(std::max(layers - away, 1))};
  for (int i = first_layer; i < first_layer + away; ++i) {
    const Unit& unit = *units[i];
    offloaded.bytes[i] = config.host.offloaded_parts.empty()
                             ? unit.saved_bytes
                             : std::min(unit.offloaded_bytes, unit.saved_bytes);
  }
  return offloaded;
}

Op HostOps::op(Slot slot, double bytes) const {
  return ops_.collective(slot, collective::CollectiveOp::send, std::max(bytes, 1.0), Account::other);
}

Op HostOps::to_host(double bytes) const {
  return on_stream(role::to_host_stream, op(role::to_host, bytes));
}

Op HostOps::to_gpu(double bytes) const {
  return on_stream(role::to_gpu_stream, op(role::to_gpu, bytes));
}

/// The ranks that work on a sample each load a part of it.
Op HostOps::read_input(int micro_batches) const {
  const TrainLayout& layout = ops_.layout();
  return op(role::input,
            use_.input->sample_size.real() * layout.micro_batch * micro_batches / (layout.tp * layout.cp));
}

/// A kernel that faults stands still while one page leaves and another comes.
void HostOps::page(BlockWriter& block, double bytes) const {
  if (bytes > 0) {
    block.add({op(role::page_out, bytes), op(role::page_in, bytes)});
  }
}

void HostOps::begin_step(BlockWriter& block) const {
  if (reads_input(true)) {
    block.add(on_stream(role::input_stream, read_input(ops_.layout().micro_batches_per_chunk())));
  }
}

void HostOps::begin_pass(BlockWriter& block, bool forward, std::size_t chunk) const {
  if (forward && chunk == 0 && reads_input(false)) {
    block.add(read_input(1));
  }
  page(block, paged_each_pass_);
}

void HostOps::after_forward(BlockWriter& block, const OffloadedActivations& offloaded, std::size_t unit,
                            Copies& copies) const {
  if (unit >= offloaded.slack && offloaded.bytes[unit - offloaded.slack] > 0) {
    block.add(block.wait(copies[unit - offloaded.slack], Account::other));
  }
  if (offloaded.bytes[unit] > 0) {
    block.add(to_host(offloaded.bytes[unit]));
    copies[unit] = block.mark(role::to_host_stream);
  }
}

void HostOps::before_backward(BlockWriter& block, const OffloadedActivations& offloaded, std::size_t unit,
                              Copies& copies) const {
  if (offloaded.bytes[unit] > 0) {
    block.add(block.wait(copies[unit], Account::other));
  }
  if (unit >= offloaded.slack && offloaded.bytes[unit - offloaded.slack] > 0) {
    block.add(to_gpu(offloaded.bytes[unit - offloaded.slack]));
    copies[unit - offloaded.slack] = block.mark(role::to_gpu_stream);
  }
}

Block HostOps::fetch_shard(const WeightCounts& weights, const WeightFormat& format) const {
  const double own = owned_parameters(weights.all, ops_.layout());
  if (!shards_on_host_ || own == 0) {
    return {};
  }
  return {to_gpu(format.sent_bytes(own, owned_parameters(weights.quantised, ops_.layout()))),
          on_stream(role::data_stream, wait_for(role::to_gpu_stream, Account::other))};
}

Block HostOps::store_gradients(const WeightCounts& weights) const {
  const double own = owned_parameters(weights.trained, ops_.layout());
  if (!shards_on_host_ || own == 0) {
    return {};
  }
  return {on_stream(role::to_host_stream, wait_for(role::data_stream, Account::other)),
          to_host(own * ops_.config().gradient_bytes())};
}

void HostOps::await_gradients(BlockWriter& block) const {
  if (shards_on_host_) {
    block.add(wait_for(role::to_host_stream, Account::other));
  }
}

Block HostOps::update_piece(const OptimizerState& state) const {
  const double share = state.on_host / host_update_pieces;
  if (!state.updated_on_host) {
    // The GPU's update is much quicker than these copies, and runs beside them.
    return {to_gpu(state.bytes() * share),
            on_stream(role::to_host_stream, wait_for(role::to_gpu_stream, Account::other)),
            to_host(state.bytes() * share)};
  }
  const double gradients = state.parameters() * share * ops_.config().gradient_bytes();
  const double weights = state.parameters() * share * ops_.config().activation_bytes();
  // The CPUs read and write the moments and an FP32 weight, read a gradient, and write a working weight.
  const double traffic = 2 * share * (state.moment_bytes + state.parameters() * master_weight_bytes);
  const Op update = on_stream(role::host_stream, op(role::host_update, traffic + gradients + weights));
  if (shards_on_host_) {
    return {update};
  }
  return {to_host(gradients), on_stream(role::host_stream, wait_for(role::to_host_stream, Account::other)),
          update, on_stream(role::to_gpu_stream, wait_for(role::host_stream, Account::other)),
          to_gpu(weights)};
}

void HostOps::begin_update(BlockWriter& block, const OptimizerState& state) const {
  page(block, paged_each_step_);
  if (state.on_host * state.parameters() > 0) {
    const Block piece = update_piece(state);
    for (int count = 0; count < host_update_pieces; ++count) {
      block.add(piece);
    }
  }
}

void HostOps::end_update(BlockWriter& block, const OptimizerState& state) const {
  if (state.on_host * state.parameters() > 0) {
    const StreamId last = shards_on_host_         ? role::host_stream
                          : state.updated_on_host ? role::to_gpu_stream
                                                  : role::to_host_stream;
    block.add(wait_for(last, Account::other));
  }
}

void HostOps::end_step(BlockWriter& block) const {
  if (reads_input(true)) {
    block.add(wait_for(role::input_stream, Account::other));
  }
}

} // namespace rackcast::workload
