#include "models/formats/logs/nccl_tests.h"
#include "sim/io/text_file.h"
#include "tests/validation/cases.h"
#include "validation/fit/fit.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast::validation {
namespace {

using doctest::Contains;

/// Two hosts with two GPUs each.
std::string banner_of(std::string_view gpu) {
  std::string text = "# nThread 1 nGpus 1 minBytes 8 maxBytes 400000000\n# Using devices\n";
  for (int rank = 0; rank < 4; ++rank) {
    text += fmt::format("#  Rank {0} Group 0 Pid 7{0} on box{1} device {2} [0x0{2}] {3}\n", rank, rank / 2,
                        rank % 2, gpu);
  }
  return text + "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n";
}

/// 400 MB in 10 ms is 40 GB/s, and on four ranks a bus bandwidth of 1.5 times that.
constexpr std::string_view all_reduce_line =
    "400000000 100000000 float sum -1 10000 40.00 60.00 0 9000 44.44 66.67 0\n";

std::string described(const Row& row) {
  return fmt::format("{} {} {}x{}", row.text("gpu"), row.text("op"), row.text("nodes"),
                     row.text("gpus_per_node"));
}

TEST_CASE("a log's GPU is looked up by its driver's name") {
  for (const auto& [name, listed] :
       {std::pair{"NVIDIA RTX PRO 6000 Blackwell Server Edition", "rtx-pro-6000"},
        {"NVIDIA H200 NVL", "h200-nvl"}}) {
    CHECK(measurements_in(banner_of(name).append(all_reduce_line)).cases.at(0).row.text("gpu") == listed);
  }
}

TEST_CASE("a log gives its hardware from the banner, and its out-of-place times") {
  const Row row = measurements_in(banner_of("NVIDIA A100 80GB PCIe").append(all_reduce_line)).cases.at(0).row;
  CHECK(described(row) == "a100-pcie-80gb all_reduce 2x2");
  CHECK(unit_name(row) == "box0 with box1");
  CHECK(row.get<double>("time_us") == 10000);
  CHECK(row.position().line == 8);
}

TEST_CASE("a row with a figure that no run gives is broken, not timed") {
  for (const std::string_view figure : {"-60.00", "nan", "1e308"}) {
    const std::vector<formats::NcclTestsRun> runs = formats::parse_nccl_tests(fmt::format(
        "{}400 100 float sum -1 10 40.00 {} 0 10 40.00 60.00 0\n", banner_of("NVIDIA H200"), figure));
    CHECK(runs.at(0).timings.empty());
    CHECK(runs.at(0).broken_at == 8);
  }
}

TEST_CASE("a collective that is not named is told from its row") {
  for (const auto& [op, line] : std::vector<std::pair<std::string, std::string>>{
           {"all_gather", "400000000 25000000 float none -1 10000 40.00 30.00 0 10000 40.00 30.00 0"},
           {"reduce_scatter", "400000000 25000000 float sum -1 10000 40.00 30.00 0 10000 40.00 30.00 0"},
           {"all_to_all", "400000000 25000000 float none -1 10000 40.00 30.00 0 10000 40.00 30.00 N/A"},
           {"send_recv", "400000000 100000000 float sum -1 10000 40.00 40.00 N/A 10000 40.00 40.00 N/A"},
           {"broadcast", "400000000 100000000 float none 0 10000 40.00 40.00 0 10000 40.00 40.00 0"},
           {"reduce", "400000000 100000000 float sum 0 10000 40.00 40.00 0 10000 40.00 40.00 0"}}) {
    CHECK(measurements_in(banner_of("NVIDIA H200") + line).cases.at(0).row.text("op") == op);
  }
}

TEST_CASE("a row that a debug line cut in two is put together") {
  const auto runs = formats::parse_nccl_tests(
      banner_of("NVIDIA H200") + "400000000 100000000 float sum -1box0:70:70 [0] NCCL INFO Launch mode\n"
                                 "box1:72:72 [0] NCCL INFO Connected all rings\n"
                                 "  10000 40.00 60.00 0 9000 44.44 66.67 0\n");
  CHECK(runs.at(0).timings.at(0).time_us == 10000);
  CHECK_FALSE(runs[0].broken_at);
}

TEST_CASE("a row cut short is a fault, and no timing") {
  const Measurements loaded = measurements_in(banner_of("NVIDIA H200").append(all_reduce_line) +
                                              "800000000 200000000 float sum -1 20");
  CHECK(loaded.cases.size() == 1);
  CHECK(loaded.faults.at(0).c_str() == Contains("t.csv:9:1: this run stopped part of the way"));
}

TEST_CASE("a log with no banner, or an unknown GPU, needs the cluster to be named") {
  CHECK(message_of([] { measurements_in(all_reduce_line); }) == Contains("--cluster"));
  CHECK(message_of([] { measurements_in(banner_of("NVIDIA H100 XL").append(all_reduce_line)); }) ==
        Contains("no GPU 'NVIDIA H100 XL'"));
  CHECK(described(measurements_in(all_reduce_line, {.cluster = "dgx-a100"}).cases.at(0).row) ==
        "a100-sxm4-80gb all_reduce 1x4");
}

TEST_CASE("the cluster that is named replaces the usual one, but not the GPU") {
  const TemporaryFolder folder;
  const auto prediction = [&](std::string_view cluster) {
    Measurements loaded = measurements_in(banner_of("NVIDIA H100 80GB HBM3").append(all_reduce_line),
                                          {.cluster = folder.write("c.yaml", cluster)});
    predict(loaded.cases, Catalog{});
    return loaded.cases.at(0);
  };
  // Each node must send the other at least the 400 MB, which takes 128 ms through one NIC of 25 Gb/s.
  CHECK(prediction("cluster: {node: {base: dgx-h100, nics: 1, nic_rate: 25Gb/s}}").predicted.at(0) > 128'000);
  // Two GPUs in each node have two NICs of 100 Gb/s between them, or 25 GB/s.
  CHECK(prediction("node: {base: dgx-h100, nic_rate: 100Gb/s}").predicted.at(0) > 400e6 / 25e9 * 1e6);
  CHECK(std::ranges::none_of(prediction("node: dgx-h100").assumptions, [](const std::string& text) {
    return text.find("usual node") != std::string::npos;
  }));
  CHECK(prediction("node: dgx-a100").failure.c_str() == Contains("but --cluster has a100"));
}

TEST_CASE("small sizes are not graded where one thread drove several GPUs") {
  std::string log =
      banner_of("NVIDIA H200").append(all_reduce_line) + "8 2 float sum -1 40 0.00 0.00 0 40 0.00 0.00 0\n";
  CHECK(measurements_in(log).cases.at(1).graded);
  const Measurements serial = measurements_in(log.replace(log.find("nGpus 1"), 7, "nGpus 2"));
  CHECK(serial.cases.at(0).graded);
  CHECK_FALSE(serial.cases.at(1).graded);
}

TEST_CASE("no timing in a log with wrong values is fitted") {
  const std::string healthy = banner_of("NVIDIA H200").append(all_reduce_line);
  for (const std::string ending :
       {"# Out of bounds values : 2 FAILED\n", "8 2 float sum -1 20 0.00 0.00 0 20 0.00 0.00 2\n"}) {
    const Measurements loaded = measurements_in(fmt::format("{0}{0}{1}", healthy, ending));
    CHECK(loaded.faults.at(0).c_str() == Contains("t.csv:17:1: the collective FAILED"));
    CHECK(message_of([&] { fit_parameters(loaded.cases, Catalog{}, {}); }) == Contains("nothing to fit"));
  }
}

TEST_CASE("real logs give the rows that their index lists" * needs_shared()) {
  int logs = 0;
  for (const Row& sample : parse_table(read_text_file(shared_path("samples/INDEX.csv"), 1), "index").rows) {
    if (!sample.text("file").starts_with("nccl_tests/")) {
      continue;
    }
    ++logs;
    std::vector<formats::NcclTestsRun::Timing> timings;
    for (const formats::NcclTestsRun& run :
         formats::parse_nccl_tests(read_text_file(shared_path("samples") / sample.text("file"), 1))) {
      timings.insert(timings.end(), run.timings.begin(), run.timings.end());
    }
    CHECK(sample.text("expected") ==
          (timings.empty() ? "rows=0;last_size=;last_busbw="
                           : fmt::format("rows={};last_size={:.0f};last_busbw={:.2f}", timings.size(),
                                         timings.back().bytes, timings.back().bus_gb_per_s)));
  }
  CHECK(logs > 0);
}

TEST_CASE("real logs give their collective, hardware and faults" * needs_shared()) {
  struct Sample {
    std::string file;
    std::string last_row;
    std::size_t faults = 0;
    std::string cluster;
  };
  for (const Sample& sample :
       std::vector<Sample>{{"old_allgather_no_redop", "a100-sxm4-40gb all_gather 1x8"},
                           {"old_broadcast_root_only", "a100-sxm4-40gb broadcast 1x8"},
                           {"old_two_tests_failed", "v100-sxm3 all_reduce 1x12", 1},
                           {"new_five_tests_double", "h100-sxm5 send_recv 10x8"},
                           {"truncated_after_header", "h100-sxm5 all_to_all 2x1", 1},
                           {"mpirun_tag_inside_rows", "h100-sxm5 all_reduce 2x8"},
                           {"mpirun_tag_old_layout", "a100-sxm4-40gb all_reduce 2x8"},
                           {"srun_label_no_banner", "a100-sxm4-80gb all_reduce 2x8", 0, "dgx-a100"},
                           {"alltoall_zero_rows_na", "a100-sxm4-40gb all_to_all 2x8"},
                           {"crashed_no_rows", "", 1},
                           {"hashes_stripped_validation_off", "h100-sxm5 all_gather 2x8", 0, "dgx-h100"},
                           {"elided_banner_rank127", "gb200 all_reduce 32x4"},
                           {"corrupt_wrong_scientific", "", 1}}) {
    CAPTURE(sample.file);
    const Measurements loaded = load_measurements(
        {{shared_path("samples/nccl_tests/" + sample.file + ".log")}, {}, sample.cluster}, Catalog{});
    CHECK((loaded.cases.empty() ? "" : described(loaded.cases.back().row)) == sample.last_row);
    CHECK(loaded.faults.size() == sample.faults);
  }
}

} // namespace
} // namespace rackcast::validation
