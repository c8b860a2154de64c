#pragma once

#include "models/network/packet/forwarding.h"
#include "models/network/recurrences.h"
#include "sim/engine.h"

#include <map>

namespace rackcast::packet {

/// Reuses the time and counts of recurring traffic, once it has had the fabric to itself often enough for its
/// mean to be known.
class Episodes final : public Recurrences {
public:
  Episodes(const Engine& engine, Forwarding& fabric, const std::int64_t& undelivered)
      : engine_(engine), fabric_(fabric), undelivered_(undelivered) {}

  std::optional<Time> begin(std::int64_t key, double size, Callback interrupted) override;
  void end() override;
  /// Other traffic is about to start.
  void interrupt();
  /// The fabric has changed, so what was learnt no longer holds.
  void forget();

private:
  struct History {
    /// Of each run, for each unit of its size.
    std::vector<double> seconds;
    /// The same, summed over those runs.
    Counts counts;
  };

  void stop_reusing();

  const Engine& engine_;
  Forwarding& fabric_;
  const std::int64_t& undelivered_;
  std::map<std::int64_t, History> histories_;
  int open_ = 0;

  /// Of the traffic that has had the fabric to itself since it began, if there is any.
  History* alone_ = nullptr;
  Time began_;
  double size_ = 0;
  Counts before_;
  /// Set while it is reused.
  std::optional<Time> duration_;
  Callback interrupted_;
};

} // namespace rackcast::packet
