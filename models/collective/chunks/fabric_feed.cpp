#include "models/collective/chunks/fabric_feed.h"

#include "sim/literals.h"

namespace rackcast::collective {
namespace {

std::vector<Lane> lanes_off_fabric(const CollectivePlan& plan) {
  const Topology& topology = *plan.group->topology;
  std::vector<Lane> lanes;
  for (const Lane& lane : plan.lanes) {
    topology::Path path{.links = lane.path->links};
    std::erase_if(path.links,
                  [&topology](const topology::LinkShare& share) { return topology.on_fabric(share.link); });
    if (!path.links.empty() || lane.cap < Rate::unlimited()) {
      lanes.push_back({std::make_shared<const topology::Path>(std::move(path)), lane.bytes, lane.cap});
    }
  }
  return lanes;
}

/// Whether a call whose data takes `drain` to flow is long enough for latency not to count.
bool bandwidth_bound(const CollectivePlan& plan, Time drain) {
  return drain >= 1_ms && drain >= plan.floor && drain * 0.01 >= plan.tail;
}

bool run_alike(const CollectivePlan& a, const CollectivePlan& b) {
  constexpr double widest_ratio = 4;
  const auto [small, large] = std::minmax(a.call.size, b.call.size);
  return a.schedules && a.schedules == b.schedules && a.protocol == b.protocol && a.channels == b.channels &&
         large.real() <= widest_ratio * small.real();
}

/// Such calls differ only by their sizes.
bool in_proportion(const CollectivePlan& a, const CollectivePlan& b) {
  return run_alike(a, b) && bandwidth_bound(a, a.chunking.least_drain) &&
         bandwidth_bound(b, b.chunking.least_drain);
}

/// As many as leave each a full window of slices, and make the pause between two a 200th of their length.
std::int64_t rounds_of(const CollectivePlan& plan, std::span<const ChunkGraph> channels) {
  if (channels.empty() || !channels.front().schedule().lockstep) {
    return 1;
  }
  const Group& group = *plan.group;
  const Rate all_nics = group.nic_rate() * *group.node().nics;
  const Time drain = std::max(plan.chunking.least_drain, plan.call.size / (all_nics * 2));
  const Time pause =
      plan.tail + plan.chunking.fabric_hop + group.topology->cluster().fabric.mtu / group.nic_rate() * 8;
  const std::int64_t windows = channels.front().slices / channels.front().window;
  const double affordable = drain.seconds() / std::max(200 * pause.seconds(), 1e-6);
  return static_cast<std::int64_t>(std::clamp<double>(affordable, 1, windows));
}

} // namespace

std::span<const Lane> FabricFeed::start(const CollectivePlan& plan, Callback done) {
  const std::int64_t expansion = expand(plan);
  const std::int64_t rounds = memory_ != nullptr ? rounds_of(plan, expansions_[expansion]->channels) : 1;
  const std::int32_t id = feedings_.acquire();
  feedings_[id] = {.expansion = expansion,
                   .family = family_now(expansion),
                   .done = done,
                   .started = engine_->now(),
                   .rounds = rounds};
  start_round(id);
  return expansions_[expansion]->local_lanes;
}

void FabricFeed::start_round(std::int64_t id) {
  Feeding& feeding = feedings_[id];
  const Expansion& expansion = *expansions_[feeding.expansion];
  if (!expansion.pattern) {
    feed(id, 1);
    return;
  }
  const CollectivePlan& plan = expansion.plan;
  const double share = 1.0 / static_cast<double>(feeding.rounds);
  feeding.episode = memory_->begin({.pattern = *expansion.pattern,
                                    .share = share,
                                    .family = feeding.family,
                                    .size = plan.call.size.real() * share,
                                    .on_wire = plan.call.size / plan.group->nic_rate()},
                                   Callback::to<&FabricFeed::go_on>(this, id));
  go_on(id);
}

void FabricFeed::go_on(std::int64_t id) {
  if (const std::optional<double> left = memory_->left_to_send(feedings_[id].episode)) {
    *left > 0 ? feed(id, *left) : end_round(id);
  }
}

std::int64_t FabricFeed::expand(const CollectivePlan& plan) {
  const int version = plan.group->topology->graph().version(); // Reduction trees go round dead links.
  std::int64_t family = std::ssize(expansions_);
  for (auto [entry, end] = by_group_.equal_range(plan.group.get()); entry != end; ++entry) {
    const Expansion& known = *expansions_[entry->second];
    if (known.graph_version != version) {
      continue;
    }
    if (known.plan.call == plan.call) {
      return entry->second;
    }
    if (known.family == entry->second && in_proportion(known.plan, plan)) {
      family = known.family;
    }
  }
  expansions_.push_back(std::make_unique<Expansion>(
      Expansion{plan, version, family, chunk_graphs(plan), lanes_off_fabric(plan)}));
  if (memory_ != nullptr && !expansions_.back()->channels.empty()) {
    describe(*expansions_.back());
  }
  return by_group_.emplace(plan.group.get(), std::ssize(expansions_) - 1)->second;
}

void FabricFeed::describe(Expansion& expansion) {
  std::vector<network::Recurrences::Messages> messages;
  for (const ChunkGraph& channel : expansion.channels) {
    const auto slices = static_cast<double>(channel.slices);
    for (int edge = 0; edge < std::ssize(channel.schedule().edges); ++edge) {
      if (channel.hop(edge).path) {
        messages.push_back(
            {channel.hop(edge).message(1 / slices), slices * channel.schedule().edges[edge].blocks.count});
      }
    }
  }
  expansion.pattern = memory_->describe(messages, [&](Engine& engine, network::Network& idle, bool paced) {
    engine.observe([this] { engine_->poll(); });
    return paced ? idle_times_.of_paced(expansion.channels, engine, idle)
                 : time_of_streams(expansion.plan, expansion.channels, engine, idle);
  });
}

/// Congestion may bind a call by bandwidth where its plan does not. A larger one is then bound by it too.
std::int64_t FabricFeed::family_now(std::int64_t id) const {
  constexpr double margin = 0.8;
  const Expansion& own = *expansions_[id];
  const Expansion* smallest = &own;
  for (auto [entry, end] = by_group_.equal_range(own.plan.group.get()); entry != end; ++entry) {
    const Expansion& other = *expansions_[entry->second];
    if (other.graph_version == own.graph_version && other.plan.call.size < smallest->plan.call.size &&
        other.fastest && run_alike(other.plan, own.plan) &&
        bandwidth_bound(other.plan, *other.fastest * margin)) {
      smallest = &other;
    }
  }
  return smallest->family;
}

void FabricFeed::feed(std::int64_t id, double left) {
  const std::vector<ChunkGraph>& channels = expansions_[feedings_[id].expansion]->channels;
  feedings_[id].channels_left = channels.size();
  for (const ChunkGraph& channel : channels) {
    chunks_.run(channel, 1.0 / static_cast<double>(feedings_[id].rounds), left,
                Callback::to<&FabricFeed::on_channel_done>(this, id));
  }
  if (channels.empty()) { // A send between two ranks of one domain.
    engine_->after(Time{}, Callback::to<&FabricFeed::end_round>(this, id));
  }
}

void FabricFeed::on_channel_done(std::int64_t id) {
  if (--feedings_[id].channels_left == 0) {
    end_round(id);
  }
}

void FabricFeed::end_round(std::int64_t id) {
  if (expansions_[feedings_[id].expansion]->pattern) {
    memory_->end(feedings_[id].episode);
  }
  if (++feedings_[id].rounds_done < feedings_[id].rounds) {
    start_round(id);
    return;
  }
  std::optional<Time>& fastest = expansions_[feedings_[id].expansion]->fastest;
  fastest = std::min(fastest.value_or(Time::horizon()), engine_->now() - feedings_[id].started);
  const Callback done = feedings_[id].done;
  feedings_.release(static_cast<std::int32_t>(id));
  done();
}

} // namespace rackcast::collective
