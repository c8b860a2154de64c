#include "core/suites.h"

#include <array>

namespace rackcast::capture {
namespace {

using Sizes = std::vector<std::int64_t>;

template <class T>
std::vector<T> choose(Suite suite, std::vector<T> quick, const std::vector<T>& added_in_full) {
  if (suite == Suite::full) {
    quick.insert(quick.end(), added_in_full.begin(), added_in_full.end());
  }
  return quick;
}

Sizes geometric(std::int64_t first, std::int64_t last, int factor) {
  Sizes sizes;
  for (auto size = first; size <= last; size *= factor) {
    sizes.push_back(size);
  }
  return sizes;
}

void add_square_gemms(Suite suite, Cases& cases) {
  for (const auto dtype : {Dtype::bf16, Dtype::fp16, Dtype::fp8, Dtype::int8, Dtype::tf32, Dtype::fp32}) {
    for (const auto size : choose(suite, Sizes{1024, 2048, 4096, 8192}, {256, 512, 3072, 6144, 12288})) {
      if (dtype != Dtype::fp32 || size <= 4096) {
        cases.emplace_back(Gemm{dtype, size, size, size});
      }
    }
  }
}

/// A transformer's projections, from a decode step to a training batch.
void add_layer_gemms(Suite suite, Cases& cases) {
  using Layers = std::vector<std::array<std::int64_t, 2>>;
  const auto layers = choose(suite, Layers{{6144, 4096}, {28672, 4096}, {4096, 14336}},
                             {{1280, 8192}, {8192, 1024}, {7168, 8192}, {8192, 3584}});
  for (const auto dtype : {Dtype::bf16, Dtype::fp8}) {
    for (const auto& [n, k] : layers) {
      for (const auto tokens : choose(suite, Sizes{16, 256, 8192}, {64, 1024, 2048, 16384})) {
        cases.emplace_back(Gemm{dtype, tokens, n, k});
      }
    }
  }
}

} // namespace

Cases gemm_cases(Suite suite) {
  Cases cases;
  add_square_gemms(suite, cases);
  add_layer_gemms(suite, cases);
  // Steps across the end of a wave of tiles, then widths that are badly aligned.
  for (const auto n :
       choose(suite, Sizes{1536, 1792, 2048, 2304, 4104, 4098}, {1600, 1920, 2560, 3072, 4097})) {
    cases.emplace_back(Gemm{Dtype::bf16, 2304, n, 4096});
  }
  for (const auto batch : choose(suite, Sizes{32}, {8, 128})) {
    cases.emplace_back(Gemm{Dtype::bf16, 2048, 2048, 128, batch});
    cases.emplace_back(Gemm{Dtype::bf16, 2048, 128, 2048, batch});
  }
  return cases;
}

Cases attention_cases(Suite suite) {
  Cases cases;
  for (const auto batch : choose(suite, Sizes{8, 64}, {1, 128})) {
    cases.emplace_back(Attention{Pass::decode, batch, 32, 8, 4096, 128, false});
  }
  for (const auto pass : {Pass::forward, Pass::backward}) {
    for (const auto seq : choose(suite, Sizes{2048, 8192}, {512, 1024, 4096, 16384, 32768})) {
      cases.emplace_back(Attention{pass, seq < 8192 ? 16384 / seq : 1, 32, 8, seq, 128, true});
    }
    for (const auto seq : choose(suite, Sizes{4096}, {1024, 16384})) {
      cases.emplace_back(Attention{pass, 2, 16, 16, seq, 128, false});
      cases.emplace_back(Attention{pass, 2, 32, 32, seq, 64, true});
    }
  }
  return cases;
}

Cases memory_cases(Suite suite) {
  Cases cases;
  // From a bare launch, through L2, to HBM.
  for (const auto rows : geometric(1, 64 * kib, suite == Suite::full ? 2 : 4)) {
    cases.emplace_back(MemoryKernel{MemoryOp::copy, Dtype::fp32, rows, 4096});
  }
  for (const auto op :
       {MemoryOp::add, MemoryOp::gelu, MemoryOp::softmax, MemoryOp::layernorm, MemoryOp::rmsnorm}) {
    for (const auto dtype : choose<Dtype>(suite, {Dtype::bf16}, {Dtype::fp32})) {
      for (const auto cols : choose(suite, Sizes{4096}, {1024, 8192})) {
        for (const auto rows : {1024, 8192, 65536}) {
          cases.emplace_back(MemoryKernel{op, dtype, rows, cols});
        }
      }
    }
  }
  return cases;
}

Cases transfer_cases(Suite suite, Route route) {
  Cases cases;
  for (const auto bytes : geometric(64 * kib, 256 * mib, suite == Suite::full ? 4 : 16)) {
    cases.emplace_back(Transfer{route, bytes});
  }
  return cases;
}

Cases occupancy_cases(Suite suite, int sms) {
  constexpr std::int64_t bytes = 512 * mib;
  Cases cases;
  for (const auto blocks : choose<int>(suite, {4, 8, 16, 32, 64}, {2, 12, 24, 48, 96})) {
    if (blocks < sms) {
      cases.emplace_back(Occupancy{blocks, 512, bytes});
    }
  }
  for (const auto threads : choose<int>(suite, {32, 64, 128, 256, 512, 1024}, {96, 192, 384, 768})) {
    cases.emplace_back(Occupancy{sms, threads, bytes});
  }
  cases.emplace_back(Occupancy{2 * sms, 1024, bytes});
  return cases;
}

Cases collective_cases(Suite suite) {
  const auto ops = choose<Op>(suite, {Op::all_reduce, Op::all_gather, Op::reduce_scatter, Op::all_to_all},
                              {Op::broadcast, Op::reduce, Op::send_recv});
  const auto sizes = suite == Suite::full ? geometric(kib, 4 * gib, 4) : geometric(kib, gib, 16);
  Cases cases;
  for (const auto op : ops) {
    for (const auto bytes : sizes) {
      cases.emplace_back(Collective{op, bytes});
    }
  }
  return cases;
}

Cases overlap_cases(Suite suite) {
  Cases cases;
  for (const auto tokens : choose(suite, Sizes{8192}, {256, 2048})) {
    for (const auto bytes : {32 * mib, 256 * mib}) {
      cases.emplace_back(Overlap{{Dtype::fp16, tokens, 8192, 8192}, bytes});
    }
  }
  return cases;
}

Cases rail_cases() {
  return {Collective{Op::send_recv, 4 * kib}, Collective{Op::send_recv, 256 * mib}};
}

Cases sustained_cases() {
  Cases cases;
  for (int load_s = Sustained::window_s; load_s <= 60; load_s += Sustained::window_s) {
    cases.emplace_back(Sustained{{Dtype::fp16, 8192, 8192, 8192}, load_s});
  }
  return cases;
}

} // namespace rackcast::capture
