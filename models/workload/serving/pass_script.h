#pragma once

#include "models/workload/graph/program.h"
#include "models/workload/serving/pass_costs.h"

#include <memory>

namespace rackcast::workload {

/// How one stage's pass over a batch is written for the executor.
struct PassForm {
  BatchShape shape;
  /// What each kernel's launch adds to it.
  double launch_seconds = 0;
  /// The host's time to launch each operation. Zero where the pass is launched before it begins.
  Time host_time;
  /// Whether the kernels between two calls are one. That changes nothing while no others run beside them.
  bool merged = false;
  /// For how long the copies from the host and to it need the GPU's turn; zero unless it takes turns.
  std::array<Time, 2> copy_turns{};

  bool operator==(const PassForm&) const = default;
};

/// The slots of a pass: its tensor-parallel calls, the copies from the host and to it, and the calls among
/// all of a stage's ranks.
constexpr Slot calls_slot = 0;
constexpr Slot input_slot = 1;
constexpr Slot output_slot = 2;
constexpr Slot stage_slot = 3;

/// A script that every rank runs, with the slot of each of its calls and how often it is made.
struct PassScript {
  struct Call {
    Slot slot;
    int repeats;
  };

  Script script;
  std::vector<Call> calls;

  Op call(Slot slot, const collective::CollectiveCall& made, int repeats, Account account);
};

/// Writes a stage's passes, and keeps the latest, since a fixed-shape model's recur.
class PassScripts {
public:
  /// Both must outlive it.
  PassScripts(const ServeConfig& config, const GpuSpec& gpu, int stage)
      : config_(&config), gpu_(&gpu), stage_(stage) {}

  /// `cost` is that of the form's shape.
  std::shared_ptr<const PassScript> of(const PassForm& form, const PassCost& cost);

private:
  [[nodiscard]] PassScript write(const PassForm& form, const PassCost& cost) const;
  Op busy_for(double seconds, Script& script) const;
  void write_copy(Slot slot, double bytes, Time turn, PassScript& pass, Block& block) const;
  [[nodiscard]] Block write_unit(const ForwardUnit& unit, const PassForm& form, PassScript& pass) const;

  const ServeConfig* config_;
  const GpuSpec* gpu_;
  int stage_;
  std::deque<std::pair<PassForm, std::shared_ptr<const PassScript>>> latest_;
};

} // namespace rackcast::workload
