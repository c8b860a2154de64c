#include "models/collective/chunks/chunk_runner.h"

#include "sim/arithmetic.h"

#include <algorithm>
#include <cmath>

namespace rackcast::collective {

void ChunkRunner::run(const ChunkGraph& graph, double share, double left, Callback done) {
  const bool ring = graph.schedule().lockstep;
  share *= ring ? 1 : left;
  const std::int64_t slices = std::clamp<std::int64_t>(
      round_up(std::llround(graph.slices * share), ring ? graph.window : 1), 1, graph.slices);
  const std::int32_t stream = streams_.acquire();
  streams_[stream] = {.graph = &graph, .done = done, .slice_share = share / slices, .unstarted = slices};
  if (ring && left < 1) {
    // Smaller slices would pay the latency of every step again.
    const std::int64_t window = std::min(graph.window, slices);
    const double laps = left * static_cast<double>(slices) / static_cast<double>(window);
    streams_[stream].unstarted = window * std::llround(std::ceil(laps));
    streams_[stream].joined_slices = window;
    streams_[stream].steps_past =
        (std::ceil(laps) - laps) * static_cast<double>(graph.waits().size()) / graph.schedule().blocks;
  }
  start_slices(stream);
}

void ChunkRunner::start_slices(std::int32_t stream_id) {
  Stream& stream = streams_[stream_id];
  const ChunkGraph& graph = *stream.graph;
  const Time now = engine_->now();
  while (!stream.timer_running && stream.unstarted > 0 && stream.under_way < graph.window) {
    if (now < stream.next_start) {
      stream.timer_running = true;
      engine_->at(stream.next_start, Callback::to<&ChunkRunner::on_timer>(this, stream_id));
      return;
    }
    stream.next_start = now + graph.interval;
    --stream.unstarted;
    ++stream.under_way;
    const std::int32_t id = slices_.acquire();
    Slice& slice = slices_[id];
    slice.stream = stream_id;
    slice.waits = graph.waits();
    slice.messages_left = std::ssize(slice.waits);
    slice.steps_past = stream.joined_slices-- > 0 ? stream.steps_past : 0;
    slice.messages_begun = 0;
    slice.end = now;
    graph.for_each_message([&](int edge, int block) {
      if (slice.waits[graph.message(edge, block)] == 0) {
        ready_.push_back({id, edge, block, now});
      }
    });
    dispatch_ready();
  }
}

void ChunkRunner::on_timer(std::int64_t stream) {
  streams_[stream].timer_running = false;
  start_slices(static_cast<std::int32_t>(stream));
}

/// A message inside a domain needs no event: it is followed at once to the next that crosses the fabric.
void ChunkRunner::dispatch_ready() {
  for (std::size_t next = 0; next < ready_.size(); ++next) { // NOLINT(modernize-loop-convert): it grows
    Message message = ready_[next];
    Slice& slice = slices_[message.slice];
    if (slice.steps_past > 0) [[unlikely]] {
      // Those that are past arrive at once, so the messages come step by step, one for each block.
      const std::int64_t step = slice.messages_begun++ / streams_[slice.stream].graph->schedule().blocks;
      message.unsent = std::min(static_cast<double>(step + 1) - slice.steps_past, 1.0);
      if (message.unsent <= 0) {
        arrive(message, message.ready);
        continue;
      }
    }
    if (const std::optional<Time>& local = streams_[slice.stream].graph->local_time(message.edge)) {
      arrive(message, message.ready + *local);
      continue;
    }
    const std::int32_t id = messages_.acquire();
    messages_[id] = message;
    if (message.ready > engine_->now()) {
      engine_->at(message.ready, Callback::to<&ChunkRunner::send>(this, id));
    } else {
      send(id);
    }
  }
  ready_.clear();
}

void ChunkRunner::send(std::int64_t id) {
  const Message& message = messages_[id];
  const Stream& stream = streams_[slices_[message.slice].stream];
  network_->start(stream.graph->hop(message.edge).message(stream.slice_share * message.unsent),
                  Callback::to<&ChunkRunner::on_arrival>(this, id));
}

void ChunkRunner::on_arrival(std::int64_t id) {
  arrive(messages_[id], engine_->now());
  messages_.release(static_cast<std::int32_t>(id));
  dispatch_ready();
}

void ChunkRunner::arrive(const Message& message, Time time) {
  Slice& slice = slices_[message.slice];
  const ChunkGraph& graph = *streams_[slice.stream].graph;
  graph.for_each_follower(message.edge, message.block, [&](int follower, std::int64_t waiting) {
    if (--slice.waits[waiting] == 0) {
      ready_.push_back({message.slice, follower, message.block, time});
    }
  });
  slice.end = std::max(slice.end, time);
  if (--slice.messages_left == 0) {
    engine_->at(slice.end, Callback::to<&ChunkRunner::on_slice_done>(this, message.slice));
  }
}

void ChunkRunner::on_slice_done(std::int64_t slice) {
  const std::int32_t id = slices_[slice].stream;
  slices_.release(static_cast<std::int32_t>(slice));
  Stream& stream = streams_[id];
  if (--stream.under_way > 0 || stream.unstarted > 0) {
    start_slices(id);
    return;
  }
  const Callback done = stream.done;
  streams_.release(id);
  done();
}

} // namespace rackcast::collective
