#pragma once

#include <cstdint>
#include <vector>

namespace rackcast::packet {

/// Sequence numbers from `begin` up to, but not including, `end`.
struct SequenceRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// Which packets of a queue pair have arrived.
class Arrivals {
public:
  /// The first that has not.
  [[nodiscard]] std::int64_t expected() const { return expected_; }
  /// One past the highest that has.
  [[nodiscard]] std::int64_t extent() const { return extent_; }
  [[nodiscard]] bool has_gaps() const { return expected_ < extent_; }

  void add(std::int64_t sequence) {
    if (sequence == extent_ && !has_gaps()) {
      expected_ = ++extent_;
    } else if (sequence >= expected_) {
      add_out_of_order(sequence);
    }
  }
  /// The first run of missing packets within `range`, which may be empty.
  [[nodiscard]] SequenceRange first_gap(SequenceRange range) const;

private:
  void add_out_of_order(std::int64_t sequence);
  [[nodiscard]] std::size_t place(std::int64_t sequence) const { return sequence & (ahead_.size() - 1); }

  std::int64_t expected_ = 0;
  std::int64_t extent_ = 0;
  /// A ring, whose size is a power of two, of those that came early.
  std::vector<bool> ahead_;
};

} // namespace rackcast::packet
