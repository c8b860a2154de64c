#include "models/formats/logs/nccl_tests/launch.h"

#include "sim/io/strings.h"

#include <algorithm>
#include <array>
#include <utility>

namespace rackcast::formats::nccl_tests {
namespace {

using Command = std::vector<std::string>;
constexpr std::string_view variable_prefix = "NCCL_";

bool is_variable(std::string_view name) {
  return name.starts_with(variable_prefix) &&
         name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string_view::npos;
}

/// The commands on a line, as words without their quotes. A log keeps no script's structure, only its lines.
std::vector<Command> commands_on(std::string_view line) {
  std::vector<Command> commands(1);
  std::string word;
  const auto end_word = [&] {
    if (!word.empty()) {
      commands.back().push_back(std::exchange(word, {}));
    }
  };
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    const std::size_t close = letter == '"' || letter == '\'' ? line.find(letter, at + 1) : at;
    // In an unquoted NCCL_ALGO=allreduce:tree;broadcast:ring, the semicolon is the value's.
    const bool in_value = letter == ';' && (holds(word, "NCCL_ALGO=") || holds(word, "NCCL_PROTO=")) &&
                          holds(line.substr(at, line.find(' ', at) - at), ":");
    if (close != at && close != std::string_view::npos) {
      word += line.substr(at + 1, close - at - 1);
      at = close;
    } else if (letter == '\\' && at + 1 < line.size() && holds(" ;&|", line.substr(at + 1, 1))) {
      word += line[++at];
    } else if (letter == ' ' || letter == '\t') {
      end_word();
    } else if (!word.ends_with('=') && ((letter == ';' && !in_value) || letter == '|' || letter == '&')) {
      end_word();
      commands.emplace_back();
    } else {
      word += letter;
    }
  }
  end_word();
  return commands;
}

/// A launcher's or a logger's label, a prompt, or a title such as "Running:".
bool is_lead_in(std::string_view word) {
  return !holds(word, "=") && (holds(":]$#+>", word.substr(word.size() - 1)) || begins_with_digit(word));
}

bool is_launcher(std::string_view word) {
  constexpr std::array<std::string_view, 7> launchers{"mpirun",  "mpiexec", "mpiexec.hydra", "srun",
                                                      "prterun", "jsrun",   "aprun"};
  return std::ranges::count(launchers, word.substr(word.rfind('/') + 1)) > 0;
}

/// The variables among a command's words: NAME=value anywhere, `-genv NAME value`, and srun's list.
NcclTestsRun::Environment variables_in(std::span<const std::string> words) {
  NcclTestsRun::Environment found;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string_view word = words[at];
    const std::string_view option = at > 0 ? std::string_view{words[at - 1]} : "";
    if (word.starts_with("--export=") || option == "--export") {
      std::string list{word.substr(word.starts_with('-') ? word.find('=') + 1 : 0)};
      for (const std::string_view item : split(list, ',')) {
        read_assignment(item, found);
      }
    } else if (is_variable(word) && option.ends_with("env") && option.starts_with('-') &&
               at + 1 < words.size() && !words[at + 1].starts_with('-')) {
      read_assignment(words[at] + "=" + words[at + 1], found);
    } else if (read_assignment(word.substr(word.starts_with("--env=") ? word.find('=') + 1 : 0), found) &&
               word.starts_with("NCCL_TESTS_SPLIT=") && !is_digit(word.back()) && at + 1 < words.size() &&
               begins_with_digit(words[at + 1])) {
      // Printing "MOD 8" lost its quotes.
      read_assignment(words[at] + " " + words[at + 1], found);
    }
  }
  return found;
}

void overlay(NcclTestsRun::Environment& environment, const NcclTestsRun::Environment& changes) {
  for (const auto& [name, value] : changes) {
    environment[name] = value;
  }
}

/// The whole number after the last `-R`, in any of getopt's spellings.
std::optional<std::size_t> option_value(std::span<const std::string> arguments, std::string_view letter,
                                        std::string_view name) {
  std::optional<std::size_t> value;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::string_view word = arguments[at];
    if (word == letter || word == name) {
      value = at + 1 < arguments.size() ? to_index(arguments[at + 1]) : value;
    } else if (word.starts_with(letter)) {
      value = to_index(word.substr(letter.size()));
    } else if (word.starts_with(name) && word[name.size()] == '=') {
      value = to_index(word.substr(name.size() + 1));
    }
  }
  return value;
}

} // namespace

std::string program_named(std::string_view word) {
  const std::string name = lower_case(word.substr(word.find_last_of("/\\") + 1));
  return name.ends_with("_perf") || name.ends_with("_perf_mpi") || name.ends_with("_perf.exe")
             ? name.substr(0, name.rfind("_perf"))
             : "";
}

bool is_stock_program(std::string_view program) {
  constexpr std::array<std::string_view, 11> programs{
      "all_gather", "all_reduce", "alltoall", "alltoallv",      "broadcast", "gather",
      "hypercube",  "reduce",     "scatter",  "reduce_scatter", "sendrecv"};
  return std::ranges::count(programs, program) > 0;
}

void read_options(std::span<const std::string> arguments, NcclTestsRun::Options& options) {
  using Average = NcclTestsRun::Options::Average;
  const auto number = [arguments](std::string_view letter, std::string_view name, int otherwise) {
    constexpr std::size_t largest = 1'000'000;
    return static_cast<int>(std::min(option_value(arguments, letter, name).value_or(otherwise), largest));
  };
  options.gpus_per_thread = number("-g", "--ngpus", 1);
  options.aggregated_calls = number("-m", "--agg_iters", 1);
  options.graph = number("-G", "--cudagraph", 0) > 0;
  options.blocking = number("-z", "--blocking", 0) > 0;
  options.unaligned = number("-u", "--unalign", 0) > 0;
  options.cpu_time = number("-C", "--report_cputime", 0) > 0;
  options.average = static_cast<Average>(std::min(number("-a", "--average", static_cast<int>(Average::mean)),
                                                  static_cast<int>(Average::slowest)));
  constexpr int symmetric_registration = 2;
  options.symmetric_memory = number("-R", "--local_register", 0) == symmetric_registration;
  options.own_kernel = number("-D", "--device_implementation", 0) > 0;
}

bool read_assignment(std::string_view text, NcclTestsRun::Environment& environment) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos || !is_variable(text.substr(0, equals))) {
    return false;
  }
  const std::string_view value = trim(text.substr(equals + 1));
  environment[std::string{text.substr(0, equals)}] =
      value.find_first_of("$`") == std::string_view::npos ? value : "";
  return true;
}

void LaunchLines::read(std::string_view line) {
  constexpr std::size_t longest_command = 65536;
  line = trim(line);
  if (line.ends_with('\\') && continued_.size() < longest_command) {
    continued_.append(line.substr(0, line.size() - 1)).push_back(' ');
    return;
  }
  const std::string whole = std::exchange(continued_, {}).append(line);
  if (holds(whole, variable_prefix) || holds(lower_case(whole), "_perf")) {
    for (const Command& command : commands_on(whole)) {
      read_command(command);
    }
  }
}

void LaunchLines::read_command(std::span<const std::string> words) {
  // A command in quotes, as `bash -c` takes one.
  const auto inner =
      std::ranges::find_if(words, [](const std::string& word) { return holds(word, "_perf "); });
  if (inner != words.end()) {
    Command all{words.begin(), inner};
    for (const Command& command : commands_on(*inner)) {
      all.insert(all.end(), command.begin(), command.end());
    }
    read_launch(all);
    return;
  }
  if (std::ranges::any_of(words, [](const std::string& word) {
        return is_launcher(word) || is_stock_program(program_named(word));
      })) {
    read_launch(words);
    return;
  }
  // A prompt such as `[me@login1 ~]$` is two words.
  const auto prompt = std::ranges::find_if(
      words, [](const std::string& word) { return word.ends_with("]$") || word.ends_with("]#"); });
  const auto first =
      std::find_if_not(prompt == words.end() ? words.begin() : prompt, words.end(), is_lead_in);
  if (first == words.end()) {
    return;
  }
  const std::span command{first, words.end()};
  const std::string_view lead_in = first == words.begin() ? std::string_view{} : *(first - 1);
  if (*first == "unset") {
    for (const std::string& name : command) {
      exported_.erase(name);
      traced_.erase(name);
    }
  } else if ((*first == "export" || *first == "declare") && lead_in != "#") {
    overlay(exported_, variables_in(command));
  } else if (holds(*first, "=") || *first == "env") {
    const bool runs_script = std::ranges::any_of(command.subspan(1), [](const std::string& word) {
      return !holds(word, "=") && !begins_with_digit(word);
    });
    if (runs_script) {
      of_script_ = variables_in(command);
    } else {
      overlay(lead_in.ends_with('+') ? traced_ : exported_, variables_in(command));
    }
  }
}

void LaunchLines::read_launch(std::span<const std::string> words) {
  const auto program = std::ranges::find_if(
      words, [](const std::string& word) { return is_stock_program(program_named(word)); });
  if (program == words.end()) {
    of_script_ = variables_in(words);
    return;
  }
  // A title may name the program again after its command.
  const NcclTestsRun::Environment variables = variables_in(words);
  if (program + 1 != words.end() && (program + 1)->starts_with('-')) {
    next_ = {};
    read_options({program + 1, words.end()}, next_.options);
  }
  next_.program = program_named(*program);
  overlay(next_.environment, variables);
}

void LaunchLines::start(NcclTestsRun& run) {
  const NcclTestsRun next = std::exchange(next_, {});
  run.program = next.program;
  run.options = next.options;
  run.environment = exported_;
  overlay(run.environment, of_script_);
  overlay(run.environment, std::exchange(traced_, {}));
  overlay(run.environment, next.environment);
  std::erase_if(run.environment, [](const auto& variable) { return variable.second.empty(); });
}

} // namespace rackcast::formats::nccl_tests
