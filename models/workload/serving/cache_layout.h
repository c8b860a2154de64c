#pragma once

#include "sim/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>

namespace rackcast::workload {

/// What a rank keeps for each sequence. The cache is counted in pages, and a page has room for some tokens in
/// every layer. A window fills less of it, and a state is counted by its bytes.
struct CacheLayout {
  /// For each token: in the layers that keep them all, and in those that keep the last `window` or fewer.
  double full_bytes = 0;
  double window_bytes = 0;
  int window = 0;
  /// For the sequence, whatever its length.
  double state_bytes = 0;
  /// A model may have both a sliding window and chunks. This part of window_bytes has the shorter of the two.
  double short_window_bytes = 0;
  int short_window = 0;
  /// The shares of the cache that an engine sets aside for windows and for states. Zero where they draw on
  /// the same pool as the other layers.
  double window_share = 0;
  double state_share = 0;

  /// `layer` has at most one window.
  void add(const CacheLayout& layer, int repeats) {
    full_bytes += repeats * layer.full_bytes;
    state_bytes += repeats * layer.state_bytes;
    if (layer.window > window && window_bytes > 0) {
      short_window = window;
      short_window_bytes = window_bytes;
    } else if (layer.window < window && layer.window_bytes > 0) {
      short_window = std::max(short_window, layer.window);
      short_window_bytes += repeats * layer.window_bytes;
    }
    window_bytes += repeats * layer.window_bytes;
    window = std::max(window, layer.window);
  }

  /// Takes an engine's `window_pool` and `state_pool`, once all layers are added.
  void divide(std::optional<double> window_pool, std::optional<double> state_pool) {
    if (state_pool && state_bytes > 0 && full_bytes + window_bytes > 0) {
      state_share = *state_pool / (1 + *state_pool);
    }
    if (window_pool && full_bytes > 0) {
      const double pooled = *window_pool * window_bytes;
      window_share = (1 - state_share) * pooled / (pooled + full_bytes);
    }
  }

  /// Whether a sequence takes just the pages that its tokens fill.
  [[nodiscard]] bool is_uniform() const { return window_bytes == 0 && state_bytes == 0; }
  /// The room for one token in every layer. Where there are only states, a thousandth of them stands in.
  [[nodiscard]] double token_bytes() const {
    constexpr double tokens_a_state = 1000;
    return full_bytes + window_bytes > 0 ? full_bytes + window_bytes : state_bytes / tokens_a_state;
  }
  /// The room that a sequence takes, in tokens of token_bytes(). With several pools, it counts as the share
  /// that it takes of the one which it fills soonest.
  [[nodiscard]] double room_for(std::int64_t tokens, int page_tokens) const {
    if (is_uniform()) {
      return tokens;
    }
    double common = full_bytes * tokens;
    double apart = 0;
    for (const auto& [bytes, share] :
         {std::pair{bytes_in_windows(tokens, page_tokens), window_share}, {state_bytes, state_share}}) {
      common += share > 0 ? 0 : bytes;
      apart = std::max(apart, share > 0 ? bytes / share : 0);
    }
    return std::max(common / (1 - window_share - state_share), apart) / token_bytes();
  }
  [[nodiscard]] std::int64_t pages_for(std::int64_t tokens, int page_tokens) const {
    const std::int64_t filled = ceil_div(tokens, page_tokens);
    return is_uniform() ? filled
                        : std::llround(std::ceil(room_for(filled * page_tokens, page_tokens) / page_tokens));
  }

private:
  /// A window may begin within a page, so it has one more.
  [[nodiscard]] double bytes_in_windows(std::int64_t tokens, int page_tokens) const {
    const auto kept = [&](int span) {
      return std::min<std::int64_t>(tokens, round_up(span, page_tokens) + page_tokens);
    };
    return (window_bytes - short_window_bytes) * kept(window) + short_window_bytes * kept(short_window);
  }
};

} // namespace rackcast::workload
