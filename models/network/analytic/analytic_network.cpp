#include "models/network/back_ends.h"
#include "models/network/fluid_network.h"
#include "sim/paged_table.h"
#include "sim/pool.h"

#include <algorithm>
#include <utility>

namespace rackcast::network {

namespace {

/// Each link works off its own backlog, unaware of the others, and a transfer lasts until its most loaded
/// link has served it. No transfer is ever told of another: when its time is up, it looks at its links again.
class AnalyticNetwork final : public FluidNetwork {
public:
  AnalyticNetwork(Engine& engine, const Topology& topology) : engine_(&engine), topology_(&topology) {}

  void start(const Transfer& transfer, Callback done) override {
    if (transfer.bytes <= 0) {
      engine_->after(transfer.latency, done);
      return;
    }
    const std::int32_t id = entries_.acquire();
    entries_[id].transfer = transfer;
    entries_[id].done = done;
    admit(id);
  }

  std::vector<Unfinished> recall(std::span<const LinkId> /*changed*/) override {
    std::vector<Unfinished> unfinished;
    for (std::int32_t id = 0; id < static_cast<std::int32_t>(entries_.extent()); ++id) {
      if (Entry& entry = entries_[id]; entry.done) {
        const double left = engine_->now() > entry.since ? bytes_left(entry) : entry.transfer.bytes;
        unfinished.push_back({std::exchange(entry.done, {}), left});
        entries_.release(id);
      }
    }
    queues_ = {};
    return unfinished;
  }

  [[nodiscard]] std::unique_ptr<Network> idle_copy(Engine& engine) const override {
    return make_analytic_network(engine, *topology_);
  }

private:
  struct Queue {
    double capacity = 0;
    double backlog = 0;
    /// Of its transfers, summed.
    double weight = 0;
    /// The bytes that an even share has given a transfer since the link was last idle.
    double served = 0;
    int transfers = 0;
    Time as_of;

    void advance(Time now) {
      if (now > as_of && transfers > 0) {
        const double bytes = capacity * (now - as_of).seconds();
        backlog = std::max(0.0, backlog - bytes);
        served += bytes / weight;
      }
      as_of = now;
    }
  };
  struct Place {
    Queue* queue;
    double weight;
    /// What `served` must reach.
    double goal;
  };
  struct Entry {
    Transfer transfer;
    Callback done;
    std::vector<Place> places;
    Time since;
    Time wake;
  };

  void admit(std::int32_t id) {
    Entry& entry = entries_[id];
    entry.places.clear();
    for (const auto& [link, weight] : entry.transfer.path->links) {
      if (weight * entry.transfer.bytes > 0) {
        Queue& queue = queues_[link];
        queue.advance(engine_->now());
        queue.capacity = topology_->capacity(link).bytes_per_s();
        queue.backlog += weight * entry.transfer.bytes;
        queue.weight += weight;
        ++queue.transfers;
        entry.places.push_back({&queue, weight, queue.served + entry.transfer.bytes});
      }
    }
    entry.since = entry.wake = engine_->now();
    engine_->at_end_of_instant(Callback::to<&AnalyticNetwork::on_wake>(this, id));
  }

  /// A link has served a transfer once an even share of it would have, or once it has nothing left at all.
  [[nodiscard]] double seconds_left(const Entry& entry) const {
    const Time now = engine_->now();
    double left = std::max(0.0, entry.transfer.bytes / entry.transfer.cap.bytes_per_s() -
                                    (now - entry.since).seconds());
    for (const auto& [queue, weight, goal] : entry.places) {
      queue->advance(now);
      left =
          std::max(left, std::min((goal - queue->served) * queue->weight, queue->backlog) / queue->capacity);
    }
    return left;
  }

  /// What its cap, or the link that is furthest behind with it, has still to let through.
  [[nodiscard]] double bytes_left(const Entry& entry) const {
    const Time now = engine_->now();
    double left = std::max(0.0, entry.transfer.bytes -
                                    entry.transfer.cap.bytes_per_s() * (now - entry.since).seconds());
    for (const auto& [queue, weight, goal] : entry.places) {
      queue->advance(now);
      left = std::max(left, std::min(goal - queue->served, queue->backlog / weight));
    }
    return left;
  }

  void on_wake(std::int64_t id) {
    Entry& entry = entries_[id];
    if (!entry.done || entry.wake != engine_->now()) {
      return;
    }
    entry.wake += whole_ticks(seconds_left(entry));
    if (entry.wake > engine_->now()) {
      engine_->at(entry.wake, Callback::to<&AnalyticNetwork::on_wake>(this, id));
      return;
    }
    for (const auto& [queue, weight, goal] : entry.places) {
      queue->weight -= weight;
      if (--queue->transfers == 0) {
        *queue = {};
      }
    }
    engine_->after(entry.transfer.latency, entry.done);
    entry.done = {};
    entries_.release(static_cast<std::int32_t>(id));
  }

  Engine* engine_;
  const Topology* topology_;
  PagedTable<Queue> queues_;
  Pool<Entry> entries_;
};

} // namespace

std::unique_ptr<Network> make_analytic_network(Engine& engine, const Topology& topology) {
  return with_transport(std::make_unique<AnalyticNetwork>(engine, topology), engine, topology);
}

} // namespace rackcast::network
