#pragma once

#include "models/workload/training/mlp_block.h"

namespace rackcast {

/// A whole model as the ranks with one expert load run it.
struct ModelUnits {
  /// What comes before the layers and after them.
  Unit input;
  Unit output;
  /// Layers that are alike share a unit.
  std::vector<Unit> kinds;
  std::vector<int> kind_of_layer;
  /// Of the input's parameters, those that the output uses too.
  double tied_parameters = 0;

  /// In the order of a forward pass.
  [[nodiscard]] std::vector<const Unit*> in_chunk(const TrainLayout& layout, int chunk) const;
};

/// `share` is that of the ranks in question, among `shares`.
ModelUnits write_model(const OpMaker& ops, const ExpertShares& shares = nullptr, double share = 1);

/// The model apart from any layout.
struct ModelTotals {
  double parameters = 0;
  /// Forward and backward, for one sequence or image: attention in full, and no recomputation.
  double flops = 0;
};
ModelTotals model_totals(const TrainConfig& config, int seq_len, const GpuSpec& gpu);

/// One for each ModelFamily.
ModelUnits write_transformer(const OpMaker& ops, const ExpertShares& shares, double share);
ModelUnits write_resnet(const OpMaker& ops);

} // namespace rackcast
