#include "models/scenario/run/paced_network.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace rackcast::scenario {
namespace {

catalog::ClusterSpec without_nvlink(catalog::ClusterSpec cluster) {
  for (catalog::NodePool& pool : cluster.pools) {
    pool.node.interior = catalog::Interior::pcie;
    pool.node.nvlink_domain = pool.node.gpus;
  }
  cluster.defects.clear(); // The real links have them.
  return cluster;
}

} // namespace

PcieView::PcieView(const Topology& real, std::uint64_t seed)
    : real_(&real), topology_(without_nvlink(real.cluster()), real.overheads(), seed) {}

topology::Path PcieView::on_real_links(const topology::Path& path) {
  const topology::Graph& graph = real_->graph();
  const auto real_vertex = [&](topology::VertexId vertex) {
    return graph.find_vertex(topology_.graph().vertex_name(vertex)).value();
  };
  const auto source_of = [&graph](LinkId link) { return graph.link(link).from; };
  if (by_source_.empty()) {
    by_source_.resize(graph.physical_links());
    std::iota(by_source_.begin(), by_source_.end(), 0);
    std::ranges::stable_sort(by_source_, {}, source_of);
  }
  topology::Path real{.links = path.links, .latency = path.latency};
  for (topology::LinkShare& share : real.links) {
    const auto [entry, is_new] = real_links_.try_emplace(share.link);
    if (is_new) {
      const topology::Link& seen = topology_.graph().link(share.link);
      const topology::VertexId to = real_vertex(seen.to);
      const auto links = std::ranges::equal_range(by_source_, real_vertex(seen.from), {}, source_of);
      entry->second = *std::ranges::find_if(links, [&](LinkId link) {
        return graph.link(link).to == to && graph.link(link).kind == seen.kind;
      });
    }
    share.link = entry->second;
  }
  return real;
}

Rate PacedNetwork::rate_alone(const network::Transfer& transfer) const {
  const topology::Graph& graph = topology_->graph();
  Rate rate = transfer.cap;
  for (const auto& [link, weight] : transfer.path->links) {
    rate = std::min(rate,
                    (graph.alive(link) ? graph.capacity(link) : graph.healthy_capacity(link)) * (1 / weight));
  }
  return rate;
}

double PacedNetwork::part_not_lost_to_faults(const UnderWay& entry) const {
  const topology::Graph& graph = topology_->graph();
  const Time now = engine_->now();
  double part = 1;
  for (const auto& [link, earlier_bytes] : entry.changing_links) {
    const double could_carry = graph.most_bytes(link, now) - earlier_bytes;
    const double at_present_rate = graph.capacity(link).bytes_per_s() * (now - entry.started).seconds();
    if (could_carry + 1 < at_present_rate) { // A byte allows for rounding.
      // On the fabric a timeout may outlast the fault, so the link's rates do not tell how long was lost.
      part = graph.typical(link).kind == topology::LinkKind::fabric
                 ? 0
                 : std::min(part, could_carry / at_present_rate);
    }
  }
  return part;
}

void PacedNetwork::start(const network::Transfer& transfer, Callback done) {
  const std::int32_t index = under_way_.acquire();
  UnderWay& entry = under_way_[index] = {.transfer = transfer, .done = done};
  entry.transfer.announced = false; // It offers no Recurrences to announce it to.
  if (view_ != nullptr) {
    entry.real_path = std::make_unique<topology::Path>(view_->on_real_links(*transfer.path));
    entry.transfer.path = entry.real_path.get();
  }
  send_piece(index);
}

/// A piece pays for its whole time in turns at the rates that it met, so where rates change it must be short.
void PacedNetwork::send_piece(std::int64_t index) {
  constexpr double longest_piece_s = 50e-6;
  constexpr double smallest_piece = 4096;
  UnderWay& entry = under_way_[index];
  network::Transfer piece = entry.transfer;
  if (gpu_ != nullptr) {
    if (topology_->graph().changes_pending() && fluid()) {
      piece.bytes =
          std::min(piece.bytes, std::max(rate_alone(piece).bytes_per_s() * longest_piece_s, smallest_piece));
    }
    entry.clocks = gpu_->begin_outside_work(seat_);
  }
  entry.transfer.bytes -= piece.bytes;
  piece.latency = entry.transfer.bytes > 0 ? Time{} : piece.latency;
  entry.piece = piece.bytes;
  entry.started = engine_->now();
  entry.changing_links.clear();
  for (const topology::LinkShare& share : piece.path->links) {
    if (topology_->graph().will_change(share.link)) {
      entry.changing_links.emplace_back(share.link, topology_->graph().most_bytes(share.link, entry.started));
    }
  }
  links_->start(piece, Callback::to<&PacedNetwork::on_arrival>(this, index));
}

void PacedNetwork::on_arrival(std::int64_t index) {
  if (gpu_ == nullptr) {
    on_piece_done(index);
    return;
  }
  const UnderWay& entry = under_way_[index];
  const gpu::SharedGpu::Clocks clocks = gpu_->end_outside_work(seat_);
  const Time latency = entry.transfer.bytes > 0 ? Time{} : entry.transfer.latency;
  const Time alone = Time::from_seconds(entry.piece / rate_alone(entry.transfer).bytes_per_s()) + latency;
  // The wait for a link to come back is over whoever had the GPU.
  const Time contended = (clocks.outside - entry.clocks.outside) * part_not_lost_to_faults(entry);
  const Time needed = std::max(std::min(alone, engine_->now() - entry.started), contended);
  gpu_->occupy(seat_, std::max(needed - (clocks.held - entry.clocks.held), Time{}),
               Callback::to<&PacedNetwork::on_piece_done>(this, index));
}

void PacedNetwork::on_piece_done(std::int64_t index) {
  if (under_way_[index].transfer.bytes > 0) {
    send_piece(index);
    return;
  }
  const Callback done = std::exchange(under_way_[index], {}).done;
  under_way_.release(static_cast<std::int32_t>(index));
  done();
}

} // namespace rackcast::scenario
