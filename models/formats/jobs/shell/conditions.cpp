#include "models/formats/jobs/shell/expansion.h"
#include "sim/io/strings.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>

namespace rackcast::formats::shell {
namespace {

Verdict undecided(const std::string& marked, const Values& values) {
  return {std::nullopt, *values.doubt_in(marked)};
}

/// A variable that nothing sets counts as empty here, since `[ -z "$X" ]` is how scripts give a default.
Verdict is_empty_text(const std::string& text, Values& values) {
  if (values.is_unset(text)) {
    values.defaulted.insert(values.doubt_in(text)->variable);
    return {true};
  }
  return values.doubt_in(text) != nullptr ? undecided(text, values) : Verdict{text.empty()};
}

Verdict compare_words(const std::string& a, const std::string& sign, const std::string& b, bool patterns,
                      Values& values) {
  constexpr std::array<std::pair<std::string_view, const char*>, 6> numeric{
      {{"-eq", "=="}, {"-ne", "!="}, {"-lt", "<"}, {"-le", "<="}, {"-gt", ">"}, {"-ge", ">="}}};
  for (const auto& [theirs, ours] : numeric) {
    if (sign == theirs) {
      const std::string answer = evaluate_arithmetic(
          std::string{"("}.append(a).append(")").append(ours).append("(").append(b) + ")", values);
      return values.doubt_in(answer) != nullptr ? undecided(answer, values) : Verdict{answer != "0"};
    }
  }
  if (sign == "=" || sign == "==" || sign == "!=") {
    const Verdict same = b.empty()                                       ? is_empty_text(a, values)
                         : patterns || values.doubt_in(a + b) != nullptr ? matches(a, b, values)
                                                                         : Verdict{a == b};
    return sign == "!=" ? same.opposite() : same;
  }
  if (sign == "=~" && b.find_first_of(".*+?^$[]{}()|\\") == std::string::npos) {
    return matches(a, "*" + b + "*", values);
  }
  return undecided(values.unknown("a test that import does not work out"), values);
}

Verdict one_test(std::span<const std::string> words, bool patterns, Values& values) {
  bool negated = false;
  for (; words.size() > 1 && words.front() == "!"; words = words.subspan(1)) {
    negated = !negated;
  }
  Verdict verdict{false};
  if (words.size() == 3) {
    verdict = compare_words(words[0], words[1], words[2], patterns, values);
  } else if (words.size() == 2 && words[0] == "-z") {
    verdict = is_empty_text(words[1], values);
  } else if (words.size() == 1 || (words.size() == 2 && words[0] == "-n")) {
    verdict = is_empty_text(words.back(), values).opposite();
  } else if (!words.empty()) {
    const bool of_file = words.size() == 2 && words[0] != "-v";
    verdict = undecided(
        values.unknown(of_file ? "the files where it runs" : "a test that import does not work out"), values);
  }
  return negated ? verdict.opposite() : verdict;
}

/// Parts the words at `||` if `any`, and else at `&&`.
Verdict joined_tests(std::span<const std::string> words, bool any, bool patterns, Values& values) {
  const auto is_joint = [any](const std::string& word) {
    return any ? word == "||" || word == "-o" : word == "&&" || word == "-a";
  };
  Verdict verdict{!any};
  for (auto first = words.begin();; ++first) {
    const std::span part{first, std::find_if(first, words.end(), is_joint)};
    Verdict next = any ? joined_tests(part, false, patterns, values) : one_test(part, patterns, values);
    if (next.holds == any) {
      return next;
    }
    verdict = verdict.holds ? next : verdict;
    first += std::ssize(part);
    if (first == words.end()) {
      return verdict;
    }
  }
}

} // namespace

Verdict evaluate_test(std::span<const std::string> words, bool patterns, Values& values) {
  if (std::ranges::any_of(words, [](const std::string& word) { return word.starts_with('('); })) {
    return undecided(values.unknown("a test that import does not work out"), values);
  }
  return joined_tests(words, true, patterns, values);
}

Verdict matches(const std::string& text, const std::string& pattern, Values& values) {
  if (pattern != "*" && values.doubt_in(text + pattern) != nullptr) {
    return undecided(text + pattern, values);
  }
  values.charge(text.size() * pattern.size());
  return {fnmatch(pattern.c_str(), text.c_str(), 0) == 0};
}

} // namespace rackcast::formats::shell
