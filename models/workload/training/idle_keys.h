#pragma once

#include "sim/warnings.h"

#include <fmt/core.h>

#include <string_view>

namespace rackcast::workload {

/// Warns, if the key is `idle`, of what it needs to have an effect.
struct IdleKeyWarner {
  Warnings& warnings;

  void operator()(bool idle, std::string_view key, std::string_view without) const {
    if (idle) {
      warnings.add(fmt::format("'{}' has no effect without {}", key, without));
    }
  }
};

} // namespace rackcast::workload
