#include "models/workload/training/data_parallel.h"

#include <algorithm>
#include <limits>

namespace rackcast::workload {
namespace {

/// Dense parameters or experts', with their groups.
struct Copies {
  double Parameters::* kind;
  TrainLayout::Sharding sharding;
  Slot shard_slot;
  Slot replica_slot;
};

std::array<Copies, 2> copies_of(const TrainLayout& layout) {
  return {{{&Parameters::dense, layout.dense, role::shard, role::replica},
           {&Parameters::expert, layout.expert, role::expert_shard, role::expert_replica}}};
}

} // namespace

ShardSchedule shard_schedule(const TrainConfig& config, const TrainLayout& layout) {
  using enum ShardSchedule::Gather;
  if (layout.zero_stage < 3) {
    return {layout.zero_stage == 0 ? never : each_step, layout.zero_stage == 2};
  }
  if (config.parallel.reshard_after_forward.value_or(layout.pp == 1 ||
                                                     config.framework.reshard_in_pipelines)) {
    return {each_pass, true};
  }
  // A pipeline always has a micro-batch between its two passes, so what is kept for one is kept all step.
  return layout.pp > 1 ? ShardSchedule{each_step, false} : ShardSchedule{each_forward_pass, true};
}

double reduced_bytes(const TrainConfig& config) {
  return config.framework.fp32_reduction ? 4 : config.activation_bytes();
}

Op DataParallel::call(Slot slot, collective::CollectiveOp op, double bytes) const {
  return on_stream(role::data_stream, ops_.collective(slot, op, bytes, Account::data));
}

Block DataParallel::gather(const WeightCounts& weights) const {
  const bool all = ops_.layout().zero_stage == 3;
  const Parameters count = all ? weights.all : weights.trained;
  const Parameters quantised = all ? weights.quantised : weights.trained_quantised;
  Block block;
  for (const Copies& copies : copies_of(ops_.layout())) {
    if (count.*copies.kind > 0 && copies.sharding.shards > 1) {
      block.push_back(call(copies.shard_slot, collective::CollectiveOp::all_gather,
                           format_.sent_bytes(count.*copies.kind, quantised.*copies.kind)));
    }
  }
  return block;
}

Block DataParallel::reduce(const WeightCounts& weights, bool end_of_step) const {
  Block block;
  for (const Copies& copies : copies_of(ops_.layout())) {
    const double bytes = weights.trained.*copies.kind * reduced_bytes(ops_.config());
    if (bytes > 0 && copies.sharding.shards > 1) {
      block.push_back(call(copies.shard_slot, collective::CollectiveOp::reduce_scatter, bytes));
    }
    if (bytes > 0 && copies.sharding.replicas > 1 && end_of_step) {
      block.push_back(
          call(copies.replica_slot, collective::CollectiveOp::all_reduce, bytes / copies.sharding.shards));
    }
  }
  return block;
}

double DataParallel::bucket_size(int chunk) const {
  const catalog::FrameworkSpec& framework = ops_.config().framework;
  if (ops_.layout().zero_stage == 3) {
    return 0;
  }
  if (chunk > 0 && !framework.bucket_every_chunk) {
    return std::numeric_limits<double>::infinity();
  }
  return framework.bucket ? framework.bucket->real() / reduced_bytes(ops_.config())
                          : std::max(framework.bucket_parameters,
                                     framework.bucket_parameters_per_replica * ops_.layout().dp);
}

std::vector<DataParallel::Bucket> DataParallel::buckets(std::span<const Unit* const> units, int chunk) const {
  const double full = bucket_size(chunk);
  std::vector<Bucket> all;
  while (!units.empty()) {
    WeightCounts weights;
    std::size_t count = 0;
    do {
      weights.add(*units[units.size() - ++count]);
    } while (count < units.size() && weights.trained.total() < full);
    all.push_back({units.last(count), weights});
    units = units.first(units.size() - count);
  }
  std::ranges::reverse(all);
  return all;
}

} // namespace rackcast::workload
