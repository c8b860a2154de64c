#pragma once

#include "models/workload/graph/program.h"

/// The slots and streams of a training job.
namespace rackcast::workload::role {

enum TrainingSlot : Slot {
  tensor,
  context,
  expert,
  expert_tensor,
  shard,
  replica,
  expert_shard,
  expert_replica,
  forward_send,
  forward_receive,
  backward_send,
  backward_receive,
  embedding,
  world,
  // Each rank is alone in these.
  to_host,
  to_gpu,
  host_update,
  page_out,
  page_in,
  input,
  // For a schedule whose chunks turn back towards the first stage.
  turned_forward_send,
  turned_forward_receive,
  turned_backward_send,
  turned_backward_receive,
  // Between the two stages that hold the same chunks under a mirrored schedule.
  mirror
};
inline constexpr std::array slot_names{"tensor-parallel",   "context-parallel",
                                       "expert-parallel",   "expert tensor-parallel",
                                       "sharding",          "data-parallel",
                                       "expert sharding",   "expert data-parallel",
                                       "forward pipeline",  "forward pipeline",
                                       "backward pipeline", "backward pipeline",
                                       "embedding",         "world",
                                       "copy to host",      "copy to GPU",
                                       "update on host",    "page out",
                                       "page in",           "input",
                                       "forward pipeline",  "forward pipeline",
                                       "backward pipeline", "backward pipeline",
                                       "mirrored stages"};

enum TrainingStream : StreamId {
  layer_stream = main_stream + 1,
  data_stream,
  forward_send_stream,
  forward_receive_stream,
  backward_send_stream,
  backward_receive_stream,
  to_host_stream,
  to_gpu_stream,
  host_stream,
  input_stream,
  turned_forward_send_stream,
  turned_forward_receive_stream,
  turned_backward_send_stream,
  turned_backward_receive_stream,
  expert_stream
};
inline constexpr std::array stream_names{"compute",
                                         "layer collectives",
                                         "data parallel",
                                         "forward send",
                                         "forward receive",
                                         "backward send",
                                         "backward receive",
                                         "to host",
                                         "to GPU",
                                         "host",
                                         "input",
                                         "turned forward send",
                                         "turned forward receive",
                                         "turned backward send",
                                         "turned backward receive",
                                         "expert exchange"};

/// One kind of message between neighbouring stages.
struct Channel {
  /// TrainLayout::hop_after() for the earlier of the two chunks.
  int hop;
  /// Whether it carries gradients back, and not activations forward.
  bool gradients;
  Slot send;
  Slot receive;
  StreamId send_stream;
  StreamId receive_stream;
};
inline constexpr std::array<Channel, 4> channels{
    {{1, false, forward_send, forward_receive, forward_send_stream, forward_receive_stream},
     {1, true, backward_send, backward_receive, backward_send_stream, backward_receive_stream},
     {-1, false, turned_forward_send, turned_forward_receive, turned_forward_send_stream,
      turned_forward_receive_stream},
     {-1, true, turned_backward_send, turned_backward_receive, turned_backward_send_stream,
      turned_backward_receive_stream}}};

} // namespace rackcast::workload::role
