#include "sim/input/strings.h"

#include "sim/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <numeric>

namespace rackcast {
namespace {

char lower_letter(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

char name_letter(char letter) {
  return letter == '-' || letter == ' ' ? '_' : lower_letter(letter);
}

/// Edits that turn one name into the other, with a swap of neighbours counting as one.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> old(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t change = name_letter(a[i - 1]) == name_letter(b[j - 1]) ? 0 : 1;
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

} // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string lowered{text};
  std::ranges::transform(lowered, lowered.begin(), lower_letter);
  return lowered;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t begin = 0; !text.empty() && begin <= text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    parts.push_back(text.substr(begin, end - begin));
    begin = end + 1;
  }
  return parts;
}

std::optional<std::size_t> to_index(std::string_view text) {
  std::size_t index = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), index);
  return failure == std::errc{} && end == text.data() + text.size() ? std::optional{index} : std::nullopt;
}

bool same_name(std::string_view a, std::string_view b) {
  return a.size() == b.size() && std::ranges::equal(a, b, {}, name_letter, name_letter);
}

std::string suggest(std::string_view unknown, std::span<const std::string> known) {
  const std::string word = lower_case(unknown.substr(0, 64));
  std::size_t least = std::max<std::size_t>(1, word.size() / 3) + 1;
  std::vector<std::string> close;
  std::vector<std::string> overlapping;
  for (const std::string& name : known) {
    const std::size_t distance = edit_distance(word, name);
    if (distance < least) {
      least = distance;
      close = {fmt::format("'{}'", name)};
    }
    const auto holds = [](const std::string& whole, const std::string& part) {
      return part.size() >= 3 && whole.find(part) != std::string::npos;
    };
    if (holds(name, word) || holds(word, name)) {
      overlapping.push_back(fmt::format("'{}'", name));
    }
  }
  const std::vector<std::string>& best =
      close.empty() || (least > 1 && !overlapping.empty()) ? overlapping : close;
  return best.empty() ? "choose from " + join_words(known)
                      : fmt::format("did you mean {}?", join_words(best));
}

} // namespace rackcast
