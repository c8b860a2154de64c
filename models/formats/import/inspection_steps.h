#pragma once

#include "models/formats/import/inspection.h"

/// The steps of inspect().
namespace rackcast::formats {

/// A link this many times faster than it is said to be is not that link.
inline constexpr double beyond_the_link = 1.25;

/// Finds what every host lacks, which comparing the hosts with each other cannot.
void inspect_hosts(const ClusterSurvey& survey, const ClusterDraft& draft, const Expectation& expected,
                   const Catalog& catalog, Inspection& inspection);
void inspect_ports(const ClusterSurvey& survey, const LogSurvey& logs, const Expectation& expected,
                   Inspection& inspection);
void inspect_copies(const LogSurvey& logs, const Expectation& expected, const Catalog& catalog,
                    Inspection& inspection);

} // namespace rackcast::formats
