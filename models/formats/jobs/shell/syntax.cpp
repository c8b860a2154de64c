#include "models/formats/jobs/shell/syntax.h"

#include "sim/io/format.h"
#include "sim/io/strings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

namespace rackcast::formats::shell {
namespace {

constexpr int deepest_syntax = 64;
constexpr std::size_t never_closed = std::string_view::npos;

std::size_t construct_end(std::string_view text, std::size_t at, int depth);

/// Past the `closer` that ends what was opened before `at`.
std::size_t past_closer(std::string_view text, std::size_t at, char closer, int depth) {
  int brackets = 0;
  while (at < text.size() && depth < deepest_syntax) {
    const char letter = text[at];
    if (letter == closer && brackets-- == 0) {
      return at + 1;
    }
    brackets += closer == ')' && letter == '(' ? 1 : 0;
    const bool is_plain = (closer == '"' && letter == '\'') || (closer == '`' && letter != '\\');
    at = is_plain ? at + 1 : std::max(construct_end(text, at, depth + 1), at + 1);
  }
  return never_closed;
}

std::size_t construct_end(std::string_view text, std::size_t at, int depth) {
  const std::string_view rest = text.substr(at);
  if (rest.starts_with('\\')) {
    return std::min(at + 2, text.size());
  }
  if (rest.starts_with('\'')) {
    const std::size_t closer = text.find('\'', at + 1);
    return closer == never_closed ? closer : closer + 1;
  }
  if (rest.starts_with('"') || rest.starts_with('`')) {
    return past_closer(text, at + 1, rest.front(), depth);
  }
  if (rest.starts_with("$(") || rest.starts_with("${")) {
    return past_closer(text, at + 2, rest[1] == '(' ? ')' : '}', depth);
  }
  return at;
}

class Parser {
public:
  Parser(std::string_view text, const Position& start) : text_(text), start_(start), line_(start.line) {}

  CommandList whole() {
    CommandList commands = list();
    if (at_ < text_.size()) {
      unexpected("a command");
    }
    return commands;
  }

private:
  using Kind = Command::Kind;
  struct HereDocument {
    std::string delimiter;
    bool expands = true;
    std::shared_ptr<Word> body;
  };

  [[nodiscard]] std::string_view rest() const { return text_.substr(at_); }
  [[noreturn]] void fail(std::string_view message) const { Position{start_.source, line_}.fail(message); }
  [[noreturn]] void unexpected(std::string_view wanted) const {
    constexpr std::size_t shown = 20;
    const std::string_view found = rest().substr(0, std::min(shown, rest().find_first_of(" \n")));
    fail(fmt::format("the script has {} where Bash needs {}; check it with bash -n, or import the run's log",
                     !found.empty() ? fmt::format("'{}'", printable(found)) : "nothing", wanted));
  }

  std::string_view take(std::size_t length) {
    const std::string_view taken = rest().substr(0, length);
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    at_ += taken.size();
    return taken;
  }

  /// The length of a backslash that ends its line. Blanks after it are an editor's, and are forgiven.
  [[nodiscard]] std::size_t continuation(std::size_t at) const {
    const std::size_t end = text_[at] == '\\' ? text_.find_first_not_of(" \t", at + 1) : at;
    return end == at ? 0 : end == never_closed ? text_.size() - at : text_[end] == '\n' ? end + 1 - at : 0;
  }

  void skip_blanks() {
    while (at_ < text_.size()) {
      const char letter = text_[at_];
      const std::size_t length = letter == '#'                     ? rest().find('\n')
                                 : letter == ' ' || letter == '\t' ? 1
                                                                   : continuation(at_);
      if (length == 0) {
        return;
      }
      take(length);
    }
  }

  void skip_lines() {
    while (accept("\n")) {
      for (const HereDocument& document : std::exchange(open_documents_, {})) {
        read_body(document);
      }
    }
  }

  /// Writes the body as a word in double quotes.
  void read_body(const HereDocument& document) {
    *document.body = {.text = "\"", .line = line_};
    while (at_ < text_.size()) {
      const std::string_view line = take(std::min(rest().find('\n'), rest().size()) + 1);
      if (trim(line.substr(0, line.find('\n'))) == document.delimiter) {
        break;
      }
      for (const char letter : line) {
        const bool escaped = letter == '"' || (!document.expands && holds("$`\\", {&letter, 1}));
        document.body->text.append(escaped ? 1 : 0, '\\').push_back(letter);
      }
    }
    document.body->text += '"';
  }

  bool accept(std::string_view sign) {
    skip_blanks();
    return rest().starts_with(sign) && !take(sign.size()).empty();
  }

  bool sees_keyword(std::string_view keyword) {
    skip_blanks();
    return rest().starts_with(keyword) &&
           (rest().size() == keyword.size() || holds(" \t\n;&|()<>", rest().substr(keyword.size(), 1)));
  }
  bool accept_keyword(std::string_view keyword) { return sees_keyword(keyword) && accept(keyword); }
  void expect(std::string_view keyword) {
    if (!(keyword == ")" ? accept(keyword) : accept_keyword(keyword))) {
      unexpected(fmt::format("'{}'", keyword));
    }
  }

  /// Its text is empty if no word comes next.
  Word word(std::string_view enders = " \t\n;&|()<>") {
    skip_blanks();
    Word found{.line = line_};
    if (rest().starts_with("<(") || rest().starts_with(">(")) {
      found.text = "$" + std::string{take(closed(past_closer(text_, at_ + 2, ')', 0)) - at_).substr(1)};
    }
    while (at_ < text_.size() && !holds(enders, rest().substr(0, 1))) {
      if (const std::size_t joined = continuation(at_); joined > 0) {
        take(joined);
      } else {
        found.text += take(std::max(closed(end_of_construct(text_, at_)), at_ + 1) - at_);
      }
    }
    return found;
  }

  [[nodiscard]] std::size_t closed(std::size_t end) const {
    if (end == never_closed) {
      fail("a quote or bracket that opens here is never closed; close it");
    }
    return end;
  }

  Word needed_word(std::string_view enders = " \t\n;&|()<>") {
    Word found = word(enders);
    if (found.text.empty()) {
      unexpected("a word");
    }
    return found;
  }

  bool accept_redirection(Command& command) {
    skip_blanks();
    const std::size_t sign = rest().starts_with("&>") ? 1 : rest().find_first_not_of("0123456789");
    if (sign == never_closed || !holds("<>", rest().substr(sign, 1)) ||
        rest().substr(sign + 1).starts_with('(')) {
      return false;
    }
    take(sign);
    const std::string_view arrow = take(rest().find_first_not_of("<>&|"));
    if (arrow != "<<") {
      needed_word();
      return true;
    }
    accept("-");
    std::string delimiter = needed_word().text;
    const bool expands =
        std::erase_if(delimiter, [](char letter) { return holds("'\"\\", {&letter, 1}); }) == 0;
    command.here_documents.push_back(std::make_shared<Word>());
    open_documents_.push_back({std::move(delimiter), expands, command.here_documents.back()});
    return true;
  }

  bool list_ends() {
    constexpr std::array closers{"then", "elif", "else", "fi", "do", "done", "esac", "}"};
    skip_lines();
    return at_ == text_.size() || rest().starts_with(')') || rest().starts_with(";;") ||
           std::ranges::any_of(closers, [this](const char* closer) { return sees_keyword(closer); });
  }

  CommandList list() {
    using enum Command::Joint;
    CommandList commands;
    for (Command::Joint joint = always; !list_ends();) {
      commands.push_back(command());
      commands.back().joint = joint;
      joint = accept("&&")                  ? on_success
              : accept("||")                ? on_failure
              : accept("|&") || accept("|") ? pipe
                                            : always;
      if (joint == always && !rest().starts_with(";;") && !accept(";")) {
        accept("&");
      }
    }
    return commands;
  }

  CommandList list_until(std::string_view closer) {
    CommandList commands = list();
    expect(closer);
    return commands;
  }

  template <class Read>
  Command nested(const Read& read) {
    if (++depth_ > deepest_syntax) {
      fail(fmt::format("commands are nested over {} deep; import the run's log", deepest_syntax));
    }
    Command found{.line = line_};
    read(found);
    --depth_;
    return found;
  }

  Command command() {
    return nested([this](Command& found) {
      found.negated = accept_keyword("!");
      if (!compound(found)) {
        simple(found);
      }
      while (accept_redirection(found)) {
      }
    });
  }

  bool compound(Command& found) {
    if (accept_keyword("if")) {
      branch(found);
    } else if (accept_keyword("case")) {
      choice(found);
    } else if (accept_keyword("for")) {
      each(found);
    } else if (const bool until = accept_keyword("until"); until || accept_keyword("while")) {
      found.kind = Kind::loop;
      found.parts.push_back(
          {{.kind = Kind::group, .negated = until, .line = line_, .parts = {list_until("do")}}});
      found.parts.push_back(list_until("done"));
    } else if (accept_keyword("function")) {
      found.words.push_back(needed_word());
      function(found);
    } else if (accept_keyword("[[")) {
      found.kind = Kind::test;
      while (skip_lines(), !accept_keyword("]]")) {
        found.words.push_back(needed_word(" \t\n"));
      }
    } else if (rest().starts_with("((")) {
      found.kind = Kind::arithmetic;
      found.words.push_back({double_brackets(), found.line});
    } else if (const bool apart = accept("("); apart || accept_keyword("{")) {
      found.kind = apart ? Kind::subshell : Kind::group;
      found.parts.push_back(list_until(apart ? ")" : "}"));
    }
    return found.kind != Kind::simple;
  }

  std::string double_brackets() {
    const std::string_view whole = take(closed(past_closer(text_, at_ + 1, ')', 0)) - at_);
    return std::string{whole.substr(2, whole.size() - 4)};
  }

  void branch(Command& found) {
    found.kind = Kind::branch;
    found.parts.push_back(list_until("then"));
    found.parts.push_back(list());
    if (accept_keyword("elif")) {
      found.parts.emplace_back().push_back(nested([this](Command& next) { branch(next); }));
    } else {
      accept_keyword("else");
      found.parts.push_back(list_until("fi"));
    }
  }

  void choice(Command& found) {
    found.kind = Kind::choice;
    found.words.push_back(needed_word());
    skip_lines();
    expect("in");
    CommandList& arms = found.parts.emplace_back();
    while (skip_lines(), !accept_keyword("esac")) {
      Command& arm = arms.emplace_back(Command{.kind = Kind::arm, .line = line_});
      accept("(");
      do {
        arm.words.push_back(needed_word());
      } while (accept("|"));
      expect(")");
      arm.parts.push_back(list());
      accept(";;");
    }
  }

  /// `for ((a; b; c))` becomes `a` and a loop.
  void each(Command& found) {
    skip_blanks();
    const bool counts = rest().starts_with("((");
    const std::string steps = counts ? double_brackets() : "";
    if (!counts) {
      found.words.push_back(needed_word());
      if (!accept_keyword("in")) {
        found.words.push_back({"\"$@\"", line_});
      }
      for (Word item = word(); !item.text.empty(); item = word()) {
        found.words.push_back(std::move(item));
      }
    }
    accept(";");
    skip_lines();
    expect("do");
    found.kind = counts ? Kind::group : Kind::each;
    found.parts.push_back(list_until("done"));
    if (counts) {
      std::vector<std::string_view> three = split(steps, ';');
      three.resize(3);
      const auto step = [&](std::size_t i) {
        return Command{
            .kind = Kind::arithmetic, .line = found.line, .words = {{std::string{three[i]}, found.line}}};
      };
      found.parts[0].push_back(step(2));
      Command loop{.kind = Kind::loop, .line = found.line, .parts = {{step(1)}}};
      loop.parts.push_back(std::exchange(found.parts[0], {step(0)}));
      found.parts[0].push_back(std::move(loop));
    }
  }

  void function(Command& found) {
    if (accept("(")) {
      expect(")");
    }
    skip_lines();
    found.kind = Kind::function;
    found.parts.emplace_back().push_back(command());
  }

  void simple(Command& found) {
    for (const std::size_t first = at_;;) {
      if (accept_redirection(found)) {
        continue;
      }
      Word next = at_ == first ? needed_word() : word();
      if (next.text.empty()) {
        break;
      }
      next.is_array = next.text.ends_with('=') && rest().starts_with('(') && accept("(");
      while (next.is_array && (skip_lines(), !accept(")"))) {
        next.items.push_back(needed_word());
      }
      found.words.push_back(std::move(next));
    }
    if (rest().starts_with('(')) {
      found.words.size() == 1 ? function(found) : unexpected("a word");
    }
  }

  std::string_view text_;
  const Position& start_;
  std::size_t at_ = 0;
  int line_;
  int depth_ = 0;
  std::vector<HereDocument> open_documents_;
};

} // namespace

CommandList parse(std::string_view text, const Position& start) {
  return Parser{text, start}.whole();
}

std::size_t end_of_construct(std::string_view text, std::size_t at) {
  return construct_end(text, at, 0);
}

std::size_t name_length(std::string_view text) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  return begins_with_digit(text) ? 0 : std::min(text.find_first_not_of(letters), text.size());
}

} // namespace rackcast::formats::shell
