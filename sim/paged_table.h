#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

namespace rackcast {

/// A table by number, such as by LinkId, whose entries start as `Value{}`. It makes only the pages that are
/// used, so a small job's table costs little on a large cluster. Entries never move.
template <class Value>
class PagedTable {
public:
  Value& operator[](std::size_t index) {
    const std::size_t page = index / page_size;
    if (page >= pages_.size() || !pages_[page]) [[unlikely]] {
      make_page(page);
    }
    return (*pages_[page])[index % page_size];
  }

private:
  /// Apart, so that a look-up is inlined.
  [[gnu::noinline]] void make_page(std::size_t page) {
    pages_.resize(std::max(pages_.size(), page + 1));
    pages_[page] = std::make_unique<Page>();
  }

  static constexpr std::size_t page_size = 256;
  using Page = std::array<Value, page_size>;

  std::vector<std::unique_ptr<Page>> pages_;
};

} // namespace rackcast
