#pragma once

#include "sim/units.h"

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

namespace rackcast::collective {

/// `send_recv` is a ring shift, with every rank sending at once. `send` goes from the first rank to the
/// second. The first rank is the root of those that have one.
enum class CollectiveOp {
  all_reduce,
  all_gather,
  reduce_scatter,
  all_to_all,
  broadcast,
  reduce,
  send_recv,
  send,
  gather,
  scatter
};
constexpr auto names_of(CollectiveOp /*tag*/) {
  return std::array{"all_reduce", "all_gather", "reduce_scatter", "all_to_all", "broadcast",
                    "reduce",     "send_recv",  "send",           "gather",     "scatter"};
}

/// Whether each message is one rank's part of the buffer.
constexpr bool sends_parts(CollectiveOp op) {
  return op == CollectiveOp::all_to_all || op == CollectiveOp::gather || op == CollectiveOp::scatter;
}

/// Whether a rank's input is only its part of the buffer.
constexpr bool gathers(CollectiveOp op) {
  return op == CollectiveOp::all_gather || op == CollectiveOp::gather;
}

/// Whether it is made of plain sends and receives, with no algorithm to choose.
constexpr bool point_to_point(CollectiveOp op) {
  return sends_parts(op) || op == CollectiveOp::send_recv || op == CollectiveOp::send;
}

/// nccl-tests' bus bandwidth over size / time: the bytes that each rank of a ring sends for each byte of the
/// call.
constexpr double bus_factor(CollectiveOp op, int ranks) {
  const double others = (ranks - 1.0) / ranks;
  switch (op) {
  case CollectiveOp::all_reduce:
    return 2 * others;
  case CollectiveOp::all_gather:
  case CollectiveOp::reduce_scatter:
  case CollectiveOp::all_to_all:
  case CollectiveOp::gather:
  case CollectiveOp::scatter:
    return others;
  default:
    return 1;
  }
}

struct ExpertExchange;

struct CollectiveCall {
  CollectiveOp op = CollectiveOp::all_reduce;
  /// As in nccl-tests: the larger buffer of one rank.
  Bytes size;
  /// For an uneven all-to-all: what each rank receives, relative to an even split. They average 1.
  std::shared_ptr<const std::vector<double>> shares;
  /// The shares are of what each rank sends instead, as when experts return their tokens.
  bool shares_are_sent = false;
  /// For an all-to-all that a dispatcher other than NCCL makes. See expert_exchange.h.
  std::shared_ptr<const ExpertExchange> experts;

  bool operator==(const CollectiveCall& other) const;
  /// Equal for equal calls.
  [[nodiscard]] std::uint64_t hash() const;
};

} // namespace rackcast::collective
