#include "models/catalog/sections.h"

#include "models/catalog/hardware/failure_spec.h"
#include "models/catalog/hardware/gpu_spec.h"
#include "models/catalog/hardware/node_spec.h"
#include "models/catalog/hardware/price_list.h"
#include "models/catalog/model_shape.h"
#include "models/catalog/software/attention_spec.h"
#include "models/catalog/software/dispatcher_spec.h"
#include "models/catalog/software/engine_spec.h"
#include "models/catalog/software/framework_spec.h"
#include "models/catalog/software/interconnect_spec.h"
#include "models/catalog/software/tuner_spec.h"
#include "sim/io/format.h"
#include "sim/io/strings.h"

#include <fmt/core.h>

namespace rackcast::catalog {
namespace {

template <class Spec>
constexpr Section section_of(std::string_view help) {
  return {Spec::section, help,
          [](const Catalog& catalog, const std::optional<Node>& reference,
             const std::function<void(const Keys&)>& use) {
            Spec spec = reference ? catalog.get<Spec>(*reference) : Spec{};
            Keys keys;
            spec.declare(keys, catalog);
            use(keys);
          }};
}

constexpr std::array sections{
    section_of<GpuSpec>("A GPU. A node's `gpu` takes these keys too."),
    section_of<GenerationSpec>("What the libraries do on a generation of chip."),
    section_of<NodeSpec>("A server. A cluster's `node` takes these keys too."),
    section_of<FabricSpec>("A network between nodes. A cluster's `fabric` takes these keys too."),
    section_of<ModelShape>("A model. A job's `model` takes these keys too."),
    section_of<FrameworkSpec>("A training stack. A job's `framework` takes these keys too."),
    section_of<EngineSpec>("An inference engine. A serve job's `engine` takes these keys too."),
    section_of<AttentionSpec>("An implementation of attention."),
    section_of<DispatcherSpec>("A library that takes tokens to their experts and back."),
    section_of<InterconnectSpec>("What NCCL achieves inside a node or NVLink domain."),
    section_of<NetTransportSpec>("What NCCL achieves across the fabric."),
    section_of<TunerSpec>("What NCCL assumes of a generation of chip when it plans and chooses."),
    section_of<FailureSpec>("How often nodes fail. `operations.failures` takes these keys too."),
    section_of<PriceList>("What hardware and power cost. `operations.prices` takes these keys too."),
};

} // namespace

void Section::check(const Catalog& catalog, const Catalog& changed, const Node& entries) const {
  visit(changed, std::nullopt, [&](const Keys& keys) {
    for (const Node::Entry& entry : entries.entries()) {
      keys.overlay(without_catalog_keys(entry.value));
      if (catalog.lookup(name, entry.key)) {
        continue;
      }
      try {
        visit(changed, Node::scalar(entry.key, entry.position), [](const Keys& /*complete*/) {});
      } catch (const InputError& error) {
        if (entry.value.find("base") != nullptr) {
          throw;
        }
        throw InputError(fmt::format("{}\n  '{}' is a new entry; to override one, {}", error.what(),
                                     printable(entry.key), suggest(entry.key, catalog.names(name))));
      }
    }
  });
}

std::span<const Section> catalog_sections() {
  return sections;
}

} // namespace rackcast::catalog
