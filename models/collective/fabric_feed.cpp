#include "models/collective/fabric_feed.h"

namespace rackcast {
namespace {

std::vector<Lane> lanes_off_fabric(const CollectivePlan& plan) {
  const Topology& topology = *plan.group->topology;
  std::vector<Lane> lanes;
  for (const Lane& lane : plan.lanes) {
    Path path{.links = lane.path->links};
    std::erase_if(path.links, [&topology](const LinkShare& share) { return topology.on_fabric(share.link); });
    if (!path.links.empty() || lane.cap < Rate::unlimited()) {
      lanes.push_back({std::make_shared<const Path>(std::move(path)), lane.bytes, lane.cap});
    }
  }
  return lanes;
}

} // namespace

std::span<const Lane> FabricFeed::start(const CollectivePlan& plan, Callback done) {
  const std::int64_t expansion = expand(plan);
  const std::int32_t id = feedings_.acquire();
  feedings_[id] = {.expansion = expansion, .done = done, .began = engine_->now()};
  Recurrences* memory = network_->recurrences();
  const std::optional<Time> known =
      memory != nullptr ? memory->begin(expansion, Callback::to<&FabricFeed::on_interrupted>(this, id))
                        : std::nullopt;
  if (known) {
    feedings_[id].end = engine_->now() + *known;
    engine_->after(*known, Callback::to<&FabricFeed::on_waited>(this, id));
  } else {
    feed(id, 1);
  }
  return expansions_[expansion]->local_lanes;
}

std::int64_t FabricFeed::expand(const CollectivePlan& plan) {
  const int version = plan.group->topology->graph().version(); // Reduction trees go round dead links.
  for (auto [entry, end] = by_group_.equal_range(plan.group.get()); entry != end; ++entry) {
    if (const Expansion& known = *expansions_[entry->second];
        known.call == plan.call && known.graph_version == version) {
      return entry->second;
    }
  }
  expansions_.push_back(std::make_unique<const Expansion>(
      Expansion{plan.group, plan.call, version, chunk_graphs(plan), lanes_off_fabric(plan)}));
  return by_group_.emplace(plan.group.get(), std::ssize(expansions_) - 1)->second;
}

void FabricFeed::feed(std::int64_t id, double share) {
  const std::vector<ChunkGraph>& channels = expansions_[feedings_[id].expansion]->channels;
  feedings_[id].channels_left = channels.size();
  for (const ChunkGraph& channel : channels) {
    chunks_.run(channel, share, Callback::to<&FabricFeed::on_channel_done>(this, id));
  }
  if (channels.empty()) { // A send between two ranks of one domain.
    engine_->after(Time{}, Callback::to<&FabricFeed::finish>(this, id));
  }
}

void FabricFeed::on_channel_done(std::int64_t id) {
  if (--feedings_[id].channels_left == 0) {
    finish(id);
  }
}

void FabricFeed::on_interrupted(std::int64_t id) {
  const Time began = feedings_[id].began;
  const Time end = *feedings_[id].end;
  if (end > engine_->now()) {
    feedings_[id].end.reset();
    feed(id, (end - engine_->now()).seconds() / (end - began).seconds());
  }
}

void FabricFeed::on_waited(std::int64_t id) {
  if (feedings_[id].end == engine_->now()) {
    finish(id);
  }
}

void FabricFeed::finish(std::int64_t id) {
  if (Recurrences* memory = network_->recurrences()) {
    memory->end();
  }
  const Callback done = feedings_[id].done;
  feedings_[id].end.reset();
  feedings_.release(static_cast<std::int32_t>(id));
  done();
}

} // namespace rackcast
