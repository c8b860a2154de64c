#include "core/groups.h"

#include <algorithm>
#include <map>

namespace rackcast::capture {
namespace {

template <class KeyOf>
std::vector<Group> grouped_by(const std::vector<Gpu>& gpus, KeyOf key_of) {
  std::map<decltype(key_of(gpus.front())), Group> by_key;
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    by_key[key_of(gpus[index])].push_back(static_cast<int>(index));
  }
  std::vector<Group> groups;
  groups.reserve(by_key.size());
  for (const auto& [key, group] : by_key) {
    groups.push_back(group);
  }
  return groups;
}

std::vector<Group> hosts_of(const std::vector<Gpu>& gpus) {
  return grouped_by(gpus, [](const Gpu& gpu) { return gpu.host.str(); });
}

std::vector<Wave> one_from_each(const std::vector<Group>& sets) {
  std::vector<Wave> waves;
  for (const auto& set : sets) {
    waves.resize(std::max(waves.size(), set.size()));
    for (std::size_t turn = 0; turn < set.size(); ++turn) {
      waves[turn].push_back({set[turn]});
    }
  }
  return waves;
}

} // namespace

std::vector<Wave> each_gpu(const std::vector<Gpu>& gpus) {
  return one_from_each(grouped_by(gpus, [](const Gpu& gpu) { return gpu.process; }));
}

std::vector<Wave> each_gpu_in_turn(const std::vector<Gpu>& gpus) {
  return one_from_each(hosts_of(gpus));
}

std::vector<Wave> each_host(const std::vector<Gpu>& gpus) {
  Wave wave = hosts_of(gpus);
  wave.erase(std::remove_if(wave.begin(), wave.end(), [](const Group& host) { return host.size() < 2; }),
             wave.end());
  return wave.empty() ? std::vector<Wave>{} : std::vector<Wave>{wave};
}

std::vector<Wave> all_hosts(const std::vector<Gpu>& gpus) {
  if (hosts_of(gpus).size() < 2) {
    return {};
  }
  Group all;
  for (const auto& rack : grouped_by(gpus, [](const Gpu& gpu) { return gpu.nvlink_fabric.str(); })) {
    all.insert(all.end(), rack.begin(), rack.end());
  }
  return {{all}};
}

std::vector<Wave> each_rail(const std::vector<Gpu>& gpus) {
  std::vector<Wave> waves;
  for (const auto& rail : grouped_by(gpus, [](const Gpu& gpu) { return gpu.device; })) {
    const std::size_t hosts = rail.size();
    const std::size_t pairs = hosts > 2 ? hosts : hosts - 1;
    const std::size_t first_wave = waves.size();
    for (std::size_t pair = 0; pair < pairs; ++pair) {
      // Even pairs go together, then odd ones. The pair that closes an odd ring meets both, so it goes alone.
      const std::size_t wave = first_wave + (hosts % 2 == 1 && pair + 1 == hosts ? 2 : pair % 2);
      waves.resize(std::max(waves.size(), wave + 1));
      waves[wave].push_back({rail[pair], rail[(pair + 1) % hosts]});
    }
  }
  return waves;
}

} // namespace rackcast::capture
