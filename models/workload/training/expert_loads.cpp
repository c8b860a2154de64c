#include "models/workload/training/expert_loads.h"

#include "sim/random.h"

#include <algorithm>
#include <memory>
#include <numeric>

namespace rackcast::workload {

double busiest_expert_share(const TrainConfig& config, const TrainLayout& layout) {
  return layout.ep == 1 || config.experts.capacity_factor > 0 ? 1 : config.expert_imbalance;
}

ExpertLoads::ExpertLoads(const OpMaker& ops, std::uint64_t seed) {
  const int ranks = ops.layout().ep;
  const double most = busiest_expert_share(ops.config(), ops.layout());
  const ModelLayers layers = list_layers(ops.config().model);
  if (most == 1) {
    turns_.push_back({.others = write_model(ops, layers, nullptr, 1)});
    return;
  }
  const int count = std::min(ranks, most_turns);
  Random random{seed, "experts"};
  first_turns_.resize(count);
  std::iota(first_turns_.begin(), first_turns_.end(), 0);
  std::vector<int> order = first_turns_;
  random.shuffle(order);
  random.shuffle(first_turns_);

  const double rest = (ranks - most) / (ranks - 1);
  program_of_rank_.assign(ranks, count);
  for (int turn = 0; turn < count; ++turn) {
    const int busiest = order[turn] * ranks / count;
    program_of_rank_[busiest] = turn;
    const auto shares = std::make_shared<std::vector<double>>(ranks, rest);
    (*shares)[busiest] = most;
    turns_.push_back({write_model(ops, layers, shares, most), write_model(ops, layers, shares, rest)});
  }
}

int ExpertLoads::programs() const {
  return program_of_rank_.empty() ? 1 : std::ranges::max(program_of_rank_) + 1;
}

std::vector<ModelUnits> ExpertLoads::models_of(int program) const {
  if (program_of_rank_.empty()) {
    return {turns_.front().others};
  }
  const auto count = static_cast<int>(turns_.size());
  const auto in_turn = [&](int turn) -> const ModelUnits& {
    return turn % count == program ? turns_[turn % count].busiest : turns_[turn % count].others;
  };
  const auto kinds = static_cast<int>(in_turn(0).kinds.size());
  const auto layers = static_cast<int>(in_turn(0).kind_of_layer.size());
  std::vector<ModelUnits> models;
  for (const int first : first_turns_) {
    // The multi-token-prediction modules have the turn after the last layer's.
    ModelUnits& model = models.emplace_back(in_turn(first + layers));
    model.kinds.clear();
    for (int turn = 0; turn < count; ++turn) {
      model.kinds.insert(model.kinds.end(), in_turn(turn).kinds.begin(), in_turn(turn).kinds.end());
    }
    for (int layer = 0; layer < layers; ++layer) {
      model.kind_of_layer[layer] += (first + layer) % count * kinds;
    }
  }
  return models;
}

} // namespace rackcast::workload
