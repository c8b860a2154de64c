#pragma once

#include "models/workload/serving/serve_outcome.h"
#include "models/workload/serving/service.h"

namespace rackcast::workload {

/// Of a service that has run for `seconds`. `config` is the job's, with its defaults filled in.
ServeOutcome measure_service(const InferenceService& service, const ServeConfig& config, double seconds);

/// Writes the outcome, and what else is only for reading.
void report_service(const InferenceService& service, const ServeOutcome& served, const Record& record);

} // namespace rackcast::workload
