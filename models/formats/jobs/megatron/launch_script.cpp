#include "models/formats/jobs/shell/script.h"

#include "models/formats/jobs/megatron/arguments.h"
#include "sim/io/format.h"
#include "sim/io/strings.h"
#include "sim/settings/yaml.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

// Finds the command in a shell script that launches Megatron-LM, and reads its arguments.
namespace rackcast::formats::megatron {
namespace {

bool names_megatron(std::string_view text) {
  constexpr std::array signs{"--num-layers",         "--num-attention-heads",   "--micro-batch-size",
                             "-model-parallel-size", "--recompute-granularity", "pretrain_gpt"};
  return std::ranges::any_of(signs, [text](const char* sign) { return holds(text, sign); });
}

bool is_flag(std::string_view word) {
  return word.size() > 2 && word.starts_with("--") && !begins_with_digit(word.substr(2));
}

/// An element of an array may hold both an argument and its value.
std::vector<std::string> flat_words(const shell::Invocation& invocation) {
  std::vector<std::string> words;
  for (const std::string& word : invocation.words) {
    for (const std::string_view part :
         is_flag(trim(word)) ? words_of(word, " \t\n") : std::vector<std::string_view>{word}) {
      const std::size_t equals = is_flag(part) ? part.find('=') : std::string_view::npos;
      words.emplace_back(part.substr(0, equals));
      if (equals != std::string_view::npos) {
        words.emplace_back(part.substr(equals + 1));
      }
    }
  }
  return words;
}

bool is_launch(const shell::Invocation& invocation) {
  const bool runs_python = std::ranges::any_of(invocation.words, [](const std::string& word) {
    return matches_any(plain_setting_name(word.substr(word.rfind('/') + 1)), "python* torchrun deepspeed");
  });
  return std::ranges::any_of(invocation.words, [&](const std::string& word) {
    return names_megatron(word) &&
           (is_flag(trim(word)) || (runs_python && word.ends_with(".py") && !holds(word, " ")));
  });
}

/// A model_config.yaml, as Megatron's own tests and Megatron-MoE-ModelZoo have, as a script with the same
/// lines.
std::string script_of_model_config(std::string_view text, const Source& source) {
  const Node document = parse_yaml(text, source);
  const Node* arguments = document.find("MODEL_ARGS");
  std::string script = "python \\";
  int line = 1;
  for (const Node::Entry& entry : arguments != nullptr ? arguments->entries() : document.entries()) {
    for (; line < entry.position.line; ++line) {
      script += "\n\\";
    }
    std::string value;
    for (const Node& item : entry.value.is_list()
                                ? entry.value.items()
                                : std::span{&entry.value, entry.value.is_empty() ? 0U : 1U}) {
      for (const std::string_view word : words_of(item.text(), " \t\n\"'")) {
        value += fmt::format(" \"{}\"", word);
      }
    }
    if (value != " \"false\"") {
      script.insert(script.size() - 1, fmt::format(" {}{} ", entry.key, value == " \"true\"" ? "" : value));
    }
  }
  return script + "\n";
}

/// The last value that `#SBATCH` lines give one of the options, if it ends in a count.
std::optional<int> slurm_option(std::string_view text, std::string_view names) {
  constexpr std::size_t most = 1 << 20;
  std::optional<int> found;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> words =
        trim(line).starts_with("#SBATCH") ? words_of(line, " \t=") : std::vector<std::string_view>{};
    for (std::size_t i = 1; i < words.size() && !words[i].starts_with('#'); ++i) {
      const bool is_joined = words[i].size() > 2 && words[i].starts_with("-N");
      if (std::ranges::count(words_of(names), is_joined ? "-N" : words[i]) > 0 &&
          (is_joined || i + 1 < words.size())) {
        const std::string_view value = is_joined ? words[i].substr(2) : words[i + 1];
        const std::size_t count = to_index(value.substr(value.rfind(':') + 1)).value_or(0);
        found = count > 0 && count <= most ? std::optional{static_cast<int>(count)} : found;
      }
    }
  }
  return found;
}

class Launch {
public:
  Launch(const shell::Invocation& invocation, shell::Values& values)
      : position_(invocation.position), words_(flat_words(invocation)), values_(values) {
    const auto is_program = [](const std::string& word) { return word.ends_with(".py"); };
    const auto first = std::ranges::find_if(
        words_, [](const std::string& word) { return is_flag(word) && names_megatron(word); });
    const auto program = std::find_if(std::reverse_iterator{first}, words_.rend(), is_program);
    own_ = program == words_.rend() ? 0 : static_cast<std::size_t>(words_.rend() - program);
  }

  /// A count among the launcher's options, if it is known.
  [[nodiscard]] std::optional<int> count(std::string_view names) const {
    std::optional<int> found;
    for (std::size_t i = 0; i + 1 < words_.size() && (own_ == 0 || i < own_); ++i) {
      constexpr std::size_t most = 1 << 20;
      const std::size_t equals = words_[i].find('=');
      const std::string value = equals == std::string::npos ? words_[i + 1] : words_[i].substr(equals + 1);
      const std::size_t number = to_index(value).value_or(0);
      const std::string name = words_[i] == "-N" ? "nodes" : words_[i].substr(0, equals);
      if (matches_any(plain_setting_name(name), names) && number > 0 && number <= most) {
        found = static_cast<int>(number);
      }
    }
    return found;
  }

  void add_to(JobReader& reader) const {
    if (own_ > 0) {
      reader.add({"program",
                  {shell::without_marks(words_[own_ - 1].substr(words_[own_ - 1].rfind('/') + 1))},
                  position_});
    }
    std::optional<JobSetting> setting;
    std::set<std::string> unset;
    for (const std::string& word : std::span{words_}.subspan(own_)) {
      const shell::Doubt* doubt = values_.doubt_in(word);
      std::string known = shell::without_marks(word);
      if (is_flag(known)) {
        if (setting) {
          reader.add(*setting);
        }
        const auto place = values_.places.find(known);
        setting = {known, {}, place == values_.places.end() ? position_ : place->second};
        setting->unresolved = doubt == nullptr || doubt->is_unset ? "" : explain(known, *doubt);
      } else if (values_.is_unset(word)) {
        unset.insert("$" + doubt->variable);
        if (setting) {
          setting->lacks_value = explain(setting->name, *doubt);
        }
      } else {
        add_value(setting, std::move(known), doubt);
      }
    }
    if (setting) {
      reader.add(*setting);
    }
    if (!unset.empty()) {
      reader.job.assumptions.push_back(
          fmt::format("the unset {} no arguments; --define NAME=VALUE sets a variable",
                      join_words(std::vector<std::string>{unset.begin(), unset.end()}, "and") +
                          (unset.size() == 1 ? " adds" : " add")));
    }
  }

  [[nodiscard]] const Position& position() const { return position_; }

private:
  static std::string explain(std::string_view name, const shell::Doubt& doubt) {
    const std::string variable = doubt.variable.empty() ? plain_setting_name(name) : doubt.variable;
    return doubt.position.describe(printable(
        fmt::format("{} {}; give --define {}=VALUE, or import the run's log", name, doubt.cause, variable)));
  }

  void add_value(std::optional<JobSetting>& setting, std::string known, const shell::Doubt* doubt) const {
    // A word that is wholly unknown, and is no argument's first value, may hold any arguments.
    if (doubt != nullptr && known.empty() &&
        (setting ? !setting->values.empty() && setting->unresolved.empty() : own_ > 0)) {
      throw InputError(
          explain("the list of arguments",
                  {doubt->position, doubt->cause, doubt->variable.empty() ? "NAME" : doubt->variable}));
    }
    if (setting) {
      setting->values.push_back(std::move(known));
      if (doubt != nullptr && setting->unresolved.empty()) {
        setting->unresolved = explain(setting->name, *doubt);
      }
    }
  }

  Position position_;
  std::vector<std::string> words_;
  shell::Values& values_;
  /// The first of the words that are Megatron's and not the launcher's.
  std::size_t own_ = 0;
};

/// A file that only lists arguments, on lines of their own, is one launch.
std::vector<shell::Invocation> launches_in(const shell::ScriptTrace& trace, const Position& file) {
  constexpr std::size_t most_launches = 20;
  std::vector<shell::Invocation> launches;
  shell::Invocation loose;
  for (const shell::Invocation& each : trace.invocations) {
    if (is_flag(each.words.front())) {
      loose.position = loose.words.empty() ? each.position : loose.position;
      loose.words.insert(loose.words.end(), each.words.begin(), each.words.end());
    } else if (is_launch(each) && std::ranges::count(launches, each.words, &shell::Invocation::words) == 0) {
      launches.push_back(each);
    }
    if (launches.size() > most_launches) {
      each.position.fail(
          fmt::format("the script launches over {} jobs; fix the loop's variable with --define NAME=VALUE",
                      most_launches));
    }
  }
  // Tools that convert a checkpoint take some of the same arguments.
  const auto lacks_model = [](const shell::Invocation& each) {
    return std::ranges::count(flat_words(each), "--num-layers") == 0;
  };
  if (!std::ranges::all_of(launches, lacks_model)) {
    std::erase_if(launches, lacks_model);
  }
  if (!loose.words.empty() && !launches.empty()) {
    loose.position.fail("this argument is outside the command, which a comment or a missing backslash has "
                        "ended; mend the line before it");
  }
  if (launches.empty() && !is_launch(loose)) {
    file.fail("no command in this script is given Megatron's arguments; import the script that runs it, or "
              "the run's log");
  }
  return launches.empty() ? std::vector{loose} : launches;
}

void add_environment(JobReader& reader, const shell::Values& values) {
  for (const auto& [name, value] : values.variables) {
    const std::string plain = plain_setting_name(name);
    if (matches_any(plain, "nccl-* nvte-*") && !matches_any(plain, "*debug* *timeout* *retry* *ifname") &&
        value.size() == 1 && values.places.contains(name)) {
      reader.job.could_change_time.push_back(
          {name + "=" + shell::without_marks(value.front()), values.places.at(name), ""});
    }
  }
}

TrainingJob read_script(std::string_view text, const Source& source, const JobHints& hints,
                        const Catalog& catalog) {
  const std::optional<int> allocated = hints.nodes ? hints.nodes : slurm_option(text, "-N --nodes");
  const std::optional<int> per_node = slurm_option(text, "--gpus-per-node --gres");
  shell::Values start;
  start.pinned.insert(hints.defines.begin(), hints.defines.end());
  for (const auto& [name, count] : {std::pair{"SLURM_NNODES", allocated},
                                    {"SLURM_JOB_NUM_NODES", allocated},
                                    {"SLURM_GPUS_ON_NODE", per_node},
                                    {"SLURM_GPUS_PER_NODE", per_node}}) {
    if (count) {
      start.variables[name] = {std::to_string(*count)};
    }
  }
  const bool is_yaml = text.starts_with("MODEL_ARGS:") || holds(text, "\nMODEL_ARGS:");
  shell::ScriptTrace trace = shell::follow_script(is_yaml ? script_of_model_config(text, source) : text,
                                                  source, std::move(start), names_megatron);
  std::optional<TrainingJob> first;
  for (const shell::Invocation& invocation : launches_in(trace, {std::make_shared<Source>(source)})) {
    const Launch launch{invocation, trace.values};
    JobReader reader{source, hints, catalog};
    launch.add_to(reader);
    for (const auto& [name, value] : hints.defines) {
      if (!trace.values.mentioned.contains(name)) {
        reader.define(name, value);
      }
    }
    const std::optional<int> nodes = launch.count("nnodes num-nodes nodes");
    const std::optional<int> ranks = launch.count("nproc-per-node num-gpus gpus-per-node");
    reader.job.nodes = nodes ? nodes : allocated;
    reader.job.gpus_per_node = ranks ? ranks : per_node;
    reader.job.gpus = reader.job.nodes ? std::nullopt : launch.count("world-size np");
    reader.pass_over("nnodes nproc-per-node node-rank master-* rdzv-*");
    add_environment(reader, trace.values);
    TrainingJob job = read_arguments(reader);
    if (first && (to_yaml(first->train) != to_yaml(job.train) || first->nodes != job.nodes)) {
      launch.position().fail("this launches another job than an earlier command does; keep one, or choose "
                             "with --define NAME=VALUE");
    }
    first = first.value_or(std::move(job));
  }
  std::erase_if(trace.values.defaulted, [](const std::string& name) {
    return matches_any(plain_setting_name(name), "master-* rank node-rank wandb-* *path *-dir");
  });
  if (const std::vector<std::string> names{trace.values.defaulted.begin(), trace.values.defaulted.end()};
      !names.empty()) {
    first->assumptions.push_back(
        fmt::format("the script's own defaults hold for ${}; --define NAME=VALUE sets a variable",
                    fmt::join(names, ", $")));
  }
  first->assumptions.insert(first->assumptions.end(), trace.notes.begin(), trace.notes.end());
  return *std::move(first);
}

} // namespace
} // namespace rackcast::formats::megatron

namespace rackcast::formats {

JobFormat megatron_script_format() {
  return {"megatron-script", megatron::names_megatron, megatron::read_script};
}

} // namespace rackcast::formats
