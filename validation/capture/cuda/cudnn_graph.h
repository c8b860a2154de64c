#pragma once

// cuDNN's graph API in its C form, which is all that the library itself offers for fused attention.

#include "cuda/runtime.h"

#include <array>
#include <cudnn.h>
#include <deque>
#include <optional>
#include <vector>

namespace rackcast::capture {

/// Throws Unsupported or std::runtime_error, naming the call, unless it succeeded.
void check_cudnn(cudnnStatus_t status, const char* call);

using Extents = std::array<std::int64_t, 4>;

struct Tensor {
  Extents dims;
  Extents strides;
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  /// Null for a virtual tensor, which lives only inside the fused kernel.
  void* data = nullptr;
  /// Set once it is in a graph.
  cudnnBackendDescriptor_t descriptor = nullptr;
};

/// With the last dimension contiguous.
Tensor packed(const Extents& dims, cudnnDataType_t type = CUDNN_DATA_FLOAT, void* data = nullptr);
/// The same memory, with the last two dimensions exchanged.
Tensor transposed(Tensor tensor);

/// Operations take tensors that the graph has returned. They add `result` to the graph, and return it.
class CudnnGraph {
public:
  CudnnGraph();
  ~CudnnGraph();

  Tensor add(const Tensor& tensor);
  Tensor scalar(float value);

  Tensor matmul(const Tensor& a, const Tensor& b, const Tensor& result);
  Tensor reduce(cudnnReduceTensorOp_t op, const Tensor& x, const Tensor& result);
  Tensor reshape(const Tensor& x, const Tensor& result);
  /// Of one to three inputs. The result is by default virtual, in fp32 and shaped as the first.
  Tensor pointwise(cudnnPointwiseMode_t mode, const std::vector<Tensor>& inputs,
                   const std::optional<Tensor>& result = std::nullopt);
  /// Each element's index along `axis`.
  Tensor index_along(std::int64_t axis, const Tensor& x);

  /// Builds the first engine that cuDNN's heuristics offer and that compiles.
  void compile();
  void execute(cudaStream_t stream);

private:
  using Descriptor = cudnnBackendDescriptor_t;

  Descriptor create(cudnnBackendDescriptorType_t type);
  Tensor add_tensor(Tensor tensor, bool by_value);
  Tensor add_pointwise(Descriptor function, const std::vector<Tensor>& inputs, const Tensor& result);
  Descriptor pointwise_function(cudnnPointwiseMode_t mode, cudnnDataType_t precision);
  /// Sets the operation's output attribute to `result`, and finishes it.
  Tensor finish(Descriptor operation, cudnnBackendAttributeName_t output, const Tensor& result);
  std::vector<Descriptor> engine_configurations();
  void choose_plan();

  Owned<cudnnHandle_t, cudnnDestroy> handle_;
  std::vector<Owned<Descriptor, cudnnBackendDestroyDescriptor>> descriptors_;
  std::vector<Descriptor> operations_;
  /// A deque keeps their addresses as it grows.
  std::deque<float> scalars_;
  std::int64_t last_id_ = 0;
  std::vector<std::int64_t> bound_ids_;
  std::vector<void*> bound_data_;
  Descriptor plan_ = nullptr;
  Descriptor arguments_ = nullptr;
  Buffer workspace_;
};

} // namespace rackcast::capture
