#include "sim/memory_budget.h"

#include "sim/io/format.h"

#include <fmt/core.h>

namespace rackcast {
namespace {

[[noreturn]] void fail_for_memory(std::string_view fault, const MemoryEstimate& estimate, MemoryLimit limit) {
  const MemoryPart most = estimate.largest();
  throw OutOfMemory(fmt::format("this run {}: simulating it takes an estimated {} or more, and the limit is "
                                "{} ({}). The largest part is {} for {}; "
                                "{}, or allow it more memory",
                                fault, format_bytes(estimate.bytes()), format_bytes(limit.bytes),
                                limit.source, format_bytes(most.bytes), most.what, most.remedy));
}

} // namespace

MemoryBudget& MemoryBudget::of_process() {
  static MemoryBudget budget{memory_limit};
  return budget;
}

void MemoryBudget::check(const MemoryEstimate& estimate) const {
  if (const MemoryLimit limit = limit_(); estimate.bytes() > limit.bytes) {
    fail_for_memory("does not fit in memory", estimate, limit);
  }
}

MemoryBudget::Claims::iterator MemoryBudget::claim_of_this_thread() {
  return std::ranges::find(claims_, std::this_thread::get_id(), &Claim::thread);
}

bool MemoryBudget::has_turn(Claims::const_iterator claim) const {
  // Estimates err low.
  constexpr double margin = 2;
  if (claim == claims_.begin()) {
    return true;
  }
  double bytes = claim->estimate.bytes();
  for (auto earlier = claims_.begin(); earlier != claim; ++earlier) {
    if (earlier->wants_all) {
      return false;
    }
    bytes += earlier->estimate.bytes();
  }
  return !claim->wants_all && margin * bytes <= limit_().bytes;
}

void MemoryBudget::wait_for_turn(Claims::iterator claim, const Work& work) {
  std::unique_lock lock{mutex_};
  while (!given_up_.wait_for(lock, std::chrono::milliseconds{50}, [&] { return has_turn(claim); })) {
    lock.unlock();
    work.while_waiting();
    lock.lock();
  }
  for (Claim& other : claims_) {
    if (other.running) {
      other.had_company = claim->had_company = true;
    }
  }
  claim->running = true;
}

MemoryBudget::Claim MemoryBudget::give_up(Claims::iterator claim) {
  const std::scoped_lock lock{mutex_};
  Claim ended = std::move(*claim);
  claims_.erase(claim);
  given_up_.notify_all();
  return ended;
}

void MemoryBudget::spend(const MemoryEstimate& estimate, const Work& work) {
  check(estimate);
  for (bool wants_all = false;; wants_all = true) {
    std::unique_lock lock{mutex_};
    if (claim_of_this_thread() != claims_.end()) {
      lock.unlock();
      return work.run();
    }
    const auto claim = claims_.insert(claims_.end(), {std::this_thread::get_id(), estimate, wants_all});
    lock.unlock();
    try {
      wait_for_turn(claim, work);
      work.run();
      give_up(claim);
      return;
    } catch (const OutOfMemory& /*refused*/) {
      give_up(claim);
      throw;
    } catch (const std::bad_alloc& /*ran_out*/) {
      if (const Claim ended = give_up(claim); !ended.had_company || !work.repeatable) {
        fail_for_memory("ran out of memory", ended.estimate, limit_());
      }
    } catch (...) {
      give_up(claim);
      throw;
    }
  }
}

void MemoryBudget::add(const MemoryPart& part) {
  const std::scoped_lock lock{mutex_};
  if (const auto claim = claim_of_this_thread(); claim != claims_.end()) {
    claim->estimate.add(part);
    check(claim->estimate);
  }
}

} // namespace rackcast
