#include "models/formats/traces/block_hashes.h"

#include "sim/arithmetic.h"
#include "sim/hash.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::formats {

void BlockHashes::add(std::string_view ids) {
  constexpr std::string_view between = "[],; \t\r\n\"'";
  const std::size_t before = ids_.size();
  for (std::size_t start = 0; (start = ids.find_first_not_of(between)) != std::string_view::npos;) {
    const std::string_view id = ids.substr(start, ids.find_first_of(between, start) - start);
    ids_.push_back(hash_of(id));
    ids.remove_prefix(start + id.size());
  }
  counts_.push_back(static_cast<int>(ids_.size() - before));
}

void BlockHashes::give_to(workload::RequestTrace& trace) {
  trace.has_prefixes = !ids_.empty();
  // A last block that is not full may have an id or not.
  const auto first_misfit = [&](int block) {
    std::size_t row = 0;
    while (row < counts_.size() &&
           (counts_[row] == 0 || counts_[row] == trace.entries[row].input_tokens / block ||
            counts_[row] == ceil_div(trace.entries[row].input_tokens, block))) {
      ++row;
    }
    return row;
  };
  // Where several sizes fit, Mooncake's is taken.
  workload::PrefixBlocks blocks;
  for (int block = 1; block <= workload::most_request_tokens; block *= 2) {
    blocks.block_tokens =
        first_misfit(block) > first_misfit(blocks.block_tokens) ? block : blocks.block_tokens;
  }
  if (const std::size_t row = first_misfit(blocks.block_tokens); row < counts_.size()) {
    trace.prefix_fault =
        fmt::format("the trace's request {} has {} for {}, and no size of block suits it and "
                    "those before it; give one id for each block of a prompt, with a power of "
                    "two of tokens in each, or turn prefix_cache off",
                    format_count(static_cast<std::int64_t>(row) + 1), counted(counts_[row], "hash id"),
                    counted(trace.entries[row].input_tokens, "input token"));
    return;
  }
  int first = 0;
  for (std::size_t row = 0; row < counts_.size(); first += counts_[row++]) {
    workload::RequestTrace::Entry& entry = trace.entries[row];
    const auto end_of = [&](std::int64_t count) {
      return std::min<std::int64_t>(count * blocks.block_tokens, entry.input_tokens);
    };
    entry.prefix = {first, static_cast<int>(end_of(counts_[row]))};
    std::uint64_t before = 0;
    for (int index = 0; index < counts_[row]; ++index) {
      before = ids_[first + index] = hash_of(before, ids_[first + index], end_of(index + 1));
    }
  }
  blocks.hashes = std::move(ids_);
  trace.prefixes = std::make_shared<const workload::PrefixBlocks>(std::move(blocks));
}

} // namespace rackcast::formats
