#include "models/scenario/cluster_source.h"

#include "models/scenario/setup.h"
#include "sim/input/strings.h"
#include "sim/input/yaml.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast {

namespace {

Node without_key(const Node& mapping, std::string_view key) {
  std::vector<Node::Entry> rest{mapping.entries().begin(), mapping.entries().end()};
  std::erase_if(rest, [key](const Node::Entry& entry) { return same_name(entry.key, key); });
  return Node::mapping(std::move(rest), mapping.position());
}

/// A cluster file holds the cluster's keys, at its top or under `cluster`, and may give its `version`.
Node load_cluster_file(const Node& name, const Catalog& catalog) {
  std::error_code unreadable;
  if (!std::filesystem::exists(name.file(), unreadable)) {
    const auto node = catalog.lookup(NodeSpec::section, name.text());
    name.fail(
        fmt::format("there is no such cluster file; give the path of one, or a mapping like {{node: {}}}",
                    node.value_or("dgx-h100")));
  }
  const Node file = load_yaml(name.file());
  check_version(file);
  Node cluster = without_key(file, "version");
  const Node* inner = cluster.entries().size() == 1 ? cluster.find("cluster") : nullptr;
  return inner != nullptr ? *inner : cluster;
}

} // namespace

ClusterSpec ClusterSource::read(const Node& node, const Catalog& catalog) {
  layers_.clear();
  if (const Node* file = node.is_scalar() ? &node : node.find("base")) {
    layers_.push_back(load_cluster_file(*file, catalog));
  }
  if (!node.is_scalar()) {
    layers_.push_back(without_key(node, "base"));
  }
  ClusterSpec cluster;
  Keys keys;
  cluster.declare(keys, catalog);
  keys.read(layers_.front());
  if (layers_.size() > 1) {
    keys.overlay(layers_.back());
  }
  locating([&cluster] { cluster.check(); });
  return cluster;
}

const Node* ClusterSource::find(std::string_view path) const {
  const Node* found = nullptr;
  for (const Node& layer : layers_) {
    found = layer.find(path) != nullptr ? layer.find(path) : found;
  }
  return found;
}

} // namespace rackcast
