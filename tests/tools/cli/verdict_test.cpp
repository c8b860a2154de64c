#include "sim/io/strings.h"
#include "sim/io/table.h"
#include "tests/support/command.h"

#include <fmt/core.h>

namespace rackcast {
namespace {

using doctest::Contains;

/// What `validate --tolerance 15% --json` says of some files.
struct Acceptance {
  Acceptance(const TemporaryFolder& folder, const std::string& arguments, std::string_view tolerance = "15%")
      : outcome(run_rackcast(folder, fmt::format("validate {} --tolerance {} --json", arguments, tolerance))),
        result(parse_yaml(outcome.output.empty() ? "{}" : outcome.output, {})) {}

  [[nodiscard]] doctest::String text(const std::string& path) const {
    const Node* found = result.find("acceptance." + path);
    return found == nullptr ? "(absent)" : found->text().c_str();
  }
  [[nodiscard]] std::size_t count(const std::string& path) const {
    return result.nearest("acceptance." + path).items().size();
  }

  CommandOutcome outcome;
  Node result;
};

std::string ibstat_of(int ports, int gbps = 400) {
  std::string text;
  for (int port = 0; port < ports; ++port) {
    text +=
        fmt::format("CA 'mlx5_{}'\n\tCA type: MT4129\n\tNumber of ports: 1\n\tPort 1:\n\t\tState: Active\n"
                    "\t\tPhysical state: LinkUp\n\t\tRate: {}\n\t\tLink layer: InfiniBand\n",
                    port, gbps);
  }
  return text;
}

std::string perftest_at(double gbps) {
  return fmt::format(" RDMA_Write BW Test\n Mtu : 4096[B]\n Link type : IB\n"
                     " #bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]\n"
                     " 1048576 5000 {0:.2f} {0:.2f} 0.04\n",
                     gbps);
}

/// Copies among eight H100s, at `rate(row, column)` GB/s.
template <class RateOf>
std::string nvbandwidth_with(const RateOf& rate) {
  std::string text = "nvbandwidth Version: v0.4\n";
  std::string cells = "0 1 2 3 4 5 6 7\n";
  double sum = 0;
  for (int row = 0; row < 8; ++row) {
    text += fmt::format("Device {}: NVIDIA H100 80GB HBM3\n", row);
    cells += std::to_string(row);
    for (int column = 0; column < 8; ++column) {
      cells += row == column ? " N/A" : fmt::format(" {}.00", rate(row, column));
      sum += row == column ? 0 : rate(row, column);
    }
    cells += "\n";
  }
  return fmt::format(
      "{0}Running {1}.\nmemcpy CE GPU(row) -> GPU(column) bandwidth (GB/s)\n{2}SUM {1} {3:.2f}\n", text,
      "device_to_device_memcpy_read_ce", cells, sum);
}

constexpr std::string_view lost_gpu =
    "Jan  5 10:00:00 n7 kernel: NVRM: Xid (PCI:0000:3b:00): 79, pid=0, GPU has fallen off the bus.\n";

/// A run of nccl-tests on `hosts` of eight H100s, at one size.
std::string log_of(std::string_view program, std::initializer_list<std::string_view> hosts, double bytes,
                   double time_us, int groups = 1) {
  std::string text = fmt::format("# Collective test starting: {}_perf\n# Using devices\n", program);
  int rank = 0;
  for (const std::string_view host : hosts) {
    for (int gpu = 0; gpu < 8; ++gpu, ++rank) {
      text += fmt::format("#  Rank {} Group {} Pid 1 on {} device {} [0x{}0] NVIDIA H100 80GB HBM3\n", rank,
                          rank % groups, host, gpu, gpu + 1);
    }
  }
  const int ranks = rank / groups;
  const bool reduces = program == "all_reduce";
  const double rate = bytes / time_us / 1e3;
  const std::string half =
      fmt::format("{:.2f} {:.2f} {:.2f} 0", time_us, rate, rate * (reduces ? 2 : 1) * (ranks - 1) / ranks);
  return text + fmt::format("# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
                            "{0:.0f} {1:.0f} float {2} -1 {3} {3}\n# Out of bounds values : 0 OK\n"
                            "# Avg bus bandwidth    : 1\n",
                            bytes, bytes / 4 / (reduces ? 1 : ranks), reduces ? "sum" : "none", half);
}

constexpr double four_gib = 0x1p32;

/// What the model predicts for log_of() at 4 GiB, in microseconds.
double predicted_for(const TemporaryFolder& folder, std::string_view program,
                     std::initializer_list<std::string_view> hosts) {
  folder.write("probe.log", log_of(program, hosts, four_gib, 1e5));
  REQUIRE(run_rackcast(folder, "validate probe.log --cluster dgx-h100 --predictions probe.csv").status == 0);
  return parse_table(read_text_file(folder.path() / "probe.csv", 1), "").rows.at(0).get<double>("predicted");
}

TEST_CASE("one verdict covers a tree of folders, and names each fault's part") {
  const TemporaryFolder folder;
  std::filesystem::create_directories(folder.path() / "site/rack/deep");
  std::filesystem::create_directory_symlink(folder.path() / "site", folder.path() / "site/rack/loop");
  folder.write("site/ibstat", ibstat_of(8));
  folder.write("site/rack/bw.txt", perftest_at(390));
  folder.write("site/rack/copies.out", nvbandwidth_with([](int, int) { return 370; }));
  folder.write("site/notes.md", "Racked on Monday.\n");
  const Acceptance healthy{folder, "site --cluster dgx-h100"};
  CHECK(healthy.outcome.status == 0);
  CHECK(healthy.count("checked") == 3);
  CHECK(healthy.text("not_judged.0.what") == "site/notes.md");
  CHECK(run_rackcast(folder, "validate site --tolerance 15%").output.c_str() ==
        Contains("Found nothing wrong"));

  folder.write("site/ibstat", ibstat_of(7));
  folder.write("site/rack/deep/messages.1", lost_gpu);
  folder.write("site/rack/bw.txt", perftest_at(141));
  folder.write("site/rack/copies.out",
               nvbandwidth_with([](int row, int column) { return row == 3 || column == 3 ? 185 : 370; }));
  for (const std::string options : {"", " --cluster dgx-h100"}) {
    const Acceptance sick{folder, "site" + options};
    CHECK(sick.outcome.status == 4);
    REQUIRE(sick.count("failures") == 4);
    CHECK(sick.text("failures.0.evidence") == Contains("site/ibstat shows 7 compute ports"));
    CHECK(sick.text("failures.1.part") == "GPU 0000:3b:00 in n7");
    CHECK(sick.text("failures.1.next_command") == Contains("ssh n7 "));
    CHECK(sick.text("failures.2.evidence") == Contains("141 Gb/s"));
    CHECK(sick.text("failures.3.part") == "GPU 3 in site/rack/copies.out");
    CHECK(sick.text("failures.3.likely_cause") == Contains("NVLinks"));
  }
  const std::string imported = run_rackcast(folder, "import site/ibstat site/rack/deep site/rack/*.*").output;
  CHECK_FALSE(holds(imported, "nothing wrong"));
  for (const char* words : {"7 compute ports", "fallen off the bus", "141 Gb/s", "GPU 3 in"}) {
    CHECK(imported.c_str() == Contains(words));
  }
}

TEST_CASE("import says what it checked, and that it did not judge a collective's speed") {
  const TemporaryFolder folder;
  folder.write("ibstat.txt", ibstat_of(8));
  folder.write("slow.log", log_of("all_reduce", {"n0"}, four_gib, 1e6));
  const std::string output = run_rackcast(folder, "import ibstat.txt slow.log").output;
  CHECK(output.c_str() == Contains("Found nothing wrong in what was checked"));
  CHECK(output.c_str() == Contains("the ports of 1 host"));
  CHECK(output.c_str() == Contains("Not judged\n  - the speed of nccl-tests"));
}

TEST_CASE("hosts that are all short alike fail against the cluster that is named") {
  const TemporaryFolder folder;
  folder.write("half.txt", ibstat_of(4));
  folder.write("slow.txt", ibstat_of(8, 200));
  folder.write("bw.txt", perftest_at(195));
  for (const auto& [file, kind] :
       {std::pair{"half.txt", "missing_rail"}, {"slow.txt", "slow_link"}, {"bw.txt", "slow_port"}}) {
    CHECK(Acceptance{folder, file}.outcome.status == 0);
    CHECK(Acceptance{folder, file + std::string{" --cluster dgx-h100"}}.text("failures.0.kind") == kind);
  }
  folder.write("copies.txt", nvbandwidth_with([](int, int) { return 250; }));
  CHECK(Acceptance{folder, "copies.txt"}.count("failures") == 8);
}

TEST_CASE("one slow pair in nvbandwidth is named, and not its GPUs") {
  const TemporaryFolder folder;
  folder.write("c.txt",
               nvbandwidth_with([](int row, int column) { return row == 6 && column == 2 ? 50 : 370; }));
  const Acceptance verdict{folder, "c.txt"};
  REQUIRE(verdict.count("failures") == 1);
  CHECK(verdict.text("failures.0.part") == "GPU 2 with GPU 6 in c.txt");
}

TEST_CASE("a program's own Xid is a remark, and a kernel log counts beside other output") {
  const TemporaryFolder folder;
  folder.write("bug.log", "[ 10.5] NVRM: Xid (PCI:0000:3b:00): 31, pid=77, MMU Fault\n");
  const Acceptance bug{folder, "bug.log"};
  CHECK(bug.outcome.status == 0);
  CHECK(bug.text("remarks.0") == Contains("Xid 31"));
  folder.write("session.txt", ibstat_of(8) + std::string{lost_gpu});
  CHECK(Acceptance{folder, "session.txt"}.text("failures.0.kind") == "gpu_lost");
  CHECK(run_rackcast(folder, "import session.txt").output.c_str() == Contains("fallen off the bus"));
}

TEST_CASE("files that cannot be judged never pass by themselves, and a broken one fails the rest") {
  const TemporaryFolder folder;
  folder.write("notes.txt", "Racked on Monday.\n");
  folder.write("ibstat.txt", ibstat_of(8));
  folder.write("cut.txt", perftest_at(390) + " 2097152 5000 390.0\n");
  const Acceptance nothing{folder, "notes.txt"};
  CHECK(nothing.outcome.status == 2);
  CHECK(nothing.outcome.errors.c_str() == Contains("notes.txt: it is no table"));
  CHECK(Acceptance{folder, "notes.txt ibstat.txt"}.outcome.status == 0);
  CHECK(Acceptance{folder, "absent.txt ibstat.txt"}.outcome.status == 2);
  CHECK(Acceptance{folder, "cut.txt"}.outcome.errors.c_str() == Contains("cut.txt:6"));
  CHECK(Acceptance{folder, "cut.txt ibstat.txt"}.text("failures.0.kind") == "unreadable");
  folder.write("crash.log", std::string{lost_gpu} + '\0' + std::string{lost_gpu});
  CHECK(Acceptance{folder, "crash.log ibstat.txt"}.outcome.status == 4);
  folder.write("alone.csv", "gpu,op,ranks,bytes,time_us\nh100-sxm5,all_reduce,1,1e9,700\n");
  CHECK(Acceptance{folder, "alone.csv"}.outcome.errors.c_str() == Contains("one rank uses no link"));
  folder.write("topology.conf", "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\n");
  CHECK(Acceptance{folder, "topology.conf"}.outcome.errors.c_str() == Contains("how the fabric should be"));
}

TEST_CASE("one slow operation fails a log of several, and its name stays text in the next command") {
  const TemporaryFolder folder;
  const std::string log = log_of("all_gather", {"a;b"}, four_gib, predicted_for(folder, "all_gather", {"a"}));
  const double reduce_us = predicted_for(folder, "all_reduce", {"a"});
  folder.write("good.log", log + log_of("all_reduce", {"a;b"}, four_gib, reduce_us));
  folder.write("slow.log", log + log_of("all_reduce", {"a;b"}, four_gib, 3 * reduce_us));
  CHECK(Acceptance{folder, "good.log --cluster dgx-h100"}.outcome.status == 0);
  const Acceptance slow{folder, "slow.log --cluster dgx-h100"};
  REQUIRE(slow.count("failures") == 1);
  CHECK(slow.text("failures.0.message") == Contains("200% longer than the model (all_reduce, 64 MiB and up"));
  CHECK(slow.text("failures.0.next_command") == Contains("'a;b"));
}

TEST_CASE("a profile makes the tolerance count from the good node") {
  const TemporaryFolder folder;
  const double good_us = 0.9 * predicted_for(folder, "all_reduce", {"a"});
  for (const auto& [file, factor] : {std::pair{"good.log", 1.0}, {"fair.log", 1.03}, {"slow.log", 1.08}}) {
    folder.write(file, log_of("all_reduce", {"a"}, four_gib, factor * good_us));
  }
  REQUIRE(run_rackcast(folder, "calibrate good.log --cluster dgx-h100 -o site.yaml").status == 0);
  CHECK(Acceptance{folder, "slow.log --cluster dgx-h100", "5%"}.outcome.status == 0);
  CHECK(Acceptance{folder, "slow.log --cluster dgx-h100 --profile site.yaml", "5%"}.outcome.status == 4);
  CHECK(Acceptance{folder, "fair.log --cluster dgx-h100 --profile site.yaml", "5%"}.outcome.status == 0);
}

TEST_CASE("rails at line rate pass, and times that no wire allows fail") {
  const TemporaryFolder folder;
  // Each rail's two NICs exchange the whole buffer, which takes 85.9 ms at 50 GB/s.
  folder.write("rails.log", log_of("all_reduce", {"n0", "n1"}, four_gib, 88'000, 8));
  CHECK(Acceptance{folder, "rails.log --cluster dgx-h100"}.text("curves.0.bands.0.verdict") ==
        "at_line_rate");
  folder.write("launches.log", log_of("all_reduce", {"n0"}, four_gib, 40));
  const Acceptance launches{folder, "launches.log --cluster dgx-h100"};
  CHECK(launches.outcome.status == 4);
  CHECK(launches.text("failures.0.kind") == "too_fast");
}

TEST_CASE("trays of one rack with NVLink off between them are held to their NICs") {
  const TemporaryFolder folder;
  // 1 GB takes 20 ms at 400 Gb/s.
  for (const auto& [time_us, status] : {std::pair{21'000, 0}, {120'000, 4}}) {
    folder.write("rails.csv",
                 fmt::format("gpu,host,peer_host,rail,ranks,nodes,gpus_per_node,env,op,bytes,time_us\n"
                             "gb200,t1,t2,0,2,2,1,NCCL_MNNVL_ENABLE=0,send_recv,1e9,{}\n",
                             time_us));
    CHECK(Acceptance{folder, "rails.csv --cluster gb200-nvl72"}.outcome.status == status);
  }
}

TEST_CASE("a run whose smallest sizes show EFA is judged as one over EFA, and still fails if it is slow") {
  const TemporaryFolder folder;
  std::string stated = "gpu,op,ranks,nodes,fabric,bytes,time_us\n";
  for (std::int64_t bytes = 64; bytes <= 1 << 30; bytes *= 4) {
    stated += fmt::format("h100,all_reduce,16,2,efa,{},1\n", bytes);
  }
  folder.write("stated.csv", stated);
  REQUIRE(run_rackcast(folder, "validate stated.csv --predictions made.csv").status == 0);
  const Table made = parse_table(read_text_file(folder.path() / "made.csv", 1), "");
  for (const auto& [slowdown, status] : {std::pair{1.0, 0}, {2.0, 4}}) {
    std::string unstated = "gpu,op,ranks,nodes,bytes,time_us\n";
    for (const Row& row : made.rows) {
      const double factor = row.get<double>("bytes") >= 1 << 26 ? slowdown : 1;
      unstated += fmt::format("h100,all_reduce,16,2,{},{}\n", row.text("bytes"),
                              row.get<double>("predicted") * factor);
    }
    folder.write("run.csv", unstated);
    const Acceptance verdict{folder, "run.csv"};
    CHECK(verdict.outcome.status == status);
    CHECK(holds(verdict.outcome.output, "has the times of a run over EFA"));
    CHECK_FALSE(holds(Acceptance(folder, "run.csv --cluster dgx-h100").outcome.output, "over EFA"));
  }
}

TEST_CASE("an operation that nobody has published is judged loosely, and a remark says so") {
  const TemporaryFolder folder;

  folder.write("run.csv", "gpu,op,ranks,bytes,time_us\nh100-sxm5,scatter,8,4294967296,17500\n");
  CHECK(Acceptance{folder, "run.csv"}.text("remarks.0") == Contains("not been checked on scatter"));
}

TEST_CASE("a slow log over EFA is not judged until its NICs are described") {
  const TemporaryFolder folder;
  // Four NICs of 100 Gb/s move 4 GiB in 85.9 ms.
  folder.write("efa.log", "n0:1:1 [0] NCCL INFO NET/OFI Selected Provider is efa\n" +
                              log_of("all_reduce", {"n0", "n1"}, four_gib, 95'000));
  folder.write("cloud.yaml", "node: {base: dgx-h100, nics: 4, nic_rate: 100Gb/s}\nnodes: 2\n");
  CHECK(Acceptance{folder, "efa.log"}.outcome.errors.c_str() == Contains("over EFA"));
  CHECK(Acceptance{folder, "efa.log --cluster cloud.yaml"}.outcome.status == 0);
  CHECK(Acceptance{folder, "efa.log --cluster dgx-h100"}.outcome.status == 4);
}

TEST_CASE("a report may be written again into the folder that is checked") {
  const TemporaryFolder folder;
  folder.write("ibstat.txt", ibstat_of(8));
  for (int time = 0; time < 2; ++time) {
    CHECK(Acceptance{folder, ". --report page.html"}.outcome.status == 0);
  }
}

TEST_CASE("real logs of healthy clusters pass, and those of sick ones fail" * needs_shared()) {
  const TemporaryFolder folder;
  std::filesystem::create_directory_symlink(shared_path("samples"), folder.path() / "s");
  for (const char* file : {"nccl_tests/new_five_tests_double.log", "nccl_tests/mpirun_tag_inside_rows.log",
                           "nccl_tests/old_allgather_no_redop.log", "nccl_tests/elided_banner_rank127.log",
                           "nvbandwidth/h800_all_tests.txt", "ibstat/h100_ndr400_unused_eth_down.txt",
                           "xid_log/xid13_43_decode_iso.log"}) {
    INFO(std::string{file});
    CHECK(Acceptance{folder, fmt::format("s/{}", file)}.outcome.status == 0);
  }
  for (const char* file :
       {"perftest/write_bw_roce400_gdr_slow.txt", "xid_log/fallen_off_bus_without_xid.log",
        "iblinkinfo/hdr_one_switch_degraded.txt", "nccl_tests/truncated_after_header.log"}) {
    INFO(std::string{file});
    CHECK(Acceptance{folder, fmt::format("s/{}", file)}.outcome.status == 4);
  }
}

} // namespace
} // namespace rackcast
