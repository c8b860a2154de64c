#pragma once

#include "models/catalog/software/layer_module.h"
#include "sim/settings/keys.h"

#include <functional>
#include <string_view>
#include <vector>

namespace rackcast::workload {

/// Lets `key` be `{parts: [...]}` besides what it reads and writes already. Reading such a mapping fills
/// `parts` and calls `on_parts`, and any other value clears them. The key is written as a mapping while there
/// are parts and `in_use` holds. `parts` and `help` must outlive the key.
void allow_parts(
    Key& key, std::vector<catalog::Module>& parts, std::string_view help, std::function<void()> on_parts,
    std::function<bool()> in_use = [] { return true; });

} // namespace rackcast::workload
