#pragma once

#include "rackcast/errors.h"

#include <chrono>
#include <filesystem>
#include <limits>
#include <memory>
#include <new>
#include <string>

namespace rackcast {

/// The most memory that this process may have.
struct MemoryLimit {
  double bytes = std::numeric_limits<double>::infinity();
  /// A literal, such as "ulimit -v".
  std::string_view source;
};

/// The least of the machine's memory, the limits of the process's cgroups, RLIMIT_AS and RLIMIT_DATA.
MemoryLimit memory_limit();
/// Only the last two, which count what is mapped whether or not it is used.
MemoryLimit mapping_limit();
/// Only the cgroups, of version 1 or 2, as the files under `root` give them.
MemoryLimit cgroup_limit(const std::filesystem::path& root);

/// A std::bad_alloc with a message for the user. It is no CannotFinish, which a search would take for a fault
/// of one candidate, so that its answer would depend on the machine.
class OutOfMemory : public std::bad_alloc {
public:
  explicit OutOfMemory(const std::string& message) : message_(std::make_shared<const std::string>(message)) {}
  [[nodiscard]] const char* what() const noexcept override { return message_->c_str(); }

private:
  /// Shared, so that copying it allocates nothing.
  std::shared_ptr<const std::string> message_;
};

/// For the user, whether or not it is an OutOfMemory.
const char* explain(const std::bad_alloc& failure) noexcept;

/// Runs `work` for a caller of the public API, to whom a lack of memory is a CannotFinish.
template <class Work>
decltype(auto) reporting_lack_of_memory(const Work& work) {
  try {
    return work();
  } catch (const std::bad_alloc& failure) {
    throw CannotFinish(explain(failure));
  }
}

/// Linux kills a process that fills its machine or its cgroup. This stops a run just before.
class MemoryWatch {
public:
  MemoryWatch();
  explicit MemoryWatch(double most_bytes) : most_bytes_(most_bytes) {}

  /// Throws std::bad_alloc if the process has nearly the most. It looks only every few milliseconds.
  void check();

private:
  static constexpr std::chrono::milliseconds interval{10};

  double most_bytes_;
  std::chrono::steady_clock::time_point last_look_ = std::chrono::steady_clock::now();
};

} // namespace rackcast
