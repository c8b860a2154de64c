#include "models/scenario/run/tenant.h"

#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace rackcast::scenario {
namespace {

std::unique_ptr<PacedNetwork> paced_if_needed(const gpu::GpuShare& share, const workload::World& whole,
                                              PcieView* view) {
  const bool needed = share.vgpu && (!share.peer_to_peer() || !share.pauses.empty());
  return needed ? std::make_unique<PacedNetwork>(whole.engine, whole.topology, whole.network, view) : nullptr;
}

} // namespace

Tenant::Tenant(const JobEntry& entry, const GpuSpec& gpu, gpu::GpuShare share, const workload::World& whole,
               PcieView* view)
    : entry_(&entry), whole_(&whole), view_(view), share_(std::move(share)), spec_(share_spec(gpu, share_)),
      devices_(whole.engine, spec_), network_(paced_if_needed(share_, whole, view)),
      collectives_(network_ ? std::make_unique<collective::CollectiveRunner>(whole.engine, *network_)
                            : nullptr),
      world_{static_cast<const workload::RunContext&>(whole),
             view != nullptr ? view->topology() : whole.topology,
             network_ ? *network_ : whole.network,
             devices_,
             collectives_ ? *collectives_ : whole.collectives,
             view != nullptr ? viewed_traffic_ : whole.ledger} {
  devices_.set_fraction(share_fraction(gpu, share_));
  if (view != nullptr) {
    viewed_traffic_.bytes_by_user.emplace();
    viewed_traffic_.kernels = whole.ledger.kernels;
  }
}

void Tenant::settle(GpuId device, const gpu::ShareLayout& layout,
                    const gpu::ShareLayout::Partition& partition, gpu::SharedGpu* gpu) {
  const GpuId physical = device % whole_->topology.gpu_count();
  const int holders = static_cast<int>(partition.holders.size());
  spec_.memory = std::min(spec_.memory, layout.memory_of(partition, share_));
  devices_[device].be_share_of(whole_->devices[physical]);
  holdings_.push_back({physical, partition.start, holders - 1, gpu,
                       gpu == nullptr ? 0 : gpu->add_seat(devices_[device], spec_)});
}

bool Tenant::communicates() const {
  return holdings_.size() > 1 && entry_->spec->gpus_communicate();
}

void Tenant::open(std::span<const int> jobs_beside_view) {
  world_.job_count = whole_->job_count;
  if (view_ != nullptr) {
    // Its view shows no faults of the real links, so its shortcuts must treat them as another job's too.
    ++world_.job_count;
    world_.jobs_on_node = jobs_beside_view;
  }
  if (share_.mps && !share_.mps->threads && !share_.mps->memory) {
    double parts = 0;
    for (const Holding& holding : holdings_) {
      parts += 1.0 / (holding.neighbours + 1);
    }
    devices_.set_fraction(devices_.fraction() * parts / static_cast<double>(holdings_.size()));
  }
  if (entry_->spec->gpus_communicate()) {
    pace_transfers();
  }
  schedule_pauses();
}

void Tenant::pace_transfers() {
  const Holding& busiest = *std::ranges::max_element(holdings_, {}, &Holding::neighbours);
  if (network_ && busiest.arbiter != nullptr) {
    network_->pace_by(*busiest.arbiter, busiest.seat);
  }
  if (communicates() && !share_.peer_to_peer()) {
    world_.warnings.add(
        fmt::format("job '{}' has vGPUs smaller than the GPU, which lack peer-to-peer access: its "
                    "transfers cross PCIe, and are timed as if its turns on all its GPUs coincided",
                    entry_->name));
  }
}

/// Of its largest VM. GPUs that work together on one node are in one VM.
double Tenant::frame_buffer_bytes() const {
  std::map<int, int> on_node;
  int most = 1;
  for (const Holding& holding : holdings_) {
    most = std::max(most, ++on_node[whole_->topology.node_of(holding.gpu)]);
  }
  return spec_.memory.real() * (communicates() ? most : 1);
}

void Tenant::schedule_pauses() {
  for (const gpu::VmPause& pause : share_.pauses) {
    const Time begin = std::max(entry_->start + pause.at, pauses_.empty() ? Time{} : pauses_.back().second);
    const Time end = begin + Time::from_seconds(pause.seconds(frame_buffer_bytes()));
    world_.engine.at(begin, Callback::to<&Tenant::on_pause>(this, 1));
    world_.engine.at(end, Callback::to<&Tenant::on_pause>(this, 0));
    pauses_.emplace_back(begin, end);
  }
}

void Tenant::on_pause(std::int64_t paused) {
  for (const Holding& holding : holdings_) {
    holding.arbiter->set_paused(holding.seat, paused != 0);
  }
}

void Tenant::enter_viewed_traffic() const {
  if (view_ == nullptr) {
    return;
  }
  whole_->ledger.delivered_bytes += viewed_traffic_.delivered_bytes;
  for (const auto& [use, bytes] : *viewed_traffic_.bytes_by_user) {
    whole_->ledger.add(view_->on_real_links({.links = {{use.first, 1}}}), bytes);
  }
}

void Tenant::report(const Record& record, Time end) const {
  enter_viewed_traffic();
  record.set("name", describe(share_));
  record.set("fraction", devices_.fraction());
  record.set("sms", spec_.sms);
  record.set("memory_bytes", spec_.memory.count());
  record.set("memory_bytes_per_s", spec_.memory_bandwidth.bytes_per_s());
  record.set("l2_bytes", spec_.l2_cache.count());
  for (const Holding& holding : holdings_) {
    const Record place = record.list("places").append();
    place.set("gpu", holding.gpu);
    if (share_.mig) {
      place.set("mig_start", holding.mig_start);
    }
    place.set("neighbours", holding.neighbours);
  }
  Time paused;
  for (const auto& [from, to] : pauses_) {
    paused += std::min(to, end) - std::min(from, end);
    if (from >= end) {
      world_.warnings.add(fmt::format("job '{}' ends before its pause at {}, which has no effect",
                                      entry_->name, format_seconds((from - entry_->start).seconds())));
    }
  }
  if (!pauses_.empty()) {
    record.set("paused_s", paused.seconds());
  }
}

} // namespace rackcast::scenario
