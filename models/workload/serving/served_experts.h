#pragma once

#include "models/catalog/software/dispatcher_spec.h"

namespace rackcast::workload {

/// A serve job's `experts` key: how tokens reach their experts, and how evenly.
struct ServedExperts {
  /// For passes that only decode, and for those with prompts.
  catalog::DispatcherSpec decoding;
  catalog::DispatcherSpec prompts;
  std::optional<bool> balanced;

  /// No engine runs a balancer by default, but wide layouts are not deployed without one.
  [[nodiscard]] bool is_balanced(int ep) const { return balanced.value_or(ep > 8); }

  void declare(Keys& keys, const Catalog& catalog);
  /// Fills in what the job leaves open, as SGLang's automatic mode does.
  void choose(const Catalog& catalog);
};

} // namespace rackcast::workload
