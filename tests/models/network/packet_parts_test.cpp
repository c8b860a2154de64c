#include "models/network/packet/buffers.h"
#include "models/network/packet/congestion_control.h"
#include "models/network/packet/event_wheel.h"
#include "models/network/packet/packet_queue.h"
#include "models/network/packet/queue_pair.h"
#include "models/network/packet/statistics.h"
#include "tests/support/clusters.h"
#include "tests/support/property.h"

#include <algorithm>
#include <deque>
#include <numeric>
#include <set>

namespace rackcast::network::packet {
namespace {

std::unique_ptr<ControlScheme> scheme_named(std::string_view name) {
  return std::ranges::find(congestion_controls(), name, &NamedControl::name)->make();
}

double gbps(CongestionControl& control, Time now) {
  return control.allowance(now).rate.bytes_per_s() * 8e-9;
}

TEST_CASE("the wheel gives up every event once, in order to within a slot") {
  for_all(10, [&](Dice& dice) {
    EventWheel wheel{1_ns};
    std::multiset<Time> pending;
    const auto add = [&](Time now) { // From under a slot to hundreds of turns away.
      const Time time = now + Time::from_picoseconds(dice.below(std::int64_t{1} << dice.below(31)));
      pending.insert(time);
      wheel.push(time, Event::post, 0);
    };
    add({});
    int left = 3000;
    bool in_order = true;
    while (wheel.next_time() < Time::horizon()) {
      wheel.run_slot(
          wheel.next_time(), [](std::span<const Event> /*batch*/) {},
          [&](const Event& event) {
            in_order &= pending.contains(event.time) && event.time - *pending.begin() < 1_ns;
            pending.erase(pending.find(event.time));
            for (int more = pending.size() < 50 ? 2 : 1; more > 0 && left > 0; --more, --left) {
              add(event.time);
            }
          });
    }
    CHECK(in_order);
    CHECK(pending.empty());
    CHECK(left == 0);
  });
}

TEST_CASE(
    "a slot's events leave in the order that they came, with their packets, after their batch is prepared") {
  constexpr int count = 5 * EventWheel::batch_size / 2;
  for (const Time time : {10_ns, 1_ms}) { // Within a turn, and beyond it.
    EventWheel wheel{1_ns};
    int added = 0;
    const auto add = [&](Time at) { wheel.push(at, Event::header, 0).packet.sequence = added++; };
    while (added < count) {
      add(time);
    }
    std::vector<std::int64_t> handled;
    std::size_t prepared = 0;
    const std::size_t ran = wheel.run_slot(
        wheel.next_time(), [&](std::span<const Event> batch) { prepared += batch.size(); },
        [&](const Event& event) {
          if (added < 2 * count) {
            add({}); // It is late, and so joins this slot.
          }
          handled.push_back(handled.size() < prepared ? event.packet.sequence : none);
        });
    std::vector<std::int64_t> in_order(added);
    std::iota(in_order.begin(), in_order.end(), 0);
    CHECK(ran == 2 * count);
    CHECK(handled == in_order);
    CHECK(wheel.next_time() == Time::horizon());
  }
}

TEST_CASE("a lane's queue holds what a deque does, as it wraps, grows and empties") {
  for_all(10, [&](Dice& dice) {
    PacketQueue queue;
    std::deque<std::int64_t> plain;
    std::int64_t sequence = 0;
    bool same = true;
    for (int burst = 0; burst < 60; ++burst) {
      for (std::int64_t pushes = dice.scaled(1000); pushes > 0; --pushes) {
        queue.push().sequence = plain.emplace_back(sequence++);
      }
      for (std::int64_t pops = dice.scaled(4000); pops > 0 && !plain.empty(); --pops) {
        same &= queue[0].sequence == plain.front() && queue[queue.size() - 1].sequence == plain.back();
        queue.pop();
        plain.pop_front();
      }
      same &= queue.size() == plain.size() && queue.empty() == plain.empty();
    }
    CHECK(same);
  });
}

TEST_CASE("a sender's copy of its message follows a message that is cut short") {
  Messages messages;
  messages.add(10, {});
  messages.add(5, {});
  CHECK(messages.sending(3).packets.end == 10);
  messages.shorten(3, 4);
  CHECK(messages.sending(3).packets.end == 6);
  CHECK(messages.sending(6).packets.end == 11);
  CHECK(messages.take_delivered(5) == nullptr);
  CHECK(messages.take_delivered(6) == &messages.holding(0));
  CHECK(messages.take_delivered(10) == nullptr);
}

TEST_CASE("a receiver finds the gaps among packets that come in any order") {
  Arrivals arrivals;
  for (const int sequence : {0, 3, 4, 200, 0, 1}) {
    arrivals.add(sequence);
  }
  CHECK(arrivals.expected() == 2);
  CHECK(arrivals.first_gap({0, 300}).end == 3);
  CHECK(arrivals.first_gap({3, 300}).begin == 5);
  CHECK(arrivals.first_gap({3, 300}).end == 200);
  for (int sequence = 199; sequence > 1; --sequence) {
    arrivals.add(sequence);
  }
  CHECK(arrivals.expected() == 201);
  CHECK(!arrivals.has_gaps());
}

TEST_CASE("a queue's history keeps its peaks and its standing depth as the intervals double") {
  DepthHistory history;
  history.record(10_us, 900);
  history.record(11_us, 300);
  history.record(500_us, 0);
  // 1 ms needs intervals of 8 us: the second holds the peak, and the 63rd the last of the standing queue.
  const std::vector<std::int64_t> peaks = history.peaks(1_ms);
  REQUIRE(peaks.size() == 126);
  CHECK(history_interval(1_ms) == 8_us);
  CHECK(peaks[0] == 0);
  CHECK(peaks[1] == 900);
  CHECK(std::ranges::count(peaks, 300) == 61);
  CHECK(peaks[63] == 0);
}

TEST_CASE("a dynamic threshold leaves each of n queues alpha / (1 + n alpha) of the buffer") {
  const Topology topology{hosts_on(2, "kind: roce, buffer: {alpha: 2, xon_gap: 1000B}")};
  const auto scheme = scheme_named("none");
  SharedBuffer buffer{Settings{topology, *scheme}, 700'000};
  std::array<Ingress, 3> ports{{{.headroom = 150}, {.headroom = 150}, {.headroom = 150}}};
  for (int packet = 0; packet < 10'000; ++packet) {
    buffer.admit_lossless(ports[packet % 3], 100);
  }
  CHECK(ports[0].shared == near(200'000, 0.002));
  CHECK(ports[0].in_headroom == 100);
  CHECK(buffer.admit_lossless(ports[0], 100) == SharedBuffer::Admission::refused);
  buffer.release(ports[0], 100);
  CHECK(ports[0].in_headroom == 0);
  CHECK(!buffer.may_resume(ports[0]));
  buffer.release(ports[0], 1000);
  CHECK(buffer.may_resume(ports[0]));
}

TEST_CASE("DCQCN follows the paper's equations") {
  const auto scheme = scheme_named("dcqcn-paper");
  const auto control = scheme->make({40_Gbps, 10_us});
  const Feedback notification{Feedback::Kind::notification};
  CHECK(gbps(*control, {}) == near(40));
  // Alpha is 1, so two cuts give 10 Gb/s with a target of 20. Five steps then halve the gap, and the sixth
  // first adds 40 Mb/s to the target.
  control->on_feedback({}, notification);
  control->on_feedback(50_us, notification);
  CHECK(gbps(*control, 104_us) == near(10));
  CHECK(gbps(*control, 105_us) == near(15));
  CHECK(gbps(*control, 325_us) == near(20 - 10.0 / 32));
  const double sixth = (20 - 10.0 / 32 + 20.04) / 2;
  CHECK(gbps(*control, 380_us) == near(sixth));
  // Six quiet periods have decayed alpha.
  control->on_feedback(380_us, notification);
  const double cut = sixth * (1 - std::pow(255.0 / 256, 6) / 2);
  CHECK(gbps(*control, 380_us) == near(cut));
  control->on_sent(380_us, 10_MB);
  CHECK(gbps(*control, 380_us) == near((cut + sixth) / 2));
  CHECK(gbps(*control, 1_s) == near(40));
}

TEST_CASE("ConnectX's DCQCN keeps its target through a burst of cuts") {
  const auto scheme = scheme_named("dcqcn-connectx");
  const auto control = scheme->make({400_Gbps, 10_us});
  control->on_feedback({}, {Feedback::Kind::notification});
  control->on_feedback(1_us, {Feedback::Kind::notification});
  control->on_feedback(2_us, {Feedback::Kind::notification});
  // The first cuts at once, and the other two once, when the timer runs out.
  const double first = 400 * (1 - 1023.0 / 2048);
  CHECK(gbps(*control, 3_us) == near(first));
  // Of alpha's four periods until then, the middle two had a notification.
  const double kept = 1019.0 / 1024;
  const double alpha = (1 - (1 - 1023.0 / 1024 * kept) * kept * kept) * kept;
  const double second = first * (1 - alpha / 2);
  CHECK(gbps(*control, 303_us) == near(second));
  CHECK(gbps(*control, 304_us) == near((second + 400) / 2));
}

TEST_CASE("today's DCQCN cuts gently at first, and climbs in steps that follow the NIC's rate") {
  const auto scheme = scheme_named("dcqcn");
  for (const double line : {100, 400, 800}) {
    const auto control = scheme->make({1_Gbps * line, 10_us});
    control->on_feedback({}, {Feedback::Kind::notification});
    CHECK(gbps(*control, {}) == near(line * (1 - 1.0 / 32)));
    // A notification in the first period takes alpha half way to 1. The rate has first risen half way back.
    control->on_feedback(500_ns, {Feedback::Kind::notification});
    const double target = line * (1 - 1.0 / 64);
    const double cut = target * (1 - (1.0 / 32 + 0.5) / 2);
    CHECK(gbps(*control, 1_us) == near(cut));
    const double recovered = (cut + target) / 2;
    CHECK(gbps(*control, 2_us) == near(recovered));
    CHECK(gbps(*control, 3_us) == near((recovered + target + line * 0.16 / 400) / 2));
    CHECK(gbps(*control, 100_us) == near(line));
  }
}

TEST_CASE("HPCC scales its window by the load on the busiest hop") {
  const auto scheme = scheme_named("hpcc");
  const auto control = scheme->make({50_GBps, 10_us});
  // For a whole round trip the hop sent at its rate, with another round trip's bytes queued: a load of 2.
  const std::array before{HopTelemetry{{}, 0_B, 500'000_B, 50_GBps}};
  const std::array after{HopTelemetry{10_us, 500'000_B, 600'000_B, 50_GBps}};
  control->on_feedback({}, {.acknowledged = 1, .next = 100, .telemetry = before});
  control->on_feedback(10_us, {.acknowledged = 2, .next = 100, .telemetry = after});
  CHECK(control->allowance(10_us).window == near(500'000 * (0.95 / 2 + 0.0016)));
}

} // namespace
} // namespace rackcast::network::packet
