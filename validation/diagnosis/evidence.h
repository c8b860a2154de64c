#pragma once

#include "validation/acceptance/curve.h"
#include "validation/diagnosis/defects.h"
#include "validation/diagnosis/suspects.h"

#include <map>

namespace rackcast::validation::diagnosis {

/// A curve, and its bands of sizes that were judged slow.
struct JudgedCurve {
  const Curve* curve;
  std::vector<SizeBand> slow_bands;
};

/// One band of one curve.
struct Reading {
  /// Positions among the curves and the benchmarks.
  std::size_t curve;
  std::size_t benchmark;
  Trial trial;
  /// The median logarithm of measured over predicted time.
  double excess = 0;
};

/// What several readings have in common: one operation at the same sizes, on as many GPUs of one kind. The
/// model is wrong by the same factor for them all.
struct Benchmark {
  /// A row of the middle size.
  const Case* typical;
  Load load;
  SizeBand band;
  /// Standard deviations, in logarithms of time: of the model's error, and among healthy readings.
  double model_error = 0;
  double noise = 0;
  std::vector<std::size_t> readings;
};

/// Measured curves, reduced to what tells defects apart.
struct Evidence {
  /// The curves have been predicted, and must outlive the evidence.
  Evidence(std::span<const JudgedCurve> curves, const Catalog& catalog);

  std::vector<Reading> readings;
  std::vector<Benchmark> benchmarks;

  struct Host {
    std::vector<std::size_t> readings;
    int gpus = 1;
    int gpus_per_nic = 1;
    /// False where a run does not list its hosts, and so stands for them itself.
    bool is_named = true;
  };
  std::map<std::string, Host> hosts;
};

} // namespace rackcast::validation::diagnosis
