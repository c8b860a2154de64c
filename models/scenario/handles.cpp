#include "models/scenario/handles.h"

#include "models/scenario/cluster_source.h"
#include "models/scenario/plugin_loader.h"
#include "models/scenario/read/read_scenario.h"
#include "models/scenario/simulate.h"
#include "sim/io/format.h"
#include "sim/io/memory_limit.h"
#include "sim/io/strings.h"
#include "sim/io/text_file.h"
#include "sim/settings/yaml.h"

#include <fmt/core.h>

namespace rackcast {

struct Scenario::State {
  Node document;
  HandleAccess::Libraries plugins;
};

struct Result::State {
  Record record;
};

Scenario HandleAccess::scenario(Node document, Libraries plugins) {
  return Scenario{
      std::make_shared<Scenario::State>(Scenario::State{std::move(document), std::move(plugins)})};
}

const Node& HandleAccess::document(const Scenario& scenario) {
  return scenario.state_->document;
}

const HandleAccess::Libraries& HandleAccess::plugins(const Scenario& scenario) {
  return scenario.state_->plugins;
}

Catalog HandleAccess::catalog_for(const Scenario& scenario) {
  const Libraries& loaded = plugins(scenario);
  return loaded.empty() ? Catalog{} : Catalog{}.with_plugins(std::make_shared<catalog::Plugins>(loaded));
}

Result HandleAccess::result(Record record) {
  return Result{std::make_shared<Result::State>(Result::State{std::move(record)})};
}

const Record& HandleAccess::record(const Result& result) {
  return result.state_->record;
}

Result simulate(const Scenario& scenario, const RunOptions& options) {
  return reporting_lack_of_memory(
      [&] { return HandleAccess::result(scenario::read_and_run(scenario, options).outcome.record); });
}

Scenario Scenario::load(const std::filesystem::path& file) {
  return reporting_lack_of_memory(
      [&] { return HandleAccess::scenario(scenario::load_scenario_or_trace({file, nullptr})); });
}

Scenario Scenario::parse(std::string_view yaml, std::string_view name) {
  return reporting_lack_of_memory([&] {
    return HandleAccess::scenario(parse_yaml(clean_text(std::string{yaml}, name), {std::string{name}, {}}));
  });
}

Scenario& Scenario::set(std::string_view path, std::string_view value) {
  constexpr std::size_t max_path_length = 1000;
  const auto& origin = state_->document.position().source;
  Source source = origin ? *origin : Source{};
  source.name = printable(fmt::format("--set {}={}", path, value).substr(0, 200));
  const Node parsed = parse_yaml_value(value, std::move(source));
  if (path.size() > max_path_length) {
    parsed.fail("the path is too long; write it like jobs.0.train.parallel.tp");
  }
  return *this = HandleAccess::scenario(scenario::with_setting(state_->document, trim(path), parsed),
                                        state_->plugins);
}

Scenario& Scenario::load_plugin(const std::filesystem::path& library) {
  const Node& document = state_->document;
  return *this = HandleAccess::scenario(document,
                                        scenario::with_plugin(state_->plugins, {library, document.ledger()}));
}

std::string Scenario::yaml() const {
  return to_yaml(state_->document);
}

bool Result::has(std::string_view path) const {
  return state_->record.has(path);
}

double Result::number(std::string_view path) const {
  return state_->record.number(path);
}

std::string Result::text(std::string_view path) const {
  return state_->record.text(path);
}

std::size_t Result::size(std::string_view path) const {
  return state_->record.size(path);
}

std::string Result::json() const {
  return state_->record.json();
}

} // namespace rackcast
