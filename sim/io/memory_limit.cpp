#include "sim/io/memory_limit.h"

#include "sim/io/strings.h"

#include <algorithm>
#include <fstream>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

namespace rackcast {
namespace {

MemoryLimit lower_limit(MemoryLimit one, MemoryLimit other) {
  return other.bytes < one.bytes ? other : one;
}

double bytes_in_pages(double pages) {
  return pages * static_cast<double>(::sysconf(_SC_PAGESIZE));
}

/// On what the process uses.
MemoryLimit resident_limit() {
  static const MemoryLimit limit = [] {
    const auto pages = static_cast<double>(::sysconf(_SC_PHYS_PAGES));
    return lower_limit(pages > 0 ? MemoryLimit{bytes_in_pages(pages), "this machine's memory"}
                                 : MemoryLimit{},
                       cgroup_limit("/"));
  }();
  return limit;
}

/// Without the pages of files, which the kernel can drop.
double resident_bytes() {
  std::ifstream counts{"/proc/self/statm"};
  double mapped = 0;
  double resident = 0;
  double of_files = 0;
  counts >> mapped >> resident >> of_files;
  return bytes_in_pages(resident - of_files);
}

} // namespace

MemoryLimit cgroup_limit(const std::filesystem::path& root) {
  MemoryLimit least;
  std::ifstream groups{root / "proc/self/cgroup"};
  // A line has a hierarchy's number, its controllers, and the group's path. Version 2 lists no controllers.
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 3 || (!fields[1].empty() && fields[1] != "memory")) {
      continue;
    }
    std::filesystem::path folder = root / "sys/fs/cgroup" / fields[1];
    for (const std::string_view name :
         split(std::string_view{line}.substr(fields[2].data() - line.data()), '/')) {
      folder /= name;
      std::ifstream file{folder / (fields[1].empty() ? "memory.max" : "memory.limit_in_bytes")};
      if (double bytes = 0; file >> bytes) { // It may say "max".
        least = lower_limit(least, {bytes, "the cgroup of this container or batch job"});
      }
    }
  }
  return least;
}

MemoryLimit mapping_limit() {
  MemoryLimit least;
  for (const auto& [resource, source] : {std::pair{RLIMIT_AS, "ulimit -v"}, {RLIMIT_DATA, "ulimit -d"}}) {
    if (rlimit limit{}; ::getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
      least = lower_limit(least, {static_cast<double>(limit.rlim_cur), source});
    }
  }
  return least;
}

MemoryLimit memory_limit() {
  return lower_limit(resident_limit(), mapping_limit());
}

const char* explain(const std::bad_alloc& failure) noexcept {
  return dynamic_cast<const OutOfMemory*>(&failure) != nullptr
             ? failure.what()
             : "this machine ran out of memory; simulate a smaller cluster or job, or allow it more memory";
}

MemoryWatch::MemoryWatch() : most_bytes_(resident_limit().bytes) {}

void MemoryWatch::check() {
  // The rest is for the kernel's own tables, and for what the run takes before the next look.
  constexpr double usable = 0.97;
  const auto now = std::chrono::steady_clock::now();
  if (now - last_look_ < interval) {
    return;
  }
  last_look_ = now;
  if (resident_bytes() < usable * most_bytes_) {
    return;
  }
#ifdef __GLIBC__
  ::malloc_trim(0);
#endif
  if (resident_bytes() >= usable * most_bytes_) {
    throw std::bad_alloc{};
  }
}

} // namespace rackcast
