#pragma once

#include "sim/io/record.h"

#include <map>
#include <string>
#include <vector>

namespace rackcast::formats {

/// One run of `vllm bench serve`, of the benchmark_serving.py before it, or of `sglang.bench_serving`.
struct ServingBenchmark {
  int line = 1;
  /// "vllm" or "sglang". Either may have measured another engine.
  std::string_view tool;
  /// What the file says of the service and of its requests, by the columns of a serving table. The cell
  /// `quantization` has the engine's own word.
  std::map<std::string, std::string> cells;
  /// Whether the server listed its arguments, so that a setting which is absent was not used.
  bool describes_server = false;

  struct Times {
    double first_token_ms = 0;
    double per_token_ms = 0;
  };
  /// By statistic, such as "mean" or "p50". A time that was not measured is zero.
  std::map<std::string, Times> times;
  double output_tokens_per_s = 0;
  std::int64_t answered = 0;
  std::int64_t failed = 0;
  /// Why its requests cannot be simulated as they were sent. Empty if they can.
  std::string_view doubt;

  /// "3 of 100 requests failed".
  [[nodiscard]] std::string failure() const;
};

/// The runs in a file of one JSON object or of several. None for a file of another kind. Throws InputError.
std::vector<ServingBenchmark> parse_serving_benchmarks(std::string_view text, const std::string& file);

/// For `rackcast import`. There is at least one run.
void report_serving_benchmarks(const std::vector<ServingBenchmark>& runs, const Record& facts);

} // namespace rackcast::formats
