#include "models/formats/logs/nccl_tests.h"
#include "sim/io/strings.h"
#include "sim/random.h"
#include "tests/validation/cases.h"

#include <fmt/core.h>

#include <array>
#include <functional>

namespace rackcast::validation {
namespace {

using doctest::Contains;
using formats::NcclTestsRun;

constexpr std::string_view usual_columns =
    "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n";

/// The banner of `hosts` hosts with `gpus` H100s each.
std::string devices_banner(int hosts, int gpus, const std::function<int(int)>& group_of = {},
                           std::string_view settings = "") {
  std::string text = fmt::format("# nThread 1 nGpus 1 {}\n# Using devices\n", settings);
  for (int rank = 0; rank < hosts * gpus; ++rank) {
    text +=
        fmt::format("#  Rank {0} Group {1} Pid 7{0} on box{2} device {3} [0x{3}0] NVIDIA H100 80GB HBM3\n",
                    rank, group_of ? group_of(rank) : 0, rank / gpus, rank % gpus);
  }
  return text;
}

/// An all-reduce's row at 41.27 GB/s.
std::string row_of_size(std::int64_t bytes, int ranks) {
  const std::string half = fmt::format("{:.2f} 41.27 {:.2f} 0", static_cast<double>(bytes) / 41.27e3,
                                       41.27 * 2 * (ranks - 1) / ranks);
  return fmt::format("{} {} float sum -1 {} {}\n", bytes, bytes / 4, half, half);
}

/// A whole run on two hosts of two GPUs, at 1 MB and at 1 GB.
std::string whole_run(std::string_view settings = "") {
  return fmt::format("{}{}{}{}# Out of bounds values : 0 OK\n# Avg bus bandwidth : 61.9\n",
                     devices_banner(2, 2, {}, settings), usual_columns, row_of_size(1'000'000, 4),
                     row_of_size(1'000'000'000, 4));
}

std::vector<std::string> column_by_run(const std::string& log, std::string_view column) {
  std::vector<std::string> cells;
  std::string run;
  for (const Case& each : measurements_in(log).cases) {
    if (each.row.text("run") != run) {
      run = each.row.text("run");
      cells.emplace_back(each.row.text(column));
    }
  }
  return cells;
}

TEST_CASE("a log's rows name all of their hosts, and their run") {
  const std::string log = devices_banner(3, 2) + row_of_size(1'000'000, 6) + whole_run();
  CHECK(column_by_run(log, "hosts") == std::vector<std::string>{"box0 box1 box2", "box0 box1"});
}

TEST_CASE("NCCL's variables are taken from each form of a launch") {
  for (const auto& [lines, expected] : std::vector<std::pair<std::string, std::string>>{
           {"$ NCCL_ALGO=Ring ./build/all_reduce_perf -b 8", "NCCL_ALGO=Ring"},
           {"# mpirun -x NCCL_PROTO=LL,LL128 \\\n  -x PATH -x NCCL_DEBUG \\\n  all_reduce_perf",
            "NCCL_PROTO=LL,LL128"},
           {"srun --export=ALL,NCCL_ALGO=Tree,NCCL_CROSS_NIC=1 all_reduce_perf",
            "NCCL_ALGO=Tree;NCCL_CROSS_NIC=1"},
           {"mpiexec -genv NCCL_ALGO Ring --env NCCL_PROTO=LL all_reduce_perf",
            "NCCL_ALGO=Ring;NCCL_PROTO=LL"},
           {"srun bash -c 'NCCL_ALGO=Ring all_reduce_perf -b 8'", "NCCL_ALGO=Ring"},
           {"[me@login ~]$ export NCCL_ALGO=Ring; export NCCL_PROTO=LL", "NCCL_ALGO=Ring;NCCL_PROTO=LL"},
           {"export NCCL_ALGO=\"ring;allreduce:tree\"", "NCCL_ALGO=ring;allreduce:tree"},
           {"0: NCCL_ALGO=ring;allreduce:tree", "NCCL_ALGO=ring;allreduce:tree"},
           {"NCCL_IB_HCA==mlx5_0:1", "NCCL_IB_HCA==mlx5_0:1"},
           {"box0:7:7 [0] NCCL INFO NCCL_NVLS_ENABLE set by environment to 0.", "NCCL_NVLS_ENABLE=0"},
           {"export NCCL_ALGO=Ring\nunset NCCL_ALGO", ""},
           {"export NCCL_ALGO=Ring\nmpirun -x NCCL_ALGO=$CHOICE all_reduce_perf", ""},
           {"# export NCCL_ALGO=Ring", ""},
           {"box0:7:7 [0] init.cc:1 NCCL WARN No multicast; NCCL_NVLS_ENABLE=0 turns it off", ""},
           {"If it hangs, try NCCL_P2P_DISABLE=1", ""}}) {
    CAPTURE(lines);
    CHECK(column_by_run(lines + "\n" + whole_run(), "env").at(0) == expected);
  }
}

TEST_CASE("an export holds for later runs, a command's variable for its own, and NCCL has the last word") {
  std::string reported = whole_run();
  reported.insert(reported.find("# size"),
                  "box1:7:7 [0] NCCL INFO NCCL_PROTO set by environment to Simple\n");
  const std::string log = "export NCCL_PROTO=LL\n+ NCCL_ALGO=Tree\n+ all_reduce_perf -b 8\n" + whole_run() +
                          reported + whole_run();
  CHECK(column_by_run(log, "env") ==
        std::vector<std::string>{"NCCL_ALGO=Tree;NCCL_PROTO=LL", "NCCL_PROTO=Simple", "NCCL_PROTO=LL"});
}

TEST_CASE("a row reads the same whatever comes between its pieces") {
  // A launcher's label, or a debug line and then the label again. Some hosts' names begin with digits.
  constexpr std::array<std::string_view, 8> labels{
      "", "[0] ", "0: ", " 0: ", "[1,0]<stdout>:", "[default0]:", "x3005 0: ", "2026-01-02T03:04:05Z "};
  constexpr std::array<std::string_view, 4> intruders{"", "box1:72:72 [0] NCCL INFO Ring 00 : 3 1 2 0 4\n",
                                                      "3f2a9c:7:7 [1] NCCL INFO Connected all rings\n",
                                                      "NCCL version 2.27.5+cuda12.8\n"};
  struct Layout {
    std::string_view header;
    std::vector<std::string_view> pieces;
    bool rooted = false;
  };
  const std::array layouts{
      Layout{usual_columns, {"4000 1000 float sum -1", " 12.50 0.32 0.48 0", " 11.00 0.36 0.55 0"}},
      Layout{usual_columns, {"4000 1000 float sum 0", " 12.50 0.32 0.32 N/A", " 11.00 0.36 0.36 N/A"}, true},
      Layout{"# size count type redop time algbw busbw error time algbw busbw error\n",
             {"4000 1000 float sum", " 12.50 0.32 0.48 2e-07", " 11.00 0.36 0.55 0e+00"}},
      Layout{"# size count type redop root time algbw busbw #wrong i_min i_max i_p99 i_cv% time algbw busbw "
             "#wrong "
             "i_min i_max i_p99 i_cv% timestamp\n",
             {"4000 1000 float sum -1", " 12.50 0.32 0.48 0", " 12.00 14.00 14.00 3.10", " 11.00 0.36 0.55 0",
              " 10.00 12.00 12.00 2.20", " 2026-01-02 03:04:05"}}};
  Random random{1, "pieces"};
  const auto one_of = [&random](const auto& all) { return all[random.below(all.size())]; };
  for (int trial = 0; trial < 300; ++trial) {
    const std::string_view label = one_of(labels);
    const Layout layout = one_of(layouts);
    std::string log = fmt::format("{0}{1}{0}    ", label, layout.header);
    for (const std::string_view piece : layout.pieces) {
      log += fmt::format("{}{}{}", piece, one_of(intruders), label);
    }
    CAPTURE(log);
    const std::vector<NcclTestsRun> runs = formats::parse_nccl_tests(log);
    REQUIRE(runs.at(0).timings.size() == 1);
    const NcclTestsRun::Timing& timing = runs[0].timings[0];
    CHECK((timing.time_us == 12.5 && timing.algorithm_gb_per_s == 0.32 && timing.reduces));
    CHECK((timing.rooted == layout.rooted && !runs[0].wrong_at && !runs[0].broken_at));
  }
}

TEST_CASE("the CPU's time gives way to size over bandwidth") {
  const std::string rows = "8 2 float sum -1 4.10 0.00 0.00 0 4.10 0.00 0.00 0\n"
                           "400000000 100000000 float sum -1 4.10 40.00 60.00 0 4.10 40.00 60.00 0\n";
  for (const std::string_view header :
       {"# size count type redop root cputime algbw busbw #wrong cputime algbw busbw #wrong\n", ""}) {
    const Measurements loaded = measurements_in(devices_banner(2, 2).append(header) + rows);
    REQUIRE(loaded.cases.size() == 1);
    CHECK(loaded.cases[0].measured[0] == 400e6 / 40e9 * 1e6);
    CHECK(loaded.tables[0].notes.at(0).c_str() == Contains("too few digits in 1 row"));
  }
}

TEST_CASE("the first releases' milliseconds are read") {
  const auto runs = formats::parse_nccl_tests("#   Rank 0 on box device 0 [0x06] Tesla V100-SXM2-16GB\n"
                                              "# bytes N type root time algbw busbw res\n"
                                              "40000000 10000000 float 0 2.000 20.00 20.00 0e+00\n");
  CHECK(runs.at(0).ranks.size() == 1);
  CHECK(runs[0].timings.at(0).time_us == 2000);
}

TEST_CASE("an option that changes what is timed leaves those rows ungraded") {
  struct Form {
    std::string command;
    std::string settings;
    bool small;
    bool large;
  };
  for (const Form& form : std::vector<Form>{{"all_reduce_perf -R 1 -a 3 -c 0", "graph: 4", true, true},
                                            {"mpirun -R 2 all_reduce_perf -b 8", "", true, true},
                                            {"", "agg iters: 8", false, true},
                                            {"", "\n# Blocking Enabled: wait and barrier", false, true},
                                            {"", "unalign: 1", false, false},
                                            {"all_reduce_perf --local_register=2", "", false, false},
                                            {"all_reduce_perf -D1", "", false, false}}) {
    CAPTURE(form.command + form.settings);
    const Measurements loaded = measurements_in(form.command + "\n" + whole_run(form.settings));
    CHECK(loaded.cases.at(0).graded == form.small);
    CHECK(loaded.cases.at(1).graded == form.large);
  }
}

TEST_CASE("each program is read as its collective, or left ungraded with the cause") {
  const auto row_from = [](std::string_view launch) {
    return measurements_in(
               fmt::format("{}\n{}400000000 25000000 float none 0 10000 40.00 30.00 0 10000 40.00 30.00 0\n",
                           launch, devices_banner(2, 2)))
        .cases.at(0)
        .row;
  };
  for (const auto& [launch, op, cause] : std::vector<std::array<std::string, 3>>{
           {"scatter_perf", "scatter", ""},
           {"cd /data/nccl_perf; gather_perf.exe", "gather", ""},
           {"", "gather", "gather from a scatter"},
           {"hypercube_perf", "all_gather", "its own sends"},
           {"alltoallv_perf", "all_to_all", "another amount"},
           {"NCCL_TESTS_ALLTOALLV_SPREAD=0.0 alltoallv_perf", "all_to_all", ""}}) {
    const Row row = row_from(launch);
    CHECK(row.text("op") == op);
    CHECK(row.get<bool>("graded") == cause.empty());
    CHECK(holds(row.text("ungraded_because"), cause));
  }
}

TEST_CASE("a timeout, a sweep cut between rows and a missed minimum are each a fault of their own") {
  const auto faults = [](std::string_view ending) {
    return measurements_in(devices_banner(2, 2, {}, "minBytes 1000000 maxBytes 2000000 step: 2(factor)") +
                           row_of_size(1'000'000, 4).append(ending))
        .faults;
  };
  CHECK(faults("").at(0).c_str() == Contains("stopped part of the way"));
  CHECK(faults(row_of_size(2'000'000, 4)).empty());
  CHECK(faults(row_of_size(2'000'000, 4) + "box1: Test timeout (30s) common.cu:300\n").size() == 1);
  CHECK(faults("# Out of bounds values : 0 OK\n# Avg bus bandwidth : 61.9 FAILED\n").at(0).c_str() ==
        Contains("NCCL_TESTS_MIN_BW"));
}

TEST_CASE("groups are stated as they ran") {
  const auto stated = [](const std::string& log, const std::string& cluster = "") {
    const Row row = measurements_in(log, {.cluster = cluster}).cases.at(0).row;
    return fmt::format("{}x{}: {} of {} by {}; rails {}; rail {}", row.text("nodes"),
                       row.text("gpus_per_node"), row.text("groups"), row.text("ranks"), row.text("split"),
                       row.text("rails"), row.text("rail"));
  };
  const std::string by_rail =
      devices_banner(2, 4, [](int rank) { return rank % 4; }) + row_of_size(1'000'000, 2);
  CHECK(stated(by_rail) == "2x4: 4 of 2 by MOD 4; rails 0 1 2 3; rail ");
  CHECK(stated("all_reduce_perf -a 0\n" + by_rail) == "2x4: 4 of 2 by MOD 4; rails 0 1 2 3; rail 0");
  CHECK(stated(devices_banner(2, 4, [](int rank) { return rank | 3; }) + row_of_size(1'000'000, 4)) ==
        "2x4: 2 of 4 by DIV 4; rails ; rail ");
  CHECK(stated(devices_banner(2, 4, [](int rank) { return rank & 2; }) + row_of_size(1'000'000, 4)) ==
        "2x4: 2 of 4 by AND 0x2; rails ; rail ");
  // Ranks dealt out to the nodes in turn: the even ones are one node.
  std::string dealt;
  for (int rank = 0; rank < 4; ++rank) {
    dealt += fmt::format("# Rank {0} Group {1} Pid 7 on box{1} device {2} [0x{2}] NVIDIA H200\n", rank,
                         rank % 2, rank / 2);
  }
  CHECK(stated(dealt + row_of_size(1'000'000, 2)) == "2x2: 2 of 2 by DIV 2; rails ; rail ");
  for (const std::string variable : {"NCCL_TESTS_SPLIT=\"MOD 8\"", "NCCL_TESTS_SPLIT_MASK=0x7"}) {
    CHECK(stated(variable + " all_reduce_perf\n" + row_of_size(1'000'000, 4), "dgx-h100")
              .starts_with("4x8: 8 of 4"));
  }
}

TEST_CASE("a run with more ranks on one host than on another is refused") {
  std::string log = devices_banner(2, 2) + row_of_size(1'000'000, 4);
  log.replace(log.find("box1 device 0"), 13, "box0 device 2");
  CHECK(message_of([&] { measurements_in(log); }) == Contains("3 ranks on box0 but 1 on box1"));
}

TEST_CASE("groups on rails cross the fabric, all at once") {
  const TemporaryFolder folder;
  const auto seconds = [&](int nics) {
    const std::string cluster = fmt::format("node: {{base: dgx-h100, nics: {}, nic_rate: 10Gb/s}}", nics);
    Measurements loaded = measurements_in(devices_banner(2, 8, [](int rank) { return rank % 8; }) +
                                              row_of_size(1'000'000'000, 2),
                                          {.cluster = folder.write("c.yaml", cluster)});
    return simulate_case(loaded.cases.at(0), Catalog{})[0] / 1e6;
  };
  // Each of a pair sends the other 1 GB, which takes a NIC of 1.25 GB/s 0.8 s. Two groups share each of 4
  // NICs.
  const double own_nics = seconds(8);
  CHECK((own_nics > 0.8 && own_nics < 1.6));
  CHECK(seconds(4) > 1.6);
}

/// What -J writes for two processes with two GPUs each.
constexpr std::string_view json_start =
    R"({"version":3,"start_time":"2026-01-02 03:04:05","args":["build\/reduce_perf","-g","2"],)"
    R"("env":["HOME=\/root","NCCL_ALGO=ring;allreduce:tree"],"nccl_version":22705,"config":{"nthreads":1,"ngpus":2,)"
    R"("devices":[{"rank":0,"group":0,"hostname":"box0","device":0,"device_hex":"0000:19:00","device_info":"NVIDIA H200"},)"
    R"({"rank":2,"group":0,"hostname":"box1","device":0,"device_hex":"0000:19:00","device_info":"NVIDIA H200"}]},)"
    R"("results":[{"size":400000000,"count":100000000,"type":"float","redop":"sum","root":"     0",)"
    R"("out_of_place":{"cpu_time":4.1,"alg_bw":40.0,"bus_bw":40.0,"nwrong":0.0},)"
    R"("in_place":{"cpu_time":4.1,"alg_bw":40.0,"bus_bw":40.0,"nwrong":0.0}})";

TEST_CASE("nccl-tests' JSON gives what its text does") {
  const Measurements loaded =
      measurements_in(fmt::format(R"({}],"out_of_bounds":{{"count":0,"okay":"true"}}}})", json_start));
  CHECK(loaded.faults.empty());
  for (const auto& [column, cell] : {std::pair{"op", "reduce"},
                                     {"gpu", "h200-sxm"},
                                     {"ranks", "4"},
                                     {"hosts", "box0 box1"},
                                     {"nccl_version", "2.27.5"},
                                     {"env", "NCCL_ALGO=ring;allreduce:tree"},
                                     {"time_us", "10000"}}) {
    CHECK(loaded.cases.at(0).row.text(column) == cell);
  }
}

TEST_CASE("JSON of a run that failed, crashed or was killed is a fault") {
  const auto loaded = [](std::string_view ending) {
    return measurements_in(std::string{json_start}.append(ending));
  };
  CHECK(loaded(R"(],"out_of_bounds":{"count":1,"okay":"false"}})").faults.at(0).c_str() ==
        Contains("wrong values"));
  CHECK(loaded(",]}").faults.at(0).c_str() == Contains("not valid JSON"));
  for (const std::string_view ending : {"]}", R"(,{"size":800000000}]})", R"(,{"size":8000)"}) {
    CHECK(loaded(ending).cases.size() == 1);
    CHECK(loaded(ending).faults.at(0).c_str() == Contains("stopped part of the way"));
  }
}

} // namespace
} // namespace rackcast::validation
