#pragma once

namespace CLI { // NOLINT(readability-identifier-naming): CLI11's name
class App;
} // namespace CLI

namespace rackcast::cli {

/// Adds `validate`, `fit` and `calibrate`. A failed acceptance check sets `exit_status`.
void add_validation_commands(CLI::App& app, int& exit_status);

} // namespace rackcast::cli
