#include "models/formats/jobs/shell/values.h"

#include "sim/io/strings.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::formats::shell {
namespace {

/// A mark is a doubt's number between these two.
constexpr char mark_opens = '\x01';
constexpr char mark_closes = '\x02';

std::vector<std::string_view> blank_separated(const std::vector<std::string>& value) {
  std::vector<std::string_view> all;
  for (const std::string& element : value) {
    std::ranges::copy(words_of(element, " \t\n"), std::back_inserter(all));
  }
  return all;
}

/// What both begin with, the rest of each with `mark`, and what both end with.
template <class Text>
std::vector<std::string> either_of(const std::vector<Text>& a, const std::vector<Text>& b,
                                   const std::string& mark) {
  const auto [a_from, b_from] = std::ranges::mismatch(a, b);
  const auto [a_to, b_to] =
      std::mismatch(a.rbegin(), std::reverse_iterator{a_from}, b.rbegin(), std::reverse_iterator{b_from});
  std::vector<std::string> both{a.begin(), a_from};
  for (const auto& [from, to] : {std::pair{a_from, a_to.base()}, std::pair{b_from, b_to.base()}}) {
    for (auto element = from; element != to; ++element) {
      std::string& marked = both.emplace_back();
      for (const std::string_view word : words_of(*element, " \t\n")) {
        marked += fmt::format("{}{}{}", marked.empty() ? "" : " ", word, mark);
      }
    }
  }
  both.insert(both.end(), a_to.base(), a.end());
  return both;
}

} // namespace

std::optional<std::vector<std::string>> Values::find(const std::string& name) {
  mentioned.insert(name);
  if (const auto pin = pinned.find(name); pin != pinned.end()) {
    return std::vector{pin->second};
  }
  const std::optional<std::size_t> place = to_index(name);
  const auto found = variables.find(place || name == "*" || name == "#" ? "@" : name);
  if (found == variables.end() || (place && (*place == 0 || *place > found->second.size()))) {
    return std::nullopt;
  }
  for (const std::string& element : found->second) {
    charge(element.size());
  }
  return place         ? std::vector{found->second[*place - 1]}
         : name == "#" ? std::vector{std::to_string(found->second.size())}
                       : found->second;
}

std::string Values::scalar(const std::string& name) {
  if (const auto value = find(name)) {
    return value->empty() ? "" : value->front();
  }
  return mark({here, fmt::format("needs ${}, which the script does not set", name), name, true});
}

void Values::assign(const std::string& name, std::vector<std::string> value) {
  mentioned.insert(name);
  places[name] = here;
  variables[name] = std::move(value);
}

std::string Values::mark(Doubt doubt) {
  charge(sizeof(Doubt) + doubt.cause.size());
  doubts_.push_back(std::move(doubt));
  return fmt::format("{}{}{}", mark_opens, doubts_.size() - 1, mark_closes);
}

std::string Values::unknown(std::string_view origin) {
  return mark({here, fmt::format("depends on {}", origin), assigning});
}

const Doubt* Values::doubt_in(std::string_view text) const {
  const Doubt* found = nullptr;
  for (std::size_t at = text.find(mark_opens); at != std::string_view::npos;
       at = text.find(mark_opens, at + 1)) {
    const auto number = to_index(text.substr(at + 1, text.find(mark_closes, at) - at - 1));
    if (number && *number < doubts_.size() &&
        (found == nullptr || (found->is_unset && !doubts_[*number].is_unset))) {
      found = &doubts_[*number];
    }
  }
  return found;
}

bool Values::is_unset(std::string_view text) const {
  const Doubt* doubt = doubt_in(text);
  return doubt != nullptr && doubt->is_unset && without_marks(text).empty();
}

void Values::merge(const Variables& other, const Doubt& condition) {
  for (const auto& [name, value] : other) {
    variables.try_emplace(name);
  }
  const std::vector<std::string> none;
  for (auto& [name, value] : variables) {
    const auto found = other.find(name);
    const std::vector<std::string>& rival = found == other.end() ? none : found->second;
    charge(name.size());
    if (value == rival) {
      continue;
    }
    const std::string doubt =
        mark({condition.position, fmt::format("is decided by a branch that {}", condition.cause),
              condition.variable.empty() ? name : condition.variable});
    if (value.size() > 1 || rival.size() > 1) {
      value = either_of(value, rival, doubt);
    } else {
      std::string text;
      for (const std::string& word : either_of(blank_separated(value), blank_separated(rival), doubt)) {
        text += word + " ";
      }
      // The blanks around a list of arguments part it from the next.
      const auto padded = [](const std::vector<std::string>& one) {
        return !one.empty() && holds(one[0], " ");
      };
      value = {padded(value) || padded(rival) ? " " + text : std::string{trim(text)}};
    }
    for (const std::string& element : value) {
      charge(element.size());
    }
  }
}

void Values::charge(std::size_t bytes) {
  constexpr std::size_t most_work = 50'000'000;
  constexpr std::size_t overhead = 32;
  work_ += bytes + overhead;
  if (work_ > most_work) {
    here.fail("the script's loops and variables come to over 50 MB; import the run's log, which lists the "
              "arguments");
  }
}

std::string without_marks(std::string_view text) {
  std::string known;
  bool within = false;
  for (const char letter : text) {
    within = within || letter == mark_opens;
    known.append(within ? 0 : 1, letter);
    within = within && letter != mark_closes;
  }
  return known;
}

std::string markable(std::string_view text) {
  std::string safe{text};
  std::ranges::replace_if(
      safe, [](char letter) { return letter == mark_opens || letter == mark_closes; }, '?');
  return safe;
}

} // namespace rackcast::formats::shell
