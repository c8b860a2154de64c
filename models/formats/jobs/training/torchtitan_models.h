#pragma once

#include "models/formats/jobs/training/job_reader.h"

namespace rackcast::formats {

/// Sets the job's model from a torchtitan config's `model.name` and `model.flavor`. Throws InputError.
void read_torchtitan_model(JobReader& reader);

} // namespace rackcast::formats
