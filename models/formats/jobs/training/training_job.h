#pragma once

#include "models/catalog/catalog.h"

#include <map>

namespace rackcast::formats {

/// What the user adds to a job's file.
struct JobHints {
  /// Values for a script's variables, or for the file's own settings.
  std::map<std::string, std::string> defines;
  /// A catalog name or a config.json, in place of the file's model.
  Node model;
  std::optional<int> seq_len;
  std::optional<int> nodes;
};

/// A training job as a framework's own file describes it.
struct TrainingJob {
  /// The keys of a `train` job, each with the position in the file that it came from.
  Node train;

  /// As much as the file says of the job's size.
  std::optional<int> nodes;
  std::optional<int> gpus_per_node;
  std::optional<int> gpus;

  // The keys that follow from these depend on the size.
  /// The sequences that one replica takes at a time: a step's, unless `train` has a `global_batch`.
  std::optional<int> replica_batch;
  /// The micro-batches of a replica's step, where they set their size.
  std::optional<int> micro_batches;
  /// Groups of data-parallel ranks that each shard one copy.
  int shard_groups = 1;

  struct Ignored {
    /// As the file has it, with its value.
    std::string setting;
    Position position;
    std::string reason;
  };
  std::vector<Ignored> could_change_time;
  /// The names of the ignored settings that cannot.
  std::vector<std::string> harmless;
  std::vector<std::string> assumptions;
};

/// A kind of file that describes a training job.
struct JobFormat {
  std::string_view name;
  bool (*recognises)(std::string_view text);
  /// Throws InputError.
  TrainingJob (*read)(std::string_view text, const Source& source, const JobHints& hints,
                      const Catalog& catalog);
};

JobFormat deepspeed_format();
JobFormat megatron_log_format();
JobFormat megatron_script_format();
JobFormat torchtitan_format();

/// In the order that they are asked, since a log may quote a script, and a script a config.
inline std::vector<JobFormat> job_formats() {
  return {megatron_log_format(), deepspeed_format(), megatron_script_format(), torchtitan_format()};
}

} // namespace rackcast::formats
