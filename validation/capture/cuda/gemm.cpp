#include "core/errors.h"
#include "cuda/operations.h"

#include <cublasLt.h>
#include <string>
#include <vector>

namespace rackcast::capture {
namespace {

/// What cuBLAS recommends for Hopper and later, and more than enough before.
constexpr std::size_t gemm_workspace_bytes = 32 * mib;

void check_cublas(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) {
    return;
  }
  const auto message = std::string{call} + ": " + cublasLtGetStatusName(status);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH) {
    throw Unsupported(message);
  }
  throw std::runtime_error(message);
}

struct GemmTypes {
  cudaDataType_t input;
  cudaDataType_t output;
  cublasComputeType_t compute;
  /// Of alpha and beta.
  cudaDataType_t scale;
  int least_capability;
};

GemmTypes types_for(Dtype dtype) {
  switch (dtype) {
  case Dtype::tf32:
    return {CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32, CUDA_R_32F, 80};
  case Dtype::fp16:
    return {CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_32F, CUDA_R_32F, 70};
  case Dtype::bf16:
    return {CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F, CUDA_R_32F, 80};
  case Dtype::fp8:
    return {CUDA_R_8F_E4M3, CUDA_R_16BF, CUBLAS_COMPUTE_32F, CUDA_R_32F, 89};
  case Dtype::int8:
    return {CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I, CUDA_R_32I, 75};
  default:
    return {CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F, CUDA_R_32F, 70};
  }
}

using Layout = Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

/// Column-major and packed.
Layout make_layout(cudaDataType_t type, std::int64_t rows, std::int64_t cols, std::int64_t batch) {
  cublasLtMatrixLayout_t handle = nullptr;
  check_cublas(cublasLtMatrixLayoutCreate(&handle, type, rows, cols, rows), "cublasLtMatrixLayoutCreate");
  Layout layout{handle};
  const auto set = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
    check_cublas(cublasLtMatrixLayoutSetAttribute(handle, attribute, &value, sizeof value),
                 "cublasLtMatrixLayoutSetAttribute");
  };
  if (batch > 1) {
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<std::int32_t>(batch));
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, rows * cols);
  }
  return layout;
}

/// A linear layer's row-major Y (m x n) = X (m x k) W' is, by columns, Y' (n x m) = transpose(k x n) (k x m).
/// That is the "TN" form, which the fp8 and int8 tensor-core kernels require.
class GemmOperation final : public Operation {
public:
  GemmOperation(const Gemm& gemm, cudaStream_t stream) : types_{types_for(gemm.dtype)} {
    require_capability(types_.least_capability, "this precision");
    cublasLtHandle_t handle = nullptr;
    check_cublas(cublasLtCreate(&handle), "cublasLtCreate");
    handle_.reset(handle);
    describe_product(gemm.dtype);
    weights_layout_ = make_layout(types_.input, gemm.k, gemm.n, gemm.batch);
    input_layout_ = make_layout(types_.input, gemm.k, gemm.m, gemm.batch);
    output_layout_ = make_layout(types_.output, gemm.n, gemm.m, gemm.batch);
    choose_algorithm();
    workspace_ = allocate(gemm_workspace_bytes);
    operands_.resize(operand_sets(gemm));
    for (auto& set : operands_) {
      set.weights = allocate_random(gemm.dtype, gemm.batch * gemm.k * gemm.n, stream);
      set.input = allocate_random(gemm.dtype, gemm.batch * gemm.k * gemm.m, stream);
      set.output = allocate(gemm.batch * gemm.n * gemm.m * output_element_bytes(gemm.dtype));
    }
  }

  void launch(cudaStream_t stream) override {
    if (types_.scale == CUDA_R_32I) {
      multiply<std::int32_t>(stream);
    } else {
      multiply<float>(stream);
    }
  }

private:
  struct Operands {
    Buffer weights;
    Buffer input;
    Buffer output;
  };

  void describe_product(Dtype dtype) {
    cublasLtMatmulDesc_t product = nullptr;
    check_cublas(cublasLtMatmulDescCreate(&product, types_.compute, types_.scale),
                 "cublasLtMatmulDescCreate");
    product_.reset(product);
    const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
      check_cublas(cublasLtMatmulDescSetAttribute(product, attribute, &value, sizeof value),
                   "cublasLtMatmulDescSetAttribute");
    };
    set(CUBLASLT_MATMUL_DESC_TRANSA, std::int32_t{CUBLAS_OP_T});
    if (dtype == Dtype::fp8) { // As in a framework's forward pass. Scales that are not set count as 1.
      set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, std::int8_t{1});
    }
  }

  /// Takes the heuristic's first choice, as frameworks do, and does not search for the fastest.
  void choose_algorithm() {
    cublasLtMatmulPreference_t preference = nullptr;
    check_cublas(cublasLtMatmulPreferenceCreate(&preference), "cublasLtMatmulPreferenceCreate");
    const Owned<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> owner{preference};
    const std::uint64_t workspace = gemm_workspace_bytes;
    check_cublas(cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                      &workspace, sizeof workspace),
                 "cublasLtMatmulPreferenceSetAttribute");
    int found = 0;
    check_cublas(cublasLtMatmulAlgoGetHeuristic(handle_.get(), product_.get(), weights_layout_.get(),
                                                input_layout_.get(), output_layout_.get(),
                                                output_layout_.get(), preference, 1, &choice_, &found),
                 "cublasLtMatmulAlgoGetHeuristic");
    if (found == 0) {
      throw Unsupported("cuBLASLt has no algorithm for this shape");
    }
  }

  template <class Scale>
  void multiply(cudaStream_t stream) {
    const Scale alpha = 1;
    const Scale beta = 0;
    const auto& set = operands_[calls_++ % operands_.size()];
    check_cublas(cublasLtMatmul(handle_.get(), product_.get(), &alpha, set.weights.get(),
                                weights_layout_.get(), set.input.get(), input_layout_.get(), &beta,
                                set.output.get(), output_layout_.get(), set.output.get(),
                                output_layout_.get(), &choice_.algo, workspace_.get(), gemm_workspace_bytes,
                                stream),
                 "cublasLtMatmul");
  }

  GemmTypes types_;
  Owned<cublasLtHandle_t, cublasLtDestroy> handle_;
  Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> product_;
  Layout weights_layout_;
  Layout input_layout_;
  Layout output_layout_;
  cublasLtMatmulHeuristicResult_t choice_{};
  Buffer workspace_;
  std::vector<Operands> operands_;
  std::size_t calls_ = 0;
};

} // namespace

std::unique_ptr<Operation> make_operation(const Gemm& gemm, cudaStream_t stream) {
  return std::make_unique<GemmOperation>(gemm, stream);
}

int cublas_version() {
  return static_cast<int>(cublasLtGetVersion());
}

} // namespace rackcast::capture
