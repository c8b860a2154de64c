#pragma once

#include "models/gpu/kernel.h"
#include "sim/warnings.h"

namespace rackcast {

enum class KernelKind { gemm, attention, memory, copy, custom };
constexpr auto names_of(KernelKind /*tag*/) {
  return std::array{"gemm", "attention", "memory", "copy", "custom"};
}

/// The keys of a `kernel` job.
class KernelSettings {
public:
  void declare(Keys& keys, const Catalog& catalog);
  /// Fails unless `node` describes exactly one kernel.
  void read(const Node& node, const Catalog& catalog);

  /// The kernel, with the defaults that depend on the GPU. Throws BadSetting if its keys disagree.
  [[nodiscard]] Kernel kernel(const GpuSpec& gpu, const Catalog& catalog, Warnings& warnings) const;
  [[nodiscard]] std::string_view kind() const { return name_of(kind_); }
  [[nodiscard]] Precision precision() const;
  [[nodiscard]] std::optional<Timing> timing() const { return timing_; }

private:
  void declare_attention(Keys& keys, const Catalog& catalog);
  void declare_memory(Keys& keys);
  [[nodiscard]] Attention attention(const GpuSpec& gpu, const Catalog& catalog, Warnings& warnings) const;
  [[nodiscard]] MemoryBound memory(Warnings& warnings) const;

  KernelKind kind_ = KernelKind::gemm;
  std::optional<Precision> precision_;
  std::optional<Timing> timing_;

  Gemm gemm_;
  Attention attention_;
  std::optional<std::int64_t> kv_heads_;
  std::optional<std::int64_t> seq_q_;
  MemoryBound memory_;
  Bytes memory_size_;
  std::optional<std::int64_t> row_length_;
  EngineCopy copy_;
  CustomKernel custom_;
};

} // namespace rackcast
