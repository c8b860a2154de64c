#include "models/formats/jobs/shell/script.h"

#include "models/formats/jobs/shell/expansion.h"
#include "sim/io/format.h"
#include "sim/io/strings.h"
#include "sim/io/text_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <utility>

namespace rackcast::formats::shell {
namespace {

constexpr int largest_script_mb = 1;

bool is_among(std::string_view word, std::string_view words) {
  return std::ranges::count(words_of(words), word) > 0;
}

/// The length of `NAME=`, `NAME+=` or `NAME[i]=`; zero if the word is no assignment.
std::size_t assignment_length(std::string_view text) {
  std::size_t end = name_length(text);
  if (end > 0 && text.substr(end).starts_with('[')) {
    end = text.find(']') + 1;
  }
  end += end > 0 && text.substr(end).starts_with("+=") ? 1 : 0;
  return end > 0 && text.substr(end).starts_with('=') ? end + 1 : 0;
}

class Interpreter {
public:
  Interpreter(ScriptTrace& trace, bool (*is_command)(std::string_view))
      : trace_(trace), values_(trace.values), is_command_(is_command) {}

  void follow(std::string_view text, const Position& start) {
    const Position caller = std::exchange(values_.here, start);
    values_.charge(text.size());
    // Functions point into the text's commands.
    run(scripts_.emplace_back(parse(text, start)));
    values_.here = caller;
  }

private:
  /// Why commands are being passed over.
  enum class Flow { onward, next_turn, out_of_loop, out_of_function, exited };
  /// The variables on a path that left an undecided branch by `continue`, `break` or `return`.
  struct Parked {
    Flow flow;
    Variables variables;
    Doubt condition;
  };
  struct Function {
    const CommandList* body;
    Position position;
  };
  using Arm = std::function<Verdict()>;

  /// Follows text that the script has put together. Its words keep the places where they were written.
  void follow_again(std::string_view text) {
    const bool outer = std::exchange(values_.rereading, true);
    follow(text, Position{values_.here});
    values_.rereading = outer;
  }

  static Verdict nothing() { return {true}; }
  Verdict unknowable(std::string_view origin) {
    return {std::nullopt, *values_.doubt_in(values_.unknown(origin))};
  }

  Variables snapshot() {
    for (const auto& [name, value] : values_.variables) {
      for (const std::string& element : value) {
        values_.charge(name.size() + element.size());
      }
    }
    return values_.variables;
  }

  /// Takes the arm that `condition` picks, or both if it is in doubt.
  Verdict fork(const Verdict& condition, const Arm& first, const Arm& second) {
    if (condition.holds) {
      return *condition.holds ? first() : second();
    }
    Doubt doubt = condition.doubt;
    doubt.position = values_.here;
    Variables other = snapshot();
    ++undecided_;
    const Verdict one = first();
    Flow other_flow = std::exchange(flow_, Flow::onward);
    std::swap(other, values_.variables);
    const Verdict two = second();
    --undecided_;
    const bool first_left = other_flow > flow_;
    const bool second_left = flow_ > other_flow;
    if (second_left) {
      std::swap(other, values_.variables);
      std::swap(other_flow, flow_);
    }
    if (other_flow == flow_) {
      values_.merge(other, doubt);
    } else if (other_flow != Flow::exited) {
      parked_.push_back({other_flow, std::move(other), doubt});
    }
    return second_left                                           ? one
           : first_left || (one.holds && one.holds == two.holds) ? two
                                                                 : Verdict{std::nullopt, doubt};
  }

  /// Where paths that left by `flow` come back. Those parked before `first` belong to an outer command.
  void rejoin(Flow flow, std::size_t first) {
    flow_ = flow_ == flow ? Flow::onward : flow_;
    for (std::size_t i = parked_.size(); i-- > first;) {
      if (parked_[i].flow != flow) {
        continue;
      }
      if (std::exchange(flow_, Flow::onward) == Flow::exited) {
        values_.variables = parked_[i].variables;
      }
      values_.merge(parked_[i].variables, parked_[i].condition);
      parked_.erase(parked_.begin() + static_cast<std::ptrdiff_t>(i));
    }
  }

  Verdict run(const CommandList& commands) {
    constexpr int deepest = 100;
    if (++depth_ > deepest) {
      values_.here.fail(
          fmt::format("functions and sourced files nest over {} deep; import the run's log", deepest));
    }
    Verdict last{true};
    bool skipped = false;
    for (const Command& command : commands) {
      using enum Command::Joint;
      if (flow_ != Flow::onward) {
        break;
      }
      values_.here.line = command.line;
      const bool on_failure_only = command.joint == on_failure;
      const Verdict runs = command.joint == always ? Verdict{true}
                           : command.joint == pipe ? Verdict{!skipped}
                           : on_failure_only       ? last.opposite()
                                                   : last;
      skipped = runs.holds == false;
      last = fork(
          runs, [&] { return command.negated ? run(command).opposite() : run(command); },
          [&] { return command.joint == pipe ? last : Verdict{on_failure_only}; });
    }
    --depth_;
    return last;
  }

  Verdict run(const Command& command) {
    values_.charge(0);
    switch (command.kind) {
    case Command::Kind::simple:
      return run_simple(command);
    case Command::Kind::group:
    case Command::Kind::arm:
      return run(command.parts[0]);
    case Command::Kind::subshell:
      return apart([&] { return run(command.parts[0]); });
    case Command::Kind::branch:
      return fork(
          run(command.parts[0]), [&] { return run(command.parts[1]); },
          [&] { return run(command.parts[2]); });
    case Command::Kind::choice:
      return choose(expand_text(command.words[0], values_), command.parts[0]);
    case Command::Kind::each:
      return run_each(command);
    case Command::Kind::loop:
      return run_loop(command);
    case Command::Kind::function:
      functions_[command.words[0].text] = {command.parts.data(), values_.here};
      return nothing();
    case Command::Kind::test:
      return evaluate_test(texts_of(command.words), true, values_);
    case Command::Kind::arithmetic:
      break;
    }
    const std::string value = evaluate_arithmetic(expand_text(command.words[0], values_), values_);
    return matches(value, "0", values_).opposite();
  }

  std::vector<std::string> texts_of(std::span<const Word> words) {
    std::vector<std::string> texts;
    for (const Word& word : words) {
      texts.push_back(expand_text(word, values_));
    }
    return texts;
  }

  /// Runs `work` as another process does, which changes nothing here.
  Verdict apart(const Arm& work) {
    Variables before = snapshot();
    const std::size_t parked = parked_.size();
    const Verdict verdict = work();
    parked_.resize(parked);
    values_.variables = std::move(before);
    return std::exchange(flow_, Flow::onward) == Flow::onward ? verdict : unknowable("a command's success");
  }

  Verdict choose(const std::string& subject, std::span<const Command> arms) {
    constexpr int most_undecided = 200;
    for (; !arms.empty(); arms = arms.subspan(1)) {
      Verdict picked{false};
      for (const std::string& pattern : texts_of(arms.front().words)) {
        const Verdict match = matches(subject, pattern, values_);
        picked = match.holds == false || picked.holds == true ? picked : match;
      }
      if (undecided_ > most_undecided) {
        values_.here.fail(
            fmt::format("over {} branches are undecided at once; import the run's log", most_undecided));
      }
      if (picked.holds != false) {
        return fork(
            picked, [&] { return run(arms.front()); }, [&] { return choose(subject, arms.subspan(1)); });
      }
    }
    return nothing();
  }

  Verdict turn(const CommandList& body) {
    const std::size_t parked = parked_.size();
    run(body);
    rejoin(Flow::next_turn, parked);
    return nothing();
  }

  Verdict run_each(const Command& loop) {
    const std::size_t parked = parked_.size();
    const std::string& name = loop.words[0].text;
    values_.assigning = name;
    const std::vector<std::string> items = expand_words(std::span{loop.words}.subspan(1), values_);
    values_.assigning.clear();
    for (auto item = items.begin(); item != items.end() && flow_ == Flow::onward; ++item) {
      const bool is_range = item->starts_with('{');
      values_.assign(name, {is_range ? values_.unknown("a list in braces") : *item});
      const Doubt* doubt = values_.doubt_in(values_.scalar(name));
      fork(
          doubt == nullptr ? Verdict{true} : Verdict{std::nullopt, *doubt},
          [&] { return turn(loop.parts[0]); }, nothing);
    }
    rejoin(Flow::out_of_loop, parked);
    return nothing();
  }

  /// Once the turns can no longer be counted, one more puts in doubt all that the body changes.
  Verdict run_loop(const Command& loop) {
    constexpr int most_turns = 200;
    const std::size_t parked = parked_.size();
    for (int turns = 0; flow_ == Flow::onward; ++turns) {
      const Verdict again = turns < most_turns ? run(loop.parts[0]) : unknowable("how often a loop turns");
      fork(again, [&] { return turn(loop.parts[1]); }, nothing);
      if (again.holds != true) {
        break;
      }
    }
    rejoin(Flow::out_of_loop, parked);
    return nothing();
  }

  void assign(const Word& word, bool is_local) {
    const std::size_t length = assignment_length(word.text);
    const std::string name = word.text.substr(0, name_length(word.text));
    const bool appends = length > 1 && word.text[length - 2] == '+';
    values_.here.line = word.line;
    values_.assigning = name;
    std::vector<std::string> value =
        word.is_array
            ? expand_words(word.items, values_)
            : std::vector{length == 0 ? "" : expand_text({word.text.substr(length), word.line}, values_)};
    if (is_local && !locals_.empty()) {
      const auto old = values_.variables.find(name);
      locals_.back().try_emplace(name,
                                 old == values_.variables.end() ? std::nullopt : std::optional{old->second});
    }
    const bool is_element = word.text.substr(name.size()).starts_with('[');
    if (appends || is_element) {
      std::vector<std::string> old = values_.find(name).value_or(std::vector<std::string>{});
      if (is_element) {
        value = {values_.unknown("an array that is assigned by element")};
      } else if (word.is_array || old.empty()) {
        value.insert(value.begin(), old.begin(), old.end());
      } else {
        old.front() += value.front();
        value = std::move(old);
      }
    }
    values_.assigning.clear();
    values_.here.line = word.line;
    values_.assign(name, std::move(value));
  }

  /// Runs `work`, and then gives the variables that it made local their values back.
  Verdict scoped(const Arm& work) {
    locals_.emplace_back();
    Verdict verdict = work();
    for (auto& [name, old] : locals_.back()) {
      values_.variables.erase(name);
      if (old) {
        values_.variables[name] = *std::move(old);
      }
    }
    locals_.pop_back();
    return verdict;
  }

  Verdict run_simple(const Command& command) {
    const auto named = std::ranges::find_if(
        command.words, [](const Word& word) { return assignment_length(word.text) == 0; });
    const std::span<const Word> settings{command.words.begin(), named};
    const std::span<const Word> rest{named, command.words.end()};
    if (rest.empty() || is_among(named->text, "export declare typeset readonly local")) {
      const bool is_local = !rest.empty() && !is_among(named->text, "export readonly");
      for (const Word& word : command.words) {
        if (assignment_length(word.text) > 0) {
          assign(word, is_local);
        }
      }
      return nothing();
    }
    std::vector<std::string> words = expand_words(rest, values_);
    for (const std::shared_ptr<Word>& document : command.here_documents) {
      words.push_back(expand_text(*document, values_));
    }
    const Arm work = [&] {
      for (const Word& word : settings) {
        assign(word, true);
      }
      values_.here.line = command.line;
      if (words.empty()) {
        return nothing();
      }
      const std::optional<Verdict> verdict = run_builtin(words);
      return verdict ? *verdict : invoke(settings, words);
    };
    return settings.empty() ? work() : scoped(work);
  }

  std::optional<Verdict> run_builtin(const std::vector<std::string>& words) {
    const std::string& name = words.front();
    const std::span<const std::string> arguments = std::span{words}.subspan(1);
    if (const auto function = functions_.find(name); function != functions_.end()) {
      return call(function->second, arguments);
    }
    if (name == "[" || name == "test") {
      return evaluate_test(arguments.first(arguments.size() - (name == "[" && !arguments.empty() ? 1 : 0)),
                           false, values_);
    }
    if (is_among(name, "exit return break continue")) {
      // A script that would stop before it launches anything only lacks its usual arguments.
      const Flow exit = undecided_ > 0 || launched_ ? Flow::exited : Flow::onward;
      flow_ = name == "exit"     ? exit
              : name == "return" ? Flow::out_of_function
              : name == "break"  ? Flow::out_of_loop
                                 : Flow::next_turn;
      return arguments.empty() ? unknowable("a command's success") : matches(arguments.front(), "0", values_);
    }
    if (is_among(name, "true : false getopts")) {
      const bool parses = name == "getopts" && !values_.variables["@"].empty();
      return parses ? unknowable("getopts, which import does not follow")
                    : Verdict{name == "true" || name == ":"};
    }
    if (is_among(name, "source .") && !arguments.empty()) {
      source(arguments.front());
      return nothing();
    }
    return change_variables(name, arguments) ? std::optional{nothing()} : std::nullopt;
  }

  bool change_variables(const std::string& name, std::span<const std::string> arguments) {
    if (name == "shift" || (name == "set" && !arguments.empty() && arguments.front() == "--")) {
      std::vector<std::string>& positional = values_.variables["@"];
      const std::size_t count = arguments.empty() ? 1 : to_index(arguments.front()).value_or(1);
      const std::span<const std::string> old = name == "set" ? arguments : positional;
      positional = std::vector<std::string>{
          old.begin() + static_cast<std::ptrdiff_t>(std::min(count, old.size())), old.end()};
      return true;
    }
    if (name == "eval") {
      std::string text;
      for (const std::string& argument : arguments) {
        text += argument + " ";
      }
      follow_again(text);
      return true;
    }
    const bool reads = is_among(name, "read readarray mapfile") ||
                       (name == "printf" && !arguments.empty() && arguments.front() == "-v");
    for (const std::string& argument : arguments) {
      if (name == "let") {
        evaluate_arithmetic(argument, values_);
      } else if (name == "unset") {
        values_.variables.erase(argument);
      } else if (reads && name_length(argument) == argument.size()) {
        values_.assign(argument,
                       {values_.mark({values_.here, "depends on what the script reads", argument})});
      }
    }
    return name == "let" || name == "unset";
  }

  Verdict call(const Function function, std::span<const std::string> arguments) {
    return scoped([&] {
      const std::size_t parked = parked_.size();
      const Position caller = std::exchange(values_.here, function.position);
      locals_.back()["@"] = std::exchange(values_.variables["@"], {arguments.begin(), arguments.end()});
      const Verdict verdict = run(*function.body);
      const bool is_sure = parked_.size() == parked;
      rejoin(Flow::out_of_function, parked);
      values_.here = caller;
      return is_sure ? verdict : unknowable("a function's success");
    });
  }

  /// The folder is often a command's output, so what follows it is looked for beside the script.
  void source(const std::string& written) {
    const Source& script = *values_.here.source;
    const std::string known = without_marks(written);
    const bool is_tail = known != written && known.starts_with('/') && written.ends_with(known);
    const std::filesystem::path path = script.directory / known.substr(is_tail ? 1 : 0);
    std::error_code absent;
    const bool found = (is_tail || known == written) && std::filesystem::is_regular_file(path, absent);
    std::string note = fmt::format("{}:{} sources {}, which {}", script.name, values_.here.line,
                                   found           ? path.string()
                                   : known.empty() ? "a file"
                                                   : known,
                                   found ? "was read" : "was not found, and is taken to set nothing");
    if (std::ranges::count(trace_.notes, note) == 0) {
      values_.charge(note.size() * trace_.notes.size());
      trace_.notes.push_back(std::move(note));
    }
    if (found) {
      const std::size_t parked = parked_.size();
      follow(markable(read_text_file({path, script.ledger}, largest_script_mb)),
             {std::make_shared<Source>(Source{path.string(), script.directory, script.ledger}), 1});
      rejoin(Flow::out_of_function, parked);
    }
  }

  Verdict invoke(std::span<const Word> settings, const std::vector<std::string>& words) {
    Invocation invocation{values_.here};
    for (const Word& word : settings) {
      const std::string name = word.text.substr(0, name_length(word.text));
      invocation.words.push_back(name + "=" + values_.scalar(name));
    }
    invocation.words.insert(invocation.words.end(), words.begin(), words.end());
    if (is_among(words.front(), "echo printf")) {
      return nothing();
    }
    trace_.invocations.push_back(std::move(invocation));
    for (const std::string& word : words) {
      const bool wanted = is_command_(word);
      launched_ = launched_ || wanted;
      // A word that is its own first command would be followed for ever.
      if (wanted && word.find_first_of(" \n") != std::string::npos && &word != words.data() &&
          !trim(word).starts_with('-')) {
        apart([&] {
          follow_again(word);
          return nothing();
        });
      }
    }
    return unknowable("a command's success");
  }

  ScriptTrace& trace_;
  Values& values_;
  bool (*is_command_)(std::string_view);
  std::deque<CommandList> scripts_;
  std::map<std::string, Function> functions_;
  std::vector<std::map<std::string, std::optional<std::vector<std::string>>>> locals_;
  std::vector<Parked> parked_;
  Flow flow_ = Flow::onward;
  int undecided_ = 0;
  int depth_ = 0;
  bool launched_ = false;
};

} // namespace

ScriptTrace follow_script(std::string_view text, const Source& source, Values start,
                          bool (*is_command)(std::string_view)) {
  const Position first{std::make_shared<Source>(source), 1};
  if (text.size() > std::size_t{largest_script_mb} * 1'000'000) {
    first.fail(
        fmt::format("a script may have {} MB; keep the part that launches the job", largest_script_mb));
  }
  ScriptTrace trace{.values = std::move(start)};
  std::vector<std::string>& positional = trace.values.variables["@"];
  for (const auto& [name, value] : trace.values.pinned) {
    constexpr std::size_t most_parameters = 99;
    if (const std::size_t place = to_index(name).value_or(0); place > 0 && place <= most_parameters) {
      positional.resize(std::max(positional.size(), place));
      positional[place - 1] = value;
      trace.values.mentioned.insert(name);
    }
  }
  std::erase_if(trace.values.pinned, [](const auto& pin) { return begins_with_digit(pin.first); });
  for (std::size_t i = 0; i < positional.size(); ++i) {
    const std::string name = std::to_string(i + 1);
    if (!trace.values.mentioned.contains(name)) {
      positional[i] =
          trace.values.mark({first, fmt::format("needs ${}, which is not given", name), name, true});
    }
  }
  Interpreter{trace, is_command}.follow(markable(text), first);
  return trace;
}

} // namespace rackcast::formats::shell
