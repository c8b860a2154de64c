#pragma once

#include "models/catalog/software/layer_module.h"
#include "sim/settings/keys.h"

namespace rackcast::workload {

/// A training job's input pipeline.
struct InputPipeline {
  Bytes sample_size;
  std::optional<Bytes> decoded_size;
  Time decode;
  bool gpudirect_storage = false;
  bool prefetch = true;

  void declare(Keys& keys);
};

/// What a training job asks of its hosts.
struct HostUse {
  /// The fractions that are offloaded: of optimizer state, and of layers' saved activations.
  double optimizer = 0;
  double activations = 0;
  /// The parts of every layer whose saved activations are offloaded.
  std::vector<catalog::Module> offloaded_parts;
  bool pinned = true;
  bool unified_memory = false;
  std::optional<InputPipeline> input;
  int virtual_functions = 1;

  /// Whether anything crosses between host and GPU.
  [[nodiscard]] bool copies() const { return optimizer > 0 || activations > 0 || unified_memory || input; }
  /// Adds its keys to those of the job.
  void declare(Keys& keys);
};

} // namespace rackcast::workload
