#include "models/formats/logs/nccl_tests/row.h"

#include "models/formats/logs/nccl_tests/readers.h"
#include "sim/io/strings.h"

#include <algorithm>

namespace rackcast::formats::nccl_tests {
namespace {

constexpr std::size_t figures_per_piece = 4;

bool is_figure(std::string_view word) {
  return to_real(word) || same_name(word, "N/A");
}

/// The root or the check with which a word begins, where a label or a host's name is stuck to it. That may
/// begin with digits, but no root or count begins with a zero unless it is one.
std::string_view leading_figure(std::string_view word) {
  for (const std::string_view whole : {"-1", "N/A", "0e+00"}) {
    if (word.starts_with(whole)) {
      return whole;
    }
  }
  // An old release's rounding error, such as 2e-07.
  constexpr std::size_t error_length = 5;
  if (word.size() >= error_length && word.substr(1).starts_with("e-")) {
    return word.substr(0, error_length);
  }
  return word.substr(
      0, word.starts_with('0') && !word.starts_with("0.") ? 1 : word.find_first_not_of("0123456789."));
}

/// The longest start of `word` that `is_name` accepts. Outside a table, only what is plainly a label or a
/// debug line may be stuck to it.
template <class Test>
std::string_view leading_name(std::string_view word, bool in_table, const Test& is_name) {
  if (is_name(word)) {
    return word;
  }
  constexpr std::size_t longest_name = 8;
  for (std::size_t size = in_table || holds(word, ":") || holds(word, "[") ? longest_name : 0; size > 0;
       --size) {
    if (is_name(word.substr(0, size))) {
      return word.substr(0, size);
    }
  }
  return {};
}

} // namespace

std::optional<RowLayout> RowLayout::of_header(Words words) {
  const auto count = [words](std::string_view name) {
    return std::ranges::count_if(words, [name](std::string_view word) { return same_name(word, name); });
  };
  const auto holds_phrase = [words](std::initializer_list<std::string_view> phrase) {
    return !std::ranges::search(words, phrase, same_name).empty();
  };
  const bool is_early = holds_phrase({"bytes", "N", "type"}) && count("algbw") > 0;
  if (!is_early && !holds_phrase({"size", "count", "type"})) {
    return std::nullopt;
  }
  return RowLayout{.has_root = count("root") > 0,
                   .figures_per_half = figures_per_piece * (count("i_min") > 0 ? 2 : 1),
                   .halves = is_early && count("algbw") == 1 ? 1U : 2U,
                   .microseconds_per_unit = is_early ? 1e3 : 1,
                   .cpu_time = count("cputime") > 0};
}

std::optional<RowPieces> RowPieces::begin(Words words, int line, const std::optional<RowLayout>& layout) {
  for (std::size_t at = 0; at + 2 < words.size(); ++at) {
    const std::string_view type =
        to_index(words[at]) && to_index(words[at + 1])
            ? leading_name(words[at + 2], layout.has_value(),
                           [](std::string_view name) { return element_bytes(name) > 0; })
            : "";
    if (type.empty()) {
      continue;
    }
    RowPieces row;
    row.timing_ = {line, *to_real(words[at]), *to_real(words[at + 1]), lower_case(type)};
    words = words.subspan(at + 3);
    row.timing_.reduces = !words.empty() && !leading_name(words[0], true, is_reduction).empty();
    words = words.subspan(row.timing_.reduces || (!words.empty() && same_name(words[0], "none")) ? 1 : 0);
    row.layout_ = layout.value_or(RowLayout{});
    if (!layout &&
        std::ranges::count_if(words, is_figure) > static_cast<std::ptrdiff_t>(3 * figures_per_piece)) {
      row.layout_.figures_per_half = 2 * figures_per_piece;
    }
    row.take_root(words, layout.has_value());
    row.take_figures(words);
    return row;
  }
  return std::nullopt;
}

void RowPieces::take_root(Words& words, bool layout_is_known) {
  if (words.empty()) {
    return;
  }
  const std::string_view root = is_figure(words[0]) ? words[0] : leading_figure(words[0]);
  // A time is printed without decimals only from 10,000 up.
  constexpr std::size_t least_whole_time = 10'000;
  if (root == "-1" ||
      (to_index(root) && (layout_is_known ? layout_.has_root : to_index(root) < least_whole_time))) {
    timing_.rooted = root != "-1";
    words = words.subspan(1);
  }
}

void RowPieces::take_figures(Words words) {
  for (const std::string_view word : words) {
    const std::size_t place = figures_.size() % figures_per_piece;
    const std::string_view figure =
        place + 1 == figures_per_piece && !is_figure(word) ? leading_figure(word) : word;
    if (is_whole() || (place > 0 && !is_figure(figure))) {
      return;
    }
    if (is_figure(figure)) {
      figures_.push_back(to_real(figure));
    }
  }
}

bool RowPieces::resume(Words words) {
  const std::size_t before = figures_.size();
  // A line that was wrapped may end anywhere. Otherwise the next piece begins with a time and two bandwidths.
  constexpr int plain_figures = figures_per_piece - 1;
  const auto start = before % figures_per_piece > 0 || std::ranges::all_of(words, is_figure)
                         ? words.begin()
                         : std::ranges::search_n(words, plain_figures, true, {}, is_figure).begin();
  take_figures({start, words.end()});
  return figures_.size() > before;
}

std::optional<double> RowPieces::check(std::size_t half) const {
  return half < layout_.halves ? figures_[half * layout_.figures_per_half + figures_per_piece - 1]
                               : std::nullopt;
}

NcclTestsRun::Timing RowPieces::timing() const {
  NcclTestsRun::Timing timing = timing_;
  timing.time_us = figures_[0].value_or(0) * layout_.microseconds_per_unit;
  timing.algorithm_gb_per_s = figures_[1].value_or(0);
  timing.bus_gb_per_s = figures_[2].value_or(0);
  timing.checked_out_of_place_only = layout_.halves == 2 && check(0) && !check(1);
  return timing;
}

bool RowPieces::has_wrong_values() const {
  // Old releases print the largest rounding error there, which is far below 1.
  const bool is_right = check(0).value_or(0) < 1 && check(1).value_or(0) < 1; // A NaN is not.
  return !is_right;
}

} // namespace rackcast::formats::nccl_tests
