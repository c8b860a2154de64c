#include "tests/validation/cases.h"
#include "validation/acceptance/acceptance.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace rackcast::validation {
namespace {

using doctest::Contains;
using BandState = BandVerdict::State;

std::string gemms_on_eight_gpus() {
  std::string text = "gpu,m,n,k,time_us,host,device\n";
  for (int gpu = 0; gpu < 8; ++gpu) {
    for (const int size : {4096, 8192}) {
      text += fmt::format("h100-sxm5,{0},{0},{0},,node{1},{2}\n", size, gpu / 4, gpu % 4);
    }
  }
  return text;
}

/// Two operations in one node for each of `runs`, at four sizes under 1 MiB and three in each other band.
std::string sweeps_of(std::initializer_list<std::string_view> runs, std::string_view source = "site") {
  std::string text = "run,source,gpu,ranks,op,bytes,time_us\n";
  for (const std::string_view run : runs) {
    for (const std::string_view op : {"all_reduce", "all_gather"}) {
      for (std::int64_t bytes = 1 << 12; bytes <= 1 << 30; bytes *= 4) {
        text += fmt::format("{},{},h100-sxm5,8,{},{},\n", run, source.empty() ? run : source, op, bytes);
      }
    }
  }
  return text;
}

/// A table whose rows take `factor` times what the model predicts, and the verdict on it.
struct JudgedTable {
  template <class Factor>
  JudgedTable(std::string_view table, Factor factor, double tolerance = 0.1, const Node& profile = {})
      : files{measurements_in(table)} {
    measure_as_predicted(files.measurements.cases, Catalog{}, factor);
    verdict = judge(files, KnownErrors{profile}, Catalog{}, tolerance);
    write_verdict(record, verdict);
    CHECK(record.number("passed") == (verdict.findings.empty() ? 1 : 0));
  }

  SiteFiles files;
  Verdict verdict;
  Record record;
};

auto slowed_at(std::string_view op, double low, double high, double factor) {
  return [=](const Row& row) {
    return row.text("op") == op && row.get<double>("bytes") >= low && row.get<double>("bytes") < high ? factor
                                                                                                      : 1;
  };
}

/// One ring across two nodes of one GPU and one 400 Gb/s NIC each.
constexpr std::string_view two_nics =
    "gpu,gpus_per_node,nodes,ranks,nic_gbps,nics_per_node,op,bytes,time_us\n"
    "h100-sxm5,1,2,2,400,1,all_reduce,1000000000,20000\n";

/// The verdict on a table of one row with the time given, where the model predicts `predicted_us`.
CurveVerdict one_row_against(Measurements& loaded, double time_us, double predicted_us) {
  Case& row = loaded.cases.at(0);
  row.measured[0] = time_us;
  row.predicted = {predicted_us};
  return judge_curves(make_curves({&row}), KnownErrors{}, Catalog{}, 0.1).at(0);
}

TEST_CASE("GPUs within the tolerance are accepted") {
  const JudgedTable judged{gemms_on_eight_gpus(),
                           [](const Row& row) { return 1 + 0.02 * row.get<int>("device"); }};
  CHECK(judged.verdict.passed());
  CHECK(judged.record.number("units") == 8);
  CHECK(judged.record.text("checked.0").c_str() == Contains("8 against siblings"));
}

TEST_CASE("a GPU that matches the model but not its faster siblings is named") {
  const JudgedTable judged{gemms_on_eight_gpus(),
                           [](const Row& row) { return unit_name(row) == "node1 GPU 2" ? 1 : 0.8; }};
  REQUIRE(judged.record.size("failures") == 1);
  CHECK(judged.record.text("failures.0.message").c_str() ==
        Contains("node1 GPU 2 is slow: it takes 25% longer than its siblings"));
  CHECK(judged.record.text("failures.0.device") == "2");
  CHECK(judged.record.text("failures.0.next_command").c_str() == Contains("ssh node1 nvidia-smi"));
}

TEST_CASE("GPUs that are all slow alike fail against the model") {
  const JudgedTable judged{gemms_on_eight_gpus(), [](const Row&) { return 1.6; }};
  REQUIRE_FALSE(judged.verdict.passed());
  CHECK(std::ranges::none_of(judged.verdict.curves,
                             [](const CurveVerdict& each) { return each.slow_bands().empty(); }));
  CHECK(judged.record.number("failures.0.over_model") == near(0.6));
  CHECK(judged.record.number("failures.0.over_siblings") == 0);
}

TEST_CASE("a slow rail is traced to the host that its slow pairs share") {
  std::string text = "gpu,gpus_per_node,nodes,ranks,op,bytes,time_us,host,peer_host,rail\n";
  for (int pair = 0; pair < 8; ++pair) {
    text +=
        fmt::format("h100-sxm5,1,2,2,send_recv,268435456,,n{},n{},{}\n", pair % 4, (pair + 1) % 4, pair / 4);
  }
  const JudgedTable judged{
      text, [](const Row& row) {
        return row.text("rail") == "1" && (row.text("host") == "n2" || row.text("peer_host") == "n2") ? 2 : 1;
      }};
  REQUIRE_FALSE(judged.verdict.passed());
  for (const Record& failure : judged.record.items("failures")) {
    CHECK(failure.text("rail") == "1");
    CHECK(failure.text("suspect_host") == "n2");
  }
}

TEST_CASE("one slow operation fails by itself, in the band where it is slow") {
  const JudgedTable large{sweeps_of({"a"}), slowed_at("all_reduce", 0x1p26, 1e18, 1.5), 0.15};
  REQUIRE(large.verdict.findings.size() == 1);
  CHECK(large.verdict.findings[0].operation == "all_reduce");
  CHECK(large.verdict.findings[0].bands == std::vector{SizeBand::large});
  CHECK(large.verdict.findings[0].message().c_str() ==
        Contains("50% longer than the model (all_reduce, 64 MiB and up"));

  const JudgedTable small{sweeps_of({"a"}), slowed_at("all_gather", 0, 0x1p20, 10), 0.15};
  REQUIRE(small.verdict.findings.size() == 1);
  CHECK(small.verdict.findings[0].operation == "all_gather");
  CHECK(small.verdict.findings[0].bands == std::vector{SizeBand::small});
}

TEST_CASE("a spike at one size fails nothing") {
  CHECK(JudgedTable{sweeps_of({"a"}), slowed_at("all_reduce", 0x1p28, 0x1p29, 5)}.verdict.passed());
  CHECK(JudgedTable{sweeps_of({"a"}), slowed_at("all_reduce", 0x1p22, 0x1p23, 5)}.verdict.passed());
}

TEST_CASE("the model's limit is the tolerance plus its known error") {
  const Node profile =
      parse_yaml("known_errors:\n"
                 "  - {table: collectives, operation: all_reduce, gpu: h100-sxm5, ranks: 8,\n"
                 "     sizes: large, error: 0.6}\n",
                 {});
  const auto passes = [&profile](std::string_view op, double factor) {
    return JudgedTable{sweeps_of({"a"}), slowed_at(op, 0x1p26, 1e18, factor), 0.1, profile}.verdict.passed();
  };
  CHECK(passes("all_reduce", 1.69));
  CHECK_FALSE(passes("all_reduce", 1.71));
  CHECK_FALSE(passes("all_gather", 1.69));
  CHECK(message_of([] { KnownErrors{parse_yaml("known_errors: [{table: gemm}]", {})}; }) ==
        Contains("calibrate again"));
}

TEST_CASE("a profile's known errors are what its good node left, and replace the published ones") {
  const JudgedTable good{sweeps_of({"a"}), slowed_at("all_reduce", 0x1p20, 0x1p26, 1.08)};
  const KnownErrors known{with_known_errors({}, good.files.measurements.cases)};
  const Curve& reduce = good.verdict.curves.at(0).curve;
  CHECK(known.find(reduce, SizeBand::middle, false)->error == near(0.08));
  CHECK(known.find(reduce, SizeBand::small, false)->error == 0);
  CHECK(KnownErrors{}.find(reduce, SizeBand::small, false)->error > 0);
}

TEST_CASE("runs of one source are siblings, and those of different sources are not") {
  const auto faster_a = [](const Row& row) { return row.text("run") == "a" ? 0.8 : 1; };
  const JudgedTable alike{sweeps_of({"a", "b"}), faster_a};
  REQUIRE_FALSE(alike.verdict.passed());
  CHECK(alike.verdict.findings[0].over_siblings == near(0.25));
  CHECK(alike.verdict.curves.at(0).slow_bands().empty());
  CHECK(JudgedTable{sweeps_of({"a", "b"}, ""), faster_a}.verdict.passed());
}

TEST_CASE("a result near the wire's limit is healthy whatever the model says, and one beyond it is not") {
  // Each of two nodes must receive the whole 1 GB, which takes 20 ms at 50 GB/s.
  Measurements loaded = measurements_in(two_nics);
  const CurveVerdict full = one_row_against(loaded, 21'000, 5'000);
  CHECK(*full.bands.at(0).line_share == near(20.0 / 21));
  CHECK(full.bands.at(0).state == BandState::at_line_rate);
  CHECK(one_row_against(loaded, 23'000, 5'000).bands.at(0).state == BandState::slow);
  CHECK(one_row_against(loaded, 15'000, 15'000).bands.at(0).state == BandState::too_fast);
}

TEST_CASE("the wire's limit counts what must cross each node's NICs") {
  // Four nodes of eight GPUs, each node with 8 x 50 GB/s.
  const auto wiring = [](std::string_view op, std::string_view ranks_and_split = "32,") {
    Measurements loaded = measurements_in(
        fmt::format("gpu,gpus_per_node,nodes,nic_gbps,nics_per_node,op,ranks,split,bytes,time_us\n"
                    "h100-sxm5,8,4,400,8,{},{},1e9,1\n",
                    op, ranks_and_split));
    return *one_row_against(loaded, 1e6, 1e6).wiring;
  };
  CHECK(wiring("all_reduce").line_rate == near(400e9 / (2 * 3.0 / 4)));
  CHECK(wiring("all_reduce").fabric_limit == near(400e9));
  CHECK(wiring("all_gather").fabric_limit == near(400e9 / (24.0 / 32)));
  CHECK(wiring("all_to_all").line_rate == near(400e9 / (8 * 24.0 / 32)));
  CHECK(wiring("all_reduce", "4,MOD 8").line_rate == near(50e9 / (2 * 3.0 / 4)));
  CHECK_FALSE(wiring("all_reduce", "8,DIV 8").crosses_fabric);
}

TEST_CASE("assumed NICs that a run outpaces are no standard, and no fault") {
  Measurements loaded =
      measurements_in("gpu,gpus_per_node,nodes,ranks,op,bytes,time_us\nh100-sxm5,1,2,2,all_reduce,1e9,1\n");
  const CurveVerdict verdict = one_row_against(loaded, 10'000, 20'000);
  CHECK(verdict.bands.at(0).state == BandState::not_judged);
  CHECK(verdict.model_excuse.c_str() == Contains("--cluster"));
}

TEST_CASE("links that the model has not been checked on get a wider error, and a remark") {
  const auto on = [](std::string_view fabric) {
    return fmt::format("gpu,gpus_per_node,nodes,ranks,fabric,nic_gbps,nics_per_node,op,bytes,time_us\n"
                       "h100-sxm5,8,2,16,{},400,8,all_gather,1e7,\n",
                       fabric);
  };
  const JudgedTable efa{on("efa"), [](const Row&) { return 1; }};
  const JudgedTable infiniband{on("infiniband"), [](const Row&) { return 1; }};
  CHECK(efa.verdict.remarks.at(0).c_str() == Contains("not been checked on EFA"));
  CHECK(infiniband.verdict.remarks.empty());
  CHECK(efa.record.number("curves.0.bands.0.known_error") !=
        infiniband.record.number("curves.0.bands.0.known_error"));
}

TEST_CASE("a GPU's own power limit does not excuse it beside its siblings") {
  Measurements loaded = measurements_in("gpu,m,n,k,sustained,time_us,host,device,power_limit_w\n"
                                        "h100-sxm5,8192,8192,8192,1,2000,n0,0,700\n"
                                        "h100-sxm5,8192,8192,8192,1,3000,n0,1,300\n");
  predict(loaded.cases, Catalog{});
  const auto verdicts =
      judge_curves(make_curves({&loaded.cases.at(0), &loaded.cases.at(1)}), KnownErrors{}, Catalog{}, 0.1);
  CHECK(verdicts.at(1).bands.at(0).over_siblings.value_or(0) == near(0.5));
}

TEST_CASE("a kernel that is far faster than the GPU fails") {
  constexpr std::string_view table = "gpu,m,n,k,time_us\nh100-sxm5,4096,4096,4096,\n";
  CHECK(JudgedTable{table, [](const Row&) { return 0.8; }}.verdict.passed());
  CHECK(JudgedTable{table, [](const Row&) { return 0.01; }}.record.text("failures.0.kind") == "too_fast");
}

TEST_CASE("a capture's wrong values and failed cases fail the check") {
  const TemporaryFolder folder;
  folder.write("collectives.csv",
               "gpu,op,ranks,bytes,time_us,host,device,wrong\nh100-sxm5,all_reduce,8,1024,1,n0,,3\n");
  folder.write("skipped.csv", "table,host,device,case,status,reason\ngemm,n1,5,all,failed,no answer\n"
                              "gemm,n1,4,fp8,unsupported,too old\n");
  const SiteFiles files = read_site_files({{folder.path()}}, Catalog{}, 0.1);
  CHECK_FALSE(files.measurements.cases.at(0).graded);
  const Verdict verdict = judge(files, KnownErrors{}, Catalog{}, 0.1);
  REQUIRE(verdict.findings.size() == 2);
  CHECK(verdict.findings[0].message().c_str() == Contains("n0 got wrong values"));
  CHECK(verdict.findings[1].message().c_str() == Contains("n1 GPU 5 failed to run all: no answer"));
}

TEST_CASE("a check with nothing measured does not pass") {
  SiteFiles files{measurements_in(gemms_on_eight_gpus())};
  predict(files.measurements.cases, Catalog{});
  CHECK(message_of([&] { judge(files, KnownErrors{}, Catalog{}, 0.1); }) == Contains("nothing to judge"));
}

} // namespace
} // namespace rackcast::validation
