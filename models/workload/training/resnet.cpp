#include "models/workload/training/linear.h"
#include "models/workload/training/model_units.h"
#include "sim/arithmetic.h"

namespace rackcast {
namespace {

/// A micro-batch of square feature maps.
struct FeatureMaps {
  std::int64_t images;
  int side;
  int channels;

  [[nodiscard]] std::int64_t pixels() const { return images * side * side; }
  [[nodiscard]] double elements() const { return 1.0 * pixels() * channels; }
};

/// A convolution as an implicit GEMM, then its batch norm.
FeatureMaps write_convolution(UnitWriter& writer, FeatureMaps in, int channels, int window, int stride) {
  const FeatureMaps out{in.images, ceil_div(in.side, stride), channels};
  const Unit before = writer.unit();
  write_linear(writer, {out.pixels(), std::int64_t{in.channels} * window * window, channels});
  // The window's copies of the input are never stored.
  writer.unit().saved_bytes = before.saved_bytes + in.elements() * writer.ops().config().activation_bytes();
  writer.pointwise(out.elements(), {3, 5, 1});
  writer.unit().parameters.dense += 2 * channels;
  return out;
}

FeatureMaps with_relu(UnitWriter& writer, FeatureMaps maps) {
  writer.pointwise(maps.elements(), {0, 0}, {2, 3});
  return maps;
}

Unit write_bottleneck(const OpMaker& ops, FeatureMaps& maps, int width, int stride) {
  const FeatureMaps in = maps;
  UnitWriter writer{ops};
  maps = with_relu(writer, write_convolution(writer, in, width, 1, 1));
  maps = with_relu(writer, write_convolution(writer, maps, width, 3, stride));
  maps = write_convolution(writer, maps, 4 * width, 1, 1);
  if (in.channels != maps.channels) {
    write_convolution(writer, in, maps.channels, 1, stride);
    writer.unit().saved_bytes -= in.elements() * ops.config().activation_bytes();
  }
  writer.pointwise(maps.elements(), {3, 3});
  with_relu(writer, maps);
  return writer.finish(ops.config().recompute == Recompute::full,
                       in.elements() * ops.config().activation_bytes());
}

} // namespace

ModelUnits write_resnet(const OpMaker& ops) {
  const ModelShape& model = ops.config().model;
  ModelUnits units;
  UnitWriter stem{ops};
  FeatureMaps maps =
      with_relu(stem, write_convolution(stem, {ops.layout().micro_batch, model.image_size, 3}, 64, 7, 2));
  stem.pointwise(maps.elements(), {1.25, 1.25, 1});
  maps.side = ceil_div(maps.side, 2);
  units.input = stem.finish();

  for (std::size_t stage = 0; stage < model.blocks.size(); ++stage) {
    for (int block = 0; block < model.blocks[stage]; ++block) {
      if (block < 2) {
        units.kinds.push_back(write_bottleneck(ops, maps, 64 << stage, stage > 0 && block == 0 ? 2 : 1));
      }
      units.kind_of_layer.push_back(static_cast<int>(units.kinds.size() - 1));
    }
  }

  UnitWriter classifier{ops};
  classifier.pointwise(maps.elements(), {1, 1, 1});
  write_linear(classifier,
               {.tokens = maps.images, .inputs = maps.channels, .outputs = model.classes, .bias = true});
  units.output = classifier.finish();
  return units;
}

} // namespace rackcast
