#pragma once

#include "tools/cli/validate_command.h"
#include "validation/fit/fit.h"

namespace rackcast::cli {

struct CalibrateArguments : MeasurementArguments {
  std::string output;
};

struct FitArguments : MeasurementArguments {
  std::string output;
  std::vector<std::string> fold_columns;
  FitOptions options;
};

void calibrate_command(const CalibrateArguments& arguments);
void fit_command(const FitArguments& arguments);

} // namespace rackcast::cli
