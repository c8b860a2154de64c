#include "core/errors.h"
#include "cuda/kernels.h"
#include "cuda/operations.h"

namespace rackcast::capture {
namespace {

Buffer allocate_random_bytes(std::int64_t bytes, cudaStream_t stream) {
  return allocate_random(Dtype::fp32, bytes / element_bytes(Dtype::fp32), stream);
}

class MemoryOperation final : public Operation {
public:
  MemoryOperation(const MemoryKernel& kernel, cudaStream_t stream) : kernel_{kernel} {
    const std::int64_t elements = kernel.rows * kernel.cols;
    in_ = allocate_random(kernel.dtype, elements, stream);
    out_ = allocate(elements * element_bytes(kernel.dtype));
    if (const auto others = bytes_moved(kernel) / element_bytes(kernel.dtype) - 2 * elements; others > 0) {
      other_ = allocate_random(kernel.dtype, others, stream);
    }
  }

  void launch(cudaStream_t stream) override {
    check(run_memory_kernel(kernel_, out_.get(), in_.get(), other_.get(), stream), "launching the kernel");
  }

private:
  MemoryKernel kernel_;
  Buffer in_;
  Buffer out_;
  Buffer other_;
};

class GridCopy final : public Operation {
public:
  GridCopy(const Occupancy& copy, cudaStream_t stream)
      : copy_{copy}, in_{allocate_random_bytes(copy.bytes, stream)}, out_{allocate(copy.bytes)} {}

  void launch(cudaStream_t stream) override {
    check(copy_with_grid(out_.get(), in_.get(), copy_.bytes, copy_.blocks, copy_.threads, stream),
          "launching the copy");
  }

private:
  Occupancy copy_;
  Buffer in_;
  Buffer out_;
};

class HostCopy final : public Operation {
public:
  HostCopy(const Transfer& transfer, cudaStream_t stream)
      : transfer_{transfer}, device_{allocate_random_bytes(transfer.bytes, stream)} {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, transfer.bytes), "cudaMallocHost");
    host_.reset(memory);
    to_host(stream);
  }

  void launch(cudaStream_t stream) override {
    if (transfer_.route == Route::d2h_pinned) {
      to_host(stream);
    } else {
      check(cudaMemcpyAsync(device_.get(), host_.get(), transfer_.bytes, cudaMemcpyHostToDevice, stream),
            "cudaMemcpyAsync");
    }
  }

private:
  void to_host(cudaStream_t stream) {
    check(cudaMemcpyAsync(host_.get(), device_.get(), transfer_.bytes, cudaMemcpyDeviceToHost, stream),
          "cudaMemcpyAsync");
  }

  Transfer transfer_;
  Buffer device_;
  PinnedBuffer host_;
};

class PeerCopy final : public Operation {
public:
  PeerCopy(std::int64_t bytes, cudaStream_t stream) : bytes_{bytes}, peer_{copy_peer()} {
    check(cudaGetDevice(&device_), "cudaGetDevice");
    enable_peer_access();
    source_ = allocate_random_bytes(bytes, stream);
    check(cudaSetDevice(peer_), "cudaSetDevice");
    target_ = allocate(bytes);
    check(cudaSetDevice(device_), "cudaSetDevice");
  }

  void launch(cudaStream_t stream) override {
    check(cudaMemcpyPeerAsync(target_.get(), peer_, source_.get(), device_, bytes_, stream),
          "cudaMemcpyPeerAsync");
  }

private:
  /// Without it the driver would quietly copy through the host.
  void enable_peer_access() const {
    int possible = 0;
    check(cudaDeviceCanAccessPeer(&possible, device_, peer_), "cudaDeviceCanAccessPeer");
    if (possible == 0) {
      throw Unsupported("no peer access to the GPU beside it");
    }
    if (const auto status = cudaDeviceEnablePeerAccess(peer_, 0);
        status == cudaErrorPeerAccessAlreadyEnabled) {
      cudaGetLastError();
    } else {
      check(status, "cudaDeviceEnablePeerAccess");
    }
  }

  std::int64_t bytes_;
  int peer_;
  int device_ = 0;
  Buffer source_;
  Buffer target_;
};

} // namespace

int copy_peer() {
  int devices = 0;
  int device = 0;
  check(cudaGetDeviceCount(&devices), "cudaGetDeviceCount");
  check(cudaGetDevice(&device), "cudaGetDevice");
  if (devices < 2) {
    throw Unsupported("the process sees no other GPU");
  }
  return (device ^ 1) < devices ? device ^ 1 : device - 1;
}

std::unique_ptr<Operation> make_operation(const MemoryKernel& kernel, cudaStream_t stream) {
  return std::make_unique<MemoryOperation>(kernel, stream);
}

std::unique_ptr<Operation> make_operation(const Occupancy& copy, cudaStream_t stream) {
  return std::make_unique<GridCopy>(copy, stream);
}

std::unique_ptr<Operation> make_operation(const Transfer& transfer, cudaStream_t stream) {
  if (transfer.route == Route::p2p) {
    return std::make_unique<PeerCopy>(transfer.bytes, stream);
  }
  return std::make_unique<HostCopy>(transfer, stream);
}

} // namespace rackcast::capture
