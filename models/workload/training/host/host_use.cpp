#include "models/workload/training/host/host_use.h"

#include "models/workload/training/parts_key.h"

namespace rackcast::workload {

/// The frameworks' own word, which would otherwise be taken for a misspelt `gpu`.
constexpr auto other_names_of(UpdatePlace /*tag*/) {
  return std::array{std::pair{"cpu", UpdatePlace::host}};
}

namespace {

double read_offloaded_fraction(const Node& node) {
  const bool is_number = node.text().find_first_of("0123456789") != std::string::npos;
  return is_number ? Value<double>::read(node, {0, 1}) : Value<bool>::read(node, {}) ? 1 : 0;
}

Node write_offloaded_fraction(double fraction) {
  return fraction > 0 ? Value<double>::write(fraction) : Node{};
}

void declare_offload(Keys& keys, HostUse& use) {
  keys.custom("optimizer", "`true`, `false`, or a fraction", "The optimizer's state.",
              [&use](const Node& node) { use.optimizer = read_offloaded_fraction(node); })
      .otherwise("`false`")
      .write = [&use] { return write_offloaded_fraction(use.optimizer); };
  keys.add("update", use.update,
           "Whether the CPUs update offloaded state, or the GPU fetches it once a step.");
  keys.add("parameters", use.parameters,
           "Under ZeRO-3, the shards of the weights, with their gradients and all optimizer state.");
  Key& activations =
      keys.custom("activations", "`true`, `false`, a fraction of the layers, or mapping",
                  "Layers' saved activations, between their two passes.",
                  [&use](const Node& node) { use.activations = read_offloaded_fraction(node); })
          .otherwise("`false`");
  activations.write = [&use] { return write_offloaded_fraction(use.activations); };
  allow_parts(activations, use.offloaded_parts, "The parts of each layer whose activations are offloaded.",
              [&use] { use.activations = 0; });
}

InputPipeline read_input_pipeline(const Node& node) {
  InputPipeline input;
  Keys keys;
  input.declare(keys);
  keys.read(node);
  if (input.gpudirect_storage && (input.decode > Time{} || input.decoded_size)) {
    node.nearest("gpudirect_storage")
        .fail("with GPUDirect Storage no CPU sees the data; remove it, or decode and decoded_size");
  }
  return input;
}

} // namespace

void InputPipeline::declare(Keys& keys) {
  constexpr double largest = 1e12;
  keys.add("sample_size", sample_size, "One sequence or image, in storage.").range(1, largest).required();
  keys.add("decoded_size", decoded_size, "The same, as it is copied to the GPU.")
      .range(1, largest)
      .otherwise("`sample_size`");
  keys.add("decode", decode, "One core's time to prepare a sample.").range(0, 3600);
  keys.add("gpudirect_storage", gpudirect_storage,
           "Whether data goes to the GPU without a stop on the host.");
  keys.add("prefetch", prefetch, "Whether the next step's input is loaded during this one.");
}

void HostUse::declare(Keys& keys) {
  keys.section("offload", "What is kept in the host's memory.",
               [this](Keys& inner) { declare_offload(inner, *this); });
  keys.add("pinned_memory", pinned, "False makes the copies of offload and input pageable.");
  keys.add("unified_memory", unified_memory, "Whether what does not fit on the GPU is paged to the host.");
  keys.custom("input", "mapping", "Reads the samples from storage.",
              [this](const Node& node) { input = read_input_pipeline(node); })
      .otherwise("input costs nothing")
      .visit_inner = [](const auto& visit) {
    InputPipeline example;
    Keys inner;
    example.declare(inner);
    visit(inner);
  };
  keys.add(
          "virtual_functions", virtual_functions,
          "Each NIC is split by SR-IOV into this many functions with equal rate limits, and the job has one.")
      .range(1, 256);
}

} // namespace rackcast::workload
