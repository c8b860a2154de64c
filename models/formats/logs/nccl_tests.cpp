#include "models/formats/logs/nccl_tests.h"

#include "models/formats/logs/nccl_tests/readers.h"
#include "sim/io/strings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

namespace rackcast::formats {

std::vector<NcclTestsRun> parse_nccl_tests(std::string_view text) {
  std::vector<NcclTestsRun> runs = nccl_tests::read_json(text);
  if (runs.empty()) {
    runs = nccl_tests::read_text(text);
  }
  for (NcclTestsRun& run : runs) {
    if (!run.options.cpu_time) {
      continue;
    }
    // The bandwidths still come from the collective's time. Two decimals of less are over 2% out.
    constexpr double least_gb_per_s = 0.25;
    for (NcclTestsRun::Timing& timing : run.timings) {
      timing.time_us =
          timing.algorithm_gb_per_s < least_gb_per_s ? 0 : timing.bytes / timing.algorithm_gb_per_s / 1e3;
    }
  }
  return runs;
}

int element_bytes(std::string_view type) {
  constexpr std::array<std::pair<std::string_view, int>, 12> sizes{{{"int8", 1},
                                                                    {"uint8", 1},
                                                                    {"f8e4m3", 1},
                                                                    {"f8e5m2", 1},
                                                                    {"half", 2},
                                                                    {"bfloat16", 2},
                                                                    {"int32", 4},
                                                                    {"uint32", 4},
                                                                    {"float", 4},
                                                                    {"int64", 8},
                                                                    {"uint64", 8},
                                                                    {"double", 8}}};
  const auto* found =
      std::ranges::find_if(sizes, [type](const auto& size) { return same_name(size.first, type); });
  return found == sizes.end() ? 0 : found->second;
}

namespace nccl_tests {

std::string version_of_code(std::size_t code) {
  // The minor version got a second digit in 2.9.
  const std::size_t major = code < 10000 ? 1000 : 10000;
  return fmt::format("{}.{}.{}", code / major, code % major / 100, code % 100);
}

bool is_reduction(std::string_view name) {
  constexpr std::array<std::string_view, 6> reductions{"sum", "prod", "max", "min", "avg", "mulsum"};
  return std::ranges::count(reductions, lower_case(name)) > 0;
}

bool is_plausible(const NcclTestsRun::Timing& timing) {
  const auto is_amount = [](double figure) { return figure >= 0 && figure < 1e15; };
  return timing.time_us > 0 && is_amount(timing.time_us) && is_amount(timing.algorithm_gb_per_s) &&
         is_amount(timing.bus_gb_per_s) && timing.bytes >= 0 && timing.elements >= 0;
}

} // namespace nccl_tests
} // namespace rackcast::formats
