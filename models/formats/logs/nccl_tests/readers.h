#pragma once

#include "models/formats/logs/nccl_tests.h"

/// The parts of parse_nccl_tests(). Each reader leaves times as they are printed.
namespace rackcast::formats::nccl_tests {

/// Ranks, groups and devices above this are taken for damage.
constexpr int largest_index = 1'000'000;

std::vector<NcclTestsRun> read_text(std::string_view text);
std::vector<NcclTestsRun> read_json(std::string_view text);

/// "2.29.2" for ncclGetVersion()'s 22902.
std::string version_of_code(std::size_t code);
bool is_reduction(std::string_view name);
/// Whether a run could have given these figures.
bool is_plausible(const NcclTestsRun::Timing& timing);

} // namespace rackcast::formats::nccl_tests
