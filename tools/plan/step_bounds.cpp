#include "tools/plan/step_bounds.h"

#include "models/workload/training/data_parallel.h"
#include "models/workload/training/gpu_choice.h"
#include "models/workload/training/memory.h"
#include "models/workload/training/process_groups.h"
#include "models/workload/training/roles.h"
#include "models/workload/training/stage_work.h"
#include "sim/hash.h"

#include <algorithm>
#include <numeric>

namespace rackcast::plan {
namespace {

std::uint64_t key_of_shape(const LayoutChoice& choice, int expert_tp) {
  return hash_of(choice.tp, choice.cp, choice.ep, choice.micro_batch, choice.recompute, expert_tp);
}

std::vector<workload::Unit*> every_unit(workload::ModelUnits& model) {
  std::vector<workload::Unit*> units{&model.input, &model.output};
  for (workload::Unit& kind : model.kinds) {
    units.push_back(&kind);
  }
  return units;
}

/// A forward and a backward pass of one micro-batch.
struct PassSeconds {
  double input;
  double output;
  /// Through the layers before each, and then through all.
  std::vector<double> before{0};

  PassSeconds(UncontendedRuns& runs, const workload::Script& script, workload::ModelUnits& model,
              const RankCommunicators& communicators) {
    std::vector<const workload::Block*> blocks;
    for (const workload::Unit* unit : every_unit(model)) {
      blocks.insert(blocks.end(), {&unit->forward, &unit->backward});
    }
    const std::vector<Time> times = runs.time_blocks(script, blocks, communicators);
    const auto seconds = [&](std::size_t unit) { return (times[2 * unit] + times[2 * unit + 1]).seconds(); };
    input = seconds(0);
    output = seconds(1);
    for (const int kind : model.kind_of_layer) {
      before.push_back(before.back() + seconds(2 + kind));
    }
  }

  [[nodiscard]] double total() const { return input + before.back() + output; }
  [[nodiscard]] double chunk(std::span<const int> bounds, std::size_t index) const {
    return before[bounds[index + 1]] - before[bounds[index]] + (index == 0 ? input : 0) +
           (index + 2 == bounds.size() ? output : 0);
  }
};

/// A stage starts once a micro-batch has come through those before it, and its last one must go back again.
/// Where weight gradients may come last, only the stage's own work is certain.
double pipeline_bound(const PassSeconds& passes, const workload::TrainLayout& layout, int micro_batches) {
  std::vector<double> own(layout.pp);
  for (int chunk = 0; chunk < layout.chunks(); ++chunk) {
    const int stage = layout.stage_of(chunk);
    const double half = passes.chunk(layout.chunk_bounds, chunk) / 2;
    own[stage] += half;
    own[layout.schedule.mirrored ? layout.pp - 1 - stage : stage] += half;
  }
  if (layout.schedule.splits_backward) {
    return micro_batches * std::ranges::max(own);
  }
  double longest = passes.total();
  double earlier = 0;
  for (int stage = 0; stage < layout.pp; ++stage) {
    longest = std::max(longest, earlier + micro_batches * own[stage]);
    earlier += passes.chunk(layout.chunk_bounds, stage);
  }
  return longest;
}

} // namespace

workload::TrainLayout StepBounds::resolve(const LayoutChoice& choice) {
  choice.apply_to(config_);
  Warnings ignored;
  return resolve_layout(config_, choice.gpus(), ignored);
}

const workload::TrainLayout* StepBounds::chunks_of(const LayoutChoice& choice) {
  const std::uint64_t key = hash_of(choice.pp, choice.virtual_stages);
  const auto known = chunks_.find(key);
  try {
    return known != chunks_.end() ? &known->second : &chunks_.emplace(key, resolve(choice)).first->second;
  } catch (const BadSetting&) {
    return nullptr;
  }
}

const StepBounds::StageGroups& StepBounds::groups_of(const workload::TrainConfig& config,
                                                     const workload::TrainLayout& layout) {
  StageGroups& stages = groups_[hash_of(layout.tp, layout.cp, layout.ep, layout.pp, layout.dp,
                                        layout.zero_stage > 0, layout.virtual_stages > 1)];
  if (!stages.empty()) {
    return stages;
  }
  const Topology& topology = problem_.topology();
  Warnings ignored;
  const std::vector<GpuId> gpus = choose_training_gpus(config, problem_.offered(), topology, ignored).gpus;
  const workload::RankMap rank_map = map_training_ranks(config, layout, gpus, 1);
  stages.resize(layout.pp);
  for (workload::RankId rank = 0; rank < std::ssize(gpus); ++rank) {
    RankCommunicators& slots = stages[rank_map.ranks()[rank].program];
    while (slots.size() < rank_map.slots()) {
      const auto slot = static_cast<workload::Slot>(slots.size());
      CommunicatorGpus& group = slots.emplace_back();
      const workload::GroupId id = rank_map.group_of(rank, slot);
      if (id == workload::RankMap::no_group || slot == workload::role::world) {
        continue;
      }
      const auto& members = rank_map.groups()[id].members;
      const int base = topology.gpus_of_domain(topology.domain_of(gpus[members.front().rank])).first;
      for (const workload::RankGroup::Member& member : members) {
        group.gpus.push_back(gpus[member.rank]);
        group.pattern = hash_of(group.pattern, gpus[member.rank] - base);
      }
    }
  }
  return stages;
}

std::map<int, std::vector<LayoutChoice>> StepBounds::grids_by_expert_tp(const LayoutChoice& shape) {
  shape.apply_to(config_);
  std::map<int, std::vector<LayoutChoice>> grids;
  for (const LayoutChoice& grid : space_.grids_of(shape)) {
    grids[config_.model.experts > 0 ? config_.parallel.expert_tp_or_default(grid.gpus() / grid.pp) : 1]
        .push_back(grid);
  }
  return grids;
}

double StepBounds::of_shape(const LayoutChoice& shape) {
  workload::TrainLayout layout = space_.layer_layout(shape, layer_config_);
  // No step is shorter than one micro-batch's way there and back, unless it leaves out weight gradients.
  const double fewest = config_.parallel.schedule.splits_backward ? 0 : 1;
  double least = std::numeric_limits<double>::infinity();
  for (const auto& [expert_tp, grids] : grids_by_expert_tp(shape)) {
    layout.expert_tp = expert_tp;
    workload::Script script;
    workload::ModelUnits model =
        workload::write_model({script, layer_config_, layout, gpu_, problem_.overheads()});
    const double pass =
        PassSeconds{runs_, script, model, RankCommunicators(workload::role::slot_names.size())}.total();
    for (const LayoutChoice& grid : grids) {
      least = std::min(
          least, pass * std::max(fewest, 1.0 * *config_.global_batch / grid.dp / grid.micro_batch / grid.pp));
    }
  }
  return least;
}

std::vector<BoundedLayout> StepBounds::of_layouts(const LayoutChoice& shape) {
  std::vector<BoundedLayout> layouts;
  for (const auto& [expert_tp, grids] : grids_by_expert_tp(shape)) {
    bound_grids(shape, expert_tp, grids, layouts);
  }
  return layouts;
}

void StepBounds::bound_grids(const LayoutChoice& shape, int expert_tp, std::span<const LayoutChoice> grids,
                             std::vector<BoundedLayout>& layouts) {
  LayoutChoice smallest = shape;
  const int span = shape.ep * expert_tp;
  smallest.dp = span / std::gcd(span, shape.tp * shape.cp);
  workload::TrainLayout layout = space_.layer_layout(smallest, layer_config_);
  workload::Script script;
  workload::ModelUnits model =
      workload::write_model({script, layer_config_, layout, gpu_, problem_.overheads()});
  // In the usual order, a layer's groups lie the same way whatever pp and dp are.
  layout.dp = smallest.dp;
  RankCommunicators communicators = config_.parallel.rank_order == workload::Parallelism{}.rank_order
                                        ? groups_of(layer_config_, layout).front()
                                        : RankCommunicators(workload::role::slot_names.size());
  if (config_.experts.overlap || config_.parallel.schedule.pairing == workload::Pairing::always) {
    // Paired passes may hide all of their exchanges.
    communicators[workload::role::expert] = {};
  }
  const PassSeconds passes{runs_, script, model, communicators};

  for (LayoutChoice choice : grids) {
    const std::vector<int> zero_stages = space_.zero_stages_of(choice);
    for (const int virtual_stages : space_.virtual_stages_of(choice)) {
      choice.virtual_stages = virtual_stages;
      choice.zero_stage = 0;
      const workload::TrainLayout* chunks = chunks_of(choice);
      const int micro_batches = *config_.global_batch / choice.dp / choice.micro_batch;
      const double seconds = chunks != nullptr ? pipeline_bound(passes, *chunks, micro_batches) : 0;
      for (const int zero_stage : zero_stages) {
        choice.zero_stage = zero_stage;
        layouts.push_back({seconds, choice});
      }
    }
  }
  for (workload::Unit* unit : every_unit(model)) {
    for (workload::Block* block :
         {&unit->forward, &unit->backward, &unit->input_gradient, &unit->weight_gradient}) {
      *block = workload::Block{};
    }
  }
  units_[key_of_shape(shape, expert_tp)] = std::move(model);
}

double StepBounds::memory(const LayoutChoice& choice, double limit) {
  const workload::TrainLayout layout = resolve(choice);
  const workload::ModelUnits& model = units_.at(key_of_shape(choice, layout.expert_tp));
  for (const int stage : {0, layout.output_stage()}) {
    if (const double bytes = stage_memory(config_, layout, model, gpu_, stage).total(); bytes > limit) {
      return bytes;
    }
  }
  return peak_memory(config_, layout, gpu_).total();
}

double StepBounds::of_sharded_passes(const LayoutChoice& choice) {
  const workload::TrainLayout layout = resolve(choice);
  if (!shard_schedule(config_, layout).reduces_each_pass || layout.paired) {
    return 0;
  }
  workload::Script script;
  const workload::OpMaker ops{script, config_, layout, gpu_, problem_.overheads()};
  const workload::StageWork work = write_stage_work(ops, write_model(ops), 0);
  std::vector<const workload::Block*> blocks;
  for (const workload::StageWork::Chunk& chunk : work.chunks) {
    blocks.insert(blocks.end(), {&chunk.forward, &chunk.backward});
  }
  const std::vector<Time> times = runs_.time_blocks(script, blocks, groups_of(config_, layout).front());
  return layout.micro_batches * std::accumulate(times.begin(), times.end(), Time{}).seconds();
}

double StepBounds::of_schedule(const LayoutChoice& choice) {
  constexpr std::int64_t most_passes = 1 << 22;
  const workload::TrainLayout layout = resolve(choice);
  if (std::int64_t{layout.chunks()} * layout.micro_batches > most_passes) {
    return 0;
  }
  const StageGroups& groups = groups_of(config_, layout);
  workload::Script script;
  const workload::OpMaker ops{script, config_, layout, gpu_, problem_.overheads()};
  const workload::ModelUnits model = write_model(ops);
  std::vector<workload::StageWork> work;
  work.reserve(layout.pp);
  for (int stage = 0; stage < layout.pp; ++stage) {
    work.push_back(write_stage_work(ops, model, stage));
  }
  return runs_.time_step(script, layout, std::move(work), groups).seconds();
}

} // namespace rackcast::plan
