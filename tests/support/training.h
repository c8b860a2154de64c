#pragma once

#include "tests/support/scenarios.h"

namespace rackcast {

/// A small transformer on two DGX H100s. A path in `settings` that begins with a dot is within the job's
/// `train`.
inline Scenario small_training(Settings settings = {}) {
  for (auto& [path, value] : settings) {
    path.insert(0, path.starts_with('.') ? "jobs.0.train" : "");
  }
  return scenario_of(R"(cluster: {node: dgx-h100, nodes: 2}
jobs:
  - train:
      model: {base: llama3-8b, layers: 4}
      seq_len: 2048
      global_batch: 64
)",
                     settings);
}

inline Result train(const Settings& settings = {}) {
  return simulate(small_training(settings));
}

inline double step_time(const Settings& settings = {}) {
  return train(settings).number("jobs.0.step_time_s");
}

inline Settings operator+(Settings first, const Settings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

} // namespace rackcast
