#pragma once

#include <cstdint>

namespace rackcast::network::packet {

/// Only warms the cache, and changes no result. `index` may lie outside the array, which may be null.
template <class Item>
void fetch(const Item* array, std::int64_t index = 0) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(array) + index * sizeof(Item);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not leave its array.
  __builtin_prefetch(reinterpret_cast<const void*>(address));
  asm volatile(""); // Or GCC takes the callers for functions with no effect, and drops them.
}

} // namespace rackcast::network::packet
