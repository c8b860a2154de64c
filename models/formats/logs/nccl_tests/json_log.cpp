#include "models/formats/logs/json_part.h"
#include "models/formats/logs/nccl_tests/launch.h"
#include "models/formats/logs/nccl_tests/readers.h"
#include "sim/io/json_object.h"
#include "sim/io/strings.h"

#include <algorithm>
#include <simdjson.h>

namespace rackcast::formats::nccl_tests {
namespace {

void read_json_launch(const JsonPart& document, NcclTestsRun& run) {
  std::vector<std::string> arguments;
  for (const JsonPart& argument : document.items("/args")) {
    arguments.push_back(argument.text(""));
  }
  run.program = arguments.empty() ? "" : program_named(arguments.front());
  read_options(arguments, run.options);
  run.options.gpus_per_thread = document.index("/config/ngpus", run.options.gpus_per_thread);
  run.options.aggregated_calls =
      document.index("/config/aggregated_iterations", run.options.aggregated_calls);
  run.options.graph = document.index("/config/graph", run.options.graph ? 1 : 0) > 0;
  run.options.blocking = run.options.blocking || document.text("/config/blocking_collectives") == "true";
  for (const JsonPart& variable : document.items("/env")) {
    read_assignment(variable.text(""), run.environment);
  }
  std::erase_if(run.environment, [](const auto& variable) { return variable.second.empty(); });
  if (const int code = document.index("/nccl_version"); code > 0) {
    run.nccl_version = version_of_code(code);
  }
}

/// The file lists only the first GPU of each process. The others have the ranks and devices that follow.
void read_json_devices(const JsonPart& document, NcclTestsRun& run) {
  constexpr int most_per_process = 64;
  const int per_process = std::clamp(std::min(document.index("/config/nthreads", 1), most_per_process) *
                                         run.options.gpus_per_thread,
                                     1, most_per_process);
  const std::vector<JsonPart> devices = document.items("/config/devices");
  const bool lists_all = devices.size() > 1 && devices[1].index("/rank") == 1;
  for (const JsonPart& device : devices) {
    for (int gpu = 0; gpu < (lists_all ? 1 : per_process) && run.ranks.size() < largest_index; ++gpu) {
      run.ranks.push_back({device.index("/rank") + gpu, device.text("/hostname"),
                           device.index("/device") + gpu, gpu == 0 ? device.text("/device_hex") : "",
                           device.text("/device_info"), device.index("/group")});
    }
  }
}

void read_json_result(const JsonPart& result, int line, NcclTestsRun& run) {
  const std::optional<double> cpu_time = result.number("/out_of_place/cpu_time");
  const std::optional<double> wrong = result.number("/out_of_place/nwrong");
  const std::optional<double> wrong_in_place = result.number("/in_place/nwrong");
  const NcclTestsRun::Timing timing{
      .line = line,
      .bytes = result.number("/size").value_or(-1),
      .elements = result.number("/count").value_or(-1),
      .type = lower_case(trim(result.text("/type"))),
      .reduces = is_reduction(trim(result.text("/redop"))),
      .rooted = result.number("/root").value_or(-1) >= 0,
      .time_us = result.number("/out_of_place/time").value_or(cpu_time.value_or(0)),
      .algorithm_gb_per_s = result.number("/out_of_place/alg_bw").value_or(-1),
      .bus_gb_per_s = result.number("/out_of_place/bus_bw").value_or(-1),
      .checked_out_of_place_only = wrong && result.has("/in_place") && !wrong_in_place};
  run.options.cpu_time = run.options.cpu_time || cpu_time;
  if (wrong > 0 || wrong_in_place > 0) {
    run.wrong_at = run.wrong_at.value_or(line);
  }
  if (is_plausible(timing) && element_bytes(timing.type) > 0) {
    run.timings.push_back(timing);
  } else if (!run.broken_at) {
    run.broken_at = line;
    run.damage = result.has("/out_of_place/bus_bw")
                     ? "a result's size, count, type, time or bandwidth is not one that nccl-tests writes"
                     : "";
  }
}

/// `cursor` is at the document's start.
NcclTestsRun read_json_run(const JsonPart& document, LineCursor cursor) {
  NcclTestsRun run{cursor.line};
  read_json_launch(document, run);
  read_json_devices(document, run);
  for (const JsonPart& result : document.items("/results")) {
    read_json_result(result, cursor.pass("\"size\""), run);
  }
  if (document.text("/out_of_bounds/okay") == "false") {
    run.wrong_at = run.wrong_at.value_or(cursor.line);
  }
  // The first releases with JSON misspell the key.
  if (document.text("/average_bus_bandwidth/okay") == "false" ||
      document.text("/average_bus_bandwidith/okay") == "false") {
    run.too_slow_at = cursor.line;
  }
  // After a failure the program closes the file's brackets, but writes no summary.
  if (document.has("/start_time") && !document.has("/out_of_bounds")) {
    run.broken_at = run.broken_at.value_or(cursor.line);
  }
  return run;
}

/// A document that a killed program left open, closed after its last whole result.
std::string closed_after_results(std::string_view text) {
  std::size_t end = text.find('[', text.find("\"results\""));
  if (end == std::string_view::npos) {
    return "{}";
  }
  for (std::string_view rest = text.substr(++end); take_json_object(rest);) {
    end = text.size() - rest.size();
    if (const std::size_t next = rest.find_first_of("]{");
        next != std::string_view::npos && rest[next] == ']') {
      break;
    }
  }
  return std::string{text.substr(0, end)}.append("]}");
}

bool is_nccl_tests_json(std::string_view text) {
  return (holds(text, "\"nthreads\"") && holds(text, "\"ngpus\"")) ||
         (holds(text, "\"out_of_place\"") && holds(text, "\"bus_bw\"")) ||
         (holds(text, "\"start_time\"") && holds(text, "\"args\"") && holds(text, "_perf\""));
}

} // namespace

std::vector<NcclTestsRun> read_json(std::string_view text) {
  std::vector<NcclTestsRun> runs;
  simdjson::dom::parser parser;
  for (LineCursor cursor{is_nccl_tests_json(text) ? text : ""}; cursor.skip_to_object();) {
    std::string_view rest = cursor.rest;
    const std::optional<std::string_view> whole = take_json_object(rest);
    const std::string_view written = whole.value_or(cursor.rest);
    if (is_nccl_tests_json(written)) {
      const std::string document = whole ? std::string{written} : closed_after_results(written);
      simdjson::dom::element root;
      const bool parsed = parser.parse(document).get(root) == simdjson::SUCCESS;
      NcclTestsRun& run = runs.emplace_back(parsed ? read_json_run({root}, {written, cursor.line})
                                                   : NcclTestsRun{cursor.line});
      if (whole && !parsed) {
        run.damage = "this is not valid JSON";
      }
      if (!whole || !parsed) {
        run.broken_at = run.broken_at.value_or(run.timings.empty() ? run.line : run.timings.back().line);
      }
    }
    cursor.skip(written.size());
  }
  return runs;
}

} // namespace rackcast::formats::nccl_tests
