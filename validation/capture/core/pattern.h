#pragma once

// What each rank sends in a collective and must receive. Compiled for the GPU, and tested on the CPU.

#include <cstdint>

#ifdef __CUDACC__
#define RACKCAST_HOST_DEVICE __host__ __device__
#else
#define RACKCAST_HOST_DEVICE
#endif

namespace rackcast::capture {

/// The root is rank 0, and `send_recv` sends to the next rank while it receives from the one before.
enum class Op { all_reduce, all_gather, reduce_scatter, all_to_all, broadcast, reduce, send_recv };

/// One rank's part in a collective of floats.
struct Exchange {
  Op op;
  int rank;
  int ranks;
  /// The count that NCCL is given: one rank's share where the operation splits its buffer, else all of it.
  std::int64_t count;

  [[nodiscard]] std::int64_t sent() const {
    return op == Op::reduce_scatter || op == Op::all_to_all ? count * ranks : count;
  }
  [[nodiscard]] std::int64_t received() const {
    return op == Op::all_gather || op == Op::all_to_all ? count * ranks : count;
  }
  /// As in the size column of nccl-tests.
  [[nodiscard]] std::int64_t bytes() const { return 4 * (sent() > received() ? sent() : received()); }
  [[nodiscard]] bool has_result() const { return op != Op::reduce || rank == 0; }
};

/// Shares are rounded down to 16 bytes, since NCCL is slower on unaligned ones.
inline Exchange make_exchange(Op op, std::int64_t bytes, int rank, int ranks) {
  const bool splits = op == Op::all_gather || op == Op::reduce_scatter || op == Op::all_to_all;
  const std::int64_t packs = bytes / 16 / (splits ? ranks : 1);
  return {op, rank, ranks, 4 * (packs > 0 ? packs : 1)};
}

/// Random bits for an element of a numbered sequence, by SplitMix64's mixing function.
RACKCAST_HOST_DEVICE inline std::uint64_t random_bits(std::uint64_t sequence, std::uint64_t index) {
  std::uint64_t bits = ((sequence << 40U) + index + 1) * 0x9e3779b97f4a7c15ULL;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebULL;
  return bits ^ (bits >> 31U);
}

/// A whole number from 1 to 256, so that a float sum over 65,536 ranks is exact in any order.
RACKCAST_HOST_DEVICE inline float sent_value(std::int64_t rank, std::int64_t index) {
  return static_cast<float>((random_bits(rank, index) & 0xffU) + 1);
}

RACKCAST_HOST_DEVICE inline float sum_of_sent(int ranks, std::int64_t index) {
  float sum = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    sum += sent_value(rank, index);
  }
  return sum;
}

RACKCAST_HOST_DEVICE inline float expected_value(const Exchange& exchange, std::int64_t index) {
  const std::int64_t own_share = exchange.rank * exchange.count;
  switch (exchange.op) {
  case Op::all_gather:
    return sent_value(index / exchange.count, index % exchange.count);
  case Op::reduce_scatter:
    return sum_of_sent(exchange.ranks, own_share + index);
  case Op::all_to_all:
    return sent_value(index / exchange.count, own_share + index % exchange.count);
  case Op::broadcast:
    return sent_value(0, index);
  case Op::send_recv:
    return sent_value((exchange.rank + exchange.ranks - 1) % exchange.ranks, index);
  default:
    return sum_of_sent(exchange.ranks, index);
  }
}

} // namespace rackcast::capture
