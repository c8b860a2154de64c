#include "core/errors.h"
#include "core/suites.h"
#include "tests/capture/fake_rig.h"

#include <atomic>
#include <condition_variable>
#include <doctest/doctest.h>
#include <future>
#include <thread>

namespace rackcast::capture {
namespace {

/// Stands in for MPI, with a thread for each process.
struct Meeting {
  explicit Meeting(int processes) : parts(processes) {}

  std::string all_gather(int process, const std::string& bytes) {
    std::unique_lock lock{mutex};
    parts[process] = bytes;
    const auto round = arrivals++ / parts.size();
    if (arrivals % parts.size() == 0) {
      whole = join(parts, "");
      finished.notify_all();
    }
    finished.wait(lock, [&] { return arrivals / parts.size() > round; });
    return whole;
  }

  std::mutex mutex;
  std::condition_variable finished;
  std::vector<std::string> parts;
  std::string whole;
  std::size_t arrivals = 0;
};

struct Attendee final : LoneProcess {
  Attendee(Meeting& shared, int own) : meeting{shared}, index{own} {}
  [[nodiscard]] int process() const override { return index; }
  std::string all_gather(const std::string& bytes) override { return meeting.all_gather(index, bytes); }
  Meeting& meeting;
  int index;
};

/// Returns each process's exit status. `capture` is the leading one's; the others must stay silent.
std::vector<int> run_together(Capture& capture, std::vector<FakeRig>& rigs, const std::string& flags) {
  Meeting meeting{static_cast<int>(rigs.size())};
  std::vector<Capture> others(rigs.size());
  std::vector<std::future<int>> running(rigs.size());
  for (std::size_t i = 0; i < rigs.size(); ++i) {
    running[i] = std::async(std::launch::async, [&, i] {
      return (i == 0 ? capture : others[i]).run(rigs[i], flags, Attendee{meeting, static_cast<int>(i)});
    });
  }
  std::vector<int> statuses(rigs.size());
  for (std::size_t i = 0; i < rigs.size(); ++i) {
    statuses[i] = running[i].get();
    CHECK(others[i].out.str().empty());
    CHECK(std::filesystem::is_empty(others[i].folder.path()));
  }
  return statuses;
}

/// Two processes in each of two hosts, and each sees both of its host's GPUs.
std::vector<FakeRig> two_hosts() {
  const FakeRig a{{fake_gpu("a", 0), fake_gpu("a", 1)}};
  const FakeRig b{{fake_gpu("b", 0), fake_gpu("b", 1)}};
  return {a, a, b, b};
}

} // namespace

TEST_CASE("one GPU writes its tables, and says what needs two") {
  FakeRig rig{fake_cluster(1, 1)};
  Capture capture;
  CHECK(capture.run(rig, "") == exit_done);
  const Row place{{"source", "capture"}, {"gpu", "h100-sxm5"}, {"host", "a"}, {"device", "0"}};
  CHECK(capture.rows("gemm", place).size() == gemm_cases(Suite::quick).size());
  CHECK(capture.rows("attention", place).size() == attention_cases(Suite::quick).size());
  CHECK(capture.rows("overlap", {{"partner", "copy"}, {"together_us", "100.000"}}).size() == 2);
  CHECK(capture.rows("hardware", {{"driver_version", "580.65"}, {"nics", "mlx5_0"}}).size() == 1);
  CHECK(capture.rows("skipped", {{"table", "collectives"}, {"reason", "needs two GPUs"}}).size() == 1);
  CHECK_FALSE(std::filesystem::exists(capture.folder.path() / "collectives.csv"));

  CHECK(capture.run(rig, "") == exit_cannot_start);
  CHECK(capture.said("holds the tables of an earlier run"));
}

TEST_CASE("no GPU is exit 2 with nothing written, though a plan can still be printed") {
  FakeRig rig{{}};
  Capture capture;
  CHECK(capture.run(rig, "") == exit_cannot_start);
  CHECK(capture.said("no GPU here"));
  CHECK(capture.run(rig, "--plan") == exit_done);
  CHECK(capture.said("dtype=fp8 batch=1 m=8192 n=8192 k=8192"));
  CHECK(std::filesystem::is_empty(capture.folder.path()));
}

TEST_CASE("bad flags are refused with a remedy") {
  FakeRig rig{fake_cluster(1, 1)};
  for (const auto& [flags, remedy] : Row{{"--fast", "see --help"},
                                         {"--gpu", "needs a value"},
                                         {"--gpu --full", "needs a value"},
                                         {"--only=,", "needs a value"},
                                         {"--only gemms", "choose from memory, gemm"},
                                         {"--only rails", "add --full"},
                                         {"--only collectives", "nothing to measure"},
                                         {"-o /dev/null/x", "name another with -o"}}) {
    Capture capture;
    CHECK(capture.run(rig, flags) == exit_cannot_start);
    CHECK(capture.said(remedy));
  }
}

TEST_CASE("a GPU outside the catalog gets a plain name and a warning, unless --gpu names it") {
  FakeRig rig{fake_cluster(1, 1)};
  rig.gpus[0].name = "NVIDIA A10G";
  Capture unnamed;
  unnamed.run(rig, "--only occupancy");
  CHECK(unnamed.said("is not in the catalog"));
  CHECK(unnamed.rows("occupancy").at(0).at("gpu") == "a10g");
  Capture named;
  named.run(rig, "--only occupancy --gpu=h100-pcie");
  CHECK_FALSE(named.said("warning"));
  CHECK(named.rows("occupancy").at(0).at("gpu") == "h100-pcie");
}

TEST_CASE("an unsupported or failed case is a skip, and only a failure changes the exit status") {
  FakeRig rig{fake_cluster(1, 1)};
  rig.on_prepare = [](const Gpu&, const Case& test) {
    if (std::get<Gemm>(test).dtype == Dtype::int8) {
      throw Unsupported("no int8");
    }
  };
  Capture refused;
  CHECK(refused.run(rig, "--only gemm") == exit_done);
  CHECK(refused.rows("skipped", {{"status", "unsupported"}, {"reason", "no int8"}}).size() == 4);

  rig.on_run = [](const Gpu&, const Case& test, Reading&) {
    if (std::get<Gemm>(test).dtype == Dtype::fp16) {
      throw std::runtime_error("broke");
    }
  };
  Capture failed;
  CHECK(failed.run(rig, "--only gemm") == exit_failed);
  CHECK(failed.rows("skipped", {{"status", "failed"}, {"host", "a"}, {"device", "0"}}).size() == 4);
  CHECK(failed.rows("gemm").size() == gemm_cases(Suite::quick).size() - 8);
}

TEST_CASE("a library that refuses every case of a table has failed") {
  FakeRig rig{fake_cluster(1, 2)};
  rig.on_prepare = [](const Gpu& gpu, const Case&) {
    if (gpu.device == 1) {
      throw Unsupported("cuDNN has no engine for this shape");
    }
  };
  Capture capture;
  CHECK(capture.run(rig, "--only attention") == exit_failed);
  CHECK(capture.rows("skipped", {{"status", "failed"}}).size() == 1);
  CHECK(capture.said("failed on a GPU 1: attention"));
}

TEST_CASE("in a rack the rails get a run of their own, in which NCCL stays off NVLink") {
  FakeRig rig{fake_racks(2, 18)};
  std::atomic<int> joined_too_soon = 0;
  Capture both;
  CHECK(both.run(rig, "--full --only overlap,rails") == exit_done);
  CHECK(both.said("in a second run with --full --only rails"));
  CHECK(both.rows("rails").empty());
  CHECK(rig.variables.empty());

  Capture by_hand;
  by_hand.environment = {"NCCL_MNNVL_ENABLE=0"};
  CHECK(by_hand.run(rig, "--full --only overlap,rails") == exit_done);

  rig.on_connect = [&](auto&&...) { joined_too_soon += allows_mnnvl(rig.variables) ? 1 : 0; };
  Capture alone;
  alone.environment = {"NCCL_MNNVL_ENABLE=1"};
  CHECK(alone.run(rig, "--full --only rails") == exit_done);
  CHECK(joined_too_soon == 0);
  const Row over_nics{{"env", "NCCL_MNNVL_ENABLE=0"},
                      {"hosts", "a b"},
                      {"fabric", "infiniband"},
                      {"nvlink_domain", "1"},
                      {"nics_used", "2"}};
  CHECK(alone.rows("rails", over_nics).size() == 4 * rail_cases().size());
  CHECK(by_hand.rows("rails") == alone.rows("rails"));
}

TEST_CASE("a hang ends the run, keeps the finished tables, and writes no part of its own") {
  FakeRig rig{fake_cluster(1, 1)};
  Capture capture;
  capture.patience = std::chrono::seconds{1};
  rig.on_run = [&](const Gpu&, const Case& test, Reading&) {
    if (const auto* shape = std::get_if<Attention>(&test); shape && shape->pass == Pass::backward) {
      std::this_thread::sleep_for(2 * capture.patience);
    }
  };
  CHECK(capture.run(rig, "--only occupancy,attention") == exit_failed);
  CHECK(capture.said("hangs on a GPU 0"));
  CHECK_FALSE(capture.rows("occupancy").empty());
  CHECK_FALSE(std::filesystem::exists(capture.folder.path() / "attention.csv"));
}

TEST_CASE("no rank starts a collective that another could not prepare, and a broken group is given up") {
  FakeRig rig{fake_cluster(1, 2)};
  std::atomic<int> tries = 0;
  std::atomic<int> runs = 0;
  rig.on_prepare = [&](const Gpu& gpu, const Case&) {
    if (gpu.device == 1) {
      ++tries;
      throw std::runtime_error("out of memory");
    }
  };
  rig.on_run = [&](auto&&...) { ++runs; };
  Capture capture;
  CHECK(capture.run(rig, "--only collectives") == exit_failed);
  CHECK(capture.said("a GPU 1: out of memory"));
  CHECK(tries == 3);
  CHECK(runs == 0);
  CHECK(capture.rows("skipped", {{"status", "failed"}}).size() == collective_cases(Suite::quick).size());
}

TEST_CASE("several processes give one set of tables, with every GPU, host and rail") {
  auto rigs = two_hosts();
  std::atomic<int> strangers = 0;
  for (auto& rig : rigs) {
    // Groups that span the hosts have their rank 0 in host a, and a host's own group is ranked by device.
    rig.on_connect = [&](const Gpu& gpu, const Membership& membership) {
      const bool spans = membership.ranks == 4 || (membership.ranks == 2 && membership.rank != gpu.device);
      strangers += spans && membership.id[0] != 'a' ? 1 : 0;
    };
  }
  Capture capture;
  CHECK(run_together(capture, rigs, "--full --only occupancy,collectives,rails") ==
        std::vector<int>(4, exit_done));
  CHECK(strangers == 0);
  CHECK(capture.rows("occupancy", {{"blocks", "4"}}).size() == 4);
  CHECK(capture.rows("occupancy", {{"blocks", "4"}, {"host", "b"}, {"device", "1"}}).size() == 1);

  // A group takes as long as its slowest member, GPU 1.
  const auto cases = collective_cases(Suite::full).size();
  CHECK(capture.rows("collectives", {{"time_us", "101.000"}, {"env", "NCCL_ALGO=Ring"}}).size() == 3 * cases);
  CHECK(capture.rows("collectives", {{"host", "b"}, {"device", ""}, {"ranks", "2"}, {"fabric", "none"}})
            .size() == cases);
  const Row whole_job{{"host", ""},        {"nodes", "2"},           {"gpus_per_node", "2"},
                      {"nic_gbps", "400"}, {"fabric", "infiniband"}, {"nics_per_node", "2"},
                      {"hosts", "a b"}};
  CHECK(capture.rows("collectives", whole_job).size() == cases);
  const Row rail{
      {"host", "a"}, {"peer_host", "b"}, {"rail", "1"}, {"gpus_per_node", "1"}, {"op", "send_recv"}};
  CHECK(capture.rows("rails", rail).size() == 2);
}

TEST_CASE("wrong values on any rank mark the row, and every process exits 4") {
  auto rigs = two_hosts();
  rigs[2].on_run = [](const Gpu&, const Case&, Reading& reading) { reading.wrong = 7; };
  Capture capture;
  CHECK(run_together(capture, rigs, "--only collectives") == std::vector<int>(4, exit_wrong_values));
  const auto cases = collective_cases(Suite::quick).size();
  CHECK(capture.rows("collectives", {{"host", "a"}, {"wrong", "0"}, {"graded", "1"}}).size() == cases);
  CHECK(capture.rows("collectives", {{"wrong", "7"}, {"ungraded_because", "wrong values"}}).size() ==
        2 * cases);
}

TEST_CASE("a host's row has that host's NCCL variables, and a difference is pointed out") {
  auto rigs = two_hosts();
  rigs.erase(rigs.begin() + 1, rigs.begin() + 3);
  Capture capture;
  capture.environment.emplace_back("NCCL_PROTO=LL"); // As when mpirun is not told to pass it on.
  run_together(capture, rigs, "--only collectives");
  CHECK(capture.said("NCCL_PROTO differs between ranks on a and on b"));
  CHECK_FALSE(capture.said("NCCL_ALGO differs"));
  CHECK(capture.rows("collectives", {{"host", "a"}}).at(0).at("env") == "NCCL_ALGO=Ring;NCCL_PROTO=LL");
  CHECK(capture.rows("collectives", {{"host", "b"}}).at(0).at("env") == "NCCL_ALGO=Ring");
}

TEST_CASE("one process without a GPU stops all of them") {
  auto rigs = two_hosts();
  rigs[3].gpus.clear();
  Capture capture;
  CHECK(run_together(capture, rigs, "") == std::vector<int>(4, exit_cannot_start));
  CHECK(capture.said("no GPU here"));
}

TEST_CASE("the launcher's count of processes is found") {
  CHECK(launched_processes({"HOME=/root", "SLURM_NTASKS=8"}) == 1); // A batch script, not a step.
  CHECK(launched_processes({"SLURM_STEP_NUM_TASKS=2", "OMPI_COMM_WORLD_SIZE=16"}) == 16);
  CHECK(launched_processes({"PMI_SIZE=4"}) == 4);
  CHECK(launched_processes({"PMI_SIZE="}) == 1);
}

} // namespace rackcast::capture
