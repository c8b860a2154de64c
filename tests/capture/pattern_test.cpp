#include "core/pattern.h"

#include <doctest/doctest.h>
#include <vector>

namespace rackcast::capture {
namespace {

/// Plays a collective by pushing each sent element to where NCCL's manual says it goes.
std::vector<std::vector<float>> play(Op op, std::int64_t bytes, int ranks) {
  const auto shape = make_exchange(op, bytes, 0, ranks);
  std::vector received(ranks, std::vector<float>(shape.received()));
  for (int from = 0; from < ranks; ++from) {
    for (std::int64_t i = 0; i < shape.sent(); ++i) {
      for (int to = 0; to < ranks; ++to) {
        const bool arrives = op == Op::all_reduce || op == Op::all_gather ||
                             (op == Op::broadcast && from == 0) || (op == Op::reduce && to == 0) ||
                             (op == Op::send_recv && to == (from + 1) % ranks) ||
                             ((op == Op::reduce_scatter || op == Op::all_to_all) && to == i / shape.count);
        const auto share = op == Op::all_gather || op == Op::all_to_all ? from * shape.count : 0;
        received[to].at(share + i % shape.count) += arrives ? sent_value(from, i) : 0;
      }
    }
  }
  return received;
}

} // namespace

TEST_CASE("the expected values are what a plain collective gives") {
  for (const auto op : {Op::all_reduce, Op::all_gather, Op::reduce_scatter, Op::all_to_all, Op::broadcast,
                        Op::reduce, Op::send_recv}) {
    for (const int ranks : {2, 3, 8}) {
      const auto received = play(op, 1024, ranks);
      for (int rank = 0; rank < ranks; ++rank) {
        const auto exchange = make_exchange(op, 1024, rank, ranks);
        std::vector<float> expected(exchange.received());
        for (std::int64_t i = 0; exchange.has_result() && i < exchange.received(); ++i) {
          expected[i] = expected_value(exchange, i);
        }
        CHECK(received[rank] == expected);
      }
    }
  }
}

TEST_CASE("ranks and positions send different values, and never zero") {
  int alike = 0;
  for (int i = 0; i < 1000; ++i) {
    CHECK(sent_value(0, i) >= 1);
    alike += sent_value(0, i) == sent_value(1, i) || sent_value(0, i) == sent_value(0, i + 4) ? 1 : 0;
  }
  CHECK(alike < 30); // Chance gives 2 x 1000 / 256, about 8.
}

TEST_CASE("sizes count the whole buffer, as nccl-tests does") {
  CHECK(make_exchange(Op::all_gather, 1024, 0, 8).count == 32);
  CHECK(make_exchange(Op::all_gather, 1024, 0, 8).bytes() == 1024);
  CHECK(make_exchange(Op::reduce_scatter, 1024, 0, 3).bytes() == 1008); // 3 shares of 21 x 16 bytes.
  CHECK(make_exchange(Op::all_to_all, 1024, 0, 128).bytes() == 2048);   // No share is under 16 bytes.
}

} // namespace rackcast::capture
