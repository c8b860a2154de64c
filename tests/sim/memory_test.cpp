#include "sim/memory_budget.h"
#include "tests/support/checks.h"
#include "tests/support/temporary_folder.h"

#include <atomic>
#include <cmath>
#include <future>
#include <latch>
#include <mutex>

namespace rackcast {
namespace {

MemoryLimit ten_gigabytes() {
  return {10e9, "a test"};
}

MemoryEstimate estimate_of(double bytes) {
  MemoryEstimate estimate;
  estimate.add({bytes / 4, "the links", "use fewer"});
  estimate.add({bytes / 4, "the ranks", "use less"});
  estimate.add({bytes / 2, "the ranks", "use less"});
  return estimate;
}

TEST_CASE("a run is refused before it starts only if its estimate is over the limit") {
  MemoryBudget budget{ten_gigabytes};
  int runs = 0;
  budget.spend(estimate_of(10e9), {[&runs] { ++runs; }});
  CHECK_THROWS_WITH_AS(budget.spend(estimate_of(20e9), {[&runs] { ++runs; }}),
                       "this run does not fit in memory: simulating it takes an estimated 20 GB or more, and "
                       "the limit is 10 GB "
                       "(a test). The largest part is 15 GB for the ranks; use less, or allow it more memory",
                       OutOfMemory);
  CHECK(runs == 1);
  const auto add_timeline = [&budget] { budget.add({7e9, "the timeline", "leave it out"}); };
  budget.spend(estimate_of(2e9), {add_timeline});
  CHECK_THROWS_WITH_AS(budget.spend(estimate_of(4e9), {add_timeline}),
                       doctest::Contains("7 GB for the timeline"), OutOfMemory);
}

TEST_CASE("runs that do not fit together take turns, though one inside another does not wait") {
  MemoryBudget budget{ten_gigabytes};
  std::atomic<bool> first_ended = false;
  std::promise<void> waiting;
  std::once_flag once;
  std::future<void> second;
  const auto run_second = [&] {
    budget.spend(estimate_of(6e9), {[&] { CHECK(first_ended.load()); },
                                    [&] { std::call_once(once, [&] { waiting.set_value(); }); }});
  };
  budget.spend(estimate_of(6e9), {[&] {
                 second = std::async(std::launch::async, run_second);
                 waiting.get_future().wait();
                 budget.spend(estimate_of(6e9), {[&] { first_ended = true; }});
               }});
  second.get();
}

TEST_CASE("a run that runs out of memory beside another begins again alone") {
  MemoryBudget budget{ten_gigabytes};
  std::latch both_running{2};
  std::atomic<bool> other_ended = false;
  auto other = std::async(std::launch::async, [&] {
    budget.spend(estimate_of(1e9), {[&] {
                   both_running.arrive_and_wait();
                   other_ended = true;
                 }});
  });
  int tries = 0;
  const auto run_out = [&] {
    if (++tries == 1) {
      both_running.arrive_and_wait();
    } else {
      CHECK(other_ended.load());
    }
    throw std::bad_alloc{};
  };
  CHECK_THROWS_WITH_AS(budget.spend(estimate_of(2e9), {run_out}),
                       doctest::Contains("ran out of memory: simulating it takes an estimated 2 GB"),
                       OutOfMemory);
  CHECK(tries == 2);
  other.get();
}

TEST_CASE("the limit of a cgroup is the least of its own and those above it") {
  const TemporaryFolder root;
  const auto write = [&root](const std::filesystem::path& file, std::string_view text) {
    std::filesystem::create_directories(root.path() / file.parent_path());
    root.write(file, text);
  };
  CHECK(std::isinf(cgroup_limit(root.path()).bytes));
  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/memory.max", "max\n");
  CHECK(std::isinf(cgroup_limit(root.path()).bytes));
  write("sys/fs/cgroup/job/memory.max", "3000\n");
  write("sys/fs/cgroup/other/memory.max", "10\n");
  CHECK(cgroup_limit(root.path()).bytes == 3000);
  // A container with version 1 sees its own group at the top.
  write("proc/self/cgroup", "5:cpu:/other\n4:memory:/docker/a1\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "2000\n");
  CHECK(cgroup_limit(root.path()).bytes == 2000);
}

TEST_CASE("a process that has filled its memory is stopped") {
  MemoryWatch roomy{1e15};
  MemoryWatch full{1000};
  std::this_thread::sleep_for(std::chrono::milliseconds{20});
  CHECK_NOTHROW(roomy.check());
  CHECK_THROWS_AS(full.check(), std::bad_alloc);
}

} // namespace
} // namespace rackcast
