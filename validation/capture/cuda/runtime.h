#pragma once

// Owners of the CUDA runtime's resources. Each belongs to the device that is current when it is made.

#include "core/elements.h"

#include <cuda_runtime_api.h>
#include <memory>
#include <string>

namespace rackcast::capture {

/// Throws, naming the call, unless it succeeded.
void check(cudaError_t status, const char* call);

template <auto Destroy>
struct Destroyer {
  template <class Handle>
  void operator()(Handle handle) const {
    Destroy(handle);
  }
};

/// Owns a C library's handle, which must be a pointer.
template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using Buffer = Owned<void*, cudaFree>;
using PinnedBuffer = Owned<void*, cudaFreeHost>;

enum class Priority { normal, high };

Stream make_stream(Priority priority = Priority::normal);
Event make_event(unsigned flags = cudaEventDefault);
/// Aligned to 256 bytes.
Buffer allocate(std::int64_t bytes);
/// Of unit variance, or over the range of int8: zeros would draw less power, and so run at a higher clock.
Buffer allocate_random(Dtype dtype, std::int64_t elements, cudaStream_t stream);

std::string pci_bus_id_of(int ordinal);
/// Throws Unsupported if the current device is older than `capability`, such as 89 for 8.9.
void require_capability(int capability, const char* feature);

/// The work of a case, with its buffers, which are filled on the stream that it was made with.
class Operation {
public:
  virtual ~Operation() = default;
  /// Queues one call, without waiting for it.
  virtual void launch(cudaStream_t stream) = 0;
  /// Elements of the last call's result that are wrong, where it is known what they must be.
  virtual std::int64_t count_wrong(cudaStream_t /*stream*/) { return 0; }
};

} // namespace rackcast::capture
