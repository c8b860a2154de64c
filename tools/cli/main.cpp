#include "models/scenario/read/key_tables.h"
#include "rackcast/errors.h"
#include "sim/io/companion.h"
#include "sim/io/memory_limit.h"
#include "tools/cli/commands.h"
#include "tools/cli/heap.h"
#include "tools/cli/interrupt.h"
#include "tools/cli/terminal.h"

#include <CLI/CLI.hpp>

#include <csignal>

namespace rackcast::cli {
namespace {

constexpr int exit_bug = 1;
constexpr int exit_bad_input = 2;
constexpr int exit_outside_tolerance = 4;

/// An option that takes a value, which the help shows as `placeholder`.
CLI::Option* add_value(CLI::App& command, const char* name, const char* placeholder, auto& value,
                       const char* help) {
  return command.add_option(name, value, help)->type_name(placeholder);
}

/// The named options as the user gave them, for a report to repeat.
std::vector<std::string> typed_words(const CLI::App& command, std::initializer_list<std::string> names) {
  std::vector<std::string> words;
  for (const std::string& name : names) {
    const CLI::Option& option = *command.get_option(name);
    for (const std::string& value : option.results()) {
      if (!option.get_positional()) {
        words.push_back(name);
      }
      words.push_back(value);
    }
  }
  return words;
}

void add_plugin_option(CLI::App& command, std::vector<std::string>& files) {
  add_value(command, "--plugin", "LIBRARY", files, "Load a library of your own policies; may be repeated")
      ->allow_extra_args(false);
}

void add_scenario_options(CLI::App& command, ScenarioArguments& arguments) {
  command
      .add_option("FILE", arguments.file, "The scenario, in YAML; or a trace or folder of traces, to replay")
      ->required();
  add_value(command, "--set", "PATH=VALUE", arguments.settings,
            "Change a key of the scenario; may be repeated")
      ->allow_extra_args(false);
  add_plugin_option(command, arguments.plugins);
}

void add_report_option(CLI::App& command, auto& file) {
  add_value(command, "--report", "X.html", file, "Also write a page to open in a browser");
}

void add_run(CLI::App& app) {
  const auto arguments = std::make_shared<RunArguments>();
  CLI::App& command = *app.add_subcommand("run", "Simulate one scenario");
  add_scenario_options(command, arguments->scenario);
  command.add_flag("--json", arguments->json, "Print the result as JSON");
  command.add_flag("--exact", arguments->exact, "Turn every shortcut off");
  command.add_flag("--sensitivity", arguments->sensitivity,
                   "Rank what 10% more FLOP/s or bandwidth, or 10% less latency, would save");
  command.add_flag_callback(
      "--repair", [arguments] { arguments->scenario.settings.emplace_back("cluster.repair=true"); },
      "Leave out the defects of an imported cluster");
  add_report_option(command, arguments->report);
  CLI::Option* timeline = add_value(command, "--timeline", "X.json", arguments->timeline,
                                    "Also write a trace to open in Perfetto");
  add_value(command, "--ranks", "0,8-15|all", arguments->ranks,
            "The ranks of each job that the timeline holds")
      ->needs(timeline);
  command.footer(
      "Example:\n  rackcast run scenarios/llama3-70b.yaml --set cluster.fabric.oversubscription=4");
  command.callback([arguments] { run_command(*arguments); });
}

void add_plan(CLI::App& app) {
  const auto arguments = std::make_shared<PlanArguments>();
  CLI::App& command =
      *app.add_subcommand("plan", "Find the best layout, and the best cluster where that is open");
  add_scenario_options(command, arguments->scenario);
  add_value(command, "--deadline", "60d", arguments->deadline, "The longest that the tokens may take");
  add_value(command, "--budget", "20e6", arguments->budget, "The most that the run may cost");
  add_value(command, "--purchase-budget", "50e6", arguments->purchase_budget,
            "The most that the hardware may cost to buy");
  add_value(command, "--power-limit", "12MW", arguments->power_limit, "The most that the facility may draw");
  add_value(command, "-o,--output", "X.yaml", arguments->output, "Write the winner as a scenario");
  command.add_flag("--json", arguments->json, "Print the plan as JSON");
  add_report_option(command, arguments->report);
  command.add_flag("--exhaustive", arguments->exhaustive,
                   "Simulate every layout that fits, whatever its bound");
  command.add_option("--threads", arguments->threads, "By default every core, or one under MPI")
      ->check(CLI::Range(1, 4096));
  command.footer("Ctrl-C gives the best so far. It also runs under mpirun or srun.\n\n"
                 "Example:\n  rackcast plan scenarios/plan-purchase.yaml -o winner.yaml");
  command.callback([arguments] { plan_command(*arguments); });
}

void add_sweep(CLI::App& app) {
  const auto arguments = std::make_shared<SweepArguments>();
  CLI::App& command = *app.add_subcommand("sweep", "Simulate every combination of some keys' values");
  add_scenario_options(command, arguments->scenario);
  add_value(command, "--vary", "PATH=A,B,C", arguments->axes,
            "A key and its values, or a range like 1..20; may be repeated")
      ->required();
  add_value(command, "-o,--output", "X.csv", arguments->output, "The table to write")->required();
  add_value(command, "--column", "PATH", arguments->columns,
            "Report only this part of the result; may be repeated")
      ->allow_extra_args(false);
  command.add_option("--threads", arguments->threads, "By default every core, or one for each MPI rank")
      ->check(CLI::Range(1, 4096));
  command.add_flag("--exact", arguments->exact, "Turn every shortcut off");
  command.footer(
      "A sweep that was stopped resumes when it is run again. It also runs under mpirun or srun.\n\n"
      "Example:\n  rackcast sweep scenarios/sweep-fabric.yaml --vary cluster.fabric.oversubscription=1,3,7"
      " --vary seed=1..5 -o fabric.csv");
  add_report_option(command, arguments->report);
  command.callback([arguments, &command] {
    arguments->typed = typed_words(command, {"--vary", "--column"});
    sweep_command(*arguments);
  });
}

void add_compare(CLI::App& app) {
  const auto arguments = std::make_shared<CompareArguments>();
  CLI::App& command =
      *app.add_subcommand("compare", "Show what changed between two runs, and where the time moved");
  command.add_option("A", arguments->a, "A scenario, or a result from run --json")->required();
  command.add_option("B", arguments->b, "Another; left out, it is A again");
  add_value(command, "--set", "PATH=VALUE", arguments->settings, "Change a key of B; may be repeated")
      ->allow_extra_args(false);
  add_plugin_option(command, arguments->plugins);
  command.add_flag("--json", arguments->json, "Print the comparison as JSON");
  command.add_flag("--exact", arguments->exact, "Turn every shortcut off");
  add_report_option(command, arguments->report);
  command.footer("Examples:\n  rackcast compare before.json after.yaml\n"
                 "  rackcast compare scenarios/llama3-70b.yaml --set cluster.fabric.oversubscription=4");
  command.callback([arguments] { compare_command(*arguments); });
}

CLI::Option* add_measurement_options(CLI::App& command, MeasurementArguments& arguments) {
  add_value(command, "--where", "COLUMN[!]=A,B", arguments.input.conditions,
            "Keep rows by a column's value; may be repeated")
      ->allow_extra_args(false);
  command.add_flag("--json", arguments.json, "Print the report as JSON");
  return command.add_option("FILE", arguments.input.files,
                            "Tables, nccl-tests logs, JSON from vLLM's or SGLang's benchmark, or folders");
}

void add_site_options(CLI::App& command, MeasurementArguments& arguments) {
  add_value(command, "--cluster", "NODE|FILE", arguments.input.cluster,
            "The hardware measured: a catalog node, or a YAML file");
  add_value(command, "--set", "COLUMN=VALUE", arguments.input.settings,
            "Describe a benchmarked service, as in tp=8; may be repeated")
      ->allow_extra_args(false);
  add_value(command, "--profile", "FILE", arguments.profile, "Lay this profile over the catalog first");
}

void add_validate(CLI::App& app, int& exit_status) {
  const auto arguments = std::make_shared<ValidateArguments>();
  CLI::App& command = *app.add_subcommand("validate", "Score the models against measurements");
  add_measurement_options(command, *arguments);
  add_site_options(command, *arguments);
  add_plugin_option(command, arguments->plugins);
  add_value(command, "--by", "COLUMN", arguments->by_columns,
            "Also give the errors by this column; may be repeated")
      ->allow_extra_args(false);
  CLI::Option* predictions = add_value(command, "--predictions", "X.csv", arguments->predictions,
                                       "Write the rows with a column 'predicted'");
  CLI::Option* tolerance = add_value(command, "--tolerance", "10%", arguments->tolerance,
                                     "Name what is slower by more than this, and exit 4");
  add_report_option(command, arguments->report);
  add_value(command, "--scenario", "LINE", arguments->scenario_line,
            "Print the scenario for the row on this line")
      ->excludes(predictions, tolerance, "--json", "--report");
  CLI::Option* experiments = command
                                 .add_flag("--experiments", arguments->experiments,
                                           "Reproduce the experiments on congestion that each FILE lists")
                                 ->excludes(predictions, tolerance, "--report", "--scenario", "--by",
                                            "--where", "--cluster", "--set");
  add_value(command, "--only", "NAME", arguments->only, "Run only this experiment; may be repeated")
      ->allow_extra_args(false)
      ->needs(experiments);
  command.footer("With no FILE it scores the published measurements that ship with Rackcast.\n\nExamples:\n"
                 "  rackcast validate gemm.csv --where gpu=h100-sxm5 --by dtype\n"
                 "  rackcast validate capture/ --tolerance 15%\n"
                 "  rackcast validate --experiments --only incast\n"
                 "  rackcast validate vllm.json --cluster dgx-h100 --set tp=8 --set precision=fp8");
  command.callback([arguments, &command, &exit_status] {
    if (arguments->experiments) {
      experiments_command(*arguments);
      return;
    }
    arguments->typed = typed_words(
        command, {"FILE", "--where", "--cluster", "--set", "--profile", "--plugin", "--by", "--tolerance"});
    exit_status = validate_command(*arguments) ? 0 : exit_outside_tolerance;
  });
}

void add_calibrate(CLI::App& app) {
  const auto arguments = std::make_shared<CalibrateArguments>();
  CLI::App& command = *app.add_subcommand("calibrate", "Fit a site's profile to its own measurements");
  add_measurement_options(command, *arguments)->required();
  add_site_options(command, *arguments);
  add_value(command, "-o,--output", "X.yaml", arguments->output, "The profile to write")->required();
  command.footer("Examples:\n  rackcast calibrate all_reduce.log capture/ -o site.yaml\n"
                 "  rackcast calibrate sglang.jsonl --cluster dgx-h200 -o site.yaml\n"
                 "  rackcast run train.yaml --set profile=site.yaml");
  command.callback([arguments] { calibrate_command(*arguments); });
}

void add_fit(CLI::App& app) {
  const auto arguments = std::make_shared<FitArguments>();
  CLI::App& command = *app.add_subcommand("fit", "Refit the catalog's own parameters (for developers)");
  add_measurement_options(command, *arguments)->required();
  add_value(command, "-o,--output", "FOLDER", arguments->output, "The folder to write SECTION.yaml into");
  add_value(command, "--cross-validate", "COLUMN", arguments->fold_columns,
            "Leave out each value of this column in turn; model+gpu leaves out each pair")
      ->allow_extra_args(false);
  command.add_flag("--from-scratch", arguments->options.from_scratch, "Start from the unfitted values");
  command
      .add_option("--sample", arguments->options.sample_size, "The most rows for each table, source and GPU")
      ->check(CLI::Range(1, 1'000'000));
  command.add_option("--rounds", arguments->options.rounds, "The most times that slopes are measured")
      ->check(CLI::Range(1, 100))
      ->capture_default_str();
  command.footer("Example:\n  rackcast fit measurements/ --cross-validate gpu -o models/catalog/data/fitted");
  command.callback([arguments] { fit_command(*arguments); });
}

void add_export(CLI::App& app) {
  const auto arguments = std::make_shared<ExportArguments>();
  CLI::App& command =
      *app.add_subcommand("export", "Write a scenario's cluster or job for another simulator");
  add_scenario_options(command, arguments->scenario);
  add_value(command, "--simgrid", "X.xml", arguments->simgrid, "The SimGrid platform to write");
  CLI::Option* chakra = add_value(command, "--chakra", "DIR", arguments->chakra,
                                  "The folder to write a job's Chakra traces in");
  add_value(command, "--job", "NAME", arguments->job, "The job, if there are several")->needs(chakra);
  command.footer("Example:\n  rackcast export scenarios/flows.yaml --simgrid cluster.xml");
  command.callback([arguments] { export_command(*arguments); });
}

void add_import(CLI::App& app) {
  const auto arguments = std::make_shared<ImportArguments>();
  CLI::App& command = *app.add_subcommand(
      "import", "Make a cluster of an operator's files, or a scenario of a training job's");
  command
      .add_option("FILE", arguments->files,
                  "The output of ibnetdiscover, nvidia-smi and others, or folders; or one Megatron-LM script "
                  "or log, torchtitan config or DeepSpeed config")
      ->required();
  add_value(command, "-o,--output", "X.yaml", arguments->output, "The cluster file or scenario to write");
  add_value(command, "--node", "NAME", arguments->node,
            "The catalog node to take what the files leave unsaid from");
  add_value(command, "--gpu", "NAME", arguments->gpu,
            "The catalog GPU, or a mapping that defines one, if the files name none that is known");
  add_value(command, "--nodes", "N", arguments->nodes, "The nodes that a job runs on")
      ->check(CLI::Range(1, 1 << 20));
  add_value(command, "--model", "NAME", arguments->model, "A job's model: a catalog name, or a config.json");
  add_value(command, "--seq-len", "N", arguments->seq_len, "The tokens in a job's sequences")
      ->check(CLI::Range(1, 1 << 26));
  add_value(command, "--define", "NAME=VALUE", arguments->defines,
            "Give a script's variable or a job's setting; may be repeated")
      ->allow_extra_args(false);
  command.add_flag("--json", arguments->json, "Print the report as JSON");
  command.footer("Examples:\n  rackcast import pretrain.sh --node dgx-h200 --nodes 16 -o job.yaml\n"
                 "  rackcast import ibnetdiscover.txt topo.txt -o cluster.yaml\n"
                 "  rackcast run train.yaml --set cluster=cluster.yaml");
  command.callback([arguments] { import_command(*arguments); });
}

void add_catalog(CLI::App& app) {
  const auto name = std::make_shared<std::string>();
  CLI::App& command = *app.add_subcommand("catalog", "List or show hardware, models and software");
  command.add_option("NAME", *name, "An entry, a section, or a Hugging Face config.json");
  command.footer("Example:\n  rackcast catalog h100-sxm5");
  command.callback([name] { catalog_command(*name); });
}

void add_init(CLI::App& app) {
  const auto file = std::make_shared<std::string>("scenario.yaml");
  CLI::App& command = *app.add_subcommand("init", "Write a commented scenario to start from");
  command.add_option("FILE,-o,--output", *file, "The scenario to write, or - to print it")
      ->capture_default_str();
  command.footer("Example:\n  rackcast init train.yaml\n  rackcast run train.yaml");
  command.callback([file] { init_command(*file); });
}

void add_references(CLI::App& app) {
  const auto plugins = std::make_shared<std::vector<std::string>>();
  CLI::App& keys = *app.add_subcommand("keys", "Print every scenario key, as Markdown");
  add_plugin_option(keys, *plugins);
  keys.footer("Example:\n  rackcast keys | less");
  keys.callback([plugins] {
    print(scenario::key_reference() + scenario::plugin_key_reference(load_plugins(*plugins, nullptr)));
  });
  app.add_subcommand("schema", "Print the JSON Schema of scenarios, for editors")
      ->footer("Example:\n  rackcast schema > rackcast.schema.json")
      ->callback([] { print(scenario::scenario_schema()); });
}

void add_completion(CLI::App& app) {
  const auto shell = std::make_shared<std::string>("bash");
  CLI::App& command = *app.add_subcommand("completion", "Print a script that completes commands and flags");
  command.add_option("SHELL", *shell, "The shell")->check(CLI::IsMember({"bash", "zsh", "fish"}));
  command.footer("Example:\n  source <(rackcast completion bash)");
  command.callback([shell, &app] {
    std::vector<CommandWords> commands;
    for (const CLI::App* each : std::as_const(app).get_subcommands({})) {
      CommandWords& words = commands.emplace_back(CommandWords{each->get_name()});
      for (const CLI::Option* option : each->get_options()) {
        std::ranges::copy(option->get_lnames(), std::back_inserter(words.flags));
      }
    }
    print(completion_script(*shell, commands));
  });
}

int dispatch(int argc, char** argv) {
  CLI::App app{"Rackcast simulates AI clusters, from SMs to the fabric.", "rackcast"};
  app.set_version_flag("--version", "rackcast " RACKCAST_VERSION);
  app.add_flag_callback(
      "--include-dir",
      [] {
        print(include_folder() + "\n");
        throw CLI::Success{};
      },
      "Print the folder of the headers that a plug-in is built with");
  app.require_subcommand(0, 1);
  int status = 0;
  add_init(app);
  add_run(app);
  add_compare(app);
  add_plan(app);
  add_sweep(app);
  add_validate(app, status);
  add_calibrate(app);
  add_fit(app);
  add_import(app);
  add_export(app);
  add_catalog(app);
  add_references(app);
  add_completion(app);
  app.footer("Example:\n  rackcast init\n  rackcast run scenario.yaml --report run.html\n\n"
             "rackcast COMMAND --help tells more of each.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : exit_bad_input;
  }
  if (app.get_subcommands().empty()) {
    print_error(app.help());
    return exit_bad_input;
  }
  return status;
}

/// Ctrl-C also reaches the programs that write a piped input or solve for SimGrid, so it may cause any error.
int fail(std::string_view message, int status) {
  const bool caused = interrupted() && status != exit_cannot_finish;
  print_error(caused ? stopped_message : message);
  print_error("\n");
  return caused ? exit_cannot_finish : status;
}

/// A library's destructor may need memory too, and an exception from one would abort the program.
void exit_when_memory_cannot_unwind() {
  static const std::terminate_handler usual = std::set_terminate([] {
    try {
      if (const std::exception_ptr cause = std::current_exception()) {
        std::rethrow_exception(cause);
      }
    } catch (const std::bad_alloc& failure) {
      std::_Exit(fail(explain(failure), exit_cannot_finish));
    } catch (...) {
      usual();
    }
    usual();
  });
}

} // namespace
} // namespace rackcast::cli

int main(int argc, char** argv) {
  using namespace rackcast::cli;
  // A closed pipe or a limit on file size then fails the write, which is reported.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  stop_on_interrupt();
  fit_heap_to_limit();
  exit_when_memory_cannot_unwind();
  try {
    const int status = dispatch(argc, argv);
    return interrupted() ? fail(stopped_message, exit_cannot_finish) : status;
  } catch (const rackcast::InputError& error) {
    return fail(error.what(), exit_bad_input);
  } catch (const rackcast::CannotFinish& error) {
    return fail(error.what(), exit_cannot_finish);
  } catch (const std::bad_alloc& failure) {
    return fail(rackcast::explain(failure), exit_cannot_finish);
  } catch (const std::exception& error) {
    print_error("a bug in Rackcast; please report it with the scenario: ");
    return fail(error.what(), exit_bug);
  }
}
