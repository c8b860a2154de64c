#pragma once

#include "models/formats/jobs/training/training_job.h"
#include "models/workload/training/layout.h"

namespace rackcast::scenario {

/// The hardware that the user names for an imported job. Either may be empty.
struct ImportHardware {
  /// A catalog node.
  std::string node;
  /// A catalog GPU, or a mapping.
  Node gpu;
};

struct ImportedScenario {
  Node document;
  /// The job as a run will read it, and its layout on the cluster.
  workload::TrainConfig config;
  workload::TrainLayout layout;
  std::string node;
  std::string gpu;
  int nodes = 1;
  std::vector<std::string> assumptions;
};

/// Puts a job on a cluster: of `nodes`, or of the size that the job gives, or else the smallest that holds
/// it. Throws InputError, with the position in the job's own file, if no run would take the scenario.
ImportedScenario scenario_of_job(const formats::TrainingJob& job, const ImportHardware& hardware,
                                 std::optional<int> nodes, const Catalog& catalog);

} // namespace rackcast::scenario
