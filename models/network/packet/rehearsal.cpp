#include "models/network/packet/rehearsal.h"

#include "models/network/packet/footprint.h"

#include <cmath>
#include <stdexcept>

namespace rackcast::network::packet {

Rehearsal::Rehearsal(Nics& nics, const Topology& topology, const Settings& settings, bool queues)
    : nics_(nics), topology_(topology), settings_(settings),
      queues_(queues ? nics.fabric.ports().size() : 0) {}

void Rehearsal::start(const Transfer& transfer, Callback done) {
  Train train = set_out(transfer, sender_of(*transfer.path), engine.now());
  if (queues_.empty()) {
    engine.at(cross_idle_ports(train), done);
    return;
  }
  train.done = done;
  enqueue(train, false);
  const std::int32_t id = trains_.acquire();
  trains_[id] = train;
  go_on(id);
}

Time Rehearsal::least_packet_time(const Transfer& transfer) {
  Sender idle{.id = sender_of(*transfer.path).id};
  return cross_idle_ports(set_out(transfer, idle, {}));
}

std::unique_ptr<Network> Rehearsal::idle_copy(Engine& /*engine*/) const {
  throw std::logic_error("a rehearsal has no links off the fabric");
}

Rehearsal::Sender& Rehearsal::sender_of(const topology::Path& path) {
  Sender*& sender = by_path_[&path];
  if (sender == nullptr) {
    const QueuePairId id = nics_.find(ends_of(path, topology_).value());
    sender = &senders_.try_emplace(id, Sender{.id = id}).first->second;
  }
  return *sender;
}

/// Paced as Nics::try_to_send() paces, so a sender that has been idle only briefly makes that time up.
Rehearsal::Train Rehearsal::set_out(const Transfer& transfer, Sender& sender, Time now) const {
  constexpr int packets_of_slack = 8;
  const std::span<const Port> ports = nics_.fabric.ports();
  const std::int64_t bytes = std::llround(transfer.bytes);
  Train train{.route = nics_.fabric.router.links(sender.id),
              .packets = std::max<std::int64_t>(ceil_div(bytes, settings_.mtu), 1)};
  const std::int64_t last_payload = bytes - (train.packets - 1) * settings_.mtu;
  train.last_size = static_cast<int>(last_payload) + settings_.header;

  const Port& port = ports[train.route.front()];
  const Time due = std::max(sender.next_packet, sender.next_message);
  train.first = std::max(now, due);
  const bool makes_up =
      due > Time{} && train.first - due <= port.time_to_send(packets_of_slack * settings_.largest_packet);
  const auto ready_after = [&](std::int64_t packets, std::int64_t payload) {
    const auto on_wire = static_cast<double>(payload + packets * settings_.header);
    return std::max((makes_up ? due : train.first) + Bytes{payload} / transfer.cap,
                    train.first + Time::from_picoseconds(std::llround(on_wire * port.picoseconds_per_byte)));
  };
  const std::int64_t before_last_but_one = std::max<std::int64_t>(train.packets - 2, 0);
  train.last_but_one = ready_after(before_last_but_one, before_last_but_one * settings_.mtu);
  train.last = ready_after(train.packets - 1, bytes - last_payload);
  sender.next_packet = ready_after(train.packets, bytes);
  sender.next_message = train.first + settings_.message_interval;

  train.delay = transfer.latency;
  for (const LinkId link : train.route) {
    train.delay = std::max(train.delay - ports[link].latency, Time{});
  }
  return train;
}

Time Rehearsal::cross(Train& train, Time free_at) const {
  const Port& port = nics_.fabric.ports()[train.route.front()];
  train.route = train.route.subspan(1);
  const Time full = port.time_to_send(settings_.mtu + settings_.header);
  const Time last = port.time_to_send(train.last_size);
  const Time start = std::max(train.first, free_at);
  const Time others_sent =
      train.packets == 1 ? start
                         : std::max(train.last_but_one + full,
                                    start + Time::from_picoseconds((train.packets - 1) * full.picoseconds()));
  const Time all_sent = std::max(others_sent, train.last) + last;
  train.first = start + (train.packets == 1 ? last : full) + port.latency;
  train.last_but_one = others_sent + port.latency;
  train.last = all_sent + port.latency;
  return all_sent;
}

Time Rehearsal::cross_idle_ports(Train train) const {
  while (!train.route.empty()) {
    cross(train, {});
  }
  return train.last + train.delay;
}

void Rehearsal::on_port_reached(std::int64_t id) {
  enqueue(trains_[id], true);
  go_on(static_cast<std::int32_t>(id));
}

void Rehearsal::enqueue(Train& train, bool at_switch) {
  const LinkId link = train.route.front();
  Queue& queue = queues_[link];
  const Time last_came = train.last;
  queue.free_at = cross(train, queue.free_at);
  if (!at_switch) {
    return;
  }
  const double depth = static_cast<double>((queue.free_at - last_came).picoseconds()) /
                       nics_.fabric.ports()[link].picoseconds_per_byte;
  const auto packets = static_cast<double>(train.packets);
  const catalog::EcnSpec::Thresholds& ecn = settings_.ecn;
  queue.peak = std::max(queue.peak, static_cast<std::int64_t>(depth));
  queue.packets += packets;
  if (settings_.marks && depth > ecn.kmin.real()) {
    queue.marks +=
        packets *
        (depth > ecn.kmax.real() ? 1 : ecn.pmax * (depth - ecn.kmin.real()) / (ecn.kmax - ecn.kmin).real());
  }
  if (!first_queue_ && nics_.fabric.statistics.is_standing(queue.peak)) {
    first_queue_ = {link, engine.now()};
  }
}

void Rehearsal::go_on(std::int32_t id) {
  const Train& train = trains_[id];
  if (!train.route.empty()) {
    engine.at(train.first, Callback::to<&Rehearsal::on_port_reached>(this, id));
    return;
  }
  engine.at(train.last + train.delay, train.done);
  trains_.release(id);
}

} // namespace rackcast::network::packet
