#pragma once

#include "models/catalog/software/protocol.h"
#include "models/collective/call.h"
#include "models/gpu/load.h"
#include "models/topology/path.h"

#include <memory>
#include <string_view>

namespace rackcast::collective {

class SharedServer;
struct Group;
struct Schedule;

/// One transfer of a collective: a channel's whole ring or tree, or several channels that take the same
/// links.
struct Lane {
  /// Plans of one communicator share their paths where they can.
  std::shared_ptr<const topology::Path> path;
  double bytes = 0;
  Rate cap = Rate::unlimited();
};

/// What a back end that moves a call chunk by chunk needs, beside channels_of().
struct Chunking {
  /// The most payload in one message.
  Bytes chunk;
  /// Payload over the bytes sent, the rest being the protocol's flags.
  double payload_share = 1;
  /// What software adds to each message's time on the wire.
  Time local_hop;
  Time fabric_hop;
  /// How long the data takes to flow at the lanes' caps; zero without them.
  Time least_drain;
  /// The payload for which a receiver has slots, and so lets one connection send. Zero where there is no
  /// limit.
  double credit = 0;
  /// How many messages cross the fabric one after another, each sent once the one before has arrived.
  double crossings = 1;
};

/// How one call runs on one communicator. On a fluid back end its time follows from the fields here alone:
/// the lanes start `launch` after the last rank arrives, and it ends at the later of `floor` after that start
/// and `tail` after the last lane drains. Every rank ends together.
struct CollectivePlan {
  Time launch;
  Time floor;
  Time tail;
  std::vector<Lane> lanes;
  /// On each rank's GPU, at the rate that the call would reach alone.
  gpu::Load load;
  /// Payload that reaches its receivers, over all ranks.
  double delivered_bytes = 0;

  /// "direct" for sends and receives.
  std::string_view algorithm;
  catalog::Protocol protocol = catalog::Protocol::simple;
  int channels = 0;

  CollectiveCall call;
  /// For channels_of(). A job that runs on no packets may drop it.
  std::shared_ptr<const Group> group;
  /// Channels take them in turn. Null for sends and receives.
  std::shared_ptr<const std::vector<Schedule>> schedules;
  Chunking chunking;
  /// What it needs of servers that other jobs use too. It ends no earlier than they are done with it.
  std::vector<std::pair<SharedServer*, Time>> services;
};

} // namespace rackcast::collective
