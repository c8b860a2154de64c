#pragma once

#include "rackcast/units.h"

#include <array>
#include <memory>
#include <vector>

namespace rackcast {

/// `send_recv` is a ring shift, with every rank sending at once. `send` goes from the first rank to the
/// second.
enum class CollectiveOp {
  all_reduce,
  all_gather,
  reduce_scatter,
  all_to_all,
  broadcast,
  reduce,
  send_recv,
  send
};
constexpr auto names_of(CollectiveOp /*tag*/) {
  return std::array{"all_reduce", "all_gather", "reduce_scatter", "all_to_all",
                    "broadcast",  "reduce",     "send_recv",      "send"};
}

struct CollectiveCall {
  CollectiveOp op = CollectiveOp::all_reduce;
  /// As in nccl-tests: the larger buffer of one rank.
  Bytes size;
  /// For an uneven all-to-all: what each rank receives, relative to an even split. They average 1.
  std::shared_ptr<const std::vector<double>> shares;
  /// The shares are of what each rank sends instead, as when experts return their tokens.
  bool shares_are_sent = false;

  bool operator==(const CollectiveCall&) const = default;
};

} // namespace rackcast
