#include "models/scenario/reference.h"

#include "models/catalog/sections.h"
#include "models/scenario/setup.h"
#include "sim/input/strings.h"
#include "sim/input/yaml.h"

#include <fmt/core.h>

#include <map>

namespace rackcast {
namespace {

class ReferencePage {
public:
  /// A table for `keys`, then one for each mapping inside. A table that recurs is given once.
  void add(const std::string& path, const Keys& keys, std::string_view introduction) {
    std::string table = "| Key | Value | Default | Meaning |\n|---|---|---|---|\n";
    for (const Key& key : keys.all()) {
      table += fmt::format("| `{}` | {} | {} | {}{} |\n", key.name, key.describe(key.bounds), default_of(key),
                           key.help, key.is_fitted ? " Fitted." : "");
    }
    text_ += path.empty() ? "\n## Top level\n\n" : fmt::format("\n## `{}`\n\n", path);
    text_ += introduction.empty() ? "" : fmt::format("{}\n\n", introduction);
    if (const auto [first, fresh] = first_paths_.emplace(table, path); !fresh) {
      text_ += fmt::format("The keys of `{}`.\n", first->second);
      return;
    }
    text_ += table;
    for (const Key& key : keys.all()) {
      if (key.visit_inner) {
        const std::string inner_path =
            path.empty() ? std::string{key.name} : fmt::format("{}.{}", path, key.name);
        const bool list = key.describe(key.bounds).starts_with("list");
        key.visit_inner([&](const Keys& inner) { add(list ? inner_path + ".N" : inner_path, inner, ""); });
      }
    }
  }

  [[nodiscard]] const std::string& text() const { return text_; }

private:
  static std::string default_of(const Key& key) {
    if (key.is_required) {
      return "required";
    }
    if (!key.default_rule.empty()) {
      return std::string{key.default_rule};
    }
    const Node value = key.write && !key.visit_inner ? key.write() : Node{};
    return value.is_scalar() || value.is_list() ? fmt::format("`{}`", trim(to_yaml(value))) : "";
  }

  std::string text_ =
      "# Scenario keys\n\nWritten by `rackcast keys`. `N` stands for a position in a list, from 0. "
      "[scenarios.md](scenarios.md) explains units, paths and placement.\n";
  std::map<std::string, std::string> first_paths_;
};

} // namespace

std::string key_reference() {
  ReferencePage page;
  Setup setup;
  Keys keys;
  setup.declare(keys);
  page.add("", keys, "");
  for (const Section& section : catalog_sections()) {
    section.visit(setup.catalog, std::nullopt, [&](const Keys& inner) {
      page.add(fmt::format("profile.{}.NAME", section.name), inner, section.help);
    });
  }
  return page.text();
}

} // namespace rackcast
