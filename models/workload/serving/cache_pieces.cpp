#include "models/workload/serving/cache_pieces.h"

#include "models/workload/serving/forward_pass.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace rackcast::workload {
namespace {

/// What one of `tp` ranks keeps in each layer. A draft's cache counts with the last.
std::vector<CacheLayout> cache_by_layer(ServeConfig config, int tp, const GpuSpec& gpu) {
  config.tp = tp;
  config.ep = config.attention_dp = 1;
  config.pp = static_cast<int>(config.layers.kind_of_layer.size());
  std::vector<CacheLayout> layers(config.pp);
  for (int layer = 0; layer < config.pp; ++layer) {
    for (const ForwardUnit& unit : forward_pass(config, gpu, layer, {.tokens = 1, .answers = 1})) {
      layers[layer].add(unit.cache, unit.repeats);
    }
  }
  return layers;
}

/// How many different parts of a layer's cache `tp` ranks hold. They are fewer than the ranks where these
/// outnumber the KV heads, and latent attention's cache is whole on every rank.
int distinct_shards(const CacheLayout& whole, const CacheLayout& each, int tp) {
  const auto sum = [](const CacheLayout& kept) {
    return kept.full_bytes + kept.window_bytes + kept.state_bytes;
  };
  return sum(each) > 0 ? std::clamp(static_cast<int>(std::ceil(sum(whole) / sum(each) - 1e-9)), 1, tp) : 1;
}

} // namespace

std::vector<CachePiece> cache_pieces(const ServeConfig& from, const ServeConfig& to, const GpuSpec& gpu) {
  const std::vector<CacheLayout> whole = cache_by_layer(from, 1, gpu);
  const std::vector<CacheLayout> sent = cache_by_layer(from, from.tp, gpu);
  const std::vector<CacheLayout> kept = cache_by_layer(to, to.tp, gpu);
  const auto layers = static_cast<int>(whole.size());
  std::map<std::array<int, 5>, CacheLayout> pieces;
  int from_stage = 0;
  int to_stage = 0;
  for (int layer = 0; layer < layers; ++layer) {
    from_stage += layer == first_layer_of(layers, from.pp, from_stage + 1) ? 1 : 0;
    to_stage += layer == first_layer_of(layers, to.pp, to_stage + 1) ? 1 : 0;
    // The heads lie along a line, in units that make whole numbers of every rank's and shard's part of it.
    const std::int64_t shards = distinct_shards(whole[layer], sent[layer], from.tp);
    const std::int64_t a_shard = std::int64_t{from.tp} * to.tp;
    const std::int64_t a_sender = shards * to.tp;
    const std::int64_t a_receiver = shards * from.tp;
    for (std::int64_t start = 0, end = 0; start < shards * a_shard; start = end) {
      end = std::min(round_up(start + 1, a_shard), round_up(start + 1, a_receiver));
      const auto from_rank = static_cast<int>(start / a_sender);
      const auto holders = static_cast<int>(ceil_div(end, a_sender) - from_rank);
      const double share = 1.0 * (end - start) / a_receiver;
      const CacheLayout& all = kept[layer];
      pieces[{from_stage, from_rank, holders, to_stage, static_cast<int>(start / a_receiver)}].add(
          {share * all.full_bytes, share * all.window_bytes, all.window, share * all.state_bytes}, 1);
    }
  }
  std::vector<CachePiece> listed;
  listed.reserve(pieces.size());
  for (const auto& [ends, layout] : pieces) {
    listed.push_back({ends[0], ends[1], ends[2], ends[3], ends[4], layout});
  }
  return listed;
}

} // namespace rackcast::workload
