#pragma once

#include "models/network/network.h"

#include <functional>
#include <span>

namespace rackcast::network {

/// A back end's knowledge of traffic that is announced to it, such as one collective, so that its packets
/// need not be simulated each time, or at all.
class Recurrences {
public:
  using PatternId = std::int32_t;
  using EpisodeId = std::int32_t;

  /// Equal transfers that a pattern sends on one connection.
  struct Messages {
    Transfer each;
    double count = 0;
  };
  struct Timing {
    Time whole;
    /// The part of that which any remainder of the pattern takes too, if it is sent on its own.
    Time latency;
  };
  /// Times a whole pattern on an idle back end that moves whole messages, or declines. If the pattern is
  /// `paced`, none of its connections holds another up.
  using Rehearse = std::function<std::optional<Timing>(Engine& engine, Network& idle, bool paced)>;

  /// A part of a pattern that is sent in one go.
  struct Round {
    PatternId pattern = 0;
    double share = 1;
    /// The rounds of a family use the same connections, for times in proportion to their sizes.
    std::int64_t family = 0;
    double size = 0;
    /// Of its size, at one NIC's rate.
    Time on_wire;
  };

  virtual ~Recurrences() = default;

  /// Once for each pattern. It may call `rehearse` before it returns.
  virtual PatternId describe(std::span<const Messages> messages, const Rehearse& rehearse) = 0;
  /// The only job computes for this long, and so an error that is small beside that does not matter.
  virtual void expect_compute(Time time) = 0;

  /// A round is due now. Unless left_to_send() then has a value, the caller waits until `go_on` is called.
  virtual EpisodeId begin(const Round& round, Callback go_on) = 0;
  /// The share of the round, which may be none, that the caller must send in transfers marked `announced`.
  [[nodiscard]] virtual std::optional<double> left_to_send(EpisodeId id) const = 0;
  /// Once those have arrived.
  virtual void end(EpisodeId id) = 0;
};

} // namespace rackcast::network
