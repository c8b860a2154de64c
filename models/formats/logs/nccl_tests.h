#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rackcast::formats {

/// One invocation of an nccl-tests program, as far as its log shows it.
struct NcclTestsRun {
  struct Rank {
    int rank = 0;
    std::string host;
    int device = 0;
    std::string bus_id;
    /// As CUDA names it: "NVIDIA H100 80GB HBM3".
    std::string gpu;
    /// Its color under NCCL_TESTS_SPLIT. Ranks of one color form a communicator.
    int group = 0;
  };
  /// The out-of-place half of a row, unless said otherwise.
  struct Timing {
    int line = 0;
    double bytes = 0;
    double elements = 0;
    std::string type;
    /// Whether the row names a reduction, and a root.
    bool reduces = false;
    bool rooted = false;
    /// Of the collective, even where the row prints the CPU's. Zero if the row's digits do not give it.
    double time_us = 0;
    double algorithm_gb_per_s = 0;
    double bus_gb_per_s = 0;
    /// Exchanges between pairs cannot run in place, so only their out-of-place values are checked.
    bool checked_out_of_place_only = false;
  };
  /// The options that change what a time means. Only a command line shows the last three.
  struct Options {
    /// -g. A thread launches on its GPUs one after another.
    int gpus_per_thread = 1;
    /// -m: the calls that NCCL gets as one group.
    int aggregated_calls = 1;
    /// -G, -z, -u and -C.
    bool graph = false;
    bool blocking = false;
    bool unaligned = false;
    bool cpu_time = false;
    /// -a, in its order: whose time is printed.
    enum class Average { first_rank, mean, fastest, slowest } average = Average::mean;
    /// -R 2 and -D.
    bool symmetric_memory = false;
    bool own_kernel = false;
  };
  using Environment = std::map<std::string, std::string, std::less<>>;

  int line = 0;
  /// Such as "all_reduce" for all_reduce_perf. Old releases do not print it.
  std::string program;
  std::string nccl_version;
  /// Those that the banner lists, which in an excerpt may be few or none.
  std::vector<Rank> ranks;
  std::vector<Timing> timings;
  /// The first line that shows wrong values.
  std::optional<int> wrong_at;
  /// The first line that shows a crash, or a row or a sweep cut short.
  std::optional<int> broken_at;
  /// What is wrong with that line, where it is the file that is damaged and not the run. Empty otherwise.
  std::string damage;
  /// The line on which the program finds its bus bandwidth short of NCCL_TESTS_MIN_BW.
  std::optional<int> too_slow_at;
  Options options;
  /// The NCCL_* variables that the log shows.
  Environment environment;
  /// libfabric's provider, such as "efa" or "cxi", if NCCL's debug lines in the file name one.
  std::string provider;
};

/// The runs in a log of any release, through launchers' prefixes and NCCL's debug lines, or in the JSON
/// that -J writes. None if it is neither.
std::vector<NcclTestsRun> parse_nccl_tests(std::string_view text);

/// The bytes in an element of a type as nccl-tests names it, or zero.
int element_bytes(std::string_view type);

} // namespace rackcast::formats
