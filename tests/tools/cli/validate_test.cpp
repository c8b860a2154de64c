#include "sim/io/table.h"
#include "sim/settings/yaml.h"
#include "tests/support/command.h"

#include <fmt/core.h>

namespace rackcast {
namespace {

/// A folder with `site.csv`: host copies on two GPUs, which take the given multiples of the model's time.
struct MeasuredSite {
  MeasuredSite(double first, double second) {
    folder.write("blank.csv", "gpu,kernel,bytes_moved,time_us\nh100-sxm5,h2d_pinned,1000000000,\n");
    REQUIRE(run_rackcast(folder, "validate blank.csv --predictions out.csv").status == 0);
    time_us = parse_table(read_text_file(folder.path() / "out.csv", 1), "out.csv")
                  .rows.at(0)
                  .get<double>("predicted");
    std::string table = "gpu,kernel,bytes_moved,time_us,host,device\n";
    for (int row = 0; row < 8; ++row) {
      table += fmt::format("h100-sxm5,h2d_pinned,1000000000,{},box,{}\n",
                           time_us * (row % 2 == 0 ? first : second), row % 2);
    }
    folder.write("site.csv", table);
  }

  [[nodiscard]] double number(const std::string& arguments, std::string_view path) const {
    const Node report = parse_yaml(run_rackcast(folder, arguments + " --json").output, {});
    REQUIRE(report.find(path) != nullptr);
    return Value<double>::read(*report.find(path), {});
  }

  TemporaryFolder folder;
  double time_us = 0;
};

TEST_CASE("validate exits 4 and names the GPU that is outside the tolerance") {
  const MeasuredSite site{1, 1.3};
  const CommandOutcome strict = run_rackcast(site.folder, "validate site.csv --tolerance 10%");
  CHECK(strict.status == 4);
  CHECK(strict.output.c_str() == doctest::Contains("box GPU 1 is slow"));
  CHECK(strict.output.find("GPU 0") == std::string::npos);
  CHECK(run_rackcast(site.folder, "validate site.csv --tolerance 0.35").status == 0);
  CHECK(run_rackcast(site.folder, "validate site.csv").status == 0);
}

TEST_CASE("a calibrated profile serves validate, and the scenario that it prints") {
  const MeasuredSite site{1.2, 1.2};
  CHECK(site.number("validate site.csv", "scores.0.graded.mean_error") == near(1 - 1 / 1.2));
  REQUIRE(run_rackcast(site.folder, "calibrate site.csv -o site.yaml").status == 0);
  CHECK(site.number("validate site.csv --profile site.yaml", "scores.0.graded.mean_error") < 0.01);
  site.folder.write("row.yaml",
                    run_rackcast(site.folder, "validate site.csv --profile site.yaml --scenario 2").output);
  CHECK(site.number("run row.yaml", "jobs.0.time_s") == near(1.2e-6 * site.time_us, 0.01));
}

TEST_CASE("calibrating on top of a profile keeps its other settings") {
  const MeasuredSite site{1.2, 1.2};
  site.folder.write("old.yaml", "version: 1\ngpus: {t4: {sms: 20}}\n");
  REQUIRE(run_rackcast(site.folder, "calibrate site.csv --profile old.yaml -o new.yaml").status == 0);
  const Node profile = load_yaml(site.folder.path() / "new.yaml");
  CHECK(profile.find("gpus.t4.sms") != nullptr);
  CHECK(profile.find("gpus.h100-sxm5") != nullptr);
}

TEST_CASE("fit writes a file for each section that its tables inform") {
  const MeasuredSite site{1.2, 1.2};
  REQUIRE(run_rackcast(site.folder, "fit site.csv --rounds 1 --cross-validate device -o .").status == 0);
  CHECK(site.number("validate site.csv --profile gpus.yaml", "scores.0.graded.mean_error") < 0.02);
  CHECK_FALSE(std::filesystem::exists(site.folder.path() / "frameworks.yaml"));
}

TEST_CASE("a log with wrong values fails the check, and calibrates nothing") {
  const TemporaryFolder folder;
  folder.write("bad.log", "1024 256 float sum -1 20.0 0.05 0.09 256 20.0 0.05 0.09 256\n");
  CHECK(run_rackcast(folder, "validate bad.log --tolerance 50%").status == 4);
  CHECK(run_rackcast(folder, "calibrate bad.log -o site.yaml").status == 2);
  CHECK_FALSE(std::filesystem::exists(folder.path() / "site.yaml"));
}

TEST_CASE("a serving benchmark's result is imported, judged and calibrated to") {
  const TemporaryFolder folder;
  const auto result = [](int completed) {
    return fmt::format(
        R"({{"backend": "vllm", "model_id": "Qwen/Qwen3-0.6B-FP8", "num_prompts": 2, "completed": {},)"
        R"( "total_input_tokens": 20, "total_output_tokens": 8, "output_throughput": 2,)"
        R"( "mean_ttft_ms": 1000, "mean_tpot_ms": 1000}})",
        completed);
  };
  folder.write("slow.json", result(2));
  folder.write("failed.json", result(1));
  const auto says = [&folder](const std::string& command, int status, const char* words) {
    const CommandOutcome outcome = run_rackcast(folder, command);
    CHECK(outcome.status == status);
    CHECK((outcome.output + outcome.errors).c_str() == doctest::Contains(words));
  };
  const std::string service = " --cluster dgx-h100 --set tp=1";
  says("import failed.json", 0, "failed.json:1: 1 of 2 requests failed");
  says("validate slow.json --tolerance 15%", 2, "GPU or tensor parallelism");
  says("validate slow.json --tolerance 15%" + service, 4, "slow.json:1 is slow");
  says("validate failed.json --tolerance 15% --json" + service, 4, "requests_failed");
  says("calibrate slow.json -o site.yaml" + service, 0, "Stage serving");
}

TEST_CASE("validate refuses bad options with their remedy") {
  const MeasuredSite site{1, 1};
  for (const auto& [options, message] : {std::pair{"--tolerance 10", "write 10% or 0.1"},
                                         {"--by hots", "did you mean 'host'?"},
                                         {"--scenario 1", "no row begins on line 1"},
                                         {"--cluster dgx-h10", "did you mean 'dgx-h100'?"}}) {
    const CommandOutcome outcome = run_rackcast(site.folder, fmt::format("validate site.csv {}", options));
    CHECK(outcome.status == 2);
    CHECK(outcome.errors.c_str() == doctest::Contains(message));
  }
}

} // namespace
} // namespace rackcast
