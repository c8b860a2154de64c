#pragma once

#include "models/workload/program.h"

/// The slots and streams of a training job.
namespace rackcast::role {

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
  world
};
inline constexpr std::array slot_names{"tensor-parallel",   "context-parallel",
                                       "expert-parallel",   "expert tensor-parallel",
                                       "sharding",          "data-parallel",
                                       "expert sharding",   "expert data-parallel",
                                       "forward pipeline",  "forward pipeline",
                                       "backward pipeline", "backward pipeline",
                                       "embedding",         "world"};

enum TrainingStream : StreamId {
  layer_stream = main_stream + 1,
  data_stream,
  forward_send_stream,
  forward_receive_stream,
  backward_send_stream,
  backward_receive_stream
};

} // namespace rackcast::role
