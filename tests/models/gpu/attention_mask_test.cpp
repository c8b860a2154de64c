#include "tests/models/gpu/test_gpus.h"
#include "tests/support/property.h"

#include <set>

namespace rackcast::gpu {
namespace {

TEST_CASE("the keys that a window or a chunk leaves are those counted one by one") {
  for_all(200, [](Dice& dice) {
    const int queries = dice.between(1, 20);
    Attention call{.seq_q = queries, .seq_kv = queries + dice.between(0, 20), .causal = true};
    (dice.between(0, 1) == 0 ? call.window : call.chunk) = dice.between(0, 25);
    double scores = 0;
    std::set<std::int64_t> read;
    for (std::int64_t query = call.seq_kv - call.seq_q; query < call.seq_kv; ++query) {
      for (std::int64_t key = 0; key <= query; ++key) {
        if ((call.window == 0 || query - key < call.window) &&
            (call.chunk == 0 || query / call.chunk == key / call.chunk)) {
          ++scores;
          read.insert(key);
        }
      }
    }
    CHECK(call.mean_keys() == near(scores / queries));
    CHECK(call.keys_read() == std::ssize(read));
  });
}

TEST_CASE("a window costs its keys and one more tile, and decoding reads only the window") {
  const GpuSpec gpu = ideal_gpu();
  Attention call{.implementation = {.softmax_flops = 0,
                                    .block_latency = {},
                                    .decode_block_latency = {},
                                    .call_latency = {}},
                 .heads = 100,
                 .kv_heads = 100,
                 .seq_q = 1 << 18,
                 .seq_kv = 1 << 18,
                 .causal = true,
                 .window = 2048};
  // 4 x 128 FLOPs a score, at 100 TFLOP/s. The first queries have fewer keys, which saves 0.4%.
  CHECK(seconds_on(gpu, call) == near(100.0 * (1 << 18) * (2048 + 128) * 512 / 100e12, 0.015));

  call.pass = AttentionPass::decode;
  call.seq_q = 1;
  Attention shorter = call;
  shorter.window = 0;
  shorter.seq_kv = 2048;
  CHECK(seconds_on(gpu, call) == near(seconds_on(gpu, shorter)));
}

} // namespace
} // namespace rackcast::gpu
