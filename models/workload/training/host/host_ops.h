#pragma once

#include "models/workload/training/op_maker.h"
#include "models/workload/training/optimizer_state.h"

namespace rackcast::workload {

/// An offloaded update goes in this many pieces, so that its copies and its work overlap.
constexpr int host_update_pieces = 16;

/// How many of a chunk's layers, from its first, have activations offloaded. Never the last, whose backward
/// pass comes first.
int offloaded_layers(const HostUse& use, int layers);

/// What one micro-batch's pass through a chunk sends to the host.
struct OffloadedActivations {
  /// By unit.
  std::vector<double> bytes;
  /// A layer's copy runs beside this many later layers. They are as many as stay on the GPU, so that the
  /// delay costs no memory.
  std::size_t slack = 1;
};
OffloadedActivations offloaded_activations(const TrainConfig& config, const TrainLayout& layout, int chunk,
                                           std::span<const Unit* const> units);

/// The operations of one stage on the host path. Without the settings that ask for them, it writes none.
class HostOps {
public:
  /// By unit: the copy of its activations, once a pass has started it.
  using Copies = std::vector<BlockWriter::Mark>;

  /// `paged` is what unified memory keeps off the GPU, and `optimizer` the bytes of that state.
  HostOps(const OpMaker& ops, int stage, double paged, double optimizer)
      : ops_(ops), use_(ops.config().host), stage_(stage), paged_each_step_(std::min(paged, optimizer)),
        paged_each_pass_((paged - paged_each_step_) / std::ssize(ops.layout().chunks_on(stage))),
        shards_on_host_(offloads_parameters(ops.config(), ops.layout())) {}

  void begin_step(BlockWriter& block) const;
  /// `chunk` counts among the stage's own.
  void begin_pass(BlockWriter& block, bool forward, std::size_t chunk) const;
  void after_forward(BlockWriter& block, const OffloadedActivations& offloaded, std::size_t unit,
                     Copies& copies) const;
  void before_backward(BlockWriter& block, const OffloadedActivations& offloaded, std::size_t unit,
                       Copies& copies) const;

  /// With parameters on the host: what the data stream waits for before it gathers `weights`, and what takes
  /// their gradients away once it has reduced them.
  [[nodiscard]] Block fetch_shard(const WeightCounts& weights, const WeightFormat& format) const;
  [[nodiscard]] Block store_gradients(const WeightCounts& weights) const;
  void await_gradients(BlockWriter& block) const;

  /// Starts the host's part of the update, or brings the state in for the GPU's.
  void begin_update(BlockWriter& block, const OptimizerState& state) const;
  void end_update(BlockWriter& block, const OptimizerState& state) const;
  void end_step(BlockWriter& block) const;

private:
  [[nodiscard]] Op op(Slot slot, double bytes) const;
  [[nodiscard]] Op to_host(double bytes) const;
  [[nodiscard]] Op to_gpu(double bytes) const;
  [[nodiscard]] bool reads_input(bool ahead) const {
    return ops_.layout().chunks_on(stage_).front() == 0 && use_.input && use_.input->prefetch == ahead;
  }
  [[nodiscard]] Op read_input(int micro_batches) const;
  void page(BlockWriter& block, double bytes) const;
  [[nodiscard]] Block update_piece(const OptimizerState& state) const;

  const OpMaker& ops_;
  const HostUse& use_;
  int stage_;
  double paged_each_step_;
  double paged_each_pass_;
  bool shards_on_host_;
};

} // namespace rackcast::workload
