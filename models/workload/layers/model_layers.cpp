#include "models/workload/layers/model_layers.h"

#include <algorithm>

namespace rackcast::workload {

ModelLayers list_layers(const catalog::ModelShape& model, std::span<const PartKind> parts) {
  const auto part_at = [&](PartPlace place, int layer) {
    const PartKind* best = nullptr;
    for (const PartKind& kind : parts) {
      if ((best == nullptr || kind.precedence > best->precedence) && kind.applies(model, place, layer)) {
        best = &kind;
      }
    }
    return LayerPart{best, place,
                     best != nullptr && best->variant != nullptr ? best->variant(model, layer) : 0};
  };
  ModelLayers list{.input = {part_at(PartPlace::input, 0)},
                   .output = {part_at(PartPlace::output, 0)},
                   .kind_of_layer = std::vector<int>(model.layer_count())};
  for (int number = 0; number < std::ssize(list.kind_of_layer); ++number) {
    const ModelLayer layer{part_at(PartPlace::mixer, number), part_at(PartPlace::feed_forward, number)};
    const auto kind = std::ranges::find(list.kinds, layer) - list.kinds.begin();
    if (kind == std::ssize(list.kinds)) {
      list.kinds.push_back(layer);
    }
    list.kind_of_layer[number] = static_cast<int>(kind);
  }
  for (int number = model.layers; number < model.layers + model.mtp_layers; ++number) {
    list.mtp.push_back({part_at(PartPlace::mtp_input, number)});
    list.mtp.push_back({part_at(PartPlace::mixer, number), part_at(PartPlace::feed_forward, number)});
    list.mtp.push_back({part_at(PartPlace::mtp_output, number)});
  }
  return list;
}

} // namespace rackcast::workload
