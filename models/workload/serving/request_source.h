#pragma once

#include "models/workload/serving/request.h"
#include "sim/random.h"
#include "sim/settings/keys.h"
#include "sim/warnings.h"

namespace rackcast::workload {

class JobFiles;

enum class ArrivalPattern { poisson, even };
constexpr auto names_of(ArrivalPattern /*tag*/) {
  return std::array{"poisson", "even"};
}

/// One length, or an even range of them.
struct TokenRange {
  int least = 1;
  int most = 1;
};

/// A serve job's `requests` key.
struct RequestSource {
  std::optional<int> count;
  std::optional<double> per_second;
  std::optional<Time> duration;
  std::optional<ArrivalPattern> arrivals;
  std::optional<double> burstiness;
  std::optional<int> concurrency;
  std::optional<TokenRange> input_tokens;
  std::optional<TokenRange> output_tokens;
  std::optional<int> shared_prefix;
  /// The path as written, and what load() found there.
  Node trace;
  std::shared_ptr<const RequestTrace> recorded;
  std::optional<double> speedup;
  std::optional<TraceTimeUnit> time_unit;
  /// No key: with a rate and a count, the second at which each request comes, in place of a drawn one.
  std::vector<double> arrival_seconds;

  void declare(Keys& keys);
  /// Reads the trace, if there is one. Throws InputError for a faulty one, or BadSetting.
  void load(const JobFiles& files);
  [[nodiscard]] bool marks_prefixes() const { return shared_prefix || (recorded && recorded->has_prefixes); }
  /// What the requests' prefixes refer to; null if they have none. Throws BadSetting for a trace whose hashes
  /// cannot be used.
  [[nodiscard]] std::shared_ptr<const PrefixBlocks> prefix_blocks() const;
  /// About how many draw() gives, or fewer.
  [[nodiscard]] double least_count() const;
  /// The time from one request to the next, where they come at random.
  double draw_gap(double mean, Random& random) const;
  /// In order of arrival. `fixed_input` is the usual input of a model that generates no tokens. Throws
  /// BadSetting, with a key under `requests`.
  [[nodiscard]] std::vector<ServedRequest> draw(std::uint64_t seed, std::optional<int> fixed_input,
                                                Warnings& warnings) const;
};

} // namespace rackcast::workload
