#include "models/network/packet/arrivals.h"

#include <algorithm>
#include <bit>

namespace rackcast::packet {

void Arrivals::add_out_of_order(std::int64_t sequence) {
  if (const auto needed = static_cast<std::size_t>(sequence - expected_ + 1); needed > ahead_.size()) {
    std::vector<bool> wider(std::bit_ceil(std::max<std::size_t>(needed, 64)));
    for (std::int64_t early = expected_; early < extent_; ++early) {
      wider[early & (wider.size() - 1)] = ahead_[place(early)];
    }
    ahead_ = std::move(wider);
  }
  ahead_[place(sequence)] = true;
  extent_ = std::max(extent_, sequence + 1);
  for (; ahead_[place(expected_)]; ++expected_) {
    ahead_[place(expected_)] = false;
  }
}

SequenceRange Arrivals::first_gap(SequenceRange range) const {
  const std::int64_t end = std::min(range.end, extent_);
  std::int64_t first = std::max(range.begin, expected_);
  while (first < end && ahead_[place(first)]) {
    ++first;
  }
  std::int64_t last = first;
  while (last < end && !ahead_[place(last)]) {
    ++last;
  }
  return {first, last};
}

} // namespace rackcast::packet
