#include "models/scenario/handles.h"
#include "models/scenario/simulate.h"
#include "sim/io/memory_limit.h"
#include "sim/settings/yaml.h"
#include "tools/plan/plan.h"
#include "tools/plan/sensitivity.h"
#include "tools/sweep/sweep.h"

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <future>

namespace rackcast::python {
namespace {

namespace nb = nanobind;

/// Does `work` on a thread of its own without the GIL, while this one looks out for Ctrl-C.
template <class Work>
auto interruptibly(const Work& work) {
  std::atomic<bool> stop = false;
  const plan::StudyOptions options{.on_progress = [&stop](double, std::string_view) { return !stop; }};
  auto outcome = std::async(std::launch::async, work, std::cref(options));
  const auto ready = [&outcome] {
    const nb::gil_scoped_release released;
    return outcome.wait_for(std::chrono::milliseconds{50}) == std::future_status::ready;
  };
  while (!ready()) {
    if (PyErr_CheckSignals() != 0) {
      stop = true;
      while (!ready()) {
      }
      throw nb::python_error{};
    }
  }
  return reporting_lack_of_memory([&outcome] { return outcome.get(); });
}

/// Reads a scenario, on the working thread, since a trace may take long.
struct ScenarioSource {
  /// Empty if `json` holds the scenario itself.
  std::filesystem::path file;
  std::string json;
  std::vector<std::pair<std::string, std::string>> settings;
  std::vector<std::filesystem::path> plugins;

  [[nodiscard]] Scenario load() const {
    Scenario scenario = json.empty() ? Scenario::load(file)
                                     : HandleAccess::scenario(parse_yaml_value(json, {"scenario", {}}));
    for (const auto& [path, value] : settings) {
      scenario.set(path, value);
    }
    for (const std::filesystem::path& library : plugins) {
      scenario.load_plugin(library);
    }
    return scenario;
  }
};

std::string run_json(const ScenarioSource& source, bool exact, bool sensitivity) {
  return interruptibly([&](const plan::StudyOptions& study) {
    const auto go_on = [&study](const Progress& progress) {
      return study.on_progress(progress.fraction, "");
    };
    const scenario::Simulation simulation = scenario::read_and_run(source.load(), {exact, go_on});
    if (sensitivity) {
      plan::add_sensitivity(simulation.spec, simulation.outcome, {exact, study.on_progress});
    }
    return simulation.outcome.record.json();
  });
}

auto sweep_cells(const ScenarioSource& source,
                 const std::vector<std::pair<std::string, std::vector<std::string>>>& varied,
                 const std::vector<std::string>& columns, bool exact, int threads) {
  return interruptibly([&](const plan::StudyOptions& study) {
    std::vector<sweep::SweepAxis> axes;
    axes.reserve(varied.size());
    for (const auto& [path, values] : varied) {
      axes.push_back({path, values});
    }
    sweep::SweepTable table =
        sweep::sweep({source.load(), std::move(axes), columns, exact}, {threads, study.on_progress});
    return std::pair{std::move(table.columns), std::move(table.rows)};
  });
}

std::string plan_json(const ScenarioSource& source, bool exhaustive) {
  return interruptibly([&](const plan::StudyOptions& study) {
    return plan_scenario(source.load(), study, exhaustive).record.json();
  });
}

void define(nb::module_& module) {
  module.attr("version") = RACKCAST_VERSION;
  const nb::exception<Error> error{module, "Error"};
  const nb::exception<InputError> bad_input{module, "InputError", error};
  const nb::exception<CannotFinish> cannot_finish{module, "CannotFinish", error};
  nb::class_<ScenarioSource>{module, "Source"}.def(
      nb::init<std::filesystem::path, std::string, std::vector<std::pair<std::string, std::string>>,
               std::vector<std::filesystem::path>>());
  module.def("run", run_json);
  module.def("sweep", sweep_cells);
  module.def("plan", plan_json);
}

} // namespace
} // namespace rackcast::python

NB_MODULE(_core, module) { // NOLINT(performance-unnecessary-value-param)
  rackcast::python::define(module);
}
