#pragma once

#include "models/network/rate_history.h"
#include "models/topology/path_builder.h"
#include "models/workload/job/world.h"
#include "sim/io/record.h"
#include "sim/memory_estimate.h"

#include <map>

namespace rackcast::workload {

/// The flows of a `flows` or `traffic` job. Each is routed when it starts, and has queue pairs of its own.
class FlowSet {
public:
  /// `on_end`, if there is one, is told the index of each flow that ends before the last.
  FlowSet(World& world, const std::string& job, std::function<void(std::int64_t)> on_end = {});

  /// For that many flows, with their records in the result.
  static MemoryPart memory_for(double flows);

  /// Flows are numbered in the order that they are added, which is before any starts.
  void add(GpuId from, GpuId to, Bytes size, int traffic_class, int queue_pairs = 1);
  void start(std::int64_t index);
  /// Counts every flow as still to come. `done` is called when all have ended.
  void rewind(Callback done);

  /// Of a flow that has started: one way along its path.
  [[nodiscard]] Time latency_of(std::int64_t index) const { return flows_[index].latency; }
  [[nodiscard]] double progress() const;
  [[nodiscard]] std::string waiting_for() const;
  /// `name_of`, if there is one, gives each flow's name or nothing.
  void report(const Record& job, const std::function<std::string(std::size_t)>& name_of = {}) const;

private:
  struct Flow {
    GpuId from;
    GpuId to;
    Bytes size;
    int traffic_class;
    int queue_pairs;
    /// How long it would take alone on healthy links.
    Time alone;
    Time latency;
    Time start;
    std::optional<Time> end;
    /// While it runs: the path of each queue pair, and how many are still sending.
    std::vector<topology::Path> paths;
    int sending = 0;
  };

  void on_done(std::int64_t index);
  void make_histories();
  /// What packets add to a transfer's time on idle links, for being stored at each switch.
  [[nodiscard]] Time storing_time(const network::Transfer& transfer, Rate slowest_link) const;
  void report_rates(const Record& job) const;

  World* world_;
  std::uint64_t id_;
  /// For the ledger.
  int job_;
  std::function<void(std::int64_t)> on_end_;
  topology::PathBuilder builder_;
  std::vector<Flow> flows_;
  std::int64_t ended_ = 0;
  Callback done_;
  /// When the job first started. The largest flows have a history each, and the rest share one.
  std::optional<Time> origin_;
  std::map<std::int64_t, network::RateHistory> histories_;
  network::RateHistory others_;
};

void declare_traffic_class(Keys& keys, int& traffic_class);
/// Throws BadSetting, on `key`, for a class that the fabric lacks, and warns of one on a fluid back end.
void check_traffic_class(int traffic_class, World& world, const std::string& key);

} // namespace rackcast::workload
