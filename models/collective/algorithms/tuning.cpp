#include "models/collective/algorithms/tuning.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace rackcast::collective {

double TunedCall::limit(const std::vector<Rate>& by_nodes) const {
  return by_nodes[std::min(layout.nodes(), 3) - 1].bytes_per_s();
}

int TunedCall::tree_levels() const {
  return std::countr_zero(std::bit_floor(layout.domains.size()));
}

double TunedCall::tree_sag() const {
  // In tenths, for each power of two from 64 B to 512 MiB.
  constexpr std::size_t sizes = 24;
  constexpr catalog::ByProtocol<std::array<int, sizes>> kept{
      .ll = {10, 10, 10, 10, 9, 8, 7, 7, 7, 7, 6, 5, 4, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10, 10},
      .ll128 = {10, 10, 10, 10, 10, 9, 8, 8, 8, 7, 6, 6, 6, 6, 6, 6, 8, 9, 9, 9, 9, 10, 10, 10},
      .simple = {9, 9, 9, 9, 9, 9, 9, 8, 7, 6, 6, 5, 5, 5, 5, 6, 7, 8, 7, 7, 8, 9, 9, 9}};
  const auto doublings = static_cast<std::size_t>(std::log2(std::max(bytes / 64, 1.0)));
  return doublings < sizes ? kept[protocol][doublings] / 10.0 : 1;
}

double TunedCall::slot_bytes() const {
  constexpr int slots = 8;
  return catalog::ByProtocol<double>{
      .ll = 32 << 10, .ll128 = 576'000, .simple = layout.buffers.simple / slots}[protocol];
}

double halved_chunk(double chunk, double bytes, std::initializer_list<ChunkStep> steps) {
  for (const ChunkStep& step : steps) {
    while (bytes < step.fewest_chunks * chunk && chunk > step.down_to) {
      chunk /= 2;
    }
  }
  return chunk;
}

} // namespace rackcast::collective
