#include "models/workload/training/advice/advice.h"

#include "models/workload/training/memory.h"
#include "sim/arithmetic.h"
#include "sim/io/format.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

namespace rackcast::workload {
namespace {

/// One setting that can save memory, with its values from the job's own to the most saving.
struct Lever {
  std::string_view key;
  std::vector<int> values;
  void (*apply)(TrainConfig&, int);
  std::size_t position = 0;
};

std::vector<int> doublings(int from, int most) {
  std::vector<int> values{from};
  while (2 * values.back() <= most) {
    values.push_back(2 * values.back());
  }
  return values;
}

std::vector<int> counting(int from, int to) {
  std::vector<int> values{from};
  while (values.back() < to) {
    values.push_back(values.back() + 1);
  }
  return values;
}

/// From the least to the most costly in time.
std::vector<Lever> levers_for(const TrainConfig& config, const TrainLayout& layout, int domain) {
  std::vector<int> micro_batches{layout.micro_batch};
  while (micro_batches.back() > 1) {
    micro_batches.push_back(micro_batches.back() % 2 == 0 ? micro_batches.back() / 2 : 1);
  }
  return {
      {"micro_batch", micro_batches, [](TrainConfig& to, int value) { to.micro_batch = value; }},
      {"parallel.zero_stage", counting(layout.zero_stage, 3),
       [](TrainConfig& to, int value) { to.parallel.zero_stage = value; }},
      {"parallel.ep", doublings(layout.ep, config.model.experts),
       [](TrainConfig& to, int value) { to.parallel.ep = value; }},
      {"parallel.tp", doublings(layout.tp, std::min(domain, 8)),
       [](TrainConfig& to, int value) { to.parallel.tp = value; }},
      {"recompute", counting(static_cast<int>(config.recompute), static_cast<int>(Recompute::full)),
       [](TrainConfig& to, int value) { to.recompute = static_cast<Recompute>(value); }},
      {"parallel.pp", doublings(layout.pp, config.model.layers),
       [](TrainConfig& to, int value) { to.parallel.pp = value; }},
      {"parallel.cp", doublings(layout.cp, 1024), [](TrainConfig& to, int value) { to.parallel.cp = value; }},
  };
}

/// Pulls levers, the one that saves most first, until the job fits on a number of GPUs; then lets go of all
/// that it can.
class FitSearch {
public:
  FitSearch(const TrainConfig& config, const TrainLayout& layout, const GpuSpec& gpu, int domain, int gpus)
      : config_(config), layout_(layout), gpu_(gpu), gpus_(gpus),
        levers_(levers_for(config, layout, domain)) {}

  std::optional<std::string> find() {
    for (double bytes = try_levers().bytes; bytes > usable_memory(gpu_);) {
      const double before = std::exchange(bytes, pull_best_lever(bytes));
      if (bytes >= before) {
        return std::nullopt;
      }
    }
    for (Lever& lever : std::views::reverse(levers_)) {
      const std::size_t pulled = std::exchange(lever.position, 0);
      while (lever.position < pulled && try_levers().bytes > usable_memory(gpu_)) {
        ++lever.position;
      }
    }
    return describe();
  }

private:
  struct Trial {
    double bytes = std::numeric_limits<double>::infinity();
    int dp = 0;
    std::int64_t global_batch = 0;
  };

  [[nodiscard]] Trial try_levers() const {
    TrainConfig trial = config_;
    for (const Lever& lever : levers_) {
      lever.apply(trial, lever.values[lever.position]);
    }
    const std::int64_t replica = std::int64_t{trial.parallel.tp} * trial.parallel.pp * trial.parallel.cp;
    if (gpus_ % replica != 0) {
      return {};
    }
    const std::int64_t batch = round_up(layout_.global_batch(), gpus_ / replica * trial.micro_batch);
    // On the job's own GPUs its batch is not up for change.
    if (batch > std::numeric_limits<int>::max() ||
        (gpus_ == layout_.gpus() && batch != layout_.global_batch())) {
      return {};
    }
    trial.global_batch = static_cast<int>(batch);
    try {
      Warnings ignored;
      const TrainLayout layout = resolve_layout(trial, gpus_, ignored);
      return {peak_memory(trial, layout, gpu_).total(), layout.dp, batch};
    } catch (const BadSetting&) {
      return {};
    }
  }

  /// The cheapest lever that is enough alone, or else the one that saves most. Returns the bytes then needed.
  double pull_best_lever(double bytes) {
    Lever* best = nullptr;
    std::size_t best_position = 0;
    for (Lever& lever : levers_) {
      const std::size_t was = lever.position;
      // A lever's next value may save nothing where the one after does.
      while (++lever.position < std::min(lever.values.size(), was + 4) && bytes > usable_memory(gpu_)) {
        if (const double needed = try_levers().bytes; needed < bytes) {
          bytes = needed;
          best = &lever;
          best_position = lever.position;
        }
      }
      lever.position = was;
    }
    if (best != nullptr) {
      best->position = best_position;
    }
    return bytes;
  }

  [[nodiscard]] std::string describe() const {
    const Trial trial = try_levers();
    std::vector<std::string> changes;
    for (const Lever& lever : levers_) {
      if (const int value = lever.values[lever.position]; lever.position > 0) {
        changes.push_back(lever.key == "recompute"
                              ? fmt::format("recompute {}", name_of(static_cast<Recompute>(value)))
                              : fmt::format("{} {}", lever.key, value));
      }
    }
    if (config_.parallel.dp && trial.dp != layout_.dp) {
      changes.push_back(fmt::format("parallel.dp {}", trial.dp));
    }
    if (trial.global_batch != layout_.global_batch()) {
      changes.push_back(fmt::format("global_batch {}", trial.global_batch));
    }
    return fmt::format(
        "It would fit{}{}{} ({} a GPU).", gpus_ == layout_.gpus() ? "" : " on " + counted(gpus_, "GPU"),
        changes.empty() ? "" : " with ", join_words(changes, "and"), format_bytes(trial.bytes));
  }

  const TrainConfig& config_;
  const TrainLayout& layout_;
  const GpuSpec& gpu_;
  int gpus_;
  std::vector<Lever> levers_;
};

/// Changes of recipe that leave the layout as it is. Each is offered only if it is enough alone.
std::string other_remedies(const TrainConfig& config, const TrainLayout& layout, const GpuSpec& gpu) {
  struct Remedy {
    std::string_view setting;
    void (*apply)(TrainConfig&);
  };
  const std::array<Remedy, 7> remedies{{
      {"parallel.reshard_after_forward true",
       [](TrainConfig& to) { to.parallel.reshard_after_forward = true; }},
      {"framework.master_remainders true", [](TrainConfig& to) { to.framework.master_remainders = true; }},
      {"framework.fp8_parameters true", [](TrainConfig& to) { to.framework.fp8_parameters = true; }},
      {"framework.fp32_moments false", [](TrainConfig& to) { to.framework.fp32_moments = false; }},
      {"offload.optimizer true", [](TrainConfig& to) { to.host.optimizer = 1; }},
      {"offload.activations true",
       [](TrainConfig& to) {
         to.host.activations = 1;
         to.host.offloaded_parts.clear();
       }},
      {"offload.parameters true", [](TrainConfig& to) { to.host.parameters = true; }},
  }};
  std::vector<std::string> enough;
  for (const Remedy& remedy : remedies) {
    TrainConfig trial = config;
    remedy.apply(trial);
    try {
      const std::vector<MemoryUse> stages = memory_by_stage(trial, layout, gpu);
      const double on_gpu = std::ranges::max(stages, {}, &MemoryUse::total).total();
      const double on_host = std::ranges::max(stages, {}, &MemoryUse::on_host).on_host;
      if (on_gpu <= usable_memory(gpu)) {
        enough.push_back(fmt::format("{} ({} a GPU{})", remedy.setting, format_bytes(on_gpu),
                                     on_host > 0 ? ", and " + format_bytes(on_host) + " on its host" : ""));
      }
    } catch (const BadSetting&) {
      // The rest of the job rules this one out.
      continue;
    }
  }
  return enough.empty() ? "" : "\n  Its own layout would fit with " + join_words(enough) + ".";
}

} // namespace

std::string explain_misfit(const TrainConfig& config, const TrainLayout& layout, const GpuSpec& gpu,
                           int domain) {
  constexpr int most_gpus = 1 << 20;
  const MemoryUse use = peak_memory(config, layout, gpu);
  std::optional<std::string> advice;
  for (int gpus = layout.gpus(); !advice && gpus <= most_gpus; gpus *= 2) {
    advice = FitSearch{config, layout, gpu, domain, gpus}.find();
  }
  return fmt::format(
      "does not fit in memory: its fullest GPU needs {}, and {} has {} after its reserve\n"
      "  weights {}, gradients {}, optimizer {}, activations {}, temporary {}\n  {}{}",
      format_bytes(use.total()), printable(gpu.name), format_bytes(usable_memory(gpu)),
      format_bytes(use.weights), format_bytes(use.gradients), format_bytes(use.optimizer),
      format_bytes(use.activations), format_bytes(use.temporary),
      advice.value_or("No layout was found that fits; use a smaller model or a GPU with more memory."),
      other_remedies(config, layout, gpu));
}

} // namespace rackcast::workload
