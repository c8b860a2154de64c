#pragma once

#include "models/formats/logs/nccl_tests.h"

#include <span>

namespace rackcast::formats::nccl_tests {

using Words = std::span<const std::string_view>;

/// What a table's header says of its rows.
struct RowLayout {
  bool has_root = true;
  /// A time, two bandwidths and a check, which -I follows with four statistics.
  std::size_t figures_per_half = 4;
  /// Out of place, then in place. The first releases' broadcast has one.
  std::size_t halves = 2;
  /// The first releases print milliseconds.
  double microseconds_per_unit = 1;
  bool cpu_time = false;

  /// Nothing if the line is no header.
  static std::optional<RowLayout> of_header(Words words);
};

/// A row as it is put together. The program prints one in pieces: up to the root, then four figures at a
/// time. A launcher's label or another process's line may follow any piece, with no blank before it.
class RowPieces {
public:
  /// Nothing if no row begins on this line. With no `layout`, the figures show it.
  static std::optional<RowPieces> begin(Words words, int line, const std::optional<RowLayout>& layout);
  /// Takes further pieces from a later line, and returns whether it held any.
  bool resume(Words words);

  [[nodiscard]] int line() const { return timing_.line; }
  [[nodiscard]] bool is_whole() const { return figures_.size() == layout_.figures_per_half * layout_.halves; }
  /// These need a whole row.
  [[nodiscard]] NcclTestsRun::Timing timing() const;
  [[nodiscard]] bool has_wrong_values() const;

private:
  void take_root(Words& words, bool layout_is_known);
  void take_figures(Words words);
  /// The fourth figure of a half. Nothing if it was not checked, or the row has no such half.
  [[nodiscard]] std::optional<double> check(std::size_t half) const;

  RowLayout layout_;
  NcclTestsRun::Timing timing_;
  /// Nothing stands for N/A.
  std::vector<std::optional<double>> figures_;
};

} // namespace rackcast::formats::nccl_tests
