#pragma once

#include "models/network/back_ends.h"
#include "models/network/packet/buffers.h"

#include <array>

namespace rackcast::network {

/// How a fabric answers congestion, whatever its congestion control and that control's parameters. Each
/// figure is measured when it is first wanted, by running a few milliseconds of packets through one switch.
class ControlResponse {
public:
  /// The topology and the options' policies outlive it. Throws BadSetting, with a key of the cluster.
  ControlResponse(const Topology& topology, const NetworkOptions& options);

  /// The share of a full link that carries payload, beside what it would carry without any control, when its
  /// senders could send `overload` times its rate.
  double efficiency(double overload);
  /// The seconds that the queue of such a link takes to pass. It is far more than any buffer holds if the
  /// control leaves the link to PFC.
  double standing_delay_s(double overload);
  /// Whether even two senders are left to PFC.
  bool absent();
  /// The time constant with which a sender slows down.
  double fall_s();
  /// The time in which a sender would speed up from nothing to its NIC's rate.
  double rise_s();
  /// Whether nothing keeps a full queue from dropping packets that are slow to recover.
  [[nodiscard]] bool drops_freely() const;
  /// Whether a trial so far has left its link idle for much of the time, as a control that swings widely
  /// does.
  [[nodiscard]] bool swings() const;
  /// The bytes from one link at which a switch that holds so many in all pauses that link.
  [[nodiscard]] double pause_threshold(topology::VertexId at, double held) const;

private:
  /// Of 1, 2, 4 and so on senders to one receiver.
  struct Trial {
    double efficiency = 1;
    double delay_s = 0;
    double longest_delay_s = 0;
    bool overrun = false;
    /// Only of two senders, once one has ended.
    double rise_s = 0;
  };
  static constexpr int most_doublings = 5;

  const Trial& trial(int doublings);
  [[nodiscard]] Trial run_trial(int senders) const;
  double interpolate(double overload, double Trial::* figure);

  const Topology* topology_;
  NetworkOptions options_;
  /// By switch. Empty without PFC.
  std::vector<packet::SharedBuffer> buffers_;
  std::array<std::optional<Trial>, most_doublings + 1> trials_;
};

} // namespace rackcast::network
