#pragma once

#include "sim/record.h"

namespace rackcast::cli {

/// The report of `validate`, and that of `fit` or `calibrate`, as text for a terminal.
std::string summarise_validation(const Record& report);
std::string summarise_fit(const Record& report);

} // namespace rackcast::cli
