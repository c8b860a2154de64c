#pragma once

#include "validation/fit/stage_fit.h"

namespace rackcast::validation {

struct Fit {
  /// A mapping from section to entries, as a scenario's `profile` takes it.
  Node profile;
  /// `stages`, each with its `parameters`, its `scores` `before` and `after`, and its `cross_validation`
  /// or, for a site, `held_back`.
  Record report;
};

/// Fits each stage that `cases` have graded rows for, and cross-validates it by leaving out each value of
/// each of `fold_columns` in turn, or each pair of values of one written `model+gpu`. The catalog's training
/// stage is always cross-validated by model, which gives the frameworks their range. Throws InputError if no
/// row can be fitted.
Fit fit_parameters(std::span<const Case> cases, const Catalog& catalog, const FitOptions& options,
                   std::span<const std::string> fold_columns = {});

/// Writes SECTION.yaml into `folder` for each section of a fit of the catalog.
void write_fitted_sections(const Node& profile, const std::filesystem::path& folder,
                           const std::shared_ptr<FileLedger>& ledger);
/// A site's fit as a file for a scenario's `profile`, with each stage's held-back error in a comment.
std::string profile_text(const Fit& fit);

} // namespace rackcast::validation
