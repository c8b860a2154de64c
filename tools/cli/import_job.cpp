#include "tools/cli/import_job.h"

#include "models/catalog/hardware/node_spec.h"
#include "models/catalog/model_shape.h"
#include "models/scenario/job_import.h"
#include "sim/io/format.h"
#include "sim/io/output_file.h"
#include "sim/io/strings.h"
#include "sim/settings/yaml.h"
#include "tools/report/text/summary.h"

#include <fmt/core.h>

namespace rackcast::cli {
namespace {

formats::JobHints hints_of(const ImportArguments& arguments, const std::shared_ptr<FileLedger>& ledger,
                           const Catalog& catalog) {
  formats::JobHints hints{.seq_len = arguments.seq_len, .nodes = arguments.nodes};
  for (const std::string& define : arguments.defines) {
    const std::size_t equals = define.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw InputError(fmt::format("--define: '{}' needs a name and a value, like TP=8", printable(define)));
    }
    hints.defines[define.substr(0, equals)] = define.substr(equals + 1);
  }
  if (!arguments.model.empty()) {
    hints.model = parse_yaml_value(arguments.model, {"--model", {}, ledger});
    // The scenario may be written to another folder.
    if (catalog::names_model_file(hints.model, catalog)) {
      hints.model =
          Node::scalar(std::filesystem::absolute(hints.model.path()).string(), hints.model.position());
    }
  }
  return hints;
}

void report_imported_job(const Record& report, const scenario::ImportedScenario& scenario) {
  const workload::TrainLayout& layout = scenario.layout;
  const Record job = report.child("job");
  job.set("model", scenario.config.model.name);
  job.set("layers", scenario.config.model.layer_count());
  job.set("hidden", scenario.config.model.hidden);
  job.set("experts", scenario.config.model.experts);
  job.set("framework", scenario.config.framework.name);
  job.set("precision", name_of(scenario.config.precision));
  job.set("recompute", name_of(scenario.config.recompute));
  job.set("node", scenario.node);
  job.set("nodes", scenario.nodes);
  job.set("gpu", scenario.gpu);
  job.set("gpus", layout.gpus());
  job.set("seq_len", layout.seq_len);
  job.set("global_batch", layout.global_batch());
  job.set("micro_batch", layout.micro_batch);
  for (const auto& [key, size] : {std::pair{"tp", layout.tp},
                                  {"cp", layout.cp},
                                  {"pp", layout.pp},
                                  {"dp", layout.dp},
                                  {"ep", layout.ep},
                                  {"virtual_stages", layout.virtual_stages},
                                  {"zero_stage", layout.zero_stage}}) {
    job.child("parallel").set(key, size);
  }
  const Record assumptions = report.list("assumptions");
  for (const std::string& assumption : scenario.assumptions) {
    assumptions.append(assumption);
  }
}

void report_ignored(const Record& ignored, const formats::TrainingJob& job) {
  const Record weighty = ignored.list("could_change_time");
  for (const formats::TrainingJob::Ignored& each : job.could_change_time) {
    const Record entry = weighty.append();
    entry.set("setting", each.setting);
    if (each.position.line > 0) {
      entry.set("file", each.position.source->name);
      entry.set("line", each.position.line);
    }
    if (!each.reason.empty()) {
      entry.set("reason", each.reason);
    }
  }
  const Record harmless = ignored.list("cannot_change_time");
  for (const std::string& name : job.harmless) {
    harmless.append(name);
  }
}

} // namespace

std::string named_node(const ImportArguments& arguments, const Catalog& catalog) {
  const std::optional<std::string> node = catalog.lookup(catalog::NodeSpec::section, arguments.node);
  if (!node && !arguments.node.empty()) {
    throw InputError(fmt::format("--node: '{}' is not a node in the catalog; {}", printable(arguments.node),
                                 suggest(arguments.node, catalog.names(catalog::NodeSpec::section))));
  }
  return node.value_or("");
}

void import_job(const formats::JobFormat& format, const std::string& text, const ImportArguments& arguments,
                const std::shared_ptr<FileLedger>& ledger, const Record& report) {
  const Catalog catalog;
  const std::string& file = arguments.files.front();
  const formats::TrainingJob job =
      format.read(text, {file, std::filesystem::path{file}.parent_path(), ledger},
                  hints_of(arguments, ledger, catalog), catalog);
  const Node gpu = arguments.gpu.empty() ? Node{} : parse_yaml_value(arguments.gpu, {"--gpu", {}});
  const scenario::ImportedScenario scenario =
      scenario::scenario_of_job(job, {named_node(arguments, catalog), gpu}, arguments.nodes, catalog);
  report_imported_job(report, scenario);
  report_ignored(report.child("ignored"), job);
  if (const auto output = OutputFile::if_named("-o", arguments.output, ledger)) {
    output->write(report::imported_job_comments(report) + to_yaml(scenario.document));
    report.set("written_to", arguments.output);
  }
}

} // namespace rackcast::cli
