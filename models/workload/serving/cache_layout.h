#pragma once

#include "sim/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace rackcast::workload {

/// What a rank keeps for each sequence. Its layers draw on one pool of pages, and a page has room for some
/// tokens in every layer. A window fills less of it, and a state is counted by its bytes.
struct CacheLayout {
  /// For each token: in the layers that keep them all, and in those that keep the last `window`.
  double full_bytes = 0;
  double window_bytes = 0;
  int window = 0;
  /// For the sequence, whatever its length.
  double state_bytes = 0;

  void add(const CacheLayout& layer, int repeats) {
    full_bytes += repeats * layer.full_bytes;
    window_bytes += repeats * layer.window_bytes;
    window = std::max(window, layer.window);
    state_bytes += repeats * layer.state_bytes;
  }

  /// Whether a sequence takes just the pages that its tokens fill.
  [[nodiscard]] bool is_uniform() const { return window_bytes == 0 && state_bytes == 0; }
  /// The room for one token in every layer. Where there are only states, a thousandth of them stands in.
  [[nodiscard]] double token_bytes() const {
    constexpr double tokens_a_state = 1000;
    return full_bytes + window_bytes > 0 ? full_bytes + window_bytes : state_bytes / tokens_a_state;
  }
  /// The room that a sequence takes, in such tokens. A window may begin within a page, so it has one more.
  [[nodiscard]] double room_for(std::int64_t tokens, int page_tokens) const {
    if (is_uniform()) {
      return tokens;
    }
    const std::int64_t in_window =
        std::min<std::int64_t>(tokens, round_up(window, page_tokens) + page_tokens);
    return (full_bytes * tokens + window_bytes * in_window + state_bytes) / token_bytes();
  }
  [[nodiscard]] std::int64_t pages_for(std::int64_t tokens, int page_tokens) const {
    const std::int64_t filled = ceil_div(tokens, page_tokens);
    return is_uniform() ? filled
                        : std::llround(std::ceil(room_for(filled * page_tokens, page_tokens) / page_tokens));
  }
};

} // namespace rackcast::workload
