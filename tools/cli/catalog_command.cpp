#include "models/catalog/model_shape.h"
#include "models/catalog/sections.h"
#include "models/workload/training/model_units.h"
#include "sim/io/format.h"
#include "sim/io/strings.h"
#include "sim/settings/yaml.h"
#include "tools/cli/commands.h"
#include "tools/cli/terminal.h"
#include "tools/report/text/layout.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::cli {
namespace {

std::string list_section(const Catalog& catalog, const catalog::Section& section) {
  std::string names;
  for (const std::string& name : catalog.names(section.name)) {
    names += name + " ";
  }
  return fmt::format("{}\n{}", section.name, report::wrap("  ", names));
}

/// The other names in an entry's own mapping, since they are not inherited.
std::string other_names(const Node& entry) {
  std::string text;
  for (const auto& [key, title] :
       {std::pair{"aliases", "Aliases"}, {"driver_names", "Drivers' names"}, {"pci_ids", "PCI ids"}}) {
    if (const Node* listed = entry.find(key)) {
      std::vector<std::string> names;
      std::ranges::transform(listed->items(), std::back_inserter(names), &Node::text);
      text += report::wrap("# ", fmt::format("{}: {}", title, join_words(names, "and")));
    }
  }
  return text;
}

/// The count does not depend on the GPU, but the kernels that come with it need one.
std::string count_parameters(const Catalog& catalog, const Node& reference) {
  workload::TrainConfig job;
  job.model = catalog.get<catalog::ModelShape>(reference);
  const double count = model_totals(job, 1, catalog.get<GpuSpec>("h100-sxm5")).parameters;
  return fmt::format("# Parameters: {:.0f}{}\n", count,
                     job.model.mtp_layers > 0 ? ", without multi-token prediction" : "");
}

std::string show_entry(const Catalog& catalog, const catalog::Section& section, const Node& reference) {
  const Catalog::Layers layers = catalog.layers(section.name, reference);
  std::string text = fmt::format("# {}: {}\n", section.name, layers.name.empty() ? "custom" : layers.name);
  for (const Node& mapping : layers.mappings) {
    if (const Node* source = mapping.find("source")) {
      text += report::wrap("# ", "Source: " + source->text());
    }
  }
  if (reference.is_scalar()) {
    const auto own = std::find_if(layers.mappings.rbegin(), layers.mappings.rend(),
                                  [](const Node& mapping) { return mapping.find("base") != nullptr; });
    text += other_names(own != layers.mappings.rend() ? *own : layers.mappings.front());
  }
  if (section.name == catalog::ModelShape::section) {
    text += count_parameters(catalog, reference);
  }
  section.visit(catalog, reference, [&text](const Keys& keys) { text += to_yaml(keys.write()); });
  return text;
}

} // namespace

void catalog_command(const std::string& name) {
  const Catalog catalog;
  std::string text;
  std::vector<std::string> known;
  for (const catalog::Section& section : catalog::catalog_sections()) {
    const std::vector<std::string> names = catalog.names(section.name);
    known.insert(known.end(), names.begin(), names.end());
    if (name.empty() || same_name(name, section.name)) {
      text += list_section(catalog, section);
    } else if (const auto listed = catalog.lookup(section.name, name);
               std::ranges::count(names, listed) > 0) {
      text += (text.empty() ? "" : "---\n") + show_entry(catalog, section, Node::scalar(name));
    }
  }
  if (const Node file = Node::scalar(name); text.empty() && names_model_file(file, catalog)) {
    const catalog::Section& models = *std::ranges::find(
        catalog::catalog_sections(), catalog::ModelShape::section, &catalog::Section::name);
    text = show_entry(catalog, models, catalog::translate_hugging_face(file));
  }
  if (text.empty()) {
    throw InputError(fmt::format("'{}' is not in the catalog; {}", printable(name), suggest(name, known)));
  }
  print(name.empty() ? text + "\n'rackcast catalog NAME' shows one.\n" : text);
}

} // namespace rackcast::cli
