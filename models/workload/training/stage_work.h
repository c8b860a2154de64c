#pragma once

#include "models/workload/training/model_units.h"
#include "models/workload/training/stage_program.h"

namespace rackcast::workload {

/// Whether a stage receives its next input while it computes.
bool receives_ahead(const TrainConfig& config, const TrainLayout& layout);

/// A stage's share of the model, with its data-parallel traffic and its optimizer step.
StageWork write_stage_work(const OpMaker& ops, const ModelUnits& model, int stage);

} // namespace rackcast::workload
