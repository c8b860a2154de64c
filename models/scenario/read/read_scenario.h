#pragma once

#include "models/scenario/scenario_spec.h"

namespace rackcast::scenario {

/// The file that `export --chakra` writes beside the traces.
constexpr std::string_view exported_scenario = "scenario.yaml";

/// The scenario in a file, or for a trace the one that replays it.
Node load_scenario_or_trace(const InputPath& file);
/// Reads and checks a scenario, with the files that it names. Throws InputError.
ScenarioSpec read_scenario(const Node& document, const Catalog& catalog = {});

/// Visits the keys of a scenario's top level, with their defaults.
void visit_scenario_keys(const std::function<void(const Keys&)>& visit);

/// `catalog` under a profile: a mapping from section to entries, or the path of a file that holds one.
Catalog read_profile(const Catalog& catalog, const Node& node);
/// The key of a profile under which `calibrate` lists the errors that it could not fit away.
inline constexpr std::string_view known_errors_key = "known_errors";

} // namespace rackcast::scenario
