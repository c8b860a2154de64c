#include "models/workload/layers/model_layers.h"

#include "sim/io/format.h"

#include <fmt/core.h>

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

void check_layer_split(const catalog::ModelShape& model, int tp, int cp) {
  const auto check = [tp, cp](bool present, int heads, std::string_view kind) {
    if (present && heads % tp != 0) {
      throw BadSetting(
          "parallel.tp",
          fmt::format("the {} heads of the {} layers do not divide among tp {}; use a divisor of {}", heads,
                      kind, tp, heads));
    }
    if (present && heads / tp % cp != 0) {
      throw BadSetting(
          "parallel.cp",
          fmt::format("context-parallel ranks split the heads of {} layers, and a rank's {} do not "
                      "divide among cp {}; use a divisor of {}",
                      kind, heads / tp, cp, heads / tp));
    }
  };
  check(model.has(catalog::Mixer::sliding), model.heads_of(catalog::Mixer::sliding).heads, "sliding");
  check(model.has(catalog::Mixer::chunked), model.heads, "chunked");
  check(model.recurrent.heads > 0, model.recurrent.heads, "recurrent");
}

std::vector<std::string> model_caveats(const catalog::ModelShape& model) {
  std::vector<std::string> caveats;
  if (!model.left_out.empty()) {
    caveats.push_back(
        fmt::format("only the language model is simulated, without the memory and time of its {}",
                    printable(join_words(model.left_out, "and"))));
  }
  if (model.indexer.top_k > 0 || model.recurrent.heads > 0) {
    caveats.emplace_back("no measurement checks the kernels of sparse attention, linear attention or Mamba");
  }
  return caveats;
}

} // namespace rackcast::workload
