#pragma once

#include "models/workload/training/config.h"
#include "validation/rows/row_reader.h"

namespace rackcast::validation {

/// Reads how a row trains the model that `config` already has: its layout, framework, kernels and memory.
void read_recipe_columns(RowReader& reader, workload::TrainConfig& config);

} // namespace rackcast::validation
