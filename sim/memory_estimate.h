#pragma once

#include <algorithm>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

namespace rackcast {

/// What a key of a Record takes, with its tag and its number.
constexpr double record_key_bytes = sizeof(std::string) + 2 * sizeof(double);

/// Something that a simulation keeps in this machine's memory. Its words are literals.
struct MemoryPart {
  double bytes = 0;
  /// Such as "the cluster's links", and "simulate fewer nodes".
  std::string_view what;
  std::string_view remedy;
};

/// The peak memory of a run. It errs low, since a run that would fit must not be refused.
class MemoryEstimate {
public:
  /// Parts of one name are summed.
  void add(const MemoryPart& part) {
    const auto same = std::ranges::find(parts_, part.what, &MemoryPart::what);
    if (same == parts_.end()) {
      parts_.push_back(part);
    } else {
      same->bytes += part.bytes;
    }
  }

  [[nodiscard]] double bytes() const {
    return std::accumulate(parts_.begin(), parts_.end(), 0.0,
                           [](double sum, const MemoryPart& part) { return sum + part.bytes; });
  }
  /// There must be one.
  [[nodiscard]] MemoryPart largest() const { return std::ranges::max(parts_, {}, &MemoryPart::bytes); }

private:
  std::vector<MemoryPart> parts_;
};

} // namespace rackcast
