#pragma once

#include "sim/settings/node.h"

namespace rackcast::plan {

/// A copy without the key at `path`, if there is one.
Node without_path(const Node& document, std::string_view path);

/// Whether there is a node, and it is the word `auto`.
bool says_auto(const Node* node);

/// YAML on one line, for labels.
std::string on_one_line(const Node& node);

} // namespace rackcast::plan
