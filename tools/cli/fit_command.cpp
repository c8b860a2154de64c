#include "sim/io/output_file.h"
#include "sim/io/strings.h"
#include "sim/settings/yaml.h"
#include "tools/cli/commands.h"
#include "tools/report/text/summary.h"
#include "validation/acceptance/known_errors.h"
#include "validation/fit/link_calibration.h"
#include "validation/tables/measurements.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::cli {

void calibrate_command(const CalibrateArguments& arguments) {
  const OutputFile output{"-o", arguments.output, arguments.input.ledger};
  const Catalog catalog = arguments.catalog();
  validation::MeasurementInput input = arguments.input;
  const validation::LinkCalibration links{
      input, catalog, arguments.profile.empty() ? Node{} : load_yaml({arguments.profile, input.ledger})};
  validation::Measurements measurements =
      input.files.empty() ? validation::Measurements{} : load_measurements(input, catalog);
  validation::Fit fit{links.profile()};
  if (links.found() && measurements.cases.empty()) {
    links.require_figures();
  } else {
    measurements.require_rows();
    if (!measurements.faults.empty() && std::ranges::none_of(measurements.cases, &validation::Case::graded)) {
      throw InputError(measurements.faults.front());
    }
    fit = fit_parameters(measurements.cases, catalog,
                         {.scope = validation::FitOptions::Scope::site, .earlier = fit.profile});
    predict(measurements.cases, Catalog{}.with_profile(fit.profile));
    fit.profile = with_known_errors(fit.profile, measurements.cases);
  }
  links.report(fit.report, measurements);
  output.write(validation::profile_text(fit));
  fit.report.set("written_to", arguments.output);
  arguments.print_report(fit.report, measurements, report::summarise_fit);
}

void fit_command(const FitArguments& arguments) {
  if (std::error_code absent;
      !arguments.output.empty() && !std::filesystem::is_directory(arguments.output, absent)) {
    throw InputError(fmt::format("{}: this is not a folder; make it first", arguments.output));
  }
  const Catalog catalog;
  const validation::Measurements measurements = load_measurements(arguments.input, catalog);
  measurements.require_rows();
  for (const std::string& column : arguments.fold_columns) {
    for (const std::string_view part :
         column.empty() ? std::vector<std::string_view>{""} : split(column, '+')) {
      validation::require_column(measurements.tables, part, "--cross-validate");
    }
  }
  const validation::Fit fit =
      fit_parameters(measurements.cases, catalog, arguments.options, arguments.fold_columns);
  if (!arguments.output.empty()) {
    validation::write_fitted_sections(fit.profile, arguments.output, arguments.input.ledger);
    fit.report.set("written_to", arguments.output);
  }
  arguments.print_report(fit.report, measurements, report::summarise_fit);
}

} // namespace rackcast::cli
