#pragma once

#include "core/program.h"
#include "core/table.h"
#include "tests/support/temporary_folder.h"

#include <algorithm>
#include <functional>
#include <sstream>

namespace rackcast::capture {

inline Gpu fake_gpu(const std::string& host, int device, int process = 0) {
  Gpu gpu;
  gpu.host = host;
  gpu.process = process;
  gpu.ordinal = device;
  gpu.device = device;
  gpu.name = "NVIDIA H100 80GB HBM3";
  gpu.pci_bus_id = "0000:1" + std::to_string(device) + ":00.0";
  gpu.capability = 90;
  gpu.sms = 132;
  gpu.power_limit_w = 700;
  gpu.max_sm_mhz = 1980;
  gpu.pcie_generation = 5;
  gpu.memory_bytes = 79 * gib;
  gpu.intra = "nvswitch";
  gpu.nics.names = "mlx5_" + std::to_string(device);
  gpu.nics.fabric = "infiniband";
  gpu.nics.gbps = 400;
  gpu.versions.driver = "580.65";
  gpu.versions.cudnn = "9.19.0";
  gpu.versions.nccl = "2.28.9";
  return gpu;
}

/// Hosts `a`, `b` and so on, with a process for each GPU.
inline std::vector<Gpu> fake_cluster(int hosts, int gpus_per_host) {
  std::vector<Gpu> gpus(static_cast<std::size_t>(hosts) * gpus_per_host);
  for (int i = 0; i < hosts * gpus_per_host; ++i) {
    gpus[i] = fake_gpu(std::string(1, static_cast<char>('a' + i / gpus_per_host)), i % gpus_per_host, i);
  }
  return gpus;
}

/// Trays of four GB200s, in racks of `trays_per_rack`. The two GPUs of a Grace share its two NICs.
inline std::vector<Gpu> fake_racks(int trays, int trays_per_rack) {
  auto gpus = fake_cluster(trays, 4);
  for (auto& gpu : gpus) {
    gpu.name = "NVIDIA GB200";
    gpu.memory_bytes = 185 * gib;
    gpu.power_limit_w = 1200;
    gpu.nics.names = *gpu.device < 2 ? "mlx5_0 mlx5_1" : "mlx5_2 mlx5_3";
    gpu.nvlink_fabric = "rack" + std::to_string(gpu.process / 4 / trays_per_rack);
  }
  return gpus;
}

/// GPUs whose every case takes 100 us plus the GPU's index, unless a hook throws or changes the reading.
struct FakeRig final : Rig {
  struct FakeWorker final : Worker {
    FakeWorker(FakeRig& owner, const Gpu& own) : rig{owner}, gpu{own} {}
    void connect(const Membership& membership) override { rig.on_connect(gpu, membership); }
    void prepare(const Case& next) override { rig.on_prepare(gpu, test = next); }
    Reading run() override {
      Reading reading;
      reading.time_us = 100 + *gpu.device;
      reading.from_graph = draws_full_power(test) || std::holds_alternative<MemoryKernel>(test);
      reading.sustained = draws_full_power(test);
      if (const auto* copy = std::get_if<Transfer>(&test); copy != nullptr && copy->route == Route::p2p) {
        reading.peer_pci_bus_id = fake_gpu("", *gpu.device ^ 1).pci_bus_id.str();
      }
      rig.on_run(gpu, test, reading);
      return reading;
    }
    FakeRig& rig;
    Gpu gpu;
    Case test;
  };

  explicit FakeRig(std::vector<Gpu> all) : gpus{std::move(all)} {}
  std::vector<Gpu> visible_gpus(const NcclEnvironment& /*nccl*/) override {
    return gpus.empty() ? throw std::runtime_error("no GPU here") : gpus;
  }
  std::int64_t free_bytes(const Gpu& gpu) override { return gpu.memory_bytes; }
  void set_nccl_variable(const std::string& name, const std::string& value) override {
    variables[name] = value;
  }
  GroupId new_group_id() override { return {gpus.front().host.str().front()}; }
  std::unique_ptr<Worker> open(const Gpu& gpu) override { return std::make_unique<FakeWorker>(*this, gpu); }

  std::vector<Gpu> gpus;
  NcclEnvironment variables;
  std::function<void(const Gpu&, const Membership&)> on_connect = [](auto&&...) {};
  std::function<void(const Gpu&, const Case&)> on_prepare = [](auto&&...) {};
  std::function<void(const Gpu&, const Case&, Reading&)> on_run = [](auto&&...) {};
};

/// A run of the program into a folder of its own.
struct Capture {
  struct Aborted {
    int status;
  };
  struct Alone final : LoneProcess {
    [[noreturn]] void abort(int status) override { throw Aborted{status}; }
  };

  int run(Rig& rig, const std::string& flags, Team&& team = Alone{}) {
    Invocation invocation{split(flags, " "), environment, out, out, patience, ""};
    invocation.arguments.insert(invocation.arguments.begin(), {"-o", folder.path()});
    try {
      return run_program(invocation, rig, team);
    } catch (const Aborted& aborted) {
      return aborted.status;
    }
  }

  /// The rows that have all of the `wanted` cells. None if the table was not written.
  [[nodiscard]] std::vector<Row> rows(const std::string& table, const Row& wanted = {}) const {
    std::ifstream file{folder.path() / (table + ".csv")};
    std::string line;
    std::getline(file, line);
    const auto columns = split(line, ",");
    std::vector<Row> found;
    while (std::getline(file, line)) {
      std::istringstream cells{line};
      Row row;
      for (const auto& column : columns) {
        std::getline(cells, row[column], &column == &columns.back() ? '\n' : ',');
      }
      if (std::includes(row.begin(), row.end(), wanted.begin(), wanted.end())) {
        found.push_back(row);
      }
    }
    return found;
  }

  [[nodiscard]] bool said(const std::string& words) const {
    return out.str().find(words) != std::string::npos;
  }

  TemporaryFolder folder;
  std::ostringstream out;
  std::vector<std::string> environment{"NCCL_ALGO=Ring"};
  std::chrono::milliseconds patience = std::chrono::minutes{1};
};

} // namespace rackcast::capture
