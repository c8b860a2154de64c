#include "models/network/packet/steady_state.h"

#include <cmath>

namespace rackcast::network::packet {

SteadyState::SteadyState(Nics& nics, const Settings& settings, Time packet_time, Time recovery)
    : nics_(nics), recovery_(recovery),
      first_window_(std::max(packet_time * 1000, *settings.needs.settling_time * 8)), window_(first_window_) {
}

void SteadyState::look(Time now, std::int64_t events) {
  constexpr double skip_per_time_measured = 16;
  constexpr std::int64_t events_per_item_copied = 8;
  book();
  if (looks_.size() == 3) {
    looks_.erase(looks_.begin());
  }
  Look& latest = looks_.emplace_back(Look{now, nics_.fabric.counts()});
  latest.peaks = nics_.fabric.statistics.take_window_peaks();
  for (const QueuePair& pair : nics_.queue_pairs()) {
    latest.progress.push_back({pair.sender.extent, pair.receiver.arrivals.expected()});
  }
  if (looks_.size() == 3 && settled()) {
    allowed_ = (now - looks_.front().time) * skip_per_time_measured;
  } else if (looks_.size() == 3) {
    window_ = window_ * 1.5; // Longer windows average out more of the swings of pauses and marks.
  }
  next_look_ = now + window_;
  next_look_events_ =
      events + events_per_item_copied * (std::ssize(latest.progress) + std::ssize(latest.counts.ports));
}

bool SteadyState::settled() {
  constexpr double tolerance = 0.01;
  const Look& first = looks_[0];
  const Look& middle = looks_[1];
  const Look& last = looks_[2];
  if (last.counts.retransmits > first.counts.retransmits || last.progress.size() > first.progress.size()) {
    return false;
  }
  if (last.time - first.time < recovery_ && !std::ranges::equal(first.counts.ports, last.counts.ports, {},
                                                                &PortCounts::marks, &PortCounts::marks)) {
    return false;
  }
  flows_.clear();
  for (QueuePairId id = 0; id < std::ssize(last.progress); ++id) {
    if (last.progress[id].delivered == nics_.queue_pairs()[id].messages.end()) {
      continue;
    }
    const auto rate = [id](const Look& from, const Look& to, std::int64_t Progress::* count) {
      return static_cast<double>(to.progress[id].*count - from.progress[id].*count) /
             (to.time - from.time).seconds();
    };
    const double whole = rate(first, last, &Progress::delivered);
    const double drift = rate(middle, last, &Progress::delivered) - rate(first, middle, &Progress::delivered);
    const double queue_growth = rate(first, last, &Progress::sent) - whole;
    const double packets = whole * (last.time - first.time).seconds();
    if (packets < 2 / tolerance || std::max(std::abs(drift), std::abs(queue_growth)) > tolerance * whole ||
        held_back(id)) {
      return false;
    }
    flows_.push_back({id, whole});
  }
  return true;
}

/// A sender that its control slows, while no link on its way is full, is still speeding up, however slowly.
bool SteadyState::held_back(QueuePairId id) const {
  constexpr double full = 0.98;
  const Look& first = looks_.front();
  const Look& last = looks_.back();
  const std::span<const Port> ports = nics_.fabric.ports();
  const Sender& sender = nics_.queue_pairs()[id].sender;
  const double allowed = sender.control->allowance(last.time).rate.bytes_per_s();
  return allowed * ports[sender.port].picoseconds_per_byte < full * 1e12 &&
         std::ranges::none_of(
             nics_.fabric.router.links(id),
             [&](LinkId link) {
               const double bytes = last.counts.ports[link].bytes - first.counts.ports[link].bytes;
               return bytes * ports[link].picoseconds_per_byte >=
                      full * (last.time - first.time).picoseconds();
             });
}

void SteadyState::skip(Time now, Time most) {
  double seconds = allowed_.seconds();
  for (const Flow& flow : flows_) {
    const QueuePair& pair = nics_.queue_pairs()[flow.id];
    const std::int64_t next = pair.sender.next;
    const bool sending = next == pair.sender.extent && next < pair.messages.end();
    const std::int64_t spare = sending ? pair.messages.holding(next).packets.end - next - 2 : 0;
    seconds = std::min(seconds, static_cast<double>(std::max<std::int64_t>(spare, 0)) / flow.packets_per_s);
  }
  const Time possible = Time::from_seconds(seconds);
  const Time span = std::min(possible, std::max(most, Time{}));
  for (Flow& flow : flows_) {
    flow.carry += flow.packets_per_s * span.seconds();
    const double packets = std::floor(flow.carry);
    flow.carry -= packets;
    QueuePair& pair = nics_.queue_pairs()[flow.id];
    pair.messages.shorten(pair.sender.next, static_cast<std::int64_t>(packets));
  }
  Time& skipped = nics_.fabric.statistics.skipped;
  unbooked_from_ = unbooked_ > Time{} ? unbooked_from_ : now + skipped;
  skipped += span;
  unbooked_until_ = span > Time{} ? now + skipped : unbooked_until_;
  unbooked_ += span;
  allowed_ = possible - span;
}

void SteadyState::book() {
  if (unbooked_ > Time{}) {
    const double windows = unbooked_.seconds() / (looks_.back().time - looks_.front().time).seconds();
    Counts measured = looks_.back().counts;
    measured.add(looks_.front().counts, -1);
    Peaks peaks = looks_.back().peaks;
    raise_peaks(peaks, looks_[1].peaks);
    nics_.fabric.statistics.infer(measured, windows, peaks, unbooked_from_, unbooked_until_);
    unbooked_ = {};
  }
}

} // namespace rackcast::network::packet
