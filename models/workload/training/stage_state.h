#pragma once

#include "models/workload/training/data_parallel.h"
#include "models/workload/training/host/host_ops.h"
#include "models/workload/training/model_units.h"

namespace rackcast::workload {

/// What a stage does with its weights, gradients and optimizer state, around its layers' own work.
class StageState {
public:
  /// `ops` and `model` must outlive it.
  StageState(const OpMaker& ops, const ModelUnits& model, int stage);

  /// Of one of the stage's own chunks, in the order of a forward pass.
  [[nodiscard]] const std::vector<const Unit*>& units(std::size_t chunk) const {
    return chunks_[chunk].units;
  }
  [[nodiscard]] std::size_t chunks() const { return chunks_.size(); }

  /// What begins a step, and what ends it: the last reductions, clipping, and the update.
  [[nodiscard]] const Block& prologue() const { return prologue_; }
  [[nodiscard]] Block epilogue() const;
  /// Sums the gradients of which another stage has a copy. The epilogue does that, unless steps overlap.
  [[nodiscard]] Block sum_between_stages() const;

  /// Writes the gathers, reductions and offload of one pass through a chunk. Call before() and after() around
  /// each unit's work, in the order in which the pass runs them, and then finish().
  class Traffic {
  public:
    /// `at_edge` marks the step's first forward pass through the chunk, or its last backward one.
    Traffic(const StageState& state, BlockWriter& block, std::size_t chunk, PassKind kind, bool at_edge);

    /// `unit` is a position in StageState::units().
    void before(std::size_t unit);
    void after(std::size_t unit);
    void finish();

  private:
    void fetch_weights(std::size_t bucket);

    const StageState& state_;
    BlockWriter& block_;
    std::size_t chunk_;
    PassKind kind_;
    bool at_edge_;
    std::optional<BlockWriter::Mark> fetched_;
    HostOps::Copies copies_;
  };

private:
  struct Chunk {
    std::vector<const Unit*> units;
    OffloadedActivations offloaded;
    /// By unit: its position in `buckets`.
    std::vector<std::size_t> bucket_of;
    std::vector<DataParallel::Bucket> buckets;
    /// By bucket: the wait for the weights that the prologue gathers, if it does.
    std::vector<Op> gathered;
  };

  void write_prologue();
  /// Those of DataParallel, with the copies that parameters on the host need.
  [[nodiscard]] Block gather(const WeightCounts& weights) const;
  [[nodiscard]] Block reduce(const WeightCounts& weights, bool end_of_step) const;

  const OpMaker& ops_;
  const TrainConfig& config_;
  const TrainLayout& layout_;
  ShardSchedule schedule_;
  DataParallel data_;
  HostOps host_;
  /// Those of which another stage has a copy.
  double tied_parameters_;
  std::vector<Chunk> chunks_;
  WeightCounts weights_;
  OptimizerState optimizer_;
  Block prologue_;
};

} // namespace rackcast::workload
