#include "models/workload/training/parts_key.h"

#include <utility>

namespace rackcast::workload {

void allow_parts(Key& key, std::vector<catalog::Module>& parts, std::string_view help,
                 std::function<void()> on_parts, std::function<bool()> in_use) {
  const auto inner_keys = [&parts, help] {
    Keys inner;
    inner.add("parts", parts, help).required();
    return inner;
  };
  key.read = [&parts, inner_keys, on_parts = std::move(on_parts), plain = key.read](const Node& node,
                                                                                    Bounds bounds) {
    parts.clear();
    if (!node.is_mapping()) {
      return plain(node, bounds);
    }
    inner_keys().read(node);
    on_parts();
  };
  key.write = [&parts, in_use = std::move(in_use), plain = key.write] {
    return parts.empty() || !in_use()
               ? plain()
               : Node::mapping({{"parts", Value<std::vector<catalog::Module>>::write(parts)}});
  };
  key.visit_inner = [inner_keys](const auto& visit) {
    Keys inner = inner_keys();
    visit(inner);
  };
}

} // namespace rackcast::workload
