#pragma once

#include "models/gpu/sharing/shared_gpu.h"
#include "models/network/network.h"
#include "sim/pool.h"

#include <map>

namespace rackcast::scenario {

/// The cluster without its NVLinks, in which VMs that lack peer-to-peer access plan their transfers.
class PcieView {
public:
  /// `real` outlives it.
  PcieView(const Topology& real, std::uint64_t seed);

  [[nodiscard]] const Topology& topology() const { return topology_; }
  /// The same path, within a node, over the cluster's own links.
  [[nodiscard]] topology::Path on_real_links(const topology::Path& path);

private:
  const Topology* real_;
  Topology topology_;
  /// The real links by the vertex that they leave, once one is wanted.
  std::vector<LinkId> by_source_;
  std::map<LinkId, LinkId> real_links_;
};

/// A network as a VM sees it, whose transfers advance only while it has its GPU. Each crosses the real links,
/// and then waits until the VM has had the GPU for as long as that took, less what it lost to the GPU's other
/// VMs: those take turns at the links as they do at the GPU, and pay for that once.
class PacedNetwork final : public network::Network {
public:
  /// `topology` is that of `links`. Paths are those of `view`, unless it is null.
  PacedNetwork(Engine& engine, const Topology& topology, network::Network& links, PcieView* view)
      : engine_(&engine), topology_(&topology), links_(&links), view_(view) {}

  /// Until this is called, transfers are not held up.
  void pace_by(gpu::SharedGpu& gpu, int seat) {
    gpu_ = &gpu;
    seat_ = seat;
  }

  void start(const network::Transfer& transfer, Callback done) override;
  void expect_host_traffic() override { links_->expect_host_traffic(); }
  [[nodiscard]] bool fluid() const override { return view_ != nullptr || links_->fluid(); }
  [[nodiscard]] std::unique_ptr<network::Network> idle_copy(Engine& engine) const override {
    return links_->idle_copy(engine);
  }

private:
  struct UnderWay {
    /// Its bytes are those that have yet to set out.
    network::Transfer transfer;
    Callback done;
    std::unique_ptr<topology::Path> real_path;
    /// Of the piece on its way: its bytes, and the time and the clocks when it set out.
    double piece = 0;
    Time started;
    gpu::SharedGpu::Clocks clocks;
    /// Its links that a fault touches, and the most that each could have carried by then.
    std::vector<std::pair<LinkId, double>> changing_links;
  };

  /// With the links to itself, as they are now. A dead one counts as healthy.
  [[nodiscard]] Rate rate_alone(const network::Transfer& transfer) const;
  /// The part of a piece's time that it would have needed with its links as they are now.
  [[nodiscard]] double part_not_lost_to_faults(const UnderWay& entry) const;
  void send_piece(std::int64_t index);
  void on_arrival(std::int64_t index);
  void on_piece_done(std::int64_t index);

  Engine* engine_;
  const Topology* topology_;
  network::Network* links_;
  PcieView* view_;
  gpu::SharedGpu* gpu_ = nullptr;
  int seat_ = 0;
  Pool<UnderWay> under_way_;
};

} // namespace rackcast::scenario
