#include "validation/tables/measurements.h"

#include "models/catalog/model_shape.h"
#include "models/catalog/software/engine_spec.h"
#include "sim/io/embedded_file.h"
#include "sim/io/format.h"
#include "sim/io/strings.h"
#include "sim/io/text_file.h"
#include "validation/grouping.h"
#include "validation/rows/serving_columns.h"
#include "validation/tables/benchmark_table.h"
#include "validation/tables/log_table.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::validation {

std::span<const EmbeddedFile> shipped_measurements();

namespace {

std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  std::error_code failure;
  for (const auto& entry : std::filesystem::directory_iterator{folder, failure}) {
    if (std::error_code ignored;
        entry.is_regular_file(ignored) && !entry.path().filename().string().starts_with('.')) {
      files.push_back(entry.path());
    }
  }
  if (failure) {
    throw InputError(
        fmt::format("{}: cannot list it ({}); check the path", folder.string(), failure.message()));
  }
  std::ranges::sort(files);
  return files;
}

/// rackcast-capture also writes tables of hardware, clocks and skipped cases, which `capture/*.csv` takes in.
bool is_capture_note(const Table& table) {
  return table.has_column("host") && table.has_column("device") && !table.has_column("time_us") &&
         find_kind(table) == nullptr;
}

/// What rackcast-capture records as having gone wrong: values in `wrong`, or a case whose `status` is failed.
void add_capture_faults(const Table& table, std::vector<std::string>& faults) {
  for (const Row& row : table.rows) {
    const std::string unit = row.has("host") ? unit_name(row) : "the whole job";
    if (has_wrong_values(row)) {
      faults.push_back(row.position().describe(fmt::format("{} got wrong values", unit)));
    } else if (is_capture_note(table) && same_name(row.text("status"), "failed")) {
      faults.push_back(row.position().describe(
          fmt::format("{} failed to run {}: {}", unit, row.text("case"), row.text("reason"))));
    }
  }
}

/// Keeps the rows that meet the condition.
void select_rows(std::span<Table> tables, std::string_view condition) {
  const std::size_t equals = condition.find('=');
  if (equals == std::string_view::npos) {
    throw InputError(
        fmt::format("--where {}: write it like gpu=h100-sxm5,b200 or experts!=0", printable(condition)));
  }
  const bool negated = condition.substr(0, equals).ends_with('!');
  const std::string_view column = trim(condition.substr(0, equals - (negated ? 1 : 0)));
  require_column(tables, column, "--where");
  std::vector<std::string_view> values = split(condition.substr(equals + 1), ',');
  values.resize(std::max<std::size_t>(values.size(), 1));
  for (Table& table : tables) {
    std::erase_if(table.rows, [&](const Row& row) {
      const auto matches = [&](std::string_view value) { return same_name(trim(value), row.text(column)); };
      return std::ranges::any_of(values, matches) == negated;
    });
  }
  if (std::ranges::all_of(tables, [](const Table& table) { return table.rows.empty(); })) {
    throw InputError(fmt::format("--where {}: no row is left; check the value", printable(condition)));
  }
}

/// Advice for each setting that the row states in free text, and not in its column.
std::vector<std::string> settings_in_words(const Row& row, std::string_view kind, const Catalog& catalog) {
  std::vector<std::string> advice;
  const auto look_for = [&](std::string_view column, std::string_view words, bool has_its_column,
                            std::string_view remedy) {
    if (!has_its_column && holds(lower_case(row.text(column)), words)) {
      advice.push_back(
          fmt::format("'{}' in the column {} no longer changes the prediction; {}", words, column, remedy));
    }
  };
  if (kind == "training") {
    look_for("notes", "mla attention",
             catalog.lookup(catalog::ModelShape::section, row.text("model")).has_value(),
             "set the column model to deepseek-v3, which the size columns then change");
    look_for("notes", "interleaved", row.has("virtual_stages") || !row.has("pp") || row.text("pp") == "1",
             "set the column virtual_stages, to layers / pp rounded up for one layer in each chunk");
    look_for("notes", "all-to-all context", row.has("context_exchange"),
             "set the column context_exchange to all_to_all");
    look_for("notes", "sharded inside a node", row.has("shard_group"),
             "set the column shard_group to the GPUs in a node");
    look_for("notes", "no communication overlap",
             row.has("grad_overlap") && row.has("param_overlap") && row.has("pipeline_overlap"),
             "set the columns grad_overlap, param_overlap and pipeline_overlap to 0");
    look_for("notes", "overlapped buckets", row.has("grad_overlap"), "set the column grad_overlap to 1");
  } else if (kind == "collectives") {
    look_for("run", "oneway", same_name(row.text("op"), "send"), "set the column op to send");
  } else if (kind.starts_with("serving")) {
    if (const auto engine = catalog.lookup(catalog::EngineSpec::section, row.text("source"))) {
      look_for("source", lower_case(row.text("source")), row.has("engine") || *engine == "tensorrt-llm",
               fmt::format("set the column engine to {}", *engine));
    }
  }
  return advice;
}

/// Free text steers no prediction, but a stored table may count on words in `notes`, `run` or `source` that
/// did so in format 1. This adds a note to the table for each, naming the column to fill instead.
void note_unread_words(Table& table, const Catalog& catalog) {
  using Finding = std::pair<std::string, const Row*>;
  const std::string_view kind = kind_of(table).name;
  std::vector<Finding> findings;
  for (const Row& row : table.rows) {
    for (std::string& advice : settings_in_words(row, kind, catalog)) {
      findings.emplace_back(std::move(advice), &row);
    }
  }
  for (const auto& [advice, rows] : group_by(findings, [](const Finding& each) { return each.first; })) {
    table.notes.push_back(rows.front().second->position().describe(
        fmt::format("{} ({})", advice, counted(std::ssize(rows), "row"))));
  }
}

void note_unread_columns(Table& table, const Catalog& catalog) {
  if (!kind_of(table).is_serving()) {
    return;
  }
  if (const std::vector<std::string> unread = unread_serving_columns(table, catalog); !unread.empty()) {
    table.notes.push_back(
        fmt::format("{}: no prediction depends on {}", table.name, printable(join_words(unread))));
  }
}

} // namespace

void Measurements::require_rows() const {
  if (!cases.empty()) {
    return;
  }
  if (!faults.empty()) {
    throw InputError(faults.front());
  }
  if (!tables.empty() && tables.front().has_column("hosts") && !tables.front().notes.empty()) {
    throw InputError(tables.front().notes.back());
  }
  throw InputError(
      tables.empty()
          ? "no table of measurements, nccl-tests log or serving benchmark was found; name the files"
          : fmt::format("{}: the table has a header but no rows", tables.front().name));
}

MeasurementLoader::MeasurementLoader(const MeasurementInput& input, const Catalog& catalog)
    : input_(input), catalog_(catalog),
      site_(input.cluster.empty()
                ? nullptr
                : std::make_shared<const Site>(InputPath{input.cluster, input.ledger}, catalog)) {}

void MeasurementLoader::add_path(const InputPath& path) {
  if (std::error_code ignored; !std::filesystem::is_directory(path, ignored)) {
    if (!add_text(path, read_text_file(path, max_table_mb), true)) {
      loaded.skipped_files.push_back(path.string());
    }
    return;
  }
  for (const std::filesystem::path& file : files_in(path)) {
    const std::string extension = lower_case(file.extension().string());
    const bool readable = extension == ".csv" || extension == ".tsv" || extension == ".log" ||
                          extension == ".out" || extension == ".txt" || extension == ".json" ||
                          extension == ".jsonl";
    if (!readable || !add_text(file, read_text_file(path.found(file), max_table_mb), false)) {
      loaded.skipped_files.push_back(file.string());
    }
  }
}

bool MeasurementLoader::add_benchmarks(const std::filesystem::path& file, std::string_view text) {
  const std::vector<formats::ServingBenchmark> runs = formats::parse_serving_benchmarks(text, file.string());
  if (runs.empty()) {
    return false;
  }
  has_benchmarks_ = true;
  LogTable log = tabulate_benchmarks(runs, file.string(), read_service_settings(input_.settings, catalog_),
                                     site_.get(), catalog_);
  loaded.tables.push_back(std::move(log.table));
  loaded.faults.insert(loaded.faults.end(), log.faults.begin(), log.faults.end());
  return true;
}

bool MeasurementLoader::add_text(const std::filesystem::path& file, std::string_view text, bool named) {
  if (add_benchmarks(file, text)) {
    return true;
  }
  if (const std::vector<formats::NcclTestsRun> runs = formats::parse_nccl_tests(text); !runs.empty()) {
    LogTable log = tabulate_log(runs, file.string(), site_.get(), catalog_);
    loaded.tables.push_back(std::move(log.table));
    loaded.faults.insert(loaded.faults.end(), log.faults.begin(), log.faults.end());
    return true;
  }
  if (!named && !lower_case(file.extension().string()).ends_with("sv")) {
    return false;
  }
  Table table = parse_table(text, file.string());
  add_capture_faults(table, loaded.faults);
  if (named ? is_capture_note(table) : find_kind(table) == nullptr) {
    return false;
  }
  kind_of(table);
  loaded.tables.push_back(std::move(table));
  return true;
}

Measurements MeasurementLoader::finish() {
  read_service_settings(input_.settings, catalog_);
  if (!input_.settings.empty() && !has_benchmarks_) {
    throw InputError("--set describes the service behind a serving benchmark's JSON, and none was read; give "
                     "a table's settings in its columns");
  }
  Measurements measurements = std::move(loaded);
  if (input_.files.empty()) {
    for (const EmbeddedFile& file : shipped_measurements()) {
      measurements.tables.push_back(parse_table(file.text, std::string{file.name}));
    }
  }
  for (const std::string& condition : input_.conditions) {
    select_rows(measurements.tables, condition);
  }
  for (Table& table : measurements.tables) {
    note_unread_words(table, catalog_);
    note_unread_columns(table, catalog_);
  }
  measurements.cases = make_cases(measurements.tables, site_, input_.ledger);
  return measurements;
}

Measurements load_measurements(const MeasurementInput& input, const Catalog& catalog) {
  MeasurementLoader loader{input, catalog};
  for (const std::string& file : input.files) {
    loader.add_path({file, input.ledger});
  }
  return loader.finish();
}

void require_column(std::span<const Table> tables, std::string_view column, std::string_view option) {
  std::vector<std::string> known;
  for (const Table& table : tables) {
    if (table.has_column(column)) {
      return;
    }
    for (const std::string& name : table.columns) {
      if (std::ranges::find(known, printable(name)) == known.end()) {
        known.push_back(printable(name));
      }
    }
  }
  throw InputError(
      fmt::format("{}: no table has a column '{}'; {}", option, printable(column), suggest(column, known)));
}

} // namespace rackcast::validation
