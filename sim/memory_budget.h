#pragma once

#include "sim/io/memory_limit.h"
#include "sim/memory_estimate.h"

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

namespace rackcast {

/// Shares a process's memory among the runs on its threads, first come first served. For any thread.
class MemoryBudget {
public:
  explicit MemoryBudget(std::function<MemoryLimit()> limit) : limit_(std::move(limit)) {}
  static MemoryBudget& of_process();

  struct Work {
    std::function<void()> run;
    /// Called many times a second until it can run. It may throw.
    std::function<void()> while_waiting = [] {};
    /// Whether it may begin again, alone, if it runs out of memory beside others.
    bool repeatable = true;
  };

  /// Throws OutOfMemory for a run that could not fit even alone.
  void check(const MemoryEstimate& estimate) const;
  /// Checks, and runs the work once it fits beside the others. Work that this thread begins meanwhile never
  /// waits. Throws OutOfMemory, with the estimate, if the work runs out all the same.
  void spend(const MemoryEstimate& estimate, const Work& work);
  /// From within the work: adds to its estimate what could not be known before, and checks again.
  void add(const MemoryPart& part);

private:
  struct Claim {
    std::thread::id thread;
    MemoryEstimate estimate;
    bool wants_all = false;
    bool running = false;
    bool had_company = false;
  };
  using Claims = std::list<Claim>;

  /// Both need the lock.
  Claims::iterator claim_of_this_thread();
  [[nodiscard]] bool has_turn(Claims::const_iterator claim) const;

  void wait_for_turn(Claims::iterator claim, const Work& work);
  Claim give_up(Claims::iterator claim);

  std::function<MemoryLimit()> limit_;
  std::mutex mutex_;
  std::condition_variable given_up_;
  /// In order of arrival.
  Claims claims_;
};

} // namespace rackcast
