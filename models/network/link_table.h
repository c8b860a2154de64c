#pragma once

#include "models/topology/path.h"

#include <algorithm>
#include <array>

namespace rackcast::network {

/// A State for each link, made a page at a time on first use, so that a back end which touches few links of a
/// large cluster costs little. States never move.
template <class State>
class LinkTable {
public:
  State& operator[](LinkId link) {
    const auto page = static_cast<std::size_t>(link) / page_size;
    if (page >= pages_.size() || !pages_[page]) [[unlikely]] {
      make_page(page);
    }
    return (*pages_[page])[static_cast<std::size_t>(link) % page_size];
  }

private:
  /// Apart, so that a look-up is inlined.
  [[gnu::noinline]] void make_page(std::size_t page) {
    pages_.resize(std::max(pages_.size(), page + 1));
    pages_[page] = std::make_unique<std::array<State, page_size>>();
  }

  static constexpr std::size_t page_size = 256;
  std::vector<std::unique_ptr<std::array<State, page_size>>> pages_;
};

} // namespace rackcast::network
