#include "validation/tables/benchmark_table.h"

#include "sim/io/format.h"
#include "sim/io/strings.h"
#include "validation/rows/serving_columns.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace rackcast::validation {
namespace {

using formats::ServingBenchmark;

/// A config.json says how its weights are stored, and so does the catalog of a model that is published
/// quantised.
bool model_gives_precision(const std::string& checkpoint, const Catalog& catalog) {
  const std::optional<std::string> model = model_of_checkpoint(checkpoint, catalog);
  return !precision_of_checkpoint(checkpoint).empty() ||
         (!checkpoint.empty() && names_model_file(Node::scalar(checkpoint), catalog)) ||
         (model && !catalog.get<catalog::ModelShape>(*model).quantization.empty());
}

bool gives_known_model(const ServiceSettings& cells, const Catalog& catalog) {
  const auto model = cells.find("model");
  return model != cells.end() &&
         (cells.contains("layers") || catalog.lookup(catalog::ModelShape::section, model->second) ||
          model_of_checkpoint(model->second, catalog) ||
          names_model_file(Node::scalar(model->second), catalog));
}

/// Turns the engine's `quantization` into a `precision`. Returns whether the precision is known.
bool settle_precision(ServiceSettings& cells, const ServingBenchmark& run, const Catalog& catalog) {
  const auto method = cells.extract("quantization");
  if (const std::string_view named = method ? precision_of_checkpoint(method.mapped()) : ""; !named.empty()) {
    cells.try_emplace("precision", named);
  }
  const std::string model = cells.contains("model") ? cells.at("model") : "";
  return cells.contains("precision") || cells.contains("weights") || (run.describes_server && !method) ||
         model_gives_precision(model, catalog);
}

void require_service(const ServiceSettings& cells, bool has_precision, const Position& position,
                     const Catalog& catalog) {
  struct Need {
    bool is_met;
    std::string what;
    std::string_view option;
  };
  const bool drafts = cells.contains("speculation_tokens") && cells.at("speculation_tokens") != "0";
  const std::array needs{
      Need{cells.contains("gpu"), "GPU", "--cluster dgx-h100"},
      Need{gives_known_model(cells, catalog),
           cells.contains("model")
               ? fmt::format("model (the catalog has no '{}')", printable(cells.at("model").substr(0, 200)))
               : "model",
           "--set model=PATH/config.json"},
      Need{cells.contains("engine"), "engine", "--set engine=vllm"},
      Need{cells.contains("tp"), "tensor parallelism", "--set tp=8"},
      Need{has_precision, "precision", "--set precision=bf16"},
      Need{!drafts || cells.contains("speculation_acceptance"), "draft's acceptance",
           "--set speculation_acceptance=0.8"}};
  std::vector<std::string> missing;
  std::string options;
  for (const Need& need : needs) {
    if (!need.is_met) {
      missing.push_back(need.what);
      options.append(" ").append(need.option);
    }
  }
  if (!missing.empty()) {
    position.fail(fmt::format("this run does not give the service's {}; add yours, as in{}",
                              join_words(missing), options));
  }
}

void add_measured_cells(ServiceSettings& cells, const ServingBenchmark& run, const Position& position) {
  const std::string& wanted = cells.try_emplace("statistic", "mean").first->second;
  const auto times =
      run.times.find(std::string{name_of(Value<Statistic>::read(Node::scalar(wanted, position), {}))});
  if (times == run.times.end() && !run.times.empty()) {
    position.fail(fmt::format("this run has no {} of its times; leave the statistic out", printable(wanted)));
  }
  const ServingBenchmark::Times found = times == run.times.end() ? ServingBenchmark::Times{} : times->second;
  for (const auto& [column, value] : {std::pair{"first_token_ms", found.first_token_ms},
                                      {"per_token_ms", found.per_token_ms},
                                      {"output_tokens_per_s", run.output_tokens_per_s}}) {
    cells[column] = value > 0 ? fmt::format("{:.9g}", value) : "";
  }
}

ServiceSettings cells_of_benchmark(const ServingBenchmark& run, const Position& position,
                                   const ServiceSettings& settings, const Site* site,
                                   const Catalog& catalog) {
  ServiceSettings cells = run.cells;
  for (const auto& [column, value] : settings) {
    cells[column] = value;
  }
  std::erase_if(cells, [](const auto& cell) { return cell.second.empty(); });
  if (site != nullptr) {
    cells.try_emplace("gpu", site->node().gpu.name);
    cells.try_emplace("gpus_per_node", std::to_string(site->node().gpus));
  }
  const bool has_precision = settle_precision(cells, run, catalog);
  require_service(cells, has_precision, position, catalog);
  add_measured_cells(cells, run, position);
  cells.try_emplace("source", fmt::format("{} benchmark", run.tool));
  if (run.failed > 0 || !run.doubt.empty()) {
    cells["graded"] = "0";
    cells["ungraded_because"] = run.failed > 0 ? "some requests failed" : run.doubt;
  }
  return cells;
}

} // namespace

ServiceSettings read_service_settings(std::span<const std::string> texts, const Catalog& catalog) {
  ServiceSettings settings;
  for (const std::string& text : texts) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos) {
      throw InputError(fmt::format("--set {}: write it like tp=8", printable(text)));
    }
    const std::string_view name = trim(std::string_view{text}.substr(0, equals));
    const std::vector<std::string> columns = steering_serving_columns(catalog);
    const auto column =
        std::ranges::find_if(columns, [name](const std::string& each) { return same_name(each, name); });
    if (column == columns.end()) {
      throw InputError(fmt::format("--set: '{}' is no column of a serving table; {}", printable(name),
                                   suggest(name, columns)));
    }
    settings[*column] = trim(std::string_view{text}.substr(equals + 1));
  }
  return settings;
}

LogTable tabulate_benchmarks(std::span<const ServingBenchmark> runs, const std::string& file,
                             const ServiceSettings& settings, const Site* site, const Catalog& catalog) {
  const auto source = std::make_shared<const Source>(Source{file});
  LogTable log;
  std::vector<std::pair<int, ServiceSettings>> described;
  std::set<std::string> columns{"model", "gpu", "input_tokens", "output_tokens", "statistic"};
  bool has_only_means = false;
  for (const ServingBenchmark& run : runs) {
    const Position position{source, run.line, 1};
    if (run.failed > 0 || run.answered == 0) {
      log.faults.push_back(position.describe(run.failure()));
    }
    if (run.answered == 0) {
      continue;
    }
    const ServiceSettings& cells =
        described.emplace_back(run.line, cells_of_benchmark(run, position, settings, site, catalog)).second;
    for (const auto& [column, cell] : cells) {
      columns.insert(column);
    }
    if (constexpr std::size_t most_columns = 500; columns.size() > most_columns) {
      position.fail(fmt::format("the runs have over {} different labels; split the file", most_columns));
    }
    has_only_means = has_only_means || (!cells.contains("lengths") && !cells.contains("input_range"));
  }
  std::vector<std::pair<int, std::vector<std::string>>> rows;
  for (auto& [line, cells] : described) {
    std::vector<std::string>& row = rows.emplace_back(line, std::vector<std::string>{}).second;
    for (const std::string& column : columns) {
      row.push_back(std::move(cells[column]));
    }
  }
  log.table = make_table(file, {columns.begin(), columns.end()}, std::move(rows));
  if (has_only_means) {
    log.table.notes.push_back(fmt::format("{}: every request is given the mean lengths; vLLM's "
                                          "--save-detailed and SGLang's --output-details record each one's",
                                          file));
  }
  return log;
}

} // namespace rackcast::validation
