#pragma once

#include <string>

namespace rackcast::cli {

/// Lists the catalog if `name` is empty. Otherwise shows that entry, or the model of a Hugging Face
/// config.json, as YAML that a scenario accepts.
void catalog_command(const std::string& name);

} // namespace rackcast::cli
