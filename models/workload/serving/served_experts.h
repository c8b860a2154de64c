#pragma once

#include "models/catalog/software/dispatcher_spec.h"

namespace rackcast::workload {

/// A serve job's `experts` key: how tokens reach their experts under data-parallel attention.
struct ServedExperts {
  /// For passes that only decode, and for those with prompts.
  catalog::DispatcherSpec decoding;
  catalog::DispatcherSpec prompts;

  void declare(Keys& keys, const Catalog& catalog);
  /// Fills in what the job leaves open, as SGLang's automatic mode does.
  void choose(const Catalog& catalog);
};

} // namespace rackcast::workload
