#pragma once

#include "validation/case.h"

namespace rackcast::validation {

/// Where measurements come from, as a command names it.
struct MeasurementInput {
  /// Tables, benchmarks' logs and results, and folders of them. With none, the measurements that ship with
  /// the program.
  std::vector<std::string> files;
  /// What a row must meet, written `gpu=h100-sxm5,b200` or `experts!=0`.
  std::vector<std::string> conditions;
  /// See Site. Empty if the rows describe their own hardware.
  std::string cluster;
  /// Where the files that are read are entered. May be null.
  std::shared_ptr<FileLedger> ledger;
  /// What a serving benchmark's file does not say, written `tp=8`.
  std::vector<std::string> settings;
};

struct Measurements {
  std::vector<Table> tables;
  std::vector<Case> cases;
  /// Runs that gave wrong values or did not finish.
  std::vector<std::string> faults;
  /// Files that hold no measurements to simulate.
  std::vector<std::string> skipped_files;

  /// Throws InputError if there are no rows.
  void require_rows() const;
};

inline constexpr int max_table_mb = 50;

/// The steps of load_measurements(), for a caller that finds its own files. Its arguments must outlive it.
class MeasurementLoader {
public:
  MeasurementLoader(const MeasurementInput& input, const Catalog& catalog);

  /// A file, or the tables and logs of one folder.
  void add_path(const InputPath& path);
  /// False for a file that holds something else. That is an error in one that the user `named`.
  bool add_text(const std::filesystem::path& file, std::string_view text, bool named);
  /// False for a file that holds no result of a serving benchmark. add_text() asks this first.
  bool add_benchmarks(const std::filesystem::path& file, std::string_view text);
  /// Selects the rows, and makes their cases.
  Measurements finish();

  /// Null without `--cluster`.
  [[nodiscard]] const Site* site() const { return site_.get(); }

  Measurements loaded;

private:
  const MeasurementInput& input_;
  const Catalog& catalog_;
  std::shared_ptr<const Site> site_;
  bool has_benchmarks_ = false;
};

/// Throws InputError for a condition on a column that no table has, or one that leaves no row.
Measurements load_measurements(const MeasurementInput& input, const Catalog& catalog);

/// Throws InputError, with a suggestion, unless some table has the column. `option` is what named it.
void require_column(std::span<const Table> tables, std::string_view column, std::string_view option);

} // namespace rackcast::validation
