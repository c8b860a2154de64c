#include "validation/acceptance/site_files.h"

#include "models/formats/import/file_kinds.h"
#include "models/formats/jobs/training/training_job.h"
#include "models/formats/site/scan_text.h"
#include "models/formats/traces/load_trace.h"
#include "sim/io/file_ledger.h"
#include "sim/io/strings.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace rackcast::validation {
namespace {

class SiteFileReader {
public:
  SiteFileReader(const MeasurementInput& input, const Catalog& catalog)
      : input_(input), catalog_(catalog), loader_(input, catalog) {}

  void add(const std::filesystem::path& name, const InputPath* folder) {
    std::error_code failure;
    // Links may lead to one file twice, or round in a circle.
    if (const auto real = std::filesystem::canonical(name, failure); !failure && !seen_.insert(real).second) {
      return;
    }
    if (folder != nullptr && name.extension() == ".html" && input_.ledger && input_.ledger->is_output(name)) {
      return;
    }
    const InputPath path = folder == nullptr ? InputPath{name, input_.ledger} : folder->found(name);
    if (std::filesystem::is_directory(path, failure)) {
      for (const std::string& file : formats::files_within(path)) {
        add(file, &path);
      }
      return;
    }
    const bool is_plain = std::filesystem::is_regular_file(path, failure);
    if (!is_plain && folder != nullptr) {
      return pass_over(path, "it is not a plain file");
    }
    std::string text;
    try {
      text = formats::scan::read_file(path);
    } catch (const InputError& error) {
      if (!is_plain) {
        throw;
      }
      return add_unopened(path, error.what(), folder == nullptr);
    }
    if (trim(text).empty()) {
      return pass_over(path, "the file is empty");
    }
    if (!add_service(path, text)) {
      add_text(path, text, folder == nullptr);
    }
  }

  SiteFiles finish(double tolerance) {
    formats::Expectation expected{.tolerance = tolerance};
    const Site* site = loader_.site();
    if (site != nullptr && (shows_hardware_ || !logs_.perftests.empty() || !logs_.copies.empty())) {
      expected.node = site->node();
      expected.port = site->cluster().fabric.link_rate.front();
    }
    const formats::ClusterDraft draft = shows_hardware_ ? draft_of(site) : formats::ClusterDraft{};
    files_.inspection = inspect(survey_, draft, logs_, expected, catalog_);
    files_.inspection.unjudged.insert(files_.inspection.unjudged.end(), passed_over_.begin(),
                                      passed_over_.end());
    files_.measurements = loader_.finish();
    return std::move(files_);
  }

private:
  static std::string says_nothing(std::string_view kind) {
    return fmt::format("a file of the kind {} does not show whether hardware is healthy", kind);
  }

  static std::string without_name(std::string_view error, const std::string& file) {
    return std::string{trim(error.starts_with(file + ": ") ? error.substr(file.size() + 1) : error)};
  }

  void pass_over(const std::string& file, std::string reason) {
    passed_over_.push_back({file, std::move(reason)});
    loader_.loaded.skipped_files.push_back(file);
  }

  /// A log with zero bytes in it, as a crash leaves them, is the likeliest of all to show a fault.
  void add_unopened(const InputPath& file, std::string_view error, bool named) {
    constexpr std::array text_extensions{".log", ".txt", ".out", ".csv", ".tsv", ".xml"};
    if (formats::holds_trace(file)) {
      pass_over(file, says_nothing("trace"));
    } else if (std::ranges::count(text_extensions, lower_case(file.extension().string())) > 0 ||
               (named && !file.has_extension())) {
      files_.unreadable.push_back({file, std::string{error}});
    } else {
      pass_over(file, without_name(error, file));
    }
  }

  /// A serving benchmark's answers may quote any other kind of file, so no other reader is asked.
  bool add_service(const InputPath& file, std::string_view text) {
    try {
      return loader_.add_benchmarks(file, text);
    } catch (const InputError& broken) {
      files_.unreadable.push_back({file, broken.what()});
      return true;
    }
  }

  void add_text(const InputPath& file, std::string_view text, bool named) {
    const bool is_table = lower_case(file.extension().string()).ends_with("sv");
    std::string error;
    bool is_measured = false;
    try {
      is_measured = loader_.add_text(file, text, named && is_table);
    } catch (const InputError& broken) {
      error = broken.what();
    }
    try {
      if ((is_measured && is_table) || survey(file, text, is_measured || (!error.empty() && !is_table)) ||
          is_measured) {
        error = is_table ? "" : error;
      } else if (error.empty()) {
        add_unknown(file, text, named && !is_table);
      }
    } catch (const InputError& broken) {
      error = error.empty() ? broken.what() : error;
    }
    if (!error.empty()) {
      files_.unreadable.push_back({file, error});
    }
  }

  /// Returns whether any of import's readers took the text. A log of nccl-tests is the loader's to read.
  bool survey(const std::string& file, std::string_view text, bool is_taken) {
    bool found = false;
    for (const formats::ImportKind& kind : formats::import_kinds()) {
      if (kind.role == formats::ImportKind::Role::trace || kind.name == "nccl-tests" ||
          ((found || is_taken) && !kind.may_share_a_file()) || !kind.read({file, text, Record{}, survey_})) {
        continue;
      }
      found = true;
      if (kind.keep != nullptr) {
        kind.keep(file, text, logs_);
      } else if (kind.role == formats::ImportKind::Role::hardware) {
        shows_hardware_ = true;
        survey_.files.push_back(file);
      } else {
        pass_over(file, says_nothing(kind.name));
      }
    }
    return found;
  }

  void add_unknown(const InputPath& file, std::string_view text, bool may_be_a_table) {
    const std::vector<formats::JobFormat> jobs = formats::job_formats();
    const auto job = std::ranges::find_if(
        jobs, [text](const formats::JobFormat& format) { return format.recognises(text); });
    if (std::error_code ignored;
        std::filesystem::is_regular_file(file, ignored) && formats::holds_trace(file)) {
      return pass_over(file, says_nothing("trace"));
    }
    if (job != jobs.end()) {
      return pass_over(file, says_nothing(job->name));
    }
    std::string reason = "it is no table of measurements, and no log or scan that import knows";
    try {
      if (may_be_a_table && loader_.add_text(file, text, true)) {
        return;
      }
    } catch (const InputError& error) {
      reason += fmt::format("; as a table, {}", without_name(error.what(), file));
    }
    pass_over(file, reason);
  }

  formats::ClusterDraft draft_of(const Site* site) {
    const std::string base =
        site == nullptr ? "" : catalog_.lookup(catalog::NodeSpec::section, site->node().name).value_or("");
    const Node* gpu = site == nullptr ? nullptr : site->written().find("node.gpu");
    try {
      return draft_cluster(survey_, base, catalog_, gpu == nullptr ? Node{} : *gpu);
    } catch (const InputError& error) {
      files_.unreadable.push_back({formats::scan::some_of(survey_.files), error.what()});
      survey_ = {};
      return {};
    }
  }

  const MeasurementInput& input_;
  const Catalog& catalog_;
  MeasurementLoader loader_;
  formats::ClusterSurvey survey_;
  formats::LogSurvey logs_;
  bool shows_hardware_ = false;
  std::set<std::filesystem::path> seen_;
  std::vector<formats::Unjudged> passed_over_;
  SiteFiles files_;
};

} // namespace

SiteFiles read_site_files(const MeasurementInput& input, const Catalog& catalog, double tolerance) {
  SiteFileReader reader{input, catalog};
  for (const std::string& file : input.files) {
    reader.add(file, nullptr);
  }
  return reader.finish(tolerance);
}

} // namespace rackcast::validation
