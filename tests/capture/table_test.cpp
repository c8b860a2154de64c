#include "core/rows.h"
#include "tests/capture/fake_rig.h"

#include <doctest/doctest.h>

namespace rackcast::capture {

TEST_CASE("the tables begin with the columns of the published measurements" *
          doctest::skip(!std::filesystem::exists(RACKCAST_SOURCE_DIR "/../shared/measurements"))) {
  for (const auto table : {Table::gemm, Table::attention, Table::memory, Table::collectives}) {
    std::ifstream file{RACKCAST_SOURCE_DIR "/../shared/measurements/" + name_of(table) + ".csv"};
    std::string header;
    REQUIRE(static_cast<bool>(file >> header));
    CHECK(header_of(table).rfind(header + ",host,device,", 0) == 0);
  }
}

TEST_CASE("rows measured under other conditions cannot be read as plain ones") {
  for (const auto table : {Table::occupancy, Table::overlap, Table::sustained}) {
    CHECK(header_of(table).find("time_us") == std::string::npos);
  }
}

TEST_CASE("a row holds the case, the place and the GPU's state") {
  auto gpus = fake_cluster(1, 2);
  gpus[1].catalog_name = "h100-sxm5";
  const Reading reading{1523.4567, 0.02, true, {1410, 2619, 698, 71, 0x24}, 0, 0, 0, true};
  Row row = group_cells(Table::gemm, {1}, gpus);
  row.merge(result_cells(Gemm{Dtype::bf16, 8192, 6144, 4096}, 1, reading));
  CHECK(split(to_csv(header_of(Table::gemm), {row}), "\n").at(1) ==
        "capture,h100-sxm5,bf16,1,8192,6144,4096,graph,0,1523.457,1,,a,1,0.0200,1410,2619,698,71,"
        "power_cap;sw_thermal,700,,1980,1");
}

TEST_CASE("what NVML did not say is empty, which differs from no throttling") {
  const Gemm gemm{Dtype::bf16, 16, 16, 16};
  Reading reading{5};
  CHECK(result_cells(gemm, 1, reading).at("throttle").empty());
  CHECK(result_cells(gemm, 1, reading).at("ungraded_because") == "launch cost dominates");
  reading.telemetry.throttle = 0;
  CHECK(result_cells(gemm, 1, reading).at("throttle") == "none");
  reading.telemetry.throttle = 0x408;
  CHECK(result_cells(gemm, 1, reading).at("throttle") == "hw_slowdown;other");
}

TEST_CASE("only a clock that an operator holds down is stated as a limit") {
  const auto limit = [](std::uint64_t throttle) {
    const Reading reading{100, 0, true, {1200, {}, {}, {}, throttle}};
    return result_cells(Gemm{Dtype::bf16, 16, 16, 16}, 1, reading).at("clock_limit_mhz");
  };
  CHECK(limit(0x2) == "1200");
  CHECK(limit(0x0).empty());
  CHECK(limit(0x42).empty()); // The GPU is too hot as well.
}

TEST_CASE("NCCL's variables come from the environment, then the user's file, then the system's") {
  const TemporaryFolder folder;
  const std::string home = "HOME=" + folder.path().string();
  folder.write(".nccl.conf", "#NCCL_NVLS_ENABLE=0\r\nNCCL_PROTO=Simple\r\nNCCL_ALGO=Tree\r\n");
  const std::string other = folder.write("other.conf", "NCCL_IB_HCA==mlx5_1\n");
  const std::string system = folder.write("nccl.conf", "NCCL_PROTO=LL\nnonsense\nNCCL_MNNVL_ENABLE=0");
  const auto nccl = read_nccl_environment({home, "NCCL_DEBUG=INFO", "NCCL_ALGO=Ring", "NCCL_NET="}, system);
  CHECK(env_cell(nccl) == "NCCL_ALGO=Ring;NCCL_MNNVL_ENABLE=0;NCCL_PROTO=Simple");
  CHECK_FALSE(allows_mnnvl(nccl));
  CHECK(allows_mnnvl({}));
  CHECK(env_cell(read_nccl_environment({home, "NCCL_CONF_FILE=" + other}, "")) == "NCCL_IB_HCA==mlx5_1");
}

TEST_CASE("bytes moved count each tensor once") {
  // A tensor is 1000 x 1024 x 2 = 2,048,000 bytes, and a row of weights 2,048.
  CHECK(bytes_moved({MemoryOp::softmax, Dtype::bf16, 1000, 1024}) == 4'096'000);
  CHECK(bytes_moved({MemoryOp::add, Dtype::bf16, 1000, 1024}) == 6'144'000);
  CHECK(bytes_moved({MemoryOp::rmsnorm, Dtype::bf16, 1000, 1024}) == 4'098'048);
  CHECK(bytes_moved({MemoryOp::layernorm, Dtype::bf16, 1000, 1024}) == 4'100'096);
}

TEST_CASE("text stays text in a table") {
  CHECK(to_csv("a,b,c,d", {{{"a", "x,\"y\""}, {"b", "=1+1"}, {"d", "two\nlines"}}}) ==
        "a,b,c,d\n\"x,\"\"y\"\"\",'=1+1,,two lines\n");
}

TEST_CASE("a write that fails leaves the old table, and no part of the new") {
  const TemporaryFolder folder;
  write_table(folder.path(), "gemm", "old\n");
  std::filesystem::create_symlink("/dev/full", folder.path() / "gemm.csv.partial");
  CHECK_THROWS_AS(write_table(folder.path(), "gemm", "newer\n"), std::system_error);
  CHECK(std::filesystem::file_size(folder.path() / "gemm.csv") == 4);
  CHECK_FALSE(std::filesystem::exists(folder.path() / "gemm.csv.partial"));
}

} // namespace rackcast::capture
