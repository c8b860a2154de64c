#pragma once

#include "models/formats/jobs/training/training_job.h"
#include "tools/cli/commands.h"

namespace rackcast::cli {

/// Makes a scenario of the text of a job's file, and writes it if asked. Adds what it did to `report`.
void import_job(const formats::JobFormat& format, const std::string& text, const ImportArguments& arguments,
                const std::shared_ptr<FileLedger>& ledger, const Record& report);

/// The catalog's name for `--node`, or nothing if that was not given. Throws InputError.
std::string named_node(const ImportArguments& arguments, const Catalog& catalog);

} // namespace rackcast::cli
