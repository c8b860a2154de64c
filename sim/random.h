#pragma once

#include "sim/hash.h"

#include <cmath>
#include <numbers>
#include <utility>

namespace rackcast {

/// A named stream of random numbers. Streams are independent, so adding a consumer disturbs no other. The
/// distributions are written out because the standard library's differ between implementations.
class Random {
public:
  Random(std::uint64_t seed, std::string_view name) : state_(hash_of(seed, name)) {}

  std::uint64_t next() { return mix(state_ += 0x9e3779b97f4a7c15U); }
  /// In [0, 1).
  double uniform() { return static_cast<double>(next() >> 11U) * 0x1p-53; }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  /// In [0, bound).
  std::int64_t below(std::int64_t bound) { return static_cast<std::int64_t>(next() % bound); }
  double exponential(double mean) { return -mean * std::log1p(-uniform()); }
  double normal() {
    const double radius = std::sqrt(exponential(2));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  template <class Items>
  void shuffle(Items& items) {
    for (auto left = static_cast<std::int64_t>(items.size()); left > 1; --left) {
      std::swap(items[left - 1], items[below(left)]);
    }
  }

private:
  std::uint64_t state_;
};

} // namespace rackcast
