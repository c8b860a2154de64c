// cuDNN fuses attention when it recognises these graphs, so their operations, order and types are not free:
// they are the ones that NVIDIA's cudnn-frontend 1.18 gives it.

#include "cuda/cudnn_graph.h"
#include "cuda/operations.h"

#include <cmath>
#include <limits>

namespace rackcast::capture {
namespace {

constexpr cudnnDataType_t io_type = CUDNN_DATA_BFLOAT16;

std::int64_t element_count(const Extents& dims) {
  return dims[0] * dims[1] * dims[2] * dims[3];
}

class AttentionOperation final : public Operation {
public:
  AttentionOperation(const Attention& shape, cudaStream_t stream)
      : shape_{shape}, query_dims_{shape.batch, shape.heads, shape.seq_q(), shape.head_dim},
        key_dims_{shape.batch, shape.kv_heads, shape.seq_kv, shape.head_dim},
        score_dims_{shape.batch, shape.heads, shape.seq_q(), shape.seq_kv},
        row_dims_{shape.batch, shape.heads, shape.seq_q(), 1} {
    if (shape.pass == Pass::backward) {
      build_backward(stream);
    } else {
      build_forward(stream);
    }
    graph_.compile();
  }

  void launch(cudaStream_t stream) override {
    if (to_clear_ != nullptr) {
      check(cudaMemsetAsync(to_clear_, 0, element_count(query_dims_) * sizeof(float), stream),
            "cudaMemsetAsync");
    }
    graph_.execute(stream);
  }

private:
  Tensor random_input(const Extents& dims, cudaStream_t stream) {
    buffers_.push_back(allocate_random(Dtype::bf16, element_count(dims), stream));
    return packed(dims, io_type, buffers_.back().get());
  }

  Tensor stored(const Extents& dims, cudnnDataType_t type = io_type) {
    buffers_.push_back(
        allocate(element_count(dims) * element_bytes(type == io_type ? Dtype::bf16 : Dtype::fp32)));
    return packed(dims, type, buffers_.back().get());
  }

  /// What a forward pass would have saved. The log-sum-exp of n scores of unit variance is near log(n) + 1/2,
  /// which keeps the probabilities at their usual size.
  Tensor saved_statistics(cudaStream_t stream) {
    const Tensor statistics = stored(row_dims_, CUDNN_DATA_FLOAT);
    const std::vector<float> values(element_count(row_dims_),
                                    std::log(static_cast<float>(shape_.seq_kv)) + 0.5F);
    check(cudaMemcpyAsync(statistics.data, values.data(), values.size() * sizeof(float),
                          cudaMemcpyHostToDevice, stream),
          "cudaMemcpyAsync");
    check(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
    return statistics;
  }

  Tensor score_scale() { return graph_.scalar(1 / std::sqrt(static_cast<float>(shape_.head_dim))); }

  Tensor scaled_scores(const Tensor& query, const Tensor& key_transposed, const Tensor& scale) {
    const Tensor scores = graph_.matmul(query, key_transposed, packed(score_dims_));
    return graph_.pointwise(CUDNN_POINTWISE_MUL, {scores, scale});
  }

  Tensor masked(const Tensor& scores) {
    if (!shape_.causal) {
      return scores;
    }
    const Tensor row = graph_.index_along(2, scores);
    const Tensor column = graph_.index_along(3, scores);
    const Tensor visible =
        graph_.pointwise(CUDNN_POINTWISE_CMP_GE, {row, column}, packed(score_dims_, CUDNN_DATA_BOOLEAN));
    using Limits = std::numeric_limits<float>;
    const Tensor hidden = graph_.scalar(cudnn_version() < 91000 ? Limits::lowest() : -Limits::infinity());
    return graph_.pointwise(CUDNN_POINTWISE_BINARY_SELECT, {scores, hidden, visible});
  }

  void build_forward(cudaStream_t stream) {
    const Tensor query = graph_.add(random_input(query_dims_, stream));
    const Tensor key_transposed = graph_.add(transposed(random_input(key_dims_, stream)));
    const Tensor value = graph_.add(random_input(key_dims_, stream));

    const Tensor scores = masked(scaled_scores(query, key_transposed, score_scale()));
    const Tensor largest = graph_.reduce(CUDNN_REDUCE_TENSOR_MAX, scores, packed(row_dims_));
    const Tensor shifted = graph_.pointwise(CUDNN_POINTWISE_SUB, {scores, largest});
    const Tensor weights = graph_.pointwise(CUDNN_POINTWISE_EXP, {shifted});
    const Tensor total = graph_.reduce(CUDNN_REDUCE_TENSOR_ADD, weights, packed(row_dims_));
    const Tensor log_total = graph_.pointwise(CUDNN_POINTWISE_LOG, {total});
    // Training saves the statistics for the backward pass. Decoding has them in the graph, but does not.
    graph_.pointwise(CUDNN_POINTWISE_ADD, {largest, log_total},
                     shape_.pass == Pass::decode ? packed(row_dims_) : stored(row_dims_, CUDNN_DATA_FLOAT));
    const Tensor probabilities =
        graph_.pointwise(CUDNN_POINTWISE_DIV, {weights, total}, packed(score_dims_, io_type));
    graph_.matmul(probabilities, value, stored(query_dims_));
  }

  /// transpose(scores) times `operand`, summed over the query heads that share a key or value head.
  void add_key_side_gradient(const Tensor& scores, const Tensor& operand) {
    const Tensor turned = graph_.reshape(scores, transposed(packed(score_dims_, io_type)));
    if (shape_.heads == shape_.kv_heads) {
      graph_.matmul(turned, operand, stored(key_dims_));
      return;
    }
    const Extents per_query_head{shape_.batch, shape_.heads, shape_.seq_kv, shape_.head_dim};
    const Tensor unsummed = graph_.matmul(turned, operand, packed(per_query_head, io_type));
    graph_.reduce(CUDNN_REDUCE_TENSOR_ADD, unsummed, stored(key_dims_));
  }

  void add_query_gradient(const Tensor& score_gradient, const Tensor& key_transposed) {
    const Tensor key = graph_.reshape(key_transposed, packed(key_dims_));
    const Tensor sum = graph_.matmul(score_gradient, key, stored(query_dims_, CUDNN_DATA_FLOAT));
    graph_.pointwise(CUDNN_POINTWISE_IDENTITY, {sum}, stored(query_dims_));
    if (cudnn_version() < 90600) { // Later versions clear it themselves.
      to_clear_ = sum.data;
    }
  }

  void build_backward(cudaStream_t stream) {
    const Tensor query = graph_.add(random_input(query_dims_, stream));
    const Tensor key_transposed = graph_.add(transposed(random_input(key_dims_, stream)));
    const Tensor value_transposed = graph_.add(transposed(random_input(key_dims_, stream)));
    const Tensor output = graph_.add(random_input(query_dims_, stream));
    const Tensor output_gradient = graph_.add(random_input(query_dims_, stream));
    const Tensor statistics = graph_.add(saved_statistics(stream));
    const Tensor scale = score_scale();

    const Tensor products = graph_.pointwise(CUDNN_POINTWISE_MUL, {output_gradient, output});
    const Tensor row_sums = graph_.reduce(CUDNN_REDUCE_TENSOR_ADD, products, packed(row_dims_));
    // The factor of 1 stands where dropout's would.
    const Tensor corrections = graph_.pointwise(CUDNN_POINTWISE_MUL, {row_sums, graph_.scalar(1)},
                                                stored(row_dims_, CUDNN_DATA_FLOAT));

    const Tensor scores = scaled_scores(query, key_transposed, scale);
    const Tensor shifted = masked(graph_.pointwise(CUDNN_POINTWISE_SUB, {scores, statistics}));
    const Tensor probabilities = graph_.pointwise(CUDNN_POINTWISE_EXP, {shifted});
    add_key_side_gradient(probabilities, output_gradient);

    Tensor gradient = graph_.matmul(output_gradient, value_transposed, packed(score_dims_));
    gradient = graph_.pointwise(CUDNN_POINTWISE_SUB, {gradient, corrections});
    gradient = graph_.pointwise(CUDNN_POINTWISE_MUL, {gradient, probabilities});
    gradient = graph_.pointwise(CUDNN_POINTWISE_MUL, {gradient, scale});
    add_key_side_gradient(gradient, query);
    add_query_gradient(gradient, key_transposed);
  }

  Attention shape_;
  Extents query_dims_;
  Extents key_dims_;
  Extents score_dims_;
  Extents row_dims_;
  std::vector<Buffer> buffers_;
  CudnnGraph graph_;
  void* to_clear_ = nullptr;
};

} // namespace

std::unique_ptr<Operation> make_operation(const Attention& shape, cudaStream_t stream) {
  return std::make_unique<AttentionOperation>(shape, stream);
}

int cudnn_version() {
  return static_cast<int>(cudnnGetVersion());
}

} // namespace rackcast::capture
