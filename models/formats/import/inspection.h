#pragma once

#include "models/formats/logs/link_benchmarks.h"
#include "models/formats/logs/serving_benchmark.h"
#include "models/formats/site/cluster_draft.h"
#include "models/operations/reliability/failure_rates.h"

namespace rackcast::formats {

/// The benchmarks and logs among an operator's files.
struct LogSurvey {
  template <class Content>
  struct From {
    std::string file;
    Content content;
  };
  /// The lines at which a run of nccl-tests went wrong, if it did.
  struct RunEnding {
    std::optional<int> wrong_at;
    std::optional<int> broken_at;
    std::optional<int> too_slow_at;
  };

  std::vector<From<RunEnding>> collectives;
  std::vector<From<ServingBenchmark>> services;
  std::vector<From<PerftestRun>> perftests;
  std::vector<From<NvbandwidthLog>> copies;
  std::vector<From<operations::XidLog>> kernel_logs;
  std::vector<From<operations::FaultTrace>> fault_traces;
};

/// What the files are held to, beside each other.
struct Expectation {
  /// The node and the rate of its ports, where the user says what every host should be.
  std::optional<catalog::NodeSpec> node;
  Rate port;
  /// How much longer than it should a transfer may take.
  double tolerance = 0.15;
};

/// Something that was read and could not be judged.
struct Unjudged {
  std::string what;
  std::string reason;
};

struct Inspection {
  std::vector<ClusterFinding> findings;
  /// Such as "the state and rate of 9 ports in ibstat".
  std::vector<std::string> checked;
  std::vector<Unjudged> unjudged;

  /// A run of perftest that was judged, and names its ports.
  struct PortRun {
    /// The same for runs that should be equally fast.
    std::string work;
    std::array<std::string, 2> ports;
    /// If it was slow, the position of that finding.
    std::optional<std::size_t> finding;
  };
  std::vector<PortRun> port_runs;
};

/// All that the files show to be wrong, beginning with the findings of `draft`, which is empty if none was
/// made of the survey.
Inspection inspect(const ClusterSurvey& survey, const ClusterDraft& draft, const LogSurvey& logs,
                   const Expectation& expected, const Catalog& catalog);

} // namespace rackcast::formats
