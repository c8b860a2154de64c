#pragma once

#include "models/catalog/model_shape.h"
#include "models/formats/jobs/training/training_job.h"

#include <fmt/core.h>

namespace rackcast::formats {

/// One argument, or one key of a config.
struct JobSetting {
  /// As the file writes it, such as `--num-layers` or `training.seq_len`.
  std::string name;
  /// None for a switch.
  std::vector<std::string> values;
  Position position;
  /// The whole error for a reader that needs the setting, if it could not be worked out; and that for one
  /// that needs a value, if a variable left it without.
  std::string unresolved;
  std::string lacks_value;
};

/// What to make of the settings that no rule takes. Both are lists with blanks between the items.
struct IgnoredSettings {
  /// Patterns of names that cannot change a step's time.
  std::string_view harmless;
  /// `name=value` for others that say no more than the framework's default.
  std::string_view usual;
};

/// Turns a file's settings into a TrainingJob, and keeps track of those that it did not use. Names match in
/// any letter case, with `-` or `_`, and without leading dashes. `a|b` asks for a setting that has had two.
class JobReader {
public:
  JobReader(const Source& source, const JobHints& user_hints, const Catalog& entries);

  /// A later setting replaces one of the same name.
  void add(JobSetting setting);
  /// Adds one of the user's, which finish() refuses unless a rule has taken it.
  void define(const std::string& name, const std::string& value);

  [[nodiscard]] bool has(std::string_view name) const;
  /// Whether it is given, with a value that could be worked out.
  [[nodiscard]] bool is_known(std::string_view name) const;
  // These take a setting, and make it the one that later calls blame. They throw InputError for a bad value.
  bool flag(std::string_view name, bool otherwise = false);
  std::optional<int> whole(std::string_view name, int least = 1);
  std::optional<double> real(std::string_view name);
  std::string word(std::string_view name, std::string_view otherwise = "");
  std::vector<std::string> words(std::string_view name);
  /// The second of the pair whose first is the setting's value, in any letter case.
  using Choices = std::vector<std::pair<std::string_view, std::string_view>>;
  std::string choice(std::string_view name, std::string_view otherwise, const Choices& choices);
  /// Takes settings that have no effect in this job, without reading them.
  void pass_over(std::string_view names);

  void set_node(std::string_view key, const Node& value) { job.train = job.train.with(key, value); }
  template <class Type>
  void set(std::string_view key, const Type& value) {
    if constexpr (requires { value.has_value(); }) {
      if (value) {
        set(key, *value);
      }
    } else {
      set_node(key, Node::scalar(fmt::format("{}", value), here()));
    }
  }
  template <class Type>
  void set(std::string_view key, const std::vector<Type>& values) {
    std::vector<Node> items;
    items.reserve(values.size());
    for (const Type& value : values) {
      items.push_back(Node::scalar(fmt::format("{}", value), here()));
    }
    set_node(key, Node::list(std::move(items), here()));
  }
  /// The text of a key that has been set, or else nothing.
  [[nodiscard]] std::string key(std::string_view path) const;

  /// Lists the setting that was last asked for as one that could change the time.
  void approximate(std::string reason);
  /// The same for a setting whose value is not needed.
  void approximate_unread(std::string_view name, std::string reason);
  [[noreturn]] void fail(std::string_view message) const { here().fail(message); }

  /// Reads the job's model, after putting in the user's if there is one.
  const catalog::ModelShape& settle_model();
  [[nodiscard]] const catalog::ModelShape& model() const { return model_; }

  TrainingJob finish(const IgnoredSettings& ignored);

  const JobHints& hints;
  const Catalog& catalog;
  TrainingJob job;

private:
  struct Entry {
    JobSetting setting;
    bool taken = false;
    bool is_users = false;
  };
  const JobSetting* take(std::string_view names);
  [[nodiscard]] const Position& here() const { return last_ != nullptr ? last_->position : file_; }

  Position file_;
  std::map<std::string, Entry, std::less<>> entries_;
  const JobSetting* last_ = nullptr;
  std::string last_name_;
  catalog::ModelShape model_;
};

/// In lower case, with `-` between words and none in front.
std::string plain_setting_name(std::string_view name);
/// Whether a name matches one of the patterns, which have blanks between them.
bool matches_any(const std::string& name, std::string_view patterns);

} // namespace rackcast::formats
