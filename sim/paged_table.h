#pragma once

#include <array>
#include <memory>
#include <vector>

namespace rackcast {

/// A table by number, such as by LinkId, whose entries start as `Value{}`. It makes only the pages that are
/// used, so a small job's table costs little on a large cluster.
template <class Value>
class PagedTable {
public:
  Value& operator[](std::size_t index) {
    if (index / page_size >= pages_.size()) {
      pages_.resize(index / page_size + 1);
    }
    std::unique_ptr<Page>& page = pages_[index / page_size];
    if (!page) {
      page = std::make_unique<Page>();
    }
    return (*page)[index % page_size];
  }

private:
  static constexpr std::size_t page_size = 1024;
  using Page = std::array<Value, page_size>;

  std::vector<std::unique_ptr<Page>> pages_;
};

} // namespace rackcast
