#pragma once

#include "cuda/communicator.h"
#include "cuda/nvml.h"

#include <functional>

namespace rackcast::capture {

/// Work that can reach the power limit is warmed up until the clock has settled.
enum class WarmUp { brief, until_settled };

/// Times operations on a stream with CUDA events, and reads the GPU's state while the timed calls run.
class Timer {
public:
  /// `communicator` is null on a lone GPU.
  Timer(cudaStream_t stream, const NvmlDevice& nvml, Communicator* communicator)
      : stream_{stream}, nvml_{nvml}, communicator_{communicator} {}

  /// As replays of a CUDA graph, or as queued calls if the operation cannot be captured in one.
  Reading in_graph(Operation& operation, WarmUp warm_up);
  /// As queued calls, enough of them to fill `sample_span_s` with each sample.
  Reading queued(Operation& operation, double sample_span_s);
  /// As queued calls, exactly as many as on every other rank.
  Reading in_step(Operation& operation, int calls_per_sample);

private:
  using Work = std::function<void()>;

  Work repeated(Operation& operation, int calls) const;
  double trial_seconds(Operation& operation);
  /// Returns with samples still queued, so that the load goes on without a gap.
  void settle(const Work& sample);
  Reading take_samples(const Work& sample, int calls_per_sample);
  [[nodiscard]] Event mark() const;
  /// Throws if the event takes too long, or the communicator fails meanwhile.
  void wait_for(const Event& event);

  cudaStream_t stream_;
  const NvmlDevice& nvml_;
  Communicator* communicator_;
};

} // namespace rackcast::capture
