#pragma once

#include "models/network/packet/port.h"
#include "models/network/rate_history.h"
#include "sim/io/record.h"
#include "sim/units.h"

#include <algorithm>
#include <vector>

namespace rackcast::network::packet {

/// A queue's greatest depth in each history_interval() from time zero.
class alignas(64) DepthHistory {
public:
  /// The depth has just become `depth`.
  void record(Time now, std::int64_t depth) {
    if (now >= interval_ends_) [[unlikely]] {
      extend(now);
    }
    depth_ = depth;
    peak_ = std::max(peak_, depth);
  }

  /// It has reached `depth` again and again in a span that was skipped.
  void raise(Time from, Time to, std::int64_t depth);
  /// The greatest depth recorded since the last call.
  std::int64_t take_lap();

  /// The peaks from time zero to `end`, which is no earlier than anything recorded.
  [[nodiscard]] std::vector<std::int64_t> peaks(Time end) const;

private:
  [[gnu::noinline]] void extend(Time now);
  void fold();

  Time interval_ends_;
  std::int64_t depth_ = 0;
  /// Since it was last folded into the two below.
  std::int64_t peak_ = 0;
  std::int64_t lap_peak_ = 0;
  /// The last is the open interval's.
  std::vector<std::int64_t> peaks_;
  Time interval_;
};

/// What a port has done. They are real numbers because the shortcuts add multiples of them.
struct PortCounts {
  double bytes = 0;
  /// The part of those that was data. Counted only where Settings::counts_payload.
  double payload = 0;
  /// Paused by PFC or out of credits, summed over its lanes.
  double blocked_s = 0;
  /// Those that told it to stop.
  double pause_frames = 0;
  double marks = 0;
  double drops = 0;
  double trims = 0;

  void add(const PortCounts& other, double factor);
};

struct Counts {
  std::vector<PortCounts> ports;
  double packet_hops = 0;
  double retransmits = 0;
  double timeouts = 0;
  double watchdog_trips = 0;

  void add(const Counts& other, double factor);
  /// Leaves the ports as they are.
  void add_totals(const Counts& other, double factor);
};

/// Some of a port's counts over time.
struct PortHistory {
  RateHistory bytes;
  RateHistory blocked_s;
  RateHistory marks;

  void add(Time from, Time to, const PortCounts& counts, double factor = 1);
};

/// The deepest that each port's queue has been, and after those the most queues paused at once.
using Peaks = std::vector<std::int64_t>;
void raise_peaks(Peaks& peaks, const Peaks& other);

/// The counters and queue depths of a run.
class Statistics {
public:
  Statistics(int ports, const Settings& settings);

  /// The queue of a switch's port has changed. `now` is on the packets' clock.
  void record_depth(LinkId port, Time now, std::int64_t depth) {
    histories_[port].record(now + skipped, depth);
    if (first_congested_ == none && is_standing(depth)) [[unlikely]] {
      note_congestion(port, now + skipped);
    }
  }
  [[nodiscard]] bool is_standing(std::int64_t depth) const { return depth > congested_depth_; }
  /// A port has had a standing queue, at a time on the run's clock.
  void note_congestion(LinkId port, Time time);

  /// A port's queue has been stopped, by PFC or for want of credits, or has been let go.
  void record_pause(Time now, bool paused) {
    paused_history_.record(now + skipped, paused_ += paused ? 1 : -1);
  }

  [[nodiscard]] const DepthHistory& history(LinkId port) const { return histories_[port]; }
  [[nodiscard]] PortHistory& port_history(LinkId port) { return port_histories_[port]; }

  /// As an index of Peaks, the count of paused queues.
  [[nodiscard]] LinkId all_ports() const { return static_cast<LinkId>(histories_.size()); }
  /// Each shortcut measures peaks in laps of its own. These are since the last call.
  Peaks take_window_peaks();
  /// This is since the caller last cleared it.
  std::int64_t& episode_peak(LinkId port);

  /// A shortcut has stood in for `factor` times what was measured, in a span of the run's clock, with these
  /// peaks.
  void infer(const Counts& measured, double factor, const Peaks& peaks, Time from, Time to);
  /// The same in parts.
  void infer(LinkId port, const PortCounts& measured, double factor, std::int64_t peak, Time from, Time to);
  void infer_totals(const Counts& measured, double factor, std::int64_t most_paused, Time from, Time to);

  /// `simulated` is `counts` with what is still open, such as a pause, added.
  void report(const Record& network, const Counts& simulated, const topology::Graph& graph, Time end) const;

  /// Of the packets that were simulated, but for the bytes, which the ports hold.
  Counts counts;
  /// Of the packets that shortcuts have stood in for.
  Counts inferred;
  /// How far the packets' clock is behind the run's.
  Time skipped;

private:
  void close_lap(LinkId port);
  void report_series(const Record& port, LinkId link, Time end) const;

  std::int64_t congested_depth_;
  std::vector<DepthHistory> histories_;
  std::vector<PortHistory> port_histories_;
  Peaks window_peaks_;
  Peaks episode_peaks_;
  std::int64_t paused_ = 0;
  DepthHistory paused_history_;
  LinkId first_congested_ = none;
  Time first_congested_at_;
};

} // namespace rackcast::network::packet
