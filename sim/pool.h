#pragma once

#include <cstdint>
#include <vector>

namespace rackcast {

/// Items named by index, whose places are reused so that a steady run allocates nothing. A reused item keeps
/// its old contents, and acquire() invalidates references.
template <class Item>
class Pool {
public:
  std::int32_t acquire() {
    if (free_.empty()) {
      items_.emplace_back();
      return static_cast<std::int32_t>(items_.size() - 1);
    }
    const std::int32_t index = free_.back();
    free_.pop_back();
    return index;
  }
  void release(std::int32_t index) { free_.push_back(index); }

  Item& operator[](std::int64_t index) { return items_[index]; }
  const Item& operator[](std::int64_t index) const { return items_[index]; }
  /// One more than the highest index ever handed out.
  [[nodiscard]] std::size_t extent() const { return items_.size(); }

private:
  std::vector<Item> items_;
  std::vector<std::int32_t> free_;
};

} // namespace rackcast
