#include "cuda/cudnn_graph.h"

#include "core/errors.h"

#include <algorithm>
#include <string>

namespace rackcast::capture {
namespace {

constexpr std::int64_t tensor_alignment = 16;

template <class T>
void set_all(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
             cudnnBackendAttributeType_t type, const T& values) {
  check_cudnn(cudnnBackendSetAttribute(descriptor, name, type, static_cast<std::int64_t>(values.size()),
                                       static_cast<const void*>(values.data())),
              "cudnnBackendSetAttribute");
}

template <class T>
void set(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
         cudnnBackendAttributeType_t type, T value) {
  set_all(descriptor, name, type, std::array<T, 1>{value});
}

void attach(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
            cudnnBackendDescriptor_t part) {
  set(descriptor, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, part);
}

/// Fills up to `room` values, and returns how many there are.
std::int64_t get(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                 cudnnBackendAttributeType_t type, std::int64_t room, void* values) {
  std::int64_t count = 0;
  check_cudnn(cudnnBackendGetAttribute(descriptor, name, type, room, &count, values),
              "cudnnBackendGetAttribute");
  return count;
}

void finalize(cudnnBackendDescriptor_t descriptor, const char* what) {
  check_cudnn(cudnnBackendFinalize(descriptor), what);
}

/// cuDNN also says "not supported" of a missing library and of a driver or runtime that does not match it.
/// Those are faults of the installation.
bool is_refusal(cudnnStatus_t status) {
  return CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED &&
         status != CUDNN_STATUS_NOT_SUPPORTED_RUNTIME_PREREQUISITE_MISSING &&
         status != CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE &&
         status != CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER &&
         status != CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDART;
}

} // namespace

void check_cudnn(cudnnStatus_t status, const char* call) {
  if (status == CUDNN_STATUS_SUCCESS) {
    return;
  }
  std::array<char, 512> detail{};
  cudnnGetLastErrorString(detail.data(), detail.size() - 1);
  const auto message = std::string{call} + ": " + cudnnGetErrorString(status) + ' ' + detail.data();
  if (is_refusal(status)) {
    throw Unsupported(message);
  }
  throw std::runtime_error(message);
}

Tensor packed(const Extents& dims, cudnnDataType_t type, void* data) {
  return {dims, {dims[1] * dims[2] * dims[3], dims[2] * dims[3], dims[3], 1}, type, data};
}

Tensor transposed(Tensor tensor) {
  std::swap(tensor.dims[2], tensor.dims[3]);
  std::swap(tensor.strides[2], tensor.strides[3]);
  return tensor;
}

CudnnGraph::CudnnGraph() {
  cudnnHandle_t handle = nullptr;
  check_cudnn(cudnnCreate(&handle), "cudnnCreate");
  handle_.reset(handle);
}

CudnnGraph::~CudnnGraph() {
  while (!descriptors_.empty()) { // Newest first, since a plan is built on the descriptors before it.
    descriptors_.pop_back();
  }
}

Tensor CudnnGraph::add(const Tensor& tensor) {
  return add_tensor(tensor, false);
}

Tensor CudnnGraph::scalar(float value) {
  return add_tensor(packed({1, 1, 1, 1}, CUDNN_DATA_FLOAT, &scalars_.emplace_back(value)), true);
}

Tensor CudnnGraph::matmul(const Tensor& a, const Tensor& b, const Tensor& result) {
  auto* const product = create(CUDNN_BACKEND_MATMUL_DESCRIPTOR);
  set(product, CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
  finalize(product, "describing a matmul");
  auto* const operation = create(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR);
  attach(operation, CUDNN_ATTR_OPERATION_MATMUL_DESC, product);
  attach(operation, CUDNN_ATTR_OPERATION_MATMUL_ADESC, a.descriptor);
  attach(operation, CUDNN_ATTR_OPERATION_MATMUL_BDESC, b.descriptor);
  return finish(operation, CUDNN_ATTR_OPERATION_MATMUL_CDESC, result);
}

Tensor CudnnGraph::reduce(cudnnReduceTensorOp_t op, const Tensor& x, const Tensor& result) {
  auto* const reduction = create(CUDNN_BACKEND_REDUCTION_DESCRIPTOR);
  set(reduction, CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
  set(reduction, CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, op);
  finalize(reduction, "describing a reduction");
  auto* const operation = create(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR);
  attach(operation, CUDNN_ATTR_OPERATION_REDUCTION_DESC, reduction);
  attach(operation, CUDNN_ATTR_OPERATION_REDUCTION_XDESC, x.descriptor);
  return finish(operation, CUDNN_ATTR_OPERATION_REDUCTION_YDESC, result);
}

Tensor CudnnGraph::reshape(const Tensor& x, const Tensor& result) {
  auto* const operation = create(CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR);
  attach(operation, CUDNN_ATTR_OPERATION_RESHAPE_XDESC, x.descriptor);
  return finish(operation, CUDNN_ATTR_OPERATION_RESHAPE_YDESC, result);
}

Tensor CudnnGraph::pointwise(cudnnPointwiseMode_t mode, const std::vector<Tensor>& inputs,
                             const std::optional<Tensor>& result) {
  const bool compares = result && result->type == CUDNN_DATA_BOOLEAN;
  return add_pointwise(pointwise_function(mode, compares ? CUDNN_DATA_BOOLEAN : CUDNN_DATA_FLOAT), inputs,
                       result.value_or(packed(inputs.front().dims)));
}

Tensor CudnnGraph::index_along(std::int64_t axis, const Tensor& x) {
  auto* const function = pointwise_function(CUDNN_POINTWISE_GEN_INDEX, CUDNN_DATA_FLOAT);
  set(function, CUDNN_ATTR_POINTWISE_AXIS, CUDNN_TYPE_INT64, axis);
  return add_pointwise(function, {x}, packed(x.dims, CUDNN_DATA_INT32));
}

void CudnnGraph::compile() {
  choose_plan();
  std::int64_t workspace_bytes = 0;
  get(plan_, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &workspace_bytes);
  workspace_ = allocate(std::max(workspace_bytes, kib));
  arguments_ = create(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  set_all(arguments_, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, bound_data_);
  set_all(arguments_, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, bound_ids_);
  set(arguments_, CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace_.get());
  finalize(arguments_, "binding the buffers");
}

void CudnnGraph::execute(cudaStream_t stream) {
  cudaStream_t current = nullptr;
  check_cudnn(cudnnGetStream(handle_.get(), &current), "cudnnGetStream");
  if (current != stream) { // Setting it may make streams, which is best not done inside a capture.
    check_cudnn(cudnnSetStream(handle_.get(), stream), "cudnnSetStream");
  }
  check_cudnn(cudnnBackendExecute(handle_.get(), plan_, arguments_), "cudnnBackendExecute");
}

CudnnGraph::Descriptor CudnnGraph::create(cudnnBackendDescriptorType_t type) {
  Descriptor descriptor = nullptr;
  check_cudnn(cudnnBackendCreateDescriptor(type, &descriptor), "cudnnBackendCreateDescriptor");
  return descriptors_.emplace_back(descriptor).get();
}

Tensor CudnnGraph::add_tensor(Tensor tensor, bool by_value) {
  auto* const descriptor = create(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  set(descriptor, CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, tensor.type);
  set_all(descriptor, CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, tensor.dims);
  set_all(descriptor, CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, tensor.strides);
  set(descriptor, CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, ++last_id_);
  set(descriptor, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, tensor_alignment);
  if (by_value) {
    set(descriptor, CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, true);
  }
  if (tensor.data == nullptr) {
    set(descriptor, CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, true);
  } else {
    bound_ids_.push_back(last_id_);
    bound_data_.push_back(tensor.data);
  }
  finalize(descriptor, "describing a tensor");
  tensor.descriptor = descriptor;
  return tensor;
}

CudnnGraph::Descriptor CudnnGraph::pointwise_function(cudnnPointwiseMode_t mode, cudnnDataType_t precision) {
  auto* const function = create(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  set(function, CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode);
  set(function, CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, precision);
  return function;
}

Tensor CudnnGraph::add_pointwise(Descriptor function, const std::vector<Tensor>& inputs,
                                 const Tensor& result) {
  finalize(function, "describing a pointwise function");
  auto* const operation = create(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  attach(operation, CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function);
  constexpr std::array names{CUDNN_ATTR_OPERATION_POINTWISE_XDESC, CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
                             CUDNN_ATTR_OPERATION_POINTWISE_TDESC};
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    attach(operation, names.at(input), inputs[input].descriptor);
  }
  set(operation, CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, CUDNN_TYPE_FLOAT, 1.0F);
  set(operation, CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, CUDNN_TYPE_FLOAT, 1.0F);
  return finish(operation, CUDNN_ATTR_OPERATION_POINTWISE_YDESC, result);
}

Tensor CudnnGraph::finish(Descriptor operation, cudnnBackendAttributeName_t output, const Tensor& result) {
  const Tensor added = add(result);
  attach(operation, output, added.descriptor);
  finalize(operation, "describing an operation");
  operations_.push_back(operation);
  return added;
}

std::vector<CudnnGraph::Descriptor> CudnnGraph::engine_configurations() {
  auto* const graph = create(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  set_all(graph, CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, operations_);
  set(graph, CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle_.get());
  finalize(graph, "building the graph");
  auto* const heuristics = create(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  attach(heuristics, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph);
  set(heuristics, CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, CUDNN_HEUR_MODE_A);
  finalize(heuristics, "asking the heuristics");

  const auto offered =
      get(heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr);
  if (offered == 0) {
    throw Unsupported("cuDNN has no engine for this shape");
  }
  std::vector<Descriptor> configurations(offered);
  std::generate(configurations.begin(), configurations.end(),
                [&] { return create(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR); });
  const auto filled = get(heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, offered,
                          static_cast<void*>(configurations.data()));
  configurations.resize(std::min(offered, filled));
  return configurations;
}

void CudnnGraph::choose_plan() {
  // One engine's refusal must not hide that another could not be compiled.
  cudnnStatus_t worst = CUDNN_STATUS_NOT_SUPPORTED;
  for (auto* const configuration : engine_configurations()) {
    plan_ = create(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    set(plan_, CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle_.get());
    attach(plan_, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration);
    const cudnnStatus_t status = cudnnBackendFinalize(plan_);
    if (status == CUDNN_STATUS_SUCCESS) {
      return;
    }
    worst = is_refusal(worst) ? status : worst;
  }
  check_cudnn(worst, "compiling an engine");
}

} // namespace rackcast::capture
