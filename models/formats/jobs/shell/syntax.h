#pragma once

#include "sim/settings/node.h"

/// Reads Bash scripts for the commands that they would run, without running any.
namespace rackcast::formats::shell {

/// A word as written, with its quotes.
struct Word {
  std::string text;
  int line = 0;
  /// For `NAME=(...)`, whose `text` ends at the `=`.
  bool is_array = false;
  std::vector<Word> items;
};

struct Command;
using CommandList = std::vector<Command>;

struct Command {
  enum class Kind {
    /// `words`, followed by the text of its here-documents.
    simple,
    /// `{ parts[0]; }` and `( parts[0] )`.
    group,
    subshell,
    /// `if parts[0]; then parts[1]; else parts[2]; fi`.
    branch,
    /// `case words[0] in`, with an `arm` in parts[0] for each list of patterns.
    choice,
    /// `words) parts[0];;`.
    arm,
    /// `for words[0] in words[1]...; do parts[0]; done`.
    each,
    /// `while parts[0]; do parts[1]; done`.
    loop,
    /// `words[0]() parts[0]`.
    function,
    /// `[[ words ]]` and `(( words[0] ))`.
    test,
    arithmetic
  };
  /// How it follows the command before: `;`, `&&`, `||` or `|`.
  enum class Joint { always, on_success, on_failure, pipe };

  Kind kind = Kind::simple;
  Joint joint = Joint::always;
  bool negated = false;
  int line = 0;
  std::vector<Word> words;
  std::vector<CommandList> parts;
  /// Filled in once the line's end is reached.
  std::vector<std::shared_ptr<Word>> here_documents;
};

/// `start` is the position of the text's first line. Throws InputError.
CommandList parse(std::string_view text, const Position& start);

/// Where the quotation, escape or substitution that begins at `at` ends: `at` itself if none begins there,
/// and npos if it is never closed.
std::size_t end_of_construct(std::string_view text, std::size_t at);

/// The length of the variable's name with which `text` begins.
std::size_t name_length(std::string_view text);

} // namespace rackcast::formats::shell
