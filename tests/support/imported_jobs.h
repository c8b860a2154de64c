#pragma once

#include "models/scenario/job_import.h"

#include <algorithm>

namespace rackcast {

struct ImportedText {
  formats::TrainingJob job;
  scenario::ImportedScenario scenario;
};

/// What `rackcast import` makes of a file called `job`.
inline ImportedText import_text(std::string_view text, const formats::JobHints& hints = {},
                                const scenario::ImportHardware& hardware = {}) {
  static const Catalog catalog;
  const std::vector<formats::JobFormat> known = formats::job_formats();
  const auto format =
      std::ranges::find_if(known, [text](const formats::JobFormat& each) { return each.recognises(text); });
  if (format == known.end()) {
    throw InputError("this is no job's file");
  }
  const formats::TrainingJob job = format->read(text, {"job", "no such folder"}, hints, catalog);
  return {job, scenario::scenario_of_job(job, hardware, hints.nodes, catalog)};
}

} // namespace rackcast
