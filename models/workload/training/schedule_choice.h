#pragma once

#include "models/workload/training/layout.h"

namespace rackcast::workload {

/// Fills in what follows from the job's schedule, once the layout has its widths and its sequence. Throws
/// BadSetting for settings that the schedule cannot go with.
void resolve_schedule(const TrainConfig& config, TrainLayout& layout, Warnings& warnings);

} // namespace rackcast::workload
