#include "cuda/kernels.h"

namespace rackcast::capture {
namespace {

__device__ unsigned long long nanoseconds_now() {
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void pause_kernel(unsigned long long nanoseconds) {
  const auto start = nanoseconds_now();
  while (nanoseconds_now() - start < nanoseconds) {
  }
}

} // namespace

cudaError_t pause_stream(int microseconds, cudaStream_t stream) {
  pause_kernel<<<1, 1, 0, stream>>>(1000ULL * microseconds);
  return cudaGetLastError();
}

} // namespace rackcast::capture
