#include "models/network/back_ends.h"
#include "models/network/flow/change_batch.h"
#include "models/network/flow/congestion.h"
#include "models/network/flow/control_losses.h"
#include "models/network/flow/link_roles.h"
#include "models/network/fluid_network.h"
#include "models/topology/topology.h"
#include "sim/pool.h"

#include <algorithm>
#include <utility>

namespace rackcast::network {
namespace {

class FlowNetwork final : public FluidNetwork {
public:
  /// Without `control`, senders find their fair rates at once, and no queue forms.
  FlowNetwork(Engine& engine, const Topology& topology, bool exact, std::shared_ptr<ControlResponse> control)
      : engine_(&engine), topology_(&topology), exact_(exact), control_(std::move(control)),
        rates_(topology.graph().capacities(), exact), roles_(topology), batch_(rates_, flows_, exact) {
    reset_congestion();
  }

  void start(const Transfer& transfer, Callback done) override {
    if (transfer.bytes <= 0) {
      engine_->after(transfer.latency, done);
      return;
    }
    const std::int32_t id = flows_.acquire();
    flows_[id] = {transfer.bytes, transfer.latency, done, engine_->now(), engine_->now()};
    flows_[id].history = transfer.history;
    const std::span<const topology::LinkShare> links =
        exact_ || host_traffic_ ? transfer.path->links : roles_.limiting(transfer.path->links);
    rates_.add(id, links, transfer.cap);
    const bool meets_queues = losses_ && losses_->add(id, links, transfer.cap);
    const Rate cap = meets_queues ? congestion_->add(id, transfer) : transfer.cap;
    on_change(batch_.start(id, cap, engine_->now()));
  }

  void expect_host_traffic() override { host_traffic_ = true; }
  [[nodiscard]] Blindness blindness() const override {
    return !control_                  ? Blindness::to_congestion
           : control_->drops_freely() ? Blindness::to_drops
           : lost_a_write_            ? Blindness::to_pauses
           : control_->swings()       ? Blindness::to_swings
                                      : Blindness::none;
  }

  std::vector<Unfinished> recall(std::span<const LinkId> /*changed*/) override {
    if (batch_.is_open()) {
      catch_up();
    }
    rates_ = MaxMin{topology_->graph().capacities(), exact_};
    roles_ = LinkRoles{*topology_};
    batch_ = ChangeBatch{rates_, flows_, exact_};
    reset_congestion();
    hastened_.clear();
    std::vector<Unfinished> unfinished;
    for (std::int32_t id = 0; id < static_cast<std::int32_t>(flows_.extent()); ++id) {
      if (FlowProgress& flow = flows_[id]; flow.done) {
        advance(flow);
        unfinished.push_back({flow.done, flow.end == engine_->now() ? 0 : flow.bytes});
        flow = {};
        flows_.release(id);
      }
    }
    return unfinished;
  }

  [[nodiscard]] std::unique_ptr<Network> idle_copy(Engine& engine) const override {
    return with_transport(std::make_unique<FlowNetwork>(engine, *topology_, exact_, control_), engine,
                          *topology_);
  }

private:
  void reset_congestion() {
    review_due_ = never;
    if (control_) {
      losses_.emplace(*topology_, *control_, rates_, roles_);
      congestion_.emplace(*topology_, *control_, rates_, exact_);
    }
  }

  void review_at(std::optional<Time> time) {
    if (time && *time < review_due_) {
      review_due_ = *time;
      engine_->at(*time, Callback::to<&FlowNetwork::on_review_due>(this));
    }
  }

  void on_review_due() {
    if (engine_->now() == review_due_) {
      engine_->at_end_of_instant(Callback::to<&FlowNetwork::review>(this));
    }
  }

  void review() {
    if (engine_->now() != review_due_) {
      return;
    }
    if (solve_due_ || batch_.is_open()) {
      catch_up();
    }
    review_due_ = never;
    const Congestion::Review& review = congestion_->review(engine_->now(), [this](std::int32_t id) {
      const FlowProgress& flow = flows_[id];
      return std::max(0.0, flow.bytes - flow.rate * (engine_->now() - flow.since).seconds());
    });
    for (const std::int32_t id : review.capped) {
      rates_.limit(id, congestion_->cap(id), congestion_->unit(id));
    }
    lost_a_write_ = lost_a_write_ || review.lost_a_write;
    review_at(review.next);
    if (!review.capped.empty()) {
      solve();
    }
  }

  void on_change(bool batched) {
    if (!batched || batch_.due() == engine_->now()) {
      solve_later();
      return;
    }
    if (batch_.due() < close_due_) {
      if (close_due_ == never) {
        wake_hastened(batch_.due());
      }
      close_due_ = batch_.due();
      engine_->at(close_due_, Callback::to<&FlowNetwork::on_close_due>(this));
    }
    if (congestion_) {
      review_at(congestion_->next_review(engine_->now(), {}));
    }
  }

  void on_close_due() {
    if (engine_->now() == batch_.due()) {
      solve_later();
    }
  }

  void solve_later() {
    if (!solve_due_) {
      solve_due_ = true;
      engine_->at_end_of_instant(Callback::to<&FlowNetwork::solve>(this));
    }
  }

  /// The flow has also moved `extra` bytes, or fewer if that is negative.
  void advance(FlowProgress& flow, double extra = 0) const {
    const double moved = flow.rate * (engine_->now() - flow.since).seconds() + extra;
    if (flow.history != nullptr) {
      flow.history->add(flow.since, engine_->now(), std::min(moved, flow.bytes));
    }
    flow.bytes = std::max(0.0, flow.bytes - moved);
    flow.since = engine_->now();
  }

  void solve() {
    solve_due_ = false;
    const std::span<const std::int32_t> changed = batch_.solve(engine_->now());
    if (!changed.empty() || !batch_.is_open()) {
      take_rates(changed);
    }
    if (batch_.due() == engine_->now()) {
      close_batch();
    }
  }

  /// Brings every rate and every flow's bytes up to date.
  void catch_up() {
    solve();
    if (batch_.is_open()) {
      close_batch();
    }
  }

  void close_batch() {
    close_due_ = never;
    take_rates(batch_.close(engine_->now()));
  }

  void take_rates(std::span<const std::int32_t> changed) {
    for (const std::int32_t id : changed) {
      if (const FlowProgress& flow = flows_[id];
          flow.done && (flow.fair_rate != rates_.rate(id) || flow.owed != 0)) {
        take_rate(id);
      }
    }
    wake_first_hastened(std::ssize(changed));
    if (congestion_) {
      review_at(congestion_->next_review(engine_->now(), changed));
    }
  }

  void take_rate(std::int32_t id) {
    FlowProgress& flow = flows_[id];
    const double fair_rate = rates_.rate(id);
    // Rounding alone must not bring the control's losses up to date, or `exact` would change them.
    const bool same = std::abs(fair_rate - flow.fair_rate) < 1e-9 * flow.fair_rate;
    const double kept = !losses_ ? 1
                        : same   ? flow.rate / flow.fair_rate
                                 : losses_->kept(id, congestion_->throttled(id));
    advance(flow, std::exchange(flow.owed, 0) * kept);
    flow.fair_rate = fair_rate;
    flow.rate = fair_rate * kept;
    flow.end = flow.since + whole_ticks(flow.bytes / flow.rate);
    if (flow.wake == never) {
      wake_at_end(id);
    } else if (flow.end < flow.wake && !std::exchange(flow.hastened, true)) {
      hastened_.push_back(id);
    }
  }

  /// Events cannot be withdrawn, and each finish in an incast hastens every other flow. So only the first to
  /// end get an event, since their end brings another solve. Searching for them must stay cheap beside the
  /// solves; once it does not, all get one.
  void wake_first_hastened(std::int64_t changed) {
    constexpr std::int64_t looks_for_a_change = 8;
    const std::int64_t hastened = std::ssize(hastened_);
    looks_left_ = std::min(looks_left_ + looks_for_a_change * changed, looks_for_a_change * hastened);
    Time until = never;
    if (looks_left_ >= hastened) {
      looks_left_ -= hastened;
      for (const std::int32_t id : hastened_) {
        until = std::min(until, flows_[id].end);
      }
    }
    wake_hastened(batch_.is_open() ? std::max(until, batch_.due()) : until);
  }

  void wake_hastened(Time until) {
    std::erase_if(hastened_, [this, until](std::int32_t id) {
      FlowProgress& flow = flows_[id];
      if (flow.end <= until && flow.end < flow.wake) {
        wake_at_end(id);
      }
      flow.hastened = flow.end < flow.wake;
      return !flow.hastened;
    });
  }

  void wake_at_end(std::int32_t id) {
    flows_[id].wake = flows_[id].end;
    engine_->at(flows_[id].end, Callback::to<&FlowNetwork::on_wake>(this, id));
  }

  void on_wake(std::int64_t tag) {
    const auto id = static_cast<std::int32_t>(tag);
    FlowProgress& flow = flows_[id];
    if (flow.wake != engine_->now()) {
      return;
    }
    if (flow.end > flow.wake) {
      wake_at_end(id);
      return;
    }
    advance(flow);
    if (congestion_) {
      congestion_->remove(id);
    }
    engine_->after(flow.latency, flow.done);
    on_change(batch_.end(id, engine_->now()));
  }

  Engine* engine_;
  const Topology* topology_;
  bool exact_;
  bool host_traffic_ = false;
  std::shared_ptr<ControlResponse> control_;
  MaxMin rates_;
  LinkRoles roles_;
  Pool<FlowProgress> flows_;
  ChangeBatch batch_;
  /// Of the event that closes the batch.
  Time close_due_ = never;
  std::optional<ControlLosses> losses_;
  std::optional<Congestion> congestion_;
  Time review_due_ = never;
  bool lost_a_write_ = false;
  std::vector<std::int32_t> hastened_;
  std::int64_t looks_left_ = 0;
  bool solve_due_ = false;
};

} // namespace

std::unique_ptr<Network> make_flow_network(Engine& engine, const Topology& topology,
                                           const NetworkOptions& options) {
  std::shared_ptr<ControlResponse> control;
  if (options.control != nullptr && counts_congestion(BackEnd::flow, topology)) {
    control = std::make_shared<ControlResponse>(topology, options);
  }
  return with_transport(std::make_unique<FlowNetwork>(engine, topology, options.exact, control), engine,
                        topology);
}

} // namespace rackcast::network
