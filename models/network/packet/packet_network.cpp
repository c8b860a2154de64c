#include "models/network/back_ends.h"
#include "models/network/packet/episodes.h"
#include "models/network/packet/recovery_time.h"
#include "models/network/packet/sampler.h"
#include "models/network/packet/steady_state.h"
#include "models/network/packet/stripes.h"
#include "models/network/packet/time_alone.h"
#include "models/network/traffic_ledger.h"

#include <cmath>

namespace rackcast::network::packet {
namespace {

Time packet_time(const catalog::FabricSpec& fabric) {
  return fabric.mtu / std::ranges::max(fabric.link_rate);
}

class PacketNetwork final : public Network {
public:
  PacketNetwork(Engine& engine, const Topology& topology, const NetworkOptions& options)
      : engine_(engine), topology_(topology), settings_(topology, *options.control),
        fluid_(make_flow_network(engine, topology, {.exact = options.exact})),
        wheel_(packet_time(topology.cluster().fabric) * (1.0 / 8)),
        nics_(topology, settings_, options.seed, wheel_), fabric_(nics_.fabric),
        sampler_(nics_, topology, settings_) {
    if (topology.cluster().fabric.planes > 1) {
      stripes_.emplace(nics_, topology);
    }
    // A rare loss, which may cost a timeout, would escape any sample.
    if (!options.exact && settings_.needs.settling_time && settings_.routing_traits.repeats &&
        !settings_.selective_acks && settings_.loss_rate == 0) {
      const Time recovery = recovery_time(settings_, std::ranges::max(topology.cluster().fabric.link_rate));
      episodes_.emplace(engine, nics_, wheel_, topology, settings_, recovery);
      steady_.emplace(nics_, settings_, packet_time(topology.cluster().fabric), recovery);
    }
  }

  void start(const Transfer& transfer, Callback done) override {
    const std::optional<Ends> ends = ends_of(*transfer.path, topology_);
    if (!ends) {
      fluid_->start(transfer, done);
      return;
    }
    const bool stranger = episodes_ && !transfer.announced;
    if (stranger) {
      episodes_->begin_stranger();
    }
    const std::int32_t id = crossings_.acquire();
    Crossing& crossing = crossings_[id];
    crossing.queue_pair = nics_.connect(*ends);
    crossing.bytes = std::llround(transfer.bytes);
    crossing.cap = cap_with_legs(transfer);
    crossing.credit = transfer.credit;
    crossing.delay = std::max(transfer.latency - propagation(crossing.queue_pair), Time{});
    crossing.done = done;
    crossing.history = transfer.history;
    crossing.parts_left = 1;
    crossing.stranger = stranger;
    start_legs(id, transfer);
    ++undelivered_;
    push_now(Event::post, id);
  }

  [[nodiscard]] Time least_packet_time(const Transfer& transfer) override {
    const std::optional<Ends> ends = ends_of(*transfer.path, topology_);
    if (!ends) {
      return {};
    }
    const QueuePairId id = nics_.connect(*ends);
    return std::max(transfer.latency, propagation(id)) +
           time_alone(std::llround(transfer.bytes), cap_with_legs(transfer), fabric_.router.links(id),
                      topology_, settings_);
  }

  void on_links_changed(std::span<const LinkId> links) override {
    fluid_->on_links_changed(links);
    forget_episodes();
    fabric_.router.refresh();
    for (const LinkId link : links) {
      if (link < topology_.graph().physical_links() && topology_.on_fabric(link)) {
        push_now(Event::fault, link);
      }
    }
  }

  void set_pause_storm(NicId nic, bool raging) override {
    forget_episodes();
    for (int lane = 0; lane < settings_.lanes; ++lane) {
      for (int plane = 0; plane < topology_.fabric().planes(); ++plane) {
        push_now(raging ? Event::pause : Event::resume,
                 fabric_.lane_id(topology::reverse(topology_.fabric().uplink(nic, plane)), lane));
      }
    }
  }

  void set_receive_share(NicId nic, double share) override {
    forget_episodes();
    disturb(engine_.now() - skipped());
    for (int plane = 0; plane < topology_.fabric().planes(); ++plane) {
      fabric_.slow_receiver(topology::reverse(topology_.fabric().uplink(nic, plane)), share);
    }
  }

  [[nodiscard]] bool fluid() const override { return false; }
  [[nodiscard]] std::unique_ptr<Network> idle_copy(Engine& engine) const override {
    return fluid_->idle_copy(engine);
  }

  [[nodiscard]] Recurrences* recurrences() override { return episodes_ ? &*episodes_ : nullptr; }

  [[nodiscard]] std::int64_t timeouts() const override {
    return std::llround(fabric_.statistics.counts.timeouts + fabric_.statistics.inferred.timeouts);
  }
  [[nodiscard]] std::vector<PortTotals> port_totals() const override {
    std::vector<PortTotals> totals;
    for (const PortCounts& port : fabric_.counts().ports) {
      totals.push_back(
          {port.bytes, port.blocked_s, port.pause_frames, Bytes{fabric_.ports()[totals.size()].queued}});
    }
    return totals;
  }
  void report(const Record& network) const override {
    sampler_.read_ports(wheel_.now() + skipped());
    fabric_.statistics.report(network, fabric_.counts(), topology_.graph(), engine_.now());
  }

  void enter_traffic(TrafficLedger& ledger) const override {
    if (!settings_.counts_payload) {
      return;
    }
    Counts all = fabric_.counts();
    all.add(fabric_.statistics.inferred, 1);
    for (LinkId link = 0; link < topology_.link_count(); ++link) {
      if (topology_.on_fabric(link)) {
        ledger.link_bytes[link] = link < std::ssize(all.ports) ? all.ports[link].payload : 0;
      }
      if (topology_.on_fabric(link) && topology_.will_change(link)) {
        // A packet is counted as it sets out, though its link may die under it.
        ledger.link_bytes[link] =
            std::min(ledger.link_bytes[link], topology_.graph().most_bytes(link, engine_.now()));
      }
    }
  }

private:
  /// A transfer that crosses the fabric.
  struct Crossing {
    QueuePairId queue_pair = none;
    std::int64_t bytes = 0;
    Rate cap;
    double credit = 0;
    /// The part of its latency that its packets do not spend.
    Time delay;
    Callback done;
    RateHistory* history = nullptr;
    int parts_left = 0;
    /// Whether the episodes know of it only as unannounced.
    bool stranger = false;
    std::unique_ptr<topology::Path> legs;
  };

  [[nodiscard]] Time propagation(QueuePairId id) const {
    Time total;
    for (const LinkId link : fabric_.router.links(id)) {
      total += fabric_.ports()[link].latency;
    }
    return total;
  }

  /// The NIC can send no faster than its data reaches it, or than the far side can take it.
  [[nodiscard]] Rate cap_with_legs(const Transfer& transfer) const {
    Rate cap = transfer.cap;
    for (const topology::LinkShare& share : transfer.path->links) {
      if (!topology_.on_fabric(share.link)) {
        cap = std::min(cap, topology_.graph().healthy_capacity(share.link) * (1 / share.weight));
      }
    }
    return cap;
  }

  void start_legs(std::int32_t id, const Transfer& transfer) {
    Crossing& crossing = crossings_[id];
    if (!crossing.legs) {
      crossing.legs = std::make_unique<topology::Path>();
    }
    std::vector<topology::LinkShare>& legs = crossing.legs->links;
    legs.clear();
    for (const topology::LinkShare& share : transfer.path->links) {
      if (!topology_.on_fabric(share.link)) {
        legs.push_back(share);
      }
    }
    if (!legs.empty()) {
      ++crossing.parts_left;
      fluid_->start({crossing.legs.get(), transfer.bytes, transfer.cap, transfer.latency},
                    Callback::to<&PacketNetwork::on_part_done>(this, id));
    }
  }

  void post(std::int32_t id) {
    const Crossing& crossing = crossings_[id];
    const Callback delivered = Callback::to<&PacketNetwork::on_delivered>(this, id);
    if (stripes_ && fabric_.router.ends(crossing.queue_pair).link == none) {
      stripes_->post(crossing.queue_pair, crossing.bytes, crossing.cap, crossing.credit, delivered);
    } else {
      nics_.post(crossing.queue_pair, crossing.bytes, crossing.cap, crossing.credit, delivered);
    }
    if (crossing.history != nullptr) {
      sampler_.follow(id, crossing.queue_pair, crossing.bytes, *crossing.history, wheel_.now() + skipped());
    }
  }

  void on_fault(LinkId link) {
    fabric_.on_link_changed(link);
    if (stripes_) {
      stripes_->on_links_changed();
    }
  }

  void on_delivered(std::int64_t id) {
    sampler_.finish(static_cast<std::int32_t>(id), wheel_.now() + skipped());
    const Time time = std::max(wheel_.now() + skipped() + crossings_[id].delay, engine_.now());
    engine_.at(time, Callback::to<&PacketNetwork::on_part_done>(this, id));
    run_until_ = std::min(run_until_, time);
    --undelivered_;
    disturb(wheel_.now());
  }

  void on_part_done(std::int64_t id) {
    if (--crossings_[id].parts_left == 0) {
      const Callback done = crossings_[id].done;
      if (crossings_[id].stranger) {
        episodes_->end_stranger();
      }
      crossings_.release(static_cast<std::int32_t>(id));
      done();
    }
  }

  [[nodiscard]] Time skipped() const { return fabric_.statistics.skipped; }

  void forget_episodes() {
    if (episodes_) {
      episodes_->forget();
    }
  }

  void disturb(Time now) {
    if (steady_) {
      steady_->disturb(now);
    }
  }

  void push_now(Event::Kind kind, std::int32_t subject) {
    disturb(engine_.now() - skipped());
    wheel_.push(engine_.now() - skipped(), kind, subject);
    wake_at(engine_.now());
  }

  void wake_at(Time time) {
    if (time < next_wake_) {
      next_wake_ = time;
      engine_.at(time, Callback::to<&PacketNetwork::on_wake>(this));
    }
  }

  void take_shortcut(Time slot, std::int64_t events) {
    const Time most = run_until_ - (slot + skipped());
    const bool skips = steady_->may_skip() && most > Time{};
    if (skips) [[unlikely]] {
      sampler_.read_flows(slot + skipped());
    }
    steady_->advance(slot, events, most);
    if (skips) [[unlikely]] {
      sampler_.read_flows(slot + skipped(), true);
    }
  }

  /// Runs the packets ahead of the engine, up to its next event. With nothing to deliver, what is left (ACKs
  /// and timers) waits until there is.
  void on_wake() {
    constexpr std::int64_t events_per_turn = 1 << 16; // Then the engine's observer gets a look.
    if (engine_.now() != next_wake_) {
      return;
    }
    next_wake_ = Time::horizon();
    run_until_ = engine_.next_event_time().value_or(Time::horizon());
    std::int64_t events = 0;
    while (undelivered_ > 0) {
      const Time slot = wheel_.next_time();
      if (steady_) {
        take_shortcut(slot, engine_.events() + events);
      }
      if (slot + skipped() > run_until_ || events > events_per_turn) {
        wake_at(std::max(slot + skipped(), engine_.now()));
        break;
      }
      sampler_.advance(slot + skipped());
      events += static_cast<std::int64_t>(fabric_.run_slot(slot, handle_));
    }
    engine_.count_events(events);
  }

  void handle(const Event& event) {
    const std::int32_t subject = event.subject;
    switch (event.kind) {
    case Event::fault:
      return on_fault(subject);
    case Event::post:
      return post(subject);
    case Event::pace:
      return nics_.on_pace(subject);
    case Event::timeout:
      return nics_.on_timeout(subject);
    case Event::gap:
      return nics_.on_gap_timer(subject);
    case Event::late_ack:
      return nics_.on_ack_timer(subject);
    case Event::loss:
      return nics_.on_loss_timer(subject);
    default: // The fabric handles its own.
      return;
    }
  }

  Engine& engine_;
  const Topology& topology_;
  Settings settings_;
  std::unique_ptr<Network> fluid_;
  EventWheel wheel_;
  Nics nics_;
  Forwarding& fabric_;
  /// Only where there are several planes.
  std::optional<Stripes> stripes_;
  /// The report takes its last reading.
  mutable Sampler sampler_;
  Pool<Crossing> crossings_;
  std::int64_t undelivered_ = 0;
  /// The shortcuts.
  std::optional<Episodes> episodes_;
  std::optional<SteadyState> steady_;
  /// On the engine's clock.
  Time next_wake_ = Time::horizon();
  Time run_until_;
  Forwarding::OtherHandler handle_ = [this](const Event& event) { handle(event); };
};

} // namespace
} // namespace rackcast::network::packet

namespace rackcast::network {

std::unique_ptr<Network> make_packet_network(Engine& engine, const Topology& topology,
                                             const NetworkOptions& options) {
  return std::make_unique<packet::PacketNetwork>(engine, topology, options);
}

} // namespace rackcast::network
