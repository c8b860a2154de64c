#pragma once

#include "core/elements.h"
#include "core/pattern.h"

#include <variant>

namespace rackcast::capture {

/// `batch` products of (m x k) by (k x n), laid out as in a linear layer: k is contiguous in both.
struct Gemm {
  Dtype dtype;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  std::int64_t batch = 1;
};

enum class Pass { forward, backward, decode };

/// In bf16.
struct Attention {
  Pass pass;
  std::int64_t batch;
  std::int64_t heads;
  std::int64_t kv_heads;
  std::int64_t seq_kv;
  std::int64_t head_dim;
  bool causal;

  [[nodiscard]] std::int64_t seq_q() const { return pass == Pass::decode ? 1 : seq_kv; }
};

enum class Route { h2d_pinned, d2h_pinned, p2p };

/// A copy by a copy engine.
struct Transfer {
  Route route;
  std::int64_t bytes;
};

/// A copy by a grid of fixed size, which sets how many SMs and warps ask for memory.
struct Occupancy {
  int blocks;
  int threads;
  std::int64_t bytes;
};

struct Collective {
  Op op;
  std::int64_t bytes;
};

/// A GEMM with a partner on another stream: an all-reduce in a group, and on a lone GPU a copy by a few
/// blocks.
struct Overlap {
  /// How much sooner the partner starts.
  static constexpr int head_start_us = 20;
  Gemm gemm;
  std::int64_t bytes;
};

/// One window of a long run of GEMMs, which ends after `load_s` seconds of them.
struct Sustained {
  static constexpr int window_s = 2;
  Gemm gemm;
  int load_s;
};

using Case = std::variant<Gemm, Attention, MemoryKernel, Transfer, Occupancy, Collective, Overlap, Sustained>;

/// Joins lambdas into one visitor of a Case.
template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <class... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

/// Of the output: integers accumulate into 32 bits, and fp8 is written as bf16.
std::int64_t output_element_bytes(Dtype input);
/// Copies of a GEMM's operands that are used in turn, so that small ones do not simply stay in L2.
int operand_sets(const Gemm& gemm);
/// The least bytes read plus written.
std::int64_t bytes_moved(const MemoryKernel& kernel);
/// Whether the case is a kernel that can reach the power limit, and so is timed at a settled clock.
bool draws_full_power(const Case& test);
/// An upper estimate of the memory that the case takes on each of its GPUs.
std::int64_t device_bytes(const Case& test);
/// The time to set up and measure the case, at about the rates of an A100.
double estimated_seconds(const Case& test);

} // namespace rackcast::capture
