#include "tools/cli/heap.h"

#include "sim/io/memory_limit.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

namespace rackcast::cli {

void back_heap_with_huge_pages() {
#if defined(__GLIBC__) && defined(MADV_HUGEPAGE)
  constexpr int large = 4 << 20;
  constexpr int room = 128 << 20;
  constexpr std::uintptr_t huge_page = 2 << 20;
  // A heap that grows in large steps would meet such a limit early.
  static const bool limited = std::isfinite(mapping_limit().bytes);
  // The advice covers only what is mapped, so each growth of the heap needs it anew.
  static char* advised = [] {
    char* top = static_cast<char*>(::sbrk(0));
    return top + (huge_page - reinterpret_cast<std::uintptr_t>(top) % huge_page);
  }();
  if (char* top = static_cast<char*>(::sbrk(0)); !limited && top - advised > large) {
    ::mallopt(M_TOP_PAD, room);
    ::mallopt(M_MMAP_MAX, 0);
    const auto length = static_cast<std::uintptr_t>(top - advised) / huge_page * huge_page;
    ::madvise(advised, length, MADV_HUGEPAGE);
    advised += length;
  }
#endif
}

void fit_heap_to_limit() {
#ifdef __GLIBC__
  // Each arena beyond the first reserves 64 MiB.
  constexpr double bytes_for_arena = 1 << 30;
  constexpr double most_arenas = 1024;
  if (const double bytes = mapping_limit().bytes; bytes < most_arenas * bytes_for_arena) {
    ::mallopt(M_ARENA_MAX, std::max(1, static_cast<int>(bytes / bytes_for_arena)));
  }
#endif
}

} // namespace rackcast::cli
