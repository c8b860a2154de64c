#pragma once

#include "validation/rows/row_reader.h"

namespace rackcast::validation {

/// Each gives a row of one kind of table as a scenario of one job, or throws InputError.
scenario::ScenarioSpec gemm_row(RowReader& reader);
scenario::ScenarioSpec attention_row(RowReader& reader);
scenario::ScenarioSpec memory_row(RowReader& reader);
scenario::ScenarioSpec collective_row(RowReader& reader);
scenario::ScenarioSpec expert_dispatch_row(RowReader& reader);
scenario::ScenarioSpec training_row(RowReader& reader);
scenario::ScenarioSpec ddp_scaling_row(RowReader& reader);
scenario::ScenarioSpec serving_row(RowReader& reader);
scenario::ScenarioSpec serving_latency_row(RowReader& reader);

} // namespace rackcast::validation
