#pragma once

// Each function queues one kernel, and returns the status of the launch.

#include "core/elements.h"
#include "core/pattern.h"

#include <cuda_runtime_api.h>

namespace rackcast::capture {

cudaError_t fill_random(void* data, Dtype dtype, std::int64_t elements, cudaStream_t stream);
/// Writes what the rank sends.
cudaError_t fill_sent(float* data, const Exchange& exchange, cudaStream_t stream);
/// Adds the number of elements that differ from what the rank must receive to `wrong`, on the device.
cudaError_t count_mismatches(const float* data, const Exchange& exchange, unsigned long long* wrong,
                             cudaStream_t stream);

/// `other` is the second term of `add`, a norm's row of weights and then for layernorm of biases, or else
/// null.
cudaError_t run_memory_kernel(const MemoryKernel& kernel, void* out, const void* in, const void* other,
                              cudaStream_t stream);
/// Copies a multiple of 16 bytes with a grid of exactly this size.
cudaError_t copy_with_grid(void* out, const void* in, std::int64_t bytes, int blocks, int threads,
                           cudaStream_t stream);
/// Holds up the stream with one thread.
cudaError_t pause_stream(int microseconds, cudaStream_t stream);

} // namespace rackcast::capture
