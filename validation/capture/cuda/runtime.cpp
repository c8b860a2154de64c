#include "cuda/runtime.h"

#include "core/errors.h"
#include "core/text.h"
#include "cuda/kernels.h"

namespace rackcast::capture {

void check(cudaError_t status, const char* call) {
  if (status != cudaSuccess) {
    cudaGetLastError(); // Or the next kernel launch would report it again.
    throw std::runtime_error(std::string{call} + ": " + cudaGetErrorString(status));
  }
}

Stream make_stream(Priority priority) {
  int normal = 0;
  int high = 0;
  check(cudaDeviceGetStreamPriorityRange(&normal, &high), "cudaDeviceGetStreamPriorityRange");
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking,
                                     priority == Priority::high ? high : normal),
        "cudaStreamCreateWithPriority");
  return Stream{stream};
}

Event make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags), "cudaEventCreateWithFlags");
  return Event{event};
}

Buffer allocate(std::int64_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), "cudaMalloc");
  return Buffer{memory};
}

Buffer allocate_random(Dtype dtype, std::int64_t elements, cudaStream_t stream) {
  auto buffer = allocate(elements * element_bytes(dtype));
  check(fill_random(buffer.get(), dtype, elements, stream), "filling with random values");
  return buffer;
}

std::string pci_bus_id_of(int ordinal) {
  std::array<char, 32> bus_id{};
  check(cudaDeviceGetPCIBusId(bus_id.data(), bus_id.size(), ordinal), "cudaDeviceGetPCIBusId");
  return bus_id.data();
}

void require_capability(int capability, const char* feature) {
  int device = 0;
  int major = 0;
  int minor = 0;
  check(cudaGetDevice(&device), "cudaGetDevice");
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device), "cudaDeviceGetAttribute");
  check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device), "cudaDeviceGetAttribute");
  if (10 * major + minor < capability) {
    throw Unsupported(std::string{feature} + " needs compute capability " + fixed(capability / 10.0, 1));
  }
}

} // namespace rackcast::capture
