#pragma once

#include "validation/case.h"

#include <array>
#include <deque>

namespace rackcast::validation {

/// One of a table's three ranges of sizes. For collectives they are under 1 MiB, 1 to 64 MiB, and 64 MiB and
/// up.
enum class SizeBand { small, middle, large };
constexpr auto names_of(SizeBand /*tag*/) {
  return std::array{"small", "middle", "large"};
}
inline constexpr std::array size_bands{SizeBand::small, SizeBand::middle, SizeBand::large};

/// A row that states no size counts as large.
SizeBand band_of(const Case& each);
std::string_view band_name(const TableKind& kind, SizeBand band);

/// The hardware that a row names, by the columns of the same names. Any of them may be empty.
struct Unit {
  std::string host;
  std::string device;
  std::string peer_host;
  std::string rail;

  static Unit of(const Row& row);
  auto operator<=>(const Unit&) const = default;
};

/// The rows of one operation, on one set of hosts or one rail, from one run.
struct Curve {
  /// The column `op`, or for kernels `kernel` or `dtype`. Empty if the table has none of them. For a service,
  /// the name of the measured column.
  std::string operation;
  /// The column `run`, or else the table's file. For a service, the file and line.
  std::string run;
  Unit unit;
  /// Every host that took part: the host list in the column `hosts`, or else `host` and `peer_host`.
  std::vector<std::string> hosts;
  /// At least one, in order of size. A size may repeat.
  std::vector<const Case*> points;

  [[nodiscard]] const TableKind& kind() const { return *points.front()->kind; }
  [[nodiscard]] bool is_collective() const { return kind().name == "collectives"; }
  [[nodiscard]] bool is_service() const { return kind().is_latency(); }
  /// Any of its rows, for the columns that they share.
  [[nodiscard]] const Row& row() const { return points.front()->row; }
  [[nodiscard]] std::vector<const Case*> points_in(SizeBand band) const;
  /// "node3 with node4, rail 2", or the run where the rows name no host.
  [[nodiscard]] std::string name() const;
};

/// The value in the column that orders a curve: for a collective, its bytes. Zero if the row has none.
double size_of(const Case& each);

/// The time that a scored row took, in any unit: its measurement, or one over that where it is a rate.
double time_taken(const Case& each);
/// That over the predicted time.
double time_over_model(const Case& each);

/// The graded cases that have a score. A curve has one measured column, so a service's row becomes a case for
/// each of its own.
struct JudgedCases {
  std::vector<const Case*> all;
  /// The cases that were made here.
  std::shared_ptr<std::deque<Case>> parts = std::make_shared<std::deque<Case>>();
};
JudgedCases judged_cases(std::span<const Case> cases);

/// Sorts cases into curves, in the order that they first appear. The cases must outlive the curves.
std::vector<Curve> make_curves(const std::vector<const Case*>& cases);

} // namespace rackcast::validation
