#pragma once

#include "validation/acceptance/site_files.h"

namespace rackcast::validation {

/// The faults that need no model to see, each with its likely cause and the next command.
std::vector<Finding> findings_in_files(const SiteFiles& files);

} // namespace rackcast::validation
