#include "models/workload/serving/decoding_set.h"
#include "models/workload/serving/prefix_cache.h"
#include "models/workload/serving/request_router.h"
#include "models/workload/serving/resource_users.h"
#include "tests/support/clusters.h"
#include "tests/support/property.h"

#include <algorithm>
#include <deque>

namespace rackcast::workload {
namespace {

TEST_CASE("a decoding set agrees with a list that steps each sequence") {
  for_all(60, [](Dice& dice) {
    const int page = dice.between(1, 8);
    const CacheLayout cache = dice.one_in(2) ? CacheLayout{3, 5, 12, 40} : CacheLayout{1};
    // With every draft token accepted, the plain list needs no draws.
    const int drafts = dice.between(0, 3);
    DecodingSet set{page, drafts > 0 ? std::optional{Speculation{drafts, 1}} : std::nullopt, 1};
    std::vector<DecodingSequence> plain;
    for (int request = 0; request < 60; ++request) {
      set.add(plain.emplace_back(DecodingSequence{request, dice.between(1, 30), dice.between(1, 25)}));
      if (dice.one_in(5)) {
        const DecodingSequence newest = set.take_newest();
        CHECK(newest.request == plain.back().request);
        plain.pop_back();
      }
      std::int64_t pages = 0;
      std::int64_t tokens = 0;
      for (DecodingSequence& sequence : plain) {
        const std::int64_t gained = std::min<std::int64_t>(1 + drafts, sequence.left);
        pages += cache.pages_for(sequence.stored + gained, page) - cache.pages_for(sequence.stored, page);
        tokens += gained;
        sequence.stored += gained;
        sequence.left -= gained;
      }
      CHECK(set.new_pages(cache) == pages);
      CHECK(set.step() == tokens);
      while (const auto finished = set.take_finished()) {
        CHECK(std::erase_if(plain, [&](const DecodingSequence& each) {
                return each.request == finished->request && each.stored == finished->stored && each.left == 0;
              }) == 1);
      }
      REQUIRE(set.size() == std::ssize(plain));
      CHECK(std::ranges::count(plain, 0, &DecodingSequence::left) == 0);
    }
  });
}

TEST_CASE("routing by load agrees with a scan from the target whose turn it is") {
  for_all(30, [](Dice& dice) {
    const int count = dice.between(1, 9);
    RequestRouter router{count, RequestRouting::least_loaded};
    std::vector<int> loads(count);
    for (int step = 0, in_turn = 0; step < 100; ++step) {
      int best = in_turn;
      for (int later = in_turn; later < in_turn + count; ++later) {
        best = loads[later % count] < loads[best] ? later % count : best;
      }
      REQUIRE(router.choose({}) == best);
      in_turn = (best + 1) % count;
      const int other = dice.between(0, count - 1);
      for (const auto& [target, change] : {std::pair{best, 1}, {other, -std::min(loads[other], 1)}}) {
        router.add_load(target, change);
        loads[target] += change;
      }
    }
  });
}

TEST_CASE("routing by a directory of prefixes agrees with asking every cache") {
  // The prompts are the paths down a binary tree of blocks.
  constexpr int depth = 4;
  constexpr int block = 16;
  PrefixBlocks blocks{block};
  for (int leaf = 0; leaf < 1 << depth; ++leaf) {
    for (int level = 1; level <= depth; ++level) {
      blocks.hashes.push_back(((1 << depth) + leaf) >> (depth - level));
    }
  }
  const CacheLayout layout{1};
  for_all(30, [&](Dice& dice) {
    const int count = dice.between(2, 24);
    const int groups = dice.between(1, 2);
    const int kept_pages = dice.between(0, 12);
    const int most_running = static_cast<int>(dice.scaled(10 * count));
    RequestRouter fast{count, RequestRouting::cache_aware, true};
    RequestRouter plain{count, RequestRouting::cache_aware};
    std::deque<PrefixCache> caches;
    for (int cache = 0; cache < count * groups; ++cache) {
      caches.emplace_back(blocks, layout, block, fast.directory(), cache / groups);
    }
    std::vector<std::tuple<int, int, PromptPrefix>> running;
    for (int request = 0; request < 200; ++request) {
      const PromptPrefix prefix{depth * dice.between(0, (1 << depth) - 1), block * dice.between(0, depth)};
      const int tokens = prefix.tokens + dice.between(1, 2 * block);
      const auto cached_share = [&](int target) {
        const int first = target * groups;
        return std::max(caches[first].match(prefix, tokens).reused,
                        caches[first + groups - 1].match(prefix, tokens).reused) /
               static_cast<double>(tokens);
      };
      const int target = plain.choose(cached_share);
      REQUIRE(fast.choose(cached_share, block_keys(blocks, prefix)) == target);
      const int cache = target * groups + request % groups;
      caches[cache].hold(request, prefix, tokens);
      running.emplace_back(request, cache, prefix);
      fast.add_load(target, 1);
      plain.add_load(target, 1);
      if (std::ssize(running) > most_running) {
        std::swap(running[dice.below(std::ssize(running))], running.back());
        const auto [ended, holder, held] = running.back();
        running.pop_back();
        caches[holder].release(ended, held);
        caches[holder].shrink_to(kept_pages);
        fast.add_load(holder / groups, -1);
        plain.add_load(holder / groups, -1);
      }
    }
  });
}

TEST_CASE("a job's first rival is the one that a scan of all jobs finds") {
  const Topology topology{hosts_on(2, "")};
  for_all(30, [&](Dice& dice) {
    constexpr int jobs = 8;
    constexpr int links = 4;
    ResourceUsers users{topology, {}};
    std::vector<Time> starts;
    std::vector<std::vector<ResourceUsers::Resource>> used(jobs);
    for (int job = 0; job < jobs; ++job) {
      users.add_job(std::to_string(job), starts.emplace_back(Time::from_seconds(dice.between(0, 5))), {});
      users.will_list_uses(std::to_string(job));
      for (const int link : dice.distinct(dice.between(0, 2), links)) {
        users.add(used[job].emplace_back(ResourceUsers::Resource::Kind::link, link), {job});
      }
    }
    std::vector<ResourceUsers::Rivals> rivals(jobs);
    for (int job = 0; job < jobs; ++job) {
      rivals[job] = users.rivals_for(used[job], {job});
    }
    for (const int ending : dice.distinct(jobs, jobs)) {
      const int job = dice.between(0, jobs - 1);
      Time first = Time::horizon();
      for (int other = 0; other < jobs; ++other) {
        if (other != job && std::ranges::find_first_of(used[other], used[job]) != used[other].end()) {
          first = std::min(first, starts[other]);
        }
      }
      REQUIRE(users.first_start(rivals[job]) == first);
      users.end_job(ending);
      starts[ending] = Time::horizon();
    }
  });
}

TEST_CASE("a prefix cache evicts the end of the prompt that was used longest ago") {
  // Three prompts of two blocks, each of two pages.
  const PrefixBlocks blocks{32, {1, 2, 3, 4, 5, 6}};
  const CacheLayout layout{1};
  PrefixCache cache{blocks, layout, 16};
  const auto covered = [&cache](int prompt) { return cache.match({2 * prompt, 64}, 100).covered; };
  for (const int prompt : {0, 1, 0}) {
    cache.hold(prompt, {2 * prompt, 64}, 64);
    cache.release(prompt, {2 * prompt, 64});
  }
  CHECK(cache.hold(2, {4, 64}, 63) == 0);
  CHECK(covered(2) == 32);
  CHECK(cache.hold(3, {4, 64}, 64) == 2);
  cache.shrink_to(6);
  CHECK(covered(0) == 64);
  CHECK(covered(1) == 32);
  cache.shrink_to(0);
  CHECK(covered(0) + covered(1) == 0);
  CHECK(covered(2) == 64);
}

TEST_CASE("windows and states share no pages, and a state resumes only at its snapshots") {
  const PrefixBlocks blocks{512, {1, 2, 3}};
  const auto second_request = [&blocks](const CacheLayout& layout) {
    PrefixCache cache{blocks, layout, 16};
    cache.hold(0, {0, 1280}, 1280);
    return cache.match({0, 1280}, 2000);
  };
  // A quarter of the layers keep every token, in 1280 / 16 pages.
  CHECK(second_request({1, 3, 128}).held_pages == 80 / 4);
  CHECK(second_request({1, 3, 128}).reused == 1280);
  CHECK(second_request({1, 0, 0, 500}).reused == 1024);
}

} // namespace
} // namespace rackcast::workload
