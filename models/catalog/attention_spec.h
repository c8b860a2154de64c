#pragma once

#include "models/catalog/catalog.h"

namespace rackcast {

/// An implementation of attention, such as `flash2`, `cudnn` or `unfused`.
struct AttentionSpec {
  static constexpr std::string_view section = "attention";
  std::string name;
  /// False if the scores are written to HBM.
  bool fused = true;

  void declare(Keys& keys, const Catalog& catalog);
};

} // namespace rackcast
