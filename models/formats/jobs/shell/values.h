#pragma once

#include "sim/settings/node.h"

#include <map>
#include <set>

namespace rackcast::formats::shell {

/// Why a value is not known.
struct Doubt {
  Position position;
  /// Completes "the argument ...", as in "needs TP, which the script does not set".
  std::string cause;
  /// The variable whose value would settle it, if there is one.
  std::string variable;
  /// Whether it is a variable that nothing sets, which Bash would take as empty.
  bool is_unset = false;
};

/// A scalar is an array of one. `@` holds the positional parameters.
using Variables = std::map<std::string, std::vector<std::string>, std::less<>>;

/// A script's variables, and what is known of them. Text holds a mark wherever a part of it is unknown, so
/// that the doubt follows the value through quotes, arrays and arithmetic, and stops an import only if the
/// value is needed.
class Values {
public:
  Variables variables;
  /// The user's, which no assignment changes.
  std::map<std::string, std::string, std::less<>> pinned;
  /// The variables that were read or assigned, and those that took a default because they were unset.
  std::set<std::string> mentioned;
  std::set<std::string> defaulted;
  /// Where each word that begins with `--` was last written, and each variable last assigned.
  std::map<std::string, Position, std::less<>> places;
  /// The word that is being read, and the variable that it is for.
  Position here;
  std::string assigning;
  /// Whether the word is one that the script has put together, as for `eval`.
  bool rereading = false;

  /// Empty for a variable that is unset.
  [[nodiscard]] std::optional<std::vector<std::string>> find(const std::string& name);
  /// Its first element, or else a mark.
  [[nodiscard]] std::string scalar(const std::string& name);
  void assign(const std::string& name, std::vector<std::string> value);

  [[nodiscard]] std::string mark(Doubt doubt);
  /// A mark for a value that comes from `origin`, such as "a command's output".
  [[nodiscard]] std::string unknown(std::string_view origin);
  /// The doubt in `text`, if any. One that is no unset variable comes first.
  [[nodiscard]] const Doubt* doubt_in(std::string_view text) const;
  /// Whether it is nothing but the marks of unset variables.
  [[nodiscard]] bool is_unset(std::string_view text) const;

  /// Makes `variables` what they are after a branch that may instead have led to `other`. The words that
  /// differ are all kept, each with a mark. `condition` is the doubt that leaves the branch undecided.
  void merge(const Variables& other, const Doubt& condition);

  /// Counts work, and throws InputError past the limit.
  void charge(std::size_t bytes);

private:
  std::vector<Doubt> doubts_;
  std::size_t work_ = 0;
};

std::string without_marks(std::string_view text);
/// A file's text with the control characters that marks use made harmless.
std::string markable(std::string_view text);

} // namespace rackcast::formats::shell
