#pragma once

#include "models/formats/jobs/training/job_reader.h"
#include "models/workload/training/layout.h"

#include <functional>

/// The table of Megatron-LM's arguments, by which a job is both read and written. Names and defaults are
/// those of Megatron-LM of August 2026, in megatron/training/ and megatron/core/.
namespace rackcast::formats::megatron {

/// The keys of a `train` job that have an effect, by path, with their defaults filled in.
using SettledKeys = std::map<std::string, std::string, std::less<>>;
SettledKeys settled_keys(const workload::TrainConfig& config, const workload::TrainLayout& layout,
                         const Catalog& catalog);

struct ArgumentWriter {
  const workload::TrainConfig& config;
  const workload::TrainLayout& layout;
  SettledKeys keys;
  /// Those of Megatron-Core for the same job, and the attention kernels that it picks on the GPU.
  SettledKeys usual;
  /// Each argument with its values.
  std::vector<std::vector<std::string>> arguments;
  /// What Megatron-LM would refuse.
  std::vector<std::string> objections;

  /// Empty for a key that has no effect on this job.
  [[nodiscard]] std::string key(std::string_view path) const {
    const auto found = keys.find(path);
    return found == keys.end() ? "" : found->second;
  }
  template <class... Values>
  void add(std::string_view name, const Values&... values) {
    arguments.push_back({fmt::format("--{}", name), fmt::format("{}", values)...});
  }
  void add_list(std::string_view name, std::string_view values);
  void object_if(bool refused, std::string_view reason) {
    objections.insert(objections.end(), refused ? 1 : 0, std::string{reason});
  }
};

/// One row of the table: how some arguments become keys, and those keys arguments.
struct Rule {
  std::function<void(JobReader&)> read;
  std::function<void(ArgumentWriter&)> write = [](ArgumentWriter& /*out*/) {};
};

/// The argument's value is the key's. `otherwise` is Megatron's default, and empty if it has none.
Rule copied(std::string_view name, std::string_view key, std::string_view otherwise = "");
/// A switch that gives the key one value, and whose absence gives it the other.
Rule switched(std::string_view name, std::string_view key, std::string_view on = "true",
              std::string_view off = "false");
/// Megatron's names for the key's values. The first is the default.
Rule chosen(std::string_view name, std::string_view key, const JobReader::Choices& choices);
/// Rules that are read only if the job `has` what they describe. Otherwise `idle` names their arguments.
Rule only_if(bool (*has)(JobReader&), std::string_view idle, const std::vector<Rule>& rules);

std::vector<Rule> model_rules();
std::vector<Rule> layout_rules();
std::vector<Rule> recipe_rules();

/// Applies the table to the arguments in `reader`. The setting `program` names the Python script, if known.
TrainingJob read_arguments(JobReader& reader);

/// A list such as `[0]*3+[1]*58`, as Python would read it. Empty if it is none.
std::vector<int> python_list(std::string_view text);

} // namespace rackcast::formats::megatron
