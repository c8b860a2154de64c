#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rackcast::workload {

/// A rule in the form of NCCL_TESTS_SPLIT, which gives each rank a color. Ranks of one color form a group.
struct RankSplit {
  enum class Operation { bit_and, bit_or, modulo, divide };
  Operation operation = Operation::bit_and;
  int operand = 0;

  /// "MOD 8", "%8", "AND 0x7", "OR 0b111" or "DIV 8". Nothing for other text, or a divisor of zero.
  static std::optional<RankSplit> parse(std::string_view text);
  /// A rule that groups ranks as `colors` does, if there is one. The colors themselves may differ.
  static std::optional<RankSplit> matching(std::span<const int> colors);

  [[nodiscard]] std::string text() const;
  [[nodiscard]] int color_of(int rank) const;
  /// Each group's ranks, in the order of the groups' first ranks.
  [[nodiscard]] std::vector<std::vector<int>> groups(int ranks) const;
};

} // namespace rackcast::workload
