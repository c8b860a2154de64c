#pragma once

#include "models/catalog/hardware/gpu_spec.h"
#include "models/workload/layers/part.h"

#include <array>
#include <string>
#include <vector>

// The number formats of a served model: the keys `precision`, `weights` and `kv_precision`, and the defaults
// that a quantised checkpoint and the engine give them.
namespace rackcast::workload {

struct ServeConfig;

/// How the layers' weights are stored, where that is narrower than their GEMMs. In a model with experts,
/// `mxfp4` is for the routed experts alone.
enum class StoredWeights { fp8, int8, int4, fp4, mxfp4 };
constexpr auto names_of(StoredWeights /*tag*/) {
  return std::array{"fp8", "int8", "int4", "fp4", "mxfp4"};
}
constexpr auto other_names_of(StoredWeights /*tag*/) {
  return std::array{std::pair{"nvfp4", StoredWeights::fp4}};
}

/// One projection, as an engine stores and multiplies it.
struct LinearFormat {
  /// Of the GEMM's arithmetic, and of the activations that it reads.
  Precision gemm = Precision::bf16;
  /// Of one stored weight, with its share of the scales.
  double weight_bytes = 2;
  /// Whether the main loop applies the scales of FP8 blocks, which the tensor cores cannot.
  bool scaled_in_loop = false;
  /// The matrix as stored, with the padding that its kernel needs.
  std::int64_t inputs = 1;
  std::int64_t outputs = 1;
};

/// `config` has had choose_for() called. `place` is that of the part which has the projection.
LinearFormat linear_format(const ServeConfig& config, const GpuSpec& gpu, const Linear& linear,
                           PartPlace place);

/// The keys `precision`, `weights` and `kv_precision`.
void declare_formats(Keys& keys, ServeConfig& config);
/// Throws BadSetting for `weights` that are no narrower than the GEMMs.
void check_formats(const ServeConfig& config);
/// Gives the formats that the job left open their defaults.
void choose_formats(ServeConfig& config, const GpuSpec& gpu);
/// Where the chosen formats are not the checkpoint's, or are not simulated as they run.
std::vector<std::string> format_caveats(const ServeConfig& config, const GpuSpec& gpu);

} // namespace rackcast::workload
