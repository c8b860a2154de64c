#include "cuda/kernels.h"

#include <cuda_bf16.h>

#include <cmath>
#include <cstring>
#include <type_traits>

namespace rackcast::capture {
namespace {

/// Memory moves in packs of 16 bytes, and a thread asks for several before it waits for the first.
using Pack = uint4;
constexpr int packs_per_thread = 4;
constexpr int elementwise_threads = 256;
constexpr int most_row_threads = 512;
constexpr int warp_threads = 32;
constexpr float norm_epsilon = 1e-5F;
constexpr float log2_e = 1.44269504F;

/// The elements of a pack, widened for arithmetic.
template <class T>
struct Values {
  static constexpr int count = sizeof(Pack) / sizeof(T);
  float at[count];
};

// These kernels are graded as bandwidth. At a B200's rate an SM has about 20 instructions for each bf16
// element, of which fewer than three may be special functions or conversions of a single value.

template <class T>
__device__ Values<T> unpack(Pack pack) {
  const unsigned words[] = {pack.x, pack.y, pack.z, pack.w};
  Values<T> values;
#pragma unroll
  for (int e = 0; e < Values<T>::count; ++e) {
    if constexpr (std::is_same_v<T, float>) {
      values.at[e] = __uint_as_float(words[e]);
    } else { // A bf16 value is the upper half of a float.
      values.at[e] = __uint_as_float(e % 2 == 0 ? words[e / 2] << 16U : words[e / 2] & 0xffff0000U);
    }
  }
  return values;
}

template <class T>
__device__ Pack repack(const Values<T>& values) {
  Pack pack;
  if constexpr (std::is_same_v<T, float>) {
    memcpy(&pack, values.at, sizeof pack);
  } else {
    __nv_bfloat162 pairs[Values<T>::count / 2];
#pragma unroll
    for (int pair = 0; pair < Values<T>::count / 2; ++pair) {
      pairs[pair] = __floats2bfloat162_rn(values.at[2 * pair], values.at[2 * pair + 1]);
    }
    memcpy(&pack, pairs, sizeof pack);
  }
  return pack;
}

__device__ float fast_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ float fast_tanh(float x) {
#if __CUDA_ARCH__ >= 750
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return 1 - __fdividef(2, 1 + fast_exp2(2 * log2_e * x));
#endif
}

/// The tanh form (Hendrycks and Gimpel, 2016).
__device__ float gelu(float x) {
  constexpr float root_of_two_over_pi = 0.79788456F;
  constexpr float cubic = 0.044715F * root_of_two_over_pi;
  const float half = 0.5F * x;
  return half + half * fast_tanh(x * (root_of_two_over_pi + cubic * (x * x)));
}

template <class T, MemoryOp Kind>
__device__ Pack apply(Pack first, Pack second) {
  if constexpr (Kind != MemoryOp::copy) {
    auto x = unpack<T>(first);
    const auto y = unpack<T>(second);
#pragma unroll
    for (int e = 0; e < Values<T>::count; ++e) {
      x.at[e] = Kind == MemoryOp::add ? x.at[e] + y.at[e] : gelu(x.at[e]);
    }
    first = repack(x);
  }
  return first;
}

/// Blocks take tiles of `packs_per_thread` packs a thread in turn, so a grid of any size covers the buffer.
template <class T, MemoryOp Kind>
__global__ void __launch_bounds__(1024)
    elementwise_kernel(Pack* __restrict__ out, const Pack* __restrict__ in, const Pack* __restrict__ other,
                       std::int64_t packs) {
  const std::int64_t threads = blockDim.x;
  const std::int64_t tile = threads * packs_per_thread;
  for (std::int64_t start = blockIdx.x * tile + threadIdx.x; start < packs; start += gridDim.x * tile) {
    Pack first[packs_per_thread] = {};
    Pack second[packs_per_thread] = {};
#pragma unroll
    for (int p = 0; p < packs_per_thread; ++p) {
      if (const auto i = start + p * threads; i < packs) {
        first[p] = in[i];
        if constexpr (Kind == MemoryOp::add) {
          second[p] = other[i];
        }
      }
    }
#pragma unroll
    for (int p = 0; p < packs_per_thread; ++p) {
      if (const auto i = start + p * threads; i < packs) {
        out[i] = apply<T, Kind>(first[p], second[p]);
      }
    }
  }
}

/// The block's sum or maximum, in every thread. The block must be whole warps.
template <bool IsMax>
__device__ float across_block(float value) {
  __shared__ float of_warp[most_row_threads / warp_threads];
  for (int distance = warp_threads / 2; distance > 0; distance /= 2) {
    const float theirs = __shfl_xor_sync(0xffffffffU, value, distance);
    value = IsMax ? fmaxf(value, theirs) : value + theirs;
  }
  __syncthreads(); // An earlier call's readers must be done.
  if (threadIdx.x % warp_threads == 0) {
    of_warp[threadIdx.x / warp_threads] = value;
  }
  __syncthreads();
  value = of_warp[0];
  for (unsigned warp = 1; warp < blockDim.x / warp_threads; ++warp) {
    value = IsMax ? fmaxf(value, of_warp[warp]) : value + of_warp[warp];
  }
  return value;
}

/// Calls `visit(slot, pack of the row)` for each pack that this thread holds.
template <class Visit>
__device__ __forceinline__ void for_own_packs(int row_packs, Visit visit) {
#pragma unroll
  for (int slot = 0; slot < packs_per_thread; ++slot) {
    if (const int pack = slot * blockDim.x + threadIdx.x; pack < row_packs) {
      visit(slot, pack);
    }
  }
}

/// A block holds a row in registers, so that memory is read once and written once.
template <class T, MemoryOp Kind>
__global__ void __launch_bounds__(most_row_threads)
    row_kernel(Pack* __restrict__ out, const Pack* __restrict__ in, const Pack* __restrict__ weights,
               int row_packs) {
  constexpr int count = Values<T>::count;
  const std::int64_t row = std::int64_t{blockIdx.x} * row_packs;
  const float cols = row_packs * count;
  Pack loaded[packs_per_thread] = {};
  for_own_packs(row_packs, [&](int slot, int pack) { loaded[slot] = in[row + pack]; });
  Values<T> held[packs_per_thread];
#pragma unroll
  for (int slot = 0; slot < packs_per_thread; ++slot) {
    held[slot] = unpack<T>(loaded[slot]);
  }
  const auto for_each_element = [&](auto change) {
    for_own_packs(row_packs, [&](int slot, int /*pack*/) {
#pragma unroll
      for (int e = 0; e < count; ++e) {
        change(held[slot].at[e]);
      }
    });
  };

  float sum = 0;
  if constexpr (Kind == MemoryOp::softmax) {
    float largest = -INFINITY;
    for_each_element([&](float& x) { largest = fmaxf(largest, x); });
    const float shift = across_block<true>(largest) * log2_e;
    for_each_element([&](float& x) {
      x = fast_exp2(x * log2_e - shift);
      sum += x;
    });
  } else {
    if constexpr (Kind == MemoryOp::layernorm) {
      float total = 0;
      for_each_element([&](float& x) { total += x; });
      const float mean = across_block<false>(total) / cols;
      for_each_element([&](float& x) { x -= mean; });
    }
    for_each_element([&](float& x) { sum += x * x; });
  }
  sum = across_block<false>(sum);
  const float scale = Kind == MemoryOp::softmax ? 1 / sum : rsqrtf(sum / cols + norm_epsilon);

  for_own_packs(row_packs, [&](int slot, int pack) {
    const auto weight = unpack<T>(Kind == MemoryOp::softmax ? Pack{} : weights[pack]);
    const auto bias = unpack<T>(Kind == MemoryOp::layernorm ? weights[row_packs + pack] : Pack{});
#pragma unroll
    for (int e = 0; e < count; ++e) {
      const float scaled = held[slot].at[e] * scale;
      held[slot].at[e] = Kind == MemoryOp::softmax ? scaled : scaled * weight.at[e] + bias.at[e];
    }
    out[row + pack] = repack(held[slot]);
  });
}

constexpr std::int64_t divide_up(std::int64_t amount, std::int64_t divisor) {
  return (amount + divisor - 1) / divisor;
}

template <class T, MemoryOp Kind>
cudaError_t launch(const MemoryKernel& kernel, Pack* out, const Pack* in, const Pack* other,
                   cudaStream_t stream) {
  const auto row_packs = static_cast<int>(kernel.cols / Values<T>::count);
  if constexpr (Kind == MemoryOp::copy || Kind == MemoryOp::add || Kind == MemoryOp::gelu) {
    const std::int64_t packs = kernel.rows * row_packs;
    const auto blocks = static_cast<unsigned>(divide_up(packs, elementwise_threads * packs_per_thread));
    elementwise_kernel<T, Kind><<<blocks, elementwise_threads, 0, stream>>>(out, in, other, packs);
  } else {
    const auto warps = static_cast<unsigned>(divide_up(row_packs, warp_threads * packs_per_thread));
    const auto blocks = static_cast<unsigned>(kernel.rows);
    row_kernel<T, Kind><<<blocks, warps * warp_threads, 0, stream>>>(out, in, other, row_packs);
  }
  return cudaGetLastError();
}

template <class T>
auto launcher_for(MemoryOp op) {
  switch (op) {
  case MemoryOp::add:
    return &launch<T, MemoryOp::add>;
  case MemoryOp::gelu:
    return &launch<T, MemoryOp::gelu>;
  case MemoryOp::softmax:
    return &launch<T, MemoryOp::softmax>;
  case MemoryOp::layernorm:
    return &launch<T, MemoryOp::layernorm>;
  case MemoryOp::rmsnorm:
    return &launch<T, MemoryOp::rmsnorm>;
  default:
    return &launch<T, MemoryOp::copy>;
  }
}

} // namespace

cudaError_t run_memory_kernel(const MemoryKernel& kernel, void* out, const void* in, const void* other,
                              cudaStream_t stream) {
  const auto launcher =
      kernel.dtype == Dtype::bf16 ? launcher_for<__nv_bfloat16>(kernel.op) : launcher_for<float>(kernel.op);
  return launcher(kernel, static_cast<Pack*>(out), static_cast<const Pack*>(in),
                  static_cast<const Pack*>(other), stream);
}

cudaError_t copy_with_grid(void* out, const void* in, std::int64_t bytes, int blocks, int threads,
                           cudaStream_t stream) {
  elementwise_kernel<float, MemoryOp::copy><<<blocks, threads, 0, stream>>>(
      static_cast<Pack*>(out), static_cast<const Pack*>(in), nullptr, bytes / std::int64_t{sizeof(Pack)});
  return cudaGetLastError();
}

} // namespace rackcast::capture
