#include "tools/plan/documents.h"

#include "sim/settings/keys.h"

namespace rackcast::plan {

Node without_path(const Node& document, std::string_view path) {
  if (document.find(path) == nullptr) {
    return document;
  }
  if (const std::size_t dot = path.rfind('.'); dot != std::string_view::npos) {
    const std::string_view parent = path.substr(0, dot);
    return document.with(parent, without_path(*document.find(parent), path.substr(dot + 1)));
  }
  return document.without(path);
}

bool says_auto(const Node* node) {
  return node != nullptr && node->is_scalar() && is_auto(*node);
}

std::string on_one_line(const Node& node) {
  if (node.is_scalar()) {
    return node.text();
  }
  std::string text;
  if (node.is_list()) {
    for (const Node& item : node.items()) {
      text += (text.empty() ? "" : ", ") + on_one_line(item);
    }
    return "[" + text + "]";
  }
  for (const Node::Entry& entry : node.entries()) {
    text += (text.empty() ? "" : ", ") + entry.key + ": " + on_one_line(entry.value);
  }
  return "{" + text + "}";
}

} // namespace rackcast::plan
