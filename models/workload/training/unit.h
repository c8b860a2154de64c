#pragma once

#include "models/catalog/software/layer_module.h"
#include "models/workload/graph/program.h"

namespace rackcast::workload {

/// Counts of parameters. Those of routed experts have data-parallel groups of their own.
struct Parameters {
  double dense = 0;
  double expert = 0;

  [[nodiscard]] double total() const { return dense + expert; }
  Parameters& operator+=(Parameters other) {
    dense += other.dense;
    expert += other.expert;
    return *this;
  }
};

/// A piece of a model, such as a layer or the embedding, as one rank runs it for one micro-batch.
struct Unit {
  Block forward;
  Block backward;
  /// The backward pass again, in two halves that a schedule may run apart.
  Block input_gradient;
  Block weight_gradient;
  /// All that it holds, and those of them that have no gradient and no optimizer state.
  Parameters parameters;
  Parameters frozen;
  /// Its weight matrices within the layers that are trained, as the rank holds them.
  struct Matrices {
    std::int64_t rows;
    std::int64_t columns;
    int count;
    bool expert;
    /// The tensor-parallel ranks among which a whole matrix's rows, or its columns, are divided.
    int row_parts = 1;
    int column_parts = 1;
  };
  std::vector<Matrices> matrices;
  /// Those of them that quantised GEMMs use.
  double quantised_parameters = 0;
  /// Those of them that the output head uses too.
  double tied_parameters = 0;
  /// Kept from its forward pass until its backward pass.
  double saved_bytes = 0;
  /// Those of them that belong to the parts in HostUse::offloaded_parts.
  double offloaded_bytes = 0;
  /// Kept between the halves of its backward pass: the projections' inputs, and their outputs' gradients.
  double weight_gradient_bytes = 0;
  /// Needed besides, while it runs.
  double scratch_bytes = 0;
  /// Of its forward pass: GEMMs, and attention without the saving from its mask.
  double flops = 0;
  /// Those of them that the mask saves, and those of GEMMs whose weights get no gradient.
  double masked_flops = 0;
  double frozen_flops = 0;
  /// The named parts that it has.
  catalog::ModuleSet modules;
};

} // namespace rackcast::workload
