#include "tests/support/checks.h"
#include "tests/support/property.h"
#include "validation/diagnosis/suspects.h"

#include <algorithm>
#include <bit>

namespace rackcast::validation::diagnosis {
namespace {

Trial pair_trial(const char* first, const char* second, bool is_slow, std::vector<int> rails = {}) {
  return {"pair", {first, second}, std::move(rails), is_slow};
}

/// Such as "a, b; c/2", for a fault on a or b and another on GPU 2 of c.
std::string suspects_in(const std::vector<Trial>& trials) {
  std::string text;
  for (const Suspicion& suspicion : find_suspects(trials)) {
    std::string names;
    for (const Part& part : suspicion.suspects) {
      names += (names.empty() ? "" : ", ") + (part.host.empty() ? "*" : part.host) +
               (part.gpu ? "/" + std::to_string(*part.gpu) : "");
    }
    text += (text.empty() ? "" : "; ") + (names.empty() ? "fabric" : names);
  }
  return text;
}

TEST_CASE("the host that slow pairs share is suspected, and its partners are not") {
  CHECK(suspects_in({pair_trial("a", "b", true), pair_trial("b", "c", true), pair_trial("c", "d", false),
                     pair_trial("d", "a", false)}) == "b");
  CHECK(suspects_in({pair_trial("a", "b", true), pair_trial("a", "c", false)}) == "b");
}

TEST_CASE("two hosts that only ever ran together are both suspected") {
  CHECK(suspects_in({pair_trial("a", "b", true), pair_trial("c", "d", false)}) == "a, b");
}

TEST_CASE("running well alone is no alibi for a slow pair") {
  CHECK(suspects_in({pair_trial("a", "b", true), pair_trial("a", "c", false), {"alone", {"b"}}}) == "b");
}

TEST_CASE("runs on single rails tell a host's NIC from the whole host and from the whole rail") {
  const auto with_fault = [](const Part& faulty) {
    std::vector<Trial> trials;
    for (const int rail : {0, 1, 2}) {
      for (const auto& [first, second] : {std::pair{"a", "b"}, {"b", "c"}, {"c", "d"}, {"d", "a"}}) {
        const bool has_host = faulty.host.empty() || faulty.host == first || faulty.host == second;
        trials.push_back(pair_trial(first, second, has_host && faulty.gpu.value_or(rail) == rail, {rail}));
      }
    }
    return suspects_in(trials);
  };
  CHECK(with_fault({"c", 1}) == "c/1");
  CHECK(with_fault({"c", std::nullopt}) == "c");
  CHECK(with_fault({"", 2}) == "*/2");
  CHECK(with_fault({"", std::nullopt}) == "*");
}

TEST_CASE("a slow pair of hosts that both run well with others leaves the fabric") {
  CHECK(suspects_in({pair_trial("a", "b", true), pair_trial("a", "c", false), pair_trial("b", "c", false)}) ==
        "fabric");
}

TEST_CASE("the suspects among groups of hosts are as few as trying every set finds") {
  constexpr int hosts = 7;
  for_all(200, [](Dice& dice) {
    const auto faulty = static_cast<unsigned>(dice.below(1 << hosts) & dice.below(1 << hosts));
    std::vector<Trial> trials{{"group", {"spare"}}};
    std::vector<unsigned> groups;
    for (int count = dice.between(1, 10); count > 0; --count) {
      Trial& trial = trials.emplace_back(Trial{"group"});
      groups.push_back(0);
      for (const int host : dice.distinct(dice.between(2, 3), hosts)) {
        trial.hosts.push_back(std::to_string(host));
        groups.back() |= 1U << host;
      }
      trial.is_slow = (groups.back() & faulty) != 0;
    }
    const auto accounts_for_all = [&](unsigned set) {
      return std::ranges::all_of(
          groups, [&](unsigned group) { return ((group & set) != 0) == ((group & faulty) != 0); });
    };
    int fewest = hosts;
    for (unsigned set = 0; set < 1U << hosts; ++set) {
      fewest = accounts_for_all(set) ? std::min(fewest, std::popcount(set)) : fewest;
    }
    const std::vector<Suspicion> suspicions = find_suspects(trials);
    CHECK(std::ssize(suspicions) == fewest);
    unsigned named = 0;
    for (const Suspicion& suspicion : suspicions) {
      for (const Part& part : suspicion.suspects) {
        named |= 1U << std::stoi(part.host);
      }
    }
    CHECK(accounts_for_all(named));
  });
}

} // namespace
} // namespace rackcast::validation::diagnosis
