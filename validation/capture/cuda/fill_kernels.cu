#include "cuda/kernels.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

namespace rackcast::capture {
namespace {

constexpr int fill_blocks = 1024;
constexpr int fill_threads = 256;
constexpr std::int64_t fill_stride = std::int64_t{fill_blocks} * fill_threads;

__device__ std::int64_t first_index() {
  return std::int64_t{blockIdx.x} * fill_threads + threadIdx.x;
}

/// A sum of three uniform values on [-1, 1): a bell of unit variance that stays within 3.
__device__ float bell_value(std::uint64_t bits) {
  const auto sum =
      static_cast<std::uint32_t>((bits & 0xffffU) + (bits >> 16U & 0xffffU) + (bits >> 32U & 0xffffU));
  return static_cast<float>(sum) / 32768.0F - 3.0F;
}

template <class T>
__global__ void random_kernel(T* data, std::int64_t elements, float scale) {
  // The address tells one buffer's sequence from another's.
  const std::uint64_t sequence = random_bits(0, reinterpret_cast<std::uintptr_t>(data));
  for (auto i = first_index(); i < elements; i += fill_stride) {
    data[i] = T(scale * bell_value(random_bits(sequence, i)));
  }
}

__global__ void sent_kernel(float* data, std::int64_t elements, int rank) {
  for (auto i = first_index(); i < elements; i += fill_stride) {
    data[i] = sent_value(rank, i);
  }
}

__global__ void mismatch_kernel(const float* data, std::int64_t elements, Exchange exchange,
                                unsigned long long* wrong) {
  unsigned long long own = 0;
  for (auto i = first_index(); i < elements; i += fill_stride) {
    own += data[i] == expected_value(exchange, i) ? 0 : 1;
  }
  if (own > 0) {
    atomicAdd(wrong, own);
  }
}

template <class T>
cudaError_t fill_as(void* data, std::int64_t elements, cudaStream_t stream, float scale = 1) {
  random_kernel<<<fill_blocks, fill_threads, 0, stream>>>(static_cast<T*>(data), elements, scale);
  return cudaGetLastError();
}

} // namespace

cudaError_t fill_random(void* data, Dtype dtype, std::int64_t elements, cudaStream_t stream) {
  switch (dtype) {
  case Dtype::fp16:
    return fill_as<__half>(data, elements, stream);
  case Dtype::bf16:
    return fill_as<__nv_bfloat16>(data, elements, stream);
  case Dtype::fp8:
    return fill_as<__nv_fp8_e4m3>(data, elements, stream);
  case Dtype::int8:
    return fill_as<std::int8_t>(data, elements, stream, 42);
  default:
    return fill_as<float>(data, elements, stream);
  }
}

cudaError_t fill_sent(float* data, const Exchange& exchange, cudaStream_t stream) {
  sent_kernel<<<fill_blocks, fill_threads, 0, stream>>>(data, exchange.sent(), exchange.rank);
  return cudaGetLastError();
}

cudaError_t count_mismatches(const float* data, const Exchange& exchange, unsigned long long* wrong,
                             cudaStream_t stream) {
  mismatch_kernel<<<fill_blocks, fill_threads, 0, stream>>>(data, exchange.received(), exchange, wrong);
  return cudaGetLastError();
}

} // namespace rackcast::capture
