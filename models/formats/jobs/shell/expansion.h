#pragma once

#include "models/formats/jobs/shell/syntax.h"
#include "models/formats/jobs/shell/values.h"

namespace rackcast::formats::shell {

/// The arguments that words become, with variables and arithmetic put in and quotes taken out.
std::vector<std::string> expand_words(std::span<const Word> words, Values& values);
/// The same for one word that is not split at blanks, such as an assignment's.
std::string expand_text(const Word& word, Values& values);

/// The value of Bash's whole-number arithmetic, or else a mark. It makes the assignments that it holds.
std::string evaluate_arithmetic(std::string_view expression, Values& values);

/// Whether a command succeeds.
struct Verdict {
  /// Empty if that is in doubt.
  std::optional<bool> holds;
  Doubt doubt;

  [[nodiscard]] Verdict opposite() const { return {holds ? std::optional{!*holds} : holds, doubt}; }
};
/// Of the expanded words within `[ ]`, or within `[[ ]]`, which compares with `patterns`.
Verdict evaluate_test(std::span<const std::string> words, bool patterns, Values& values);
/// Whether `text` matches a pattern of `case`.
Verdict matches(const std::string& text, const std::string& pattern, Values& values);

} // namespace rackcast::formats::shell
