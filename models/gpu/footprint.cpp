#include "models/gpu/footprint.h"

#include <algorithm>

namespace rackcast {

double result_bytes(Precision precision) {
  return std::max(element_bytes(precision), 2.0);
}

double weight_bytes(const Gemm& gemm) {
  // Half of a sparse operand's values are stored, with two bits each for their places.
  return gemm.sparse ? (element_bytes(gemm.precision) + 0.25) / 2 : element_bytes(gemm.precision);
}

double operand_bytes(const Attention& attention) {
  const double rows = 1.0 * attention.heads * attention.seq_q + 1.0 * attention.kv_heads * attention.seq_kv;
  return attention.batch * rows * attention.width() * element_bytes(attention.precision) *
         (attention.pass == AttentionPass::backward ? 2 : 1);
}

double footprint_bytes(const Kernel& kernel) {
  if (const auto* gemm = std::get_if<Gemm>(&kernel)) {
    return gemm->batch *
           (element_bytes(gemm->precision) * gemm->m * gemm->k + weight_bytes(*gemm) * gemm->k * gemm->n +
            result_bytes(gemm->precision) * gemm->m * gemm->n);
  }
  if (const auto* attention = std::get_if<Attention>(&kernel)) {
    const double scores = attention->implementation.fused ? 0 : attention->queries() * attention->seq_kv;
    return operand_bytes(*attention) + scores * result_bytes(attention->precision);
  }
  if (const auto* copy = std::get_if<EngineCopy>(&kernel)) {
    return copy->size.real();
  }
  const auto* streaming = std::get_if<MemoryBound>(&kernel);
  return streaming != nullptr ? streaming->bytes / 2 : 0; // It may write in place.
}

} // namespace rackcast
