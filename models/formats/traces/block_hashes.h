#pragma once

#include "models/workload/serving/request.h"

#include <string_view>

namespace rackcast::formats {

/// Gathers the `hash_ids` of a trace's requests. Each id names one block of a prompt's tokens, as in
/// Mooncake's traces (Qin et al., 2025).
class BlockHashes {
public:
  /// For each request in turn: its ids, in brackets or not, between commas, semicolons or spaces.
  void add(std::string_view ids);
  /// `trace` has an entry for each call of add(), in that order. No trace states the size of its blocks, so
  /// this finds the power of two that gives every request its number of ids. Sets `prefix_fault` if there is
  /// none.
  void give_to(workload::RequestTrace& trace);

private:
  std::vector<std::uint64_t> ids_;
  std::vector<int> counts_;
};

} // namespace rackcast::formats
