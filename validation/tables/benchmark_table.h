#pragma once

#include "models/formats/logs/serving_benchmark.h"
#include "validation/tables/log_table.h"

namespace rackcast::validation {

/// Cells by their columns, which the user gives to every run of a serving benchmark.
using ServiceSettings = std::map<std::string, std::string>;

/// Reads the `COLUMN=VALUE` of each `--set`. Throws InputError for a column that no service has.
ServiceSettings read_service_settings(std::span<const std::string> texts, const Catalog& catalog);

/// The runs as a serving_latency table, with a row for each that answered a request. One in which any failed
/// is a fault, and is not graded. `settings` override the file, and `site`, which may be null, gives the GPU.
/// Throws InputError that names what none of them says.
LogTable tabulate_benchmarks(std::span<const formats::ServingBenchmark> runs, const std::string& file,
                             const ServiceSettings& settings, const Site* site, const Catalog& catalog);

} // namespace rackcast::validation
