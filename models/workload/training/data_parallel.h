#pragma once

#include "models/workload/training/op_maker.h"
#include "models/workload/training/roles.h"
#include "models/workload/training/weights.h"

namespace rackcast::workload {

/// When a job's whole weights are gathered from their shards, and when its gradients are summed.
struct ShardSchedule {
  enum class Gather { never, each_step, each_forward_pass, each_pass };

  Gather gather = Gather::never;
  /// Otherwise they are kept whole until the step's last micro-batch.
  bool reduces_each_pass = false;
};
ShardSchedule shard_schedule(const TrainConfig& config, const TrainLayout& layout);

/// Of one gradient as it travels.
double reduced_bytes(const TrainConfig& config);

/// The collectives that keep the copies of a parameter alike, on the data stream. Each block is empty where
/// there is nobody to talk to.
class DataParallel {
public:
  static constexpr Op await = wait_for(role::data_stream, Account::data);

  explicit DataParallel(const OpMaker& ops) : ops_(ops), format_(ops.config(), ops.layout(), ops.gpu()) {}

  [[nodiscard]] const WeightFormat& format() const { return format_; }

  /// From the shards to whole weights. Only ZeRO-3 shards those that are frozen.
  [[nodiscard]] Block gather(const WeightCounts& weights) const;
  /// Sums gradients onto their shards and, at the end of a step, among the replicas of each shard.
  [[nodiscard]] Block reduce(const WeightCounts& weights, bool end_of_step) const;

  /// Consecutive units that travel together.
  struct Bucket {
    std::span<const Unit* const> units;
    WeightCounts weights;
  };
  /// Filled from the last unit, as gradients become ready, and listed from the first. Under ZeRO-3 each unit
  /// is one. `units` are those of the model's `chunk`.
  [[nodiscard]] std::vector<Bucket> buckets(std::span<const Unit* const> units, int chunk) const;

private:
  [[nodiscard]] Op call(Slot slot, collective::CollectiveOp op, double bytes) const;
  /// The trained parameters at which a bucket is full.
  [[nodiscard]] double bucket_size(int chunk) const;

  const OpMaker& ops_;
  WeightFormat format_;
};

} // namespace rackcast::workload
