#include "models/workload/training/model_units.h"

#include "models/workload/training/unit_writer.h"

namespace rackcast::workload {

std::vector<const Unit*> ModelUnits::in_chunk(const TrainLayout& layout, int chunk) const {
  std::vector<const Unit*> units;
  if (chunk == 0) {
    units.push_back(&input);
  }
  for (int layer = layout.chunk_bounds[chunk]; layer < layout.chunk_bounds[chunk + 1]; ++layer) {
    units.push_back(&kinds[kind_of_layer[layer]]);
  }
  if (chunk == layout.chunks() - 1) {
    for (const Unit& unit : mtp) {
      units.push_back(&unit);
    }
    units.push_back(&output);
  }
  return units;
}

ModelUnits write_model(const OpMaker& ops, const ModelLayers& layers, const ExpertShares& shares,
                       double share) {
  UnitWriter writer{ops, shares, share};
  ModelUnits units{.input = writer.write(layers.input),
                   .output = writer.write(layers.output),
                   .kind_of_layer = layers.kind_of_layer};
  for (const ModelLayer& layer : layers.kinds) {
    units.kinds.push_back(writer.write(layer));
  }
  for (const ModelLayer& layer : layers.mtp) {
    units.mtp.push_back(writer.write(layer));
  }
  return units;
}

ModelTotals model_totals(const TrainConfig& config, int seq_len, const GpuSpec& gpu) {
  Script unused;
  TrainLayout one_gpu{.seq_len = seq_len};
  const ModelUnits model = write_model({unused, config, one_gpu, gpu, false});
  one_gpu.chunk_bounds = {0, static_cast<int>(model.kind_of_layer.size())};
  ModelTotals totals;
  for (const Unit* unit : model.in_chunk(one_gpu, 0)) {
    totals.parameters += unit->parameters.total();
    totals.flops += 3 * unit->flops - unit->frozen_flops;
    totals.masked_flops += 3 * unit->masked_flops;
    totals.modules.add(unit->modules);
  }
  for (const Unit& unit : model.mtp) {
    totals.parameters -= unit.parameters.total();
  }
  return totals;
}

} // namespace rackcast::workload
