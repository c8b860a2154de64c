#include "models/workload/training/generator.h"

#include "models/workload/training/expert_loads.h"
#include "models/workload/training/process_groups.h"
#include "models/workload/training/roles.h"
#include "models/workload/training/stage_work.h"

namespace rackcast::workload {

TrainingStep generate_training_step(const TrainConfig& config, const TrainLayout& layout,
                                    std::span<const GpuId> gpus, const GpuSpec& gpu, bool overheads,
                                    std::uint64_t seed) {
  Script script{.slot_names = {role::slot_names.begin(), role::slot_names.end()},
                .stream_names = {role::stream_names.begin(), role::stream_names.end()}};
  const OpMaker ops{script, config, layout, gpu, overheads};
  const ExpertLoads loads{ops, seed};
  const int programs = loads.programs();
  script.programs.resize(static_cast<std::size_t>(layout.pp) * programs);
  std::vector<std::optional<int>> carried(layout.pp);
  for (int program = 0; program < programs; ++program) {
    const std::vector<ModelUnits> models = loads.models_of(program);
    for (int stage = 0; stage < layout.pp; ++stage) {
      StageWork work = write_stage_work(ops, models, stage);
      // A stage's ranks must make their calls in one order, whatever their loads.
      carried[stage] = work.carried = program == 0 ? work.carried : carried[stage];
      script.programs[stage * programs + program] =
          write_stage_program(script, layout, stage, std::move(work));
    }
  }
  return {std::move(script), map_training_ranks(config, layout, gpus, programs, loads.program_of_rank())};
}

} // namespace rackcast::workload
