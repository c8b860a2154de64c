#pragma once

#include "models/collective/chunks/chunk_graph.h"
#include "models/network/network.h"
#include "sim/pool.h"

namespace rackcast::collective {

/// Feeds channels to the NICs message by message, each as soon as those that it waits for have arrived.
class ChunkRunner {
public:
  ChunkRunner(Engine& engine, network::Network& network) : engine_(&engine), network_(&network) {}

  /// Moves what is `left`, as a part of one, of `share` of the channel's bytes. `graph` outlives the run.
  /// Calls `done` from a later event.
  void run(const ChunkGraph& graph, double share, double left, Callback done);

private:
  struct Stream {
    const ChunkGraph* graph = nullptr;
    Callback done;
    /// Of each block, in one slice.
    double slice_share = 0;
    std::int64_t unstarted = 0;
    std::int64_t under_way = 0;
    /// A ring is joined part of the way round: so many slices begin with so many steps already taken.
    std::int64_t joined_slices = 0;
    double steps_past = 0;
    Time next_start;
    bool timer_running = false;
  };
  struct Slice {
    std::int32_t stream = 0;
    std::vector<std::uint16_t> waits;
    std::int64_t messages_left = 0;
    /// The steps that it begins after, and the messages that have become ready so far if there are any.
    double steps_past = 0;
    std::int64_t messages_begun = 0;
    Time end;
  };
  struct Message {
    std::int32_t slice = 0;
    int edge = 0;
    int block = 0;
    /// When it may leave.
    Time ready;
    /// Of its bytes.
    double unsent = 1;
  };

  void start_slices(std::int32_t stream);
  void on_timer(std::int64_t stream);
  void dispatch_ready();
  void send(std::int64_t id);
  void on_arrival(std::int64_t id);
  void arrive(const Message& message, Time time);
  void on_slice_done(std::int64_t slice);

  Engine* engine_;
  network::Network* network_;
  Pool<Stream> streams_;
  Pool<Slice> slices_;
  /// Those that are on the fabric, or due to be.
  Pool<Message> messages_;
  std::vector<Message> ready_;
};

} // namespace rackcast::collective
