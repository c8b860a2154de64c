#pragma once

#include "validation/diagnosis/evidence.h"

namespace rackcast::validation::diagnosis {

/// The greatest slowdown of a part that is considered.
inline constexpr double worst_slowdown = 20;

/// How much longer one defect makes one benchmark take, at any severity.
class Effect {
public:
  /// None.
  Effect() = default;
  /// Simulates the benchmark's typical row at up to three severities. A defect that its cluster cannot have,
  /// such as a slow NVLink among PCIe cards, has no effect.
  Effect(const Benchmark& benchmark, const Defect& defect, Spot spot, const Evidence& evidence,
         const Catalog& catalog);

  /// The logarithm of the time over the healthy time. A defect without a severity ignores `slowdown`.
  [[nodiscard]] double at(double slowdown) const;
  [[nodiscard]] bool is_none() const { return knots_.empty(); }

private:
  struct Knot {
    double slowdown;
    double time_ratio;
  };
  /// Those that slow the benchmark, the mildest first.
  std::vector<Knot> knots_;
  /// The greatest slowdown that is known to leave it alone.
  double harmless_ = 1;
};

/// Simulates each effect once, when it is first asked for.
class Effects {
public:
  Effects(const Evidence& evidence, const Catalog& catalog) : evidence_(evidence), catalog_(catalog) {}

  /// For a benchmark that uses the part.
  const Effect& of(std::size_t benchmark, const Defect& defect, const Part& part);

private:
  const Evidence& evidence_;
  const Catalog& catalog_;
  Effect none_;
  /// By benchmark, the first defect that is planted in the same way, and spot.
  std::map<std::tuple<std::size_t, const Defect*, Spot>, Effect> known_;
};

} // namespace rackcast::validation::diagnosis
