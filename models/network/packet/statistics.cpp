#include "models/network/packet/statistics.h"

#include "sim/arithmetic.h"

#include <cmath>
#include <set>
#include <utility>

namespace rackcast::network::packet {
namespace {

void report_signals(const Record& record, const PortCounts& counts) {
  record.set("drops", std::llround(counts.drops));
  record.set("trims", std::llround(counts.trims));
  record.set("pause_frames", std::llround(counts.pause_frames));
  record.set("ecn_marks", std::llround(counts.marks));
}

/// The few ports with the most of something, by `amount`.
template <class Amount>
void add_foremost(std::set<LinkId>& chosen, std::size_t ports, const Amount& amount) {
  constexpr std::size_t most = 8;
  std::vector<std::pair<double, LinkId>> ranked;
  for (LinkId link = 0; std::cmp_less(link, ports); ++link) {
    if (const auto own = static_cast<double>(amount(link)); own > 0) {
      ranked.emplace_back(-own, link);
    }
  }
  std::ranges::sort(ranked);
  for (const auto& entry : std::span{ranked}.first(std::min(most, ranked.size()))) {
    chosen.insert(entry.second);
  }
}

} // namespace

void DepthHistory::fold() {
  peaks_.resize(std::max<std::size_t>(peaks_.size(), 1));
  peaks_.back() = std::max(peaks_.back(), peak_);
  lap_peak_ = std::max(lap_peak_, std::exchange(peak_, depth_));
}

void DepthHistory::extend(Time now) {
  fold();
  const Time wanted = history_interval(now);
  for (interval_ = std::max(interval_, history_interval({})); interval_ < wanted; interval_ += interval_) {
    peaks_.resize(round_up(peaks_.size(), 2U), depth_);
    for (std::size_t i = 0; i < peaks_.size() / 2; ++i) {
      peaks_[i] = std::max(peaks_[2 * i], peaks_[2 * i + 1]);
    }
    peaks_.resize(peaks_.size() / 2);
  }
  const std::int64_t open = now.picoseconds() / interval_.picoseconds();
  peaks_.resize(open + 1, depth_);
  interval_ends_ = Time::from_picoseconds((open + 1) * interval_.picoseconds());
}

void DepthHistory::raise(Time from, Time to, std::int64_t depth) {
  if (depth == 0) {
    return;
  }
  if (to >= interval_ends_) {
    extend(to);
  }
  for (std::int64_t index = from.picoseconds() / interval_.picoseconds();
       index * interval_.picoseconds() < to.picoseconds(); ++index) {
    peaks_[index] = std::max(peaks_[index], depth);
  }
}

std::int64_t DepthHistory::take_lap() {
  if (peak_ > 0) {
    fold();
  }
  return std::exchange(lap_peak_, 0);
}

std::vector<std::int64_t> DepthHistory::peaks(Time end) const {
  DepthHistory whole = *this;
  whole.extend(end);
  return std::move(whole.peaks_);
}

void PortHistory::add(Time from, Time to, const PortCounts& counts, double factor) {
  bytes.add(from, to, factor * counts.bytes);
  blocked_s.add(from, to, factor * counts.blocked_s);
  marks.add(from, to, factor * counts.marks);
}

void raise_peaks(Peaks& peaks, const Peaks& other) {
  peaks.resize(other.size());
  std::ranges::transform(peaks, other, peaks.begin(),
                         [](std::int64_t a, std::int64_t b) { return std::max(a, b); });
}

void PortCounts::add(const PortCounts& other, double factor) {
  bytes += factor * other.bytes;
  payload += factor * other.payload;
  blocked_s += factor * other.blocked_s;
  pause_frames += factor * other.pause_frames;
  marks += factor * other.marks;
  drops += factor * other.drops;
  trims += factor * other.trims;
}

void Counts::add(const Counts& other, double factor) {
  ports.resize(other.ports.size());
  for (std::size_t i = 0; i < ports.size(); ++i) {
    ports[i].add(other.ports[i], factor);
  }
  add_totals(other, factor);
}

void Counts::add_totals(const Counts& other, double factor) {
  packet_hops += factor * other.packet_hops;
  retransmits += factor * other.retransmits;
  timeouts += factor * other.timeouts;
  watchdog_trips += factor * other.watchdog_trips;
}

// A few packets wait wherever flows meet; 32 of them is a standing queue.
Statistics::Statistics(int ports, const Settings& settings)
    : congested_depth_(std::int64_t{32} * settings.largest_packet), histories_(ports), port_histories_(ports),
      window_peaks_(ports + 1), episode_peaks_(ports + 1) {
  counts.ports.resize(ports);
  inferred.ports.resize(ports);
}

void Statistics::note_congestion(LinkId port, Time time) {
  if (first_congested_ == none || time < first_congested_at_) {
    first_congested_ = port;
    first_congested_at_ = time;
  }
}

void Statistics::close_lap(LinkId port) {
  const std::int64_t peak = (port == all_ports() ? paused_history_ : histories_[port]).take_lap();
  window_peaks_[port] = std::max(window_peaks_[port], peak);
  episode_peaks_[port] = std::max(episode_peaks_[port], peak);
}

Peaks Statistics::take_window_peaks() {
  for (LinkId port = 0; port <= all_ports(); ++port) {
    close_lap(port);
  }
  return std::exchange(window_peaks_, Peaks(window_peaks_.size()));
}

std::int64_t& Statistics::episode_peak(LinkId port) {
  close_lap(port);
  return episode_peaks_[port];
}

void Statistics::infer(const Counts& measured, double factor, const Peaks& peaks, Time from, Time to) {
  for (LinkId port = 0; port < all_ports(); ++port) {
    infer(port, measured.ports[port], factor, peaks[port], from, to);
  }
  infer_totals(measured, factor, peaks.back(), from, to);
}

void Statistics::infer(LinkId port, const PortCounts& measured, double factor, std::int64_t peak, Time from,
                       Time to) {
  inferred.ports[port].add(measured, factor);
  port_histories_[port].add(from, to, measured, factor);
  histories_[port].raise(from, to, peak);
}

void Statistics::infer_totals(const Counts& measured, double factor, std::int64_t most_paused, Time from,
                              Time to) {
  inferred.add_totals(measured, factor);
  paused_history_.raise(from, to, most_paused);
}

void Statistics::report_series(const Record& port, LinkId link, Time end) const {
  const auto write = [&](std::string_view key, const RateHistory& history, double scale) {
    if (const std::vector<double> amounts = history.amounts(end); std::ranges::max(amounts) > 0) {
      const Record list = port.list(key);
      for (const double amount : amounts) {
        list.append(std::llround(std::max(amount, 0.0) * scale));
      }
    }
  };
  const double per_s = 1 / history_interval(end).seconds();
  write("rate_bytes_per_s", port_histories_[link].bytes, per_s);
  write("ecn_marks_per_s", port_histories_[link].marks, per_s);
  write("paused_ns", port_histories_[link].blocked_s, 1e9);
}

void Statistics::report(const Record& network, const Counts& simulated, const topology::Graph& graph,
                        Time end) const {
  Counts all = simulated;
  all.add(inferred, 1);
  PortCounts total;
  for (const PortCounts& port : all.ports) {
    total.add(port, 1);
  }
  network.set("packet_hops", std::llround(all.packet_hops));
  network.set("skipped_packet_hops", std::llround(inferred.packet_hops));
  report_signals(network, total);
  network.set("retransmits", std::llround(all.retransmits));
  network.set("timeouts", std::llround(all.timeouts));
  network.set("watchdog_trips", std::llround(all.watchdog_trips));
  if (first_congested_ != none) {
    const Record began = network.child("congestion_began");
    began.set("port", graph.link_name(first_congested_));
    began.set("at_s", first_congested_at_.seconds());
  }
  network.set("queue_interval_s", history_interval(end).seconds());
  if (const std::vector<std::int64_t> peaks = paused_history_.peaks(end); std::ranges::max(peaks) > 0) {
    const Record history = network.list("paused_queues");
    for (const std::int64_t count : peaks) {
      history.append(count);
    }
  }

  std::set<LinkId> foremost;
  for (const auto count : {&PortCounts::bytes, &PortCounts::blocked_s, &PortCounts::marks}) {
    add_foremost(foremost, all.ports.size(), [&](LinkId link) { return all.ports[link].*count; });
  }
  add_foremost(foremost, all.ports.size(), [&](LinkId link) {
    return all.ports[link].bytes > 0 ? std::ranges::max(histories_[link].peaks(end)) : 0;
  });

  std::int64_t deepest = 0;
  const Record ports = network.list("ports");
  for (LinkId link = 0; link < std::ssize(all.ports); ++link) {
    const PortCounts& port = all.ports[link];
    if (port.bytes == 0 && port.drops == 0 && port.pause_frames == 0) {
      continue;
    }
    const std::vector<std::int64_t> peaks = histories_[link].peaks(end);
    const std::int64_t peak = std::ranges::max(peaks);
    deepest = std::max(deepest, peak);
    const Record entry = ports.append();
    entry.set("name", graph.link_name(link));
    entry.set("bytes", std::llround(port.bytes));
    entry.set("paused_s", port.blocked_s);
    report_signals(entry, port);
    entry.set("max_queue_bytes", peak);
    if (peak > congested_depth_ / 8) {
      const Record history = entry.list("queue_bytes");
      for (const std::int64_t depth : peaks) {
        history.append(depth);
      }
    }
    if (foremost.contains(link)) {
      report_series(entry, link, end);
    }
  }
  network.set("max_queue_bytes", deepest);
}

} // namespace rackcast::network::packet
