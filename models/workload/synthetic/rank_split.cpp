#include "models/workload/synthetic/rank_split.h"

#include "sim/io/strings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

namespace rackcast::workload {
namespace {

/// In the order of RankSplit::Operation.
constexpr std::array<std::string_view, 4> split_words{"AND", "OR", "MOD", "DIV"};
constexpr std::string_view split_symbols = "&|%/";

/// As C writes a number, or in binary after 0b.
std::optional<int> split_operand(std::string_view text) {
  const bool prefixed = text.starts_with("0x") || text.starts_with("0b");
  const int base = text.starts_with("0x") ? 16 : text.starts_with("0b") ? 2 : text.starts_with('0') ? 8 : 10;
  text.remove_prefix(prefixed ? 2 : 0);
  unsigned value = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  // No rank has the sign bit, which a mask such as 0xfffffff8 sets.
  constexpr unsigned rank_bits = 0x7fff'ffff;
  return failure == std::errc{} && end == text.data() + text.size()
             ? std::optional{static_cast<int>(value & rank_bits)}
             : std::nullopt;
}

template <class ColorOf>
std::vector<std::vector<int>> ranks_by_color(int ranks, const ColorOf& color_of) {
  std::vector<std::vector<int>> groups;
  std::map<int, std::size_t> places;
  for (int rank = 0; rank < ranks; ++rank) {
    const auto [place, is_new] = places.emplace(color_of(rank), groups.size());
    (is_new ? groups.emplace_back() : groups[place->second]).push_back(rank);
  }
  return groups;
}

} // namespace

std::optional<RankSplit> RankSplit::parse(std::string_view text) {
  const std::string rule = lower_case(trim(text));
  for (std::size_t index = 0; index < split_words.size(); ++index) {
    const std::size_t length = rule.starts_with(lower_case(split_words[index])) ? split_words[index].size()
                               : rule.starts_with(split_symbols[index])         ? 1
                                                                                : 0;
    const std::optional<int> operand =
        length > 0 ? split_operand(trim(std::string_view{rule}.substr(length))) : std::nullopt;
    const auto operation = static_cast<Operation>(index);
    if (operand && (*operand > 0 || operation == Operation::bit_and || operation == Operation::bit_or)) {
      return RankSplit{operation, *operand};
    }
  }
  return std::nullopt;
}

std::optional<RankSplit> RankSplit::matching(std::span<const int> colors) {
  const int ranks = static_cast<int>(colors.size());
  const auto wanted = ranks_by_color(ranks, [colors](int rank) { return colors[rank]; });
  if (wanted.empty()) {
    return std::nullopt;
  }
  // A mask holds the bits that take a rank out of rank 0's group. An OR is the AND of the other bits.
  int mask = 0;
  for (int bit = 1; bit < ranks; bit *= 2) {
    mask |= colors[bit] != colors[0] ? bit : 0;
  }
  for (const RankSplit rule : {RankSplit{Operation::modulo, static_cast<int>(wanted.size())},
                               RankSplit{Operation::divide, static_cast<int>(wanted.front().size())},
                               RankSplit{Operation::bit_and, mask}}) {
    if (rule.groups(ranks) == wanted) {
      return rule;
    }
  }
  return std::nullopt;
}

std::string RankSplit::text() const {
  const std::string_view word = split_words[static_cast<std::size_t>(operation)];
  return operation == Operation::modulo || operation == Operation::divide
             ? fmt::format("{} {}", word, operand)
             : fmt::format("{} {:#x}", word, operand);
}

int RankSplit::color_of(int rank) const {
  switch (operation) {
  case Operation::bit_and:
    return rank & operand;
  case Operation::bit_or:
    return rank | operand;
  case Operation::modulo:
    return rank % operand;
  default:
    return rank / operand;
  }
}

std::vector<std::vector<int>> RankSplit::groups(int ranks) const {
  return ranks_by_color(ranks, [this](int rank) { return color_of(rank); });
}

} // namespace rackcast::workload
