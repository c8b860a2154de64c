#include "tools/cli/export_command.h"

#include "models/network/simgrid/platform_xml.h"
#include "models/scenario/handles.h"
#include "models/scenario/setup.h"
#include "sim/output_file.h"

namespace rackcast::cli {

void export_command(const ExportArguments& arguments) {
  const Scenario scenario = arguments.scenario.load();
  const Node& document = HandleAccess::document(scenario);
  Engine engine;
  Warnings of_a_run;
  Setup setup;
  setup.read(document);
  setup.platform.build(document, engine, of_a_run, setup.seed, setup.overheads, false);
  write_file(arguments.simgrid, simgrid_platform(setup.platform.topology()));
}

} // namespace rackcast::cli
