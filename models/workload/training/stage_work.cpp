#include "models/workload/training/stage_work.h"

#include "models/workload/training/stage_state.h"

#include <cmath>

namespace rackcast::workload {
namespace {

class StageWriter {
public:
  StageWriter(const OpMaker& ops, const ModelUnits& model, int stage)
      : ops_(ops), config_(ops.config()), layout_(ops.layout()), state_(ops, model, stage) {}

  StageWork write() {
    StageWork work{.prologue = state_.prologue(), .receive_ahead = receives_ahead(config_, layout_)};
    for (std::size_t chunk = 0; chunk < state_.chunks(); ++chunk) {
      work.chunks.push_back({pass(chunk, PassKind::forward, false), pass(chunk, PassKind::backward, false),
                             pass(chunk, PassKind::forward, true), pass(chunk, PassKind::backward, true)});
      if (StageWork::Chunk& blocks = work.chunks.back(); layout_.schedule.splits_backward) {
        blocks.input_gradient = pass(chunk, PassKind::input_gradient, false);
        blocks.weight_gradient = pass(chunk, PassKind::weight_gradient, false);
        blocks.last_weight_gradient = pass(chunk, PassKind::weight_gradient, true);
      }
    }
    work.epilogue = state_.epilogue();
    describe_message(work);
    return work;
  }

private:
  [[nodiscard]] Block pass(std::size_t chunk, PassKind kind, bool at_edge) const {
    constexpr std::array by_kind{&Unit::forward, &Unit::backward, &Unit::input_gradient,
                                 &Unit::weight_gradient};
    const std::vector<const Unit*>& units = state_.units(chunk);
    BlockWriter block;
    StageState::Traffic traffic{state_, block, chunk, kind, at_edge};
    for (std::size_t i = 0; i < units.size(); ++i) {
      const std::size_t unit = kind == PassKind::forward ? i : units.size() - 1 - i;
      traffic.before(unit);
      block.add(units[unit]->*by_kind[static_cast<std::size_t>(kind)]);
      traffic.after(unit);
    }
    traffic.finish();
    return block.block();
  }

  void describe_message(StageWork& work) const {
    const double whole = 1.0 * layout_.tokens() * config_.model.hidden * config_.activation_bytes();
    const bool regathered =
        !layout_.sequence_parallel && layout_.tp > 1 && config_.framework.split_pipeline_messages;
    work.message = Bytes{std::llround(layout_.sequence_parallel || regathered ? whole / layout_.tp : whole)};
    if (regathered) {
      work.after_receive = {
          ops_.collective(role::tensor, collective::CollectiveOp::all_gather, whole, Account::pipeline)};
    }
  }

  const OpMaker& ops_;
  const TrainConfig& config_;
  const TrainLayout& layout_;
  StageState state_;
};

} // namespace

bool receives_ahead(const TrainConfig& config, const TrainLayout& layout) {
  const bool plain = layout.virtual_stages == 1 && layout.schedule.name == one_f_one_b_schedule().name;
  return config.framework.overlap.pipeline && (!plain || config.framework.overlap.plain_1f1b);
}

StageWork write_stage_work(const OpMaker& ops, const ModelUnits& model, int stage) {
  return StageWriter{ops, model, stage}.write();
}

} // namespace rackcast::workload
