// DCQCN's reaction point: Zhu et al., "Congestion Control for Large-Scale RDMA Deployments", SIGCOMM 2015.
// Later NICs do not act on each notification: timers cut the rate and update alpha, if one has come.
#include "rackcast/congestion_control.h"
#include "sim/literals.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace rackcast::network {
namespace {

/// The defaults are the paper's. It gives no hyper step or least rate, so those come from its authors'
/// simulator and from ConnectX.
struct DcqcnParameters {
  Time notification_interval = 50_us;
  Time cut_interval;
  double largest_cut = 0.5;
  double initial_alpha = 1;
  Time alpha_interval = 55_us;
  double gain = 1.0 / 256;
  Time increase_interval = 55_us;
  Bytes increase_bytes = 10_MB;
  int recovery_steps = 5;
  Rate additive_step = 1_Gbps * 0.04;
  Rate hyper_step = 1_Gbps * 0.2;
  Rate min_rate = 1_Gbps * 0.001;
  bool clamp_target = true;
  /// The least time over which a queue under this control rises and falls.
  Time swing;
};

/// AMD's steps for a NIC of 400 Gb/s, as shares of its rate. They stand in for steps of zero.
constexpr double usual_additive_share = 0.16 / 400;
constexpr double usual_hyper_share = 0.3 / 400;
/// It bounds the work of catching up with the timer after a lull.
constexpr Rate least_step = Rate::from_bytes_per_s(1e4);

/// Its timers are caught up with when it is next asked, so an idle queue pair costs nothing.
class alignas(64) Dcqcn final : public CongestionControl {
public:
  Dcqcn(const DcqcnParameters& parameters, Rate line_rate)
      : parameters_(parameters), rate_(line_rate), line_rate_(line_rate), target_(line_rate) {}

  void on_feedback(Time now, const Feedback& feedback) override {
    if (feedback.kind != Feedback::Kind::notification) {
      return;
    }
    run_timers(now);
    const bool first = !limiting_;
    if (first) {
      limiting_ = true;
      alpha_ = parameters_.initial_alpha;
      notified_ = false;
      limited_since_ = alpha_since_ = now;
    }
    update_alpha(now);
    if (parameters_.cut_interval == Time{}) {
      cut(now);
      alpha_ += parameters_.gain * (1 - alpha_);
      alpha_since_ = now;
    } else if (first) {
      cut(now);
    } else {
      notified_ = true;
      const std::int64_t period = parameters_.cut_interval.picoseconds();
      next_cut_ = now + Time::from_picoseconds(period - (now - limited_since_).picoseconds() % period);
    }
  }

  void on_sent(Time /*now*/, Bytes size) override {
    if (!limiting_) {
      return;
    }
    counted_ += size;
    if (counted_ >= parameters_.increase_bytes) {
      counted_ = {};
      increase(byte_steps_);
    }
  }

  Allowance allowance(Time now) override {
    run_timers(now);
    return {rate_};
  }

private:
  void run_timers(Time now) {
    if (next_cut_ && *next_cut_ <= now) {
      run_increase_timer(*next_cut_);
      update_alpha(*next_cut_);
      cut(*next_cut_);
    }
    run_increase_timer(now);
  }

  void run_increase_timer(Time now) {
    for (; limiting_ && next_increase_ <= now; next_increase_ += parameters_.increase_interval) {
      increase(timer_steps_);
    }
  }

  /// Alpha is a moving average, over the periods that have ended, of whether a notification came.
  void update_alpha(Time now) {
    const std::int64_t period = parameters_.alpha_interval.picoseconds();
    const std::int64_t periods = (now - alpha_since_).picoseconds() / period;
    if (periods > 0) {
      const double kept = 1 - parameters_.gain;
      alpha_ = (alpha_ * kept + (notified_ ? parameters_.gain : 0)) * std::pow(kept, periods - 1);
      notified_ = false;
      alpha_since_ += Time::from_picoseconds(periods * period);
    }
  }

  void cut(Time now) {
    if (parameters_.clamp_target || timer_steps_ > 0) {
      target_ = rate_;
    }
    const double share = std::min(alpha_ / 2, parameters_.largest_cut);
    rate_ = std::min(std::max(rate_ * (1 - share), parameters_.min_rate), line_rate_);
    next_cut_.reset();
    next_increase_ = now + parameters_.increase_interval;
    timer_steps_ = byte_steps_ = 0;
    counted_ = {};
  }

  void increase(std::int64_t& steps) {
    ++steps;
    const auto [fewer, more] = std::minmax(timer_steps_, byte_steps_);
    if (more > parameters_.recovery_steps) {
      const bool hyper = fewer > parameters_.recovery_steps;
      const Rate step = hyper ? parameters_.hyper_step : parameters_.additive_step;
      const Rate usual = line_rate_ * (hyper ? usual_hyper_share : usual_additive_share);
      target_ = std::min(target_ + (step > Rate{} ? std::max(step, least_step) : usual), line_rate_);
    }
    rate_ = (rate_ + target_) * 0.5;
    // Back at line rate, the NIC frees the flow's rate limiter.
    if (rate_ > line_rate_ * 0.9999 && !next_cut_) {
      rate_ = target_ = line_rate_;
      limiting_ = false;
    }
  }

  // What each packet reads, in one cache line.
  const DcqcnParameters& parameters_;
  Rate rate_;
  bool limiting_ = false;
  /// Set while a notification waits for the cut timer.
  std::optional<Time> next_cut_;
  Time next_increase_;
  Bytes counted_;

  Rate line_rate_;
  Rate target_;
  double alpha_ = 1;
  Time limited_since_;
  /// When alpha's present period began, and whether a notification has come in it.
  Time alpha_since_;
  bool notified_ = false;
  std::int64_t timer_steps_ = 0;
  std::int64_t byte_steps_ = 0;
};

class DcqcnScheme final : public ControlScheme {
public:
  explicit DcqcnScheme(const DcqcnParameters& parameters) : parameters_(parameters) {}

  void declare(Parameters& keys) override {
    DcqcnParameters& set = parameters_;
    keys.add("notification_interval", set.notification_interval,
             "The least time between two congestion notifications to one sender.")
        .range(0, 1);
    keys.add("cut_interval", set.cut_interval,
             "The period of the timer that cuts the rate if a notification has come. At 0s, each cuts at "
             "once.")
        .range(0, 1);
    keys.add("largest_cut", set.largest_cut, "The most that one cut takes, as a share of the rate.")
        .range(0, 0.5);
    keys.add("initial_alpha", set.initial_alpha,
             "Alpha at the first notification. A cut takes half of alpha.")
        .range(0, 1);
    keys.add("alpha_interval", set.alpha_interval, "Alpha decays after each such time with no notification.")
        .range(1e-7, 1);
    keys.add("gain", set.gain, "The weight g of each sample in alpha.").range(0, 1);
    keys.add("increase_interval", set.increase_interval, "The period of the timer that raises the rate.")
        .range(1e-6, 1);
    keys.add("increase_bytes", set.increase_bytes, "The rate also rises after this much is sent.").range(1);
    keys.add("recovery_steps", set.recovery_steps, "The rises after a cut that leave the target rate alone.")
        .range(0, 1000);
    keys.add("additive_step", set.additive_step,
             "The target's rise once either count is past recovery. At 0b/s, 0.04% of the NIC's rate.")
        .range(0, 1e12);
    keys.add("hyper_step", set.hyper_step,
             "The target's rise once both counts are past recovery. At 0b/s, 0.075% of the NIC's rate.")
        .range(0, 1e12);
    keys.add("min_rate", set.min_rate, "No cut goes below this rate.").range(1e4, 1e12);
    keys.add("clamp_target", set.clamp_target,
             "Whether every cut lowers the target, or only the first after the timer has raised the rate.");
  }

  [[nodiscard]] ControlNeeds needs() const override {
    return {.notification_interval = parameters_.notification_interval,
            .settling_time = std::max(parameters_.increase_interval, parameters_.swing)};
  }

  [[nodiscard]] std::unique_ptr<CongestionControl> make(const QueuePairPath& path) const override {
    return std::make_unique<Dcqcn>(parameters_, path.line_rate);
  }

private:
  DcqcnParameters parameters_;
};

} // namespace

std::unique_ptr<ControlScheme> make_paper_dcqcn() {
  return std::make_unique<DcqcnScheme>(DcqcnParameters{});
}

/// The profile that AMD advises for Pollara 400 in its ROCm guides. It has no spacing of
/// notifications, so that is ConnectX's.
std::unique_ptr<ControlScheme> make_dcqcn() {
  return std::make_unique<DcqcnScheme>(DcqcnParameters{.notification_interval = 4_us,
                                                       .cut_interval = 1_us,
                                                       .initial_alpha = 64.0 / 1024,
                                                       .alpha_interval = 1_us,
                                                       .gain = 512.0 / 1024,
                                                       .increase_interval = 1_us,
                                                       .increase_bytes = 431'068_B,
                                                       .recovery_steps = 1,
                                                       .additive_step = Rate{},
                                                       .hyper_step = Rate{},
                                                       .clamp_target = false,
                                                       .swing = 300_us});
}

/// The factory settings of ConnectX-4 and later (NVIDIA's DOCA guide, "DCQCN CC Parameters").
std::unique_ptr<ControlScheme> make_connectx_dcqcn() {
  return std::make_unique<DcqcnScheme>(DcqcnParameters{.notification_interval = 4_us,
                                                       .cut_interval = 4_us,
                                                       .initial_alpha = 1023.0 / 1024,
                                                       .alpha_interval = 1_us,
                                                       .gain = 5.0 / 1024,
                                                       .increase_interval = 300_us,
                                                       .increase_bytes = Bytes{std::int64_t{32767} * 64},
                                                       .recovery_steps = 1,
                                                       .additive_step = 1_Gbps * 0.005,
                                                       .hyper_step = 1_Gbps * 0.05,
                                                       .clamp_target = false});
}

} // namespace rackcast::network
