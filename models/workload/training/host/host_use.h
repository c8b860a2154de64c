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

enum class UpdatePlace { host, gpu };
constexpr auto names_of(UpdatePlace /*tag*/) {
  return std::array{"host", "gpu"};
}

/// What a training job asks of its hosts.
struct HostUse {
  /// The fractions that are offloaded: of optimizer state, and of layers' saved activations.
  double optimizer = 0;
  double activations = 0;
  /// If there are any, the saved activations of these parts of every layer are offloaded instead.
  std::vector<catalog::Module> offloaded_parts;
  UpdatePlace update = UpdatePlace::host;
  /// Under ZeRO-3.
  bool parameters = false;
  bool pinned = true;
  bool unified_memory = false;
  std::optional<InputPipeline> input;
  int virtual_functions = 1;

  [[nodiscard]] bool offloads_activations() const { return activations > 0 || !offloaded_parts.empty(); }
  [[nodiscard]] bool offloads() const { return optimizer > 0 || parameters || offloads_activations(); }
  /// Whether anything crosses between host and GPU.
  [[nodiscard]] bool copies() const { return offloads() || unified_memory || input; }
  /// Adds its keys to those of the job.
  void declare(Keys& keys);
};

} // namespace rackcast::workload
