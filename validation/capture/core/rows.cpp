#include "core/rows.h"

#include "core/wiring.h"

namespace rackcast::capture {
namespace {

using Cells = std::vector<std::pair<std::string, std::string>>;
using std::to_string;

/// Below this, a kernel's time says more of the launch than of the kernel.
constexpr double least_graded_us = 20;

template <class Enum>
std::string word_for(Enum value, std::string_view words) {
  return split(words, " ").at(static_cast<std::size_t>(value));
}

std::string dtype_name(Dtype dtype) {
  return word_for(dtype, "fp32 tf32 fp16 bf16 fp8 int8");
}

Cells cells_of(const Gemm& gemm, const Cells& more = {}) {
  Cells cells{{"dtype", dtype_name(gemm.dtype)},
              {"batch", to_string(gemm.batch)},
              {"m", to_string(gemm.m)},
              {"n", to_string(gemm.n)},
              {"k", to_string(gemm.k)}};
  cells.insert(cells.end(), more.begin(), more.end());
  return cells;
}

Cells cells_of(const Attention& shape) {
  return {{"pass", word_for(shape.pass, "forward backward decode")},
          {"batch", to_string(shape.batch)},
          {"heads", to_string(shape.heads)},
          {"kv_heads", to_string(shape.kv_heads)},
          {"seq_q", to_string(shape.seq_q())},
          {"seq_kv", to_string(shape.seq_kv)},
          {"head_dim", to_string(shape.head_dim)},
          {"causal", shape.causal ? "1" : "0"},
          {"dtype", "bf16"},
          {"impl", "cudnn"}};
}

Cells cells_of(const MemoryKernel& kernel) {
  return {{"kernel", word_for(kernel.op, "copy add gelu softmax layernorm rmsnorm")},
          {"dtype", dtype_name(kernel.dtype)},
          {"rows", to_string(kernel.rows)},
          {"cols", to_string(kernel.cols)},
          {"bytes_moved", to_string(bytes_moved(kernel))}};
}

Cells cells_of(const Transfer& transfer) {
  return {{"kernel", word_for(transfer.route, "h2d_pinned d2h_pinned p2p")},
          {"bytes_moved", to_string(transfer.bytes)}};
}

Cells cells_of(const Occupancy& copy) {
  return {{"blocks", to_string(copy.blocks)},
          {"threads", to_string(copy.threads)},
          {"bytes_moved", to_string(2 * copy.bytes)}};
}

Cells case_cells(const Case& test, int ranks) {
  const auto collective_cells = [ranks](const Collective& call) -> Cells {
    return {{"op",
             word_for(call.op, "all_reduce all_gather reduce_scatter all_to_all broadcast reduce send_recv")},
            {"dtype", "float"},
            {"bytes", to_string(make_exchange(call.op, call.bytes, 0, ranks).bytes())}};
  };
  return std::visit(
      Overloaded{collective_cells,
                 [](const Overlap& c) { return cells_of(c.gemm, {{"bytes", to_string(c.bytes)}}); },
                 [](const Sustained& c) { return cells_of(c.gemm, {{"load_s", to_string(c.load_s)}}); },
                 [](const auto& other) { return cells_of(other); }},
      test);
}

std::string throttle_cell(std::optional<std::uint64_t> mask) {
  if (!mask) {
    return "";
  }
  // By NVML's bits, lowest first.
  const auto known = split("idle application_clocks power_cap hw_slowdown sync_boost sw_thermal hw_thermal "
                           "power_brake display_clocks",
                           " ");
  std::vector<std::string> reasons;
  for (std::size_t bit = 0; bit < known.size(); ++bit) {
    if ((*mask >> bit & 1U) != 0) {
      reasons.push_back(known[bit]);
    }
  }
  if (*mask >> known.size() != 0) {
    reasons.emplace_back("other");
  }
  return reasons.empty() ? "none" : join(reasons, ";");
}

std::string why_ungraded(const Case& test, const Reading& reading) {
  if (reading.wrong > 0) {
    return "wrong values";
  }
  const bool is_kernel = !std::holds_alternative<Collective>(test) && !std::holds_alternative<Transfer>(test);
  return is_kernel && reading.time_us < least_graded_us ? "launch cost dominates" : "";
}

/// How the kernels in cuda/ and the timer work, where scoring would otherwise have to guess.
Cells method_cells(const Case& test, const Reading& reading) {
  Cells cells{{"timing", reading.from_graph ? "graph" : "stream"},
              {"sustained", reading.sustained ? "1" : "0"},
              {"cast", "0"},
              {"append_kv", "0"},
              {"registered", "0"},
              {"head_start_us", to_string(Overlap::head_start_us)}};
  if (!std::holds_alternative<Transfer>(test)) {
    // Each call has the buffers of the one before, and a row stays in registers between its passes.
    cells.insert(cells.end(), {{"warm_cache", "1"}, {"passes", "1"}});
  }
  return cells;
}

/// The clock that an operator holds the GPU to. Heat and faults lower it too, but must not lower what is
/// expected.
std::optional<int> clock_limit_mhz(const Telemetry& state) {
  constexpr std::uint64_t application_clocks = 2;
  return state.throttle == application_clocks ? state.sm_mhz : std::nullopt;
}

} // namespace

std::string describe(const Case& test) {
  std::vector<std::string> words;
  for (auto [column, value] : case_cells(test, 1)) {
    words.push_back(column.append("=").append(value));
  }
  return join(words, " ");
}

Row group_cells(Table table, const Group& group, const std::vector<Gpu>& gpus) {
  const Gpu& first = gpus[group.front()];
  const auto hosts = host_names(group, gpus);
  const bool is_rail = table == Table::rails;
  Row row{{"source", "capture"},
          {"gpu", first.catalog_name.str()},
          {"host", hosts.size() == 1 || is_rail ? first.host.str() : ""},
          {"hosts", join(hosts, " ")},
          {"device", group.size() == 1 || is_rail ? optional_cell(first.device) : ""},
          {"power_limit_w", optional_cell(first.power_limit_w)},
          {"max_sm_mhz", optional_cell(first.max_sm_mhz)},
          {"nccl_version", first.versions.nccl.str()}};
  if (group.size() > 1) {
    row.merge(wiring_cells(group, gpus));
    row["run"] = "capture-" + first.host.str() + '-' + row["nodes"] + 'x' + row["gpus_per_node"];
  }
  if (is_rail) {
    row["peer_host"] = gpus[group.back()].host.str();
    row["rail"] = row["device"];
    row["run"] += "-rail" + row["rail"];
  }
  return row;
}

std::string describe(Table table, const Group& group, const std::vector<Gpu>& gpus) {
  Row row = group_cells(table, group, gpus);
  if (table == Table::rails) {
    return "rail " + row["rail"] + " of " + row["host"] + " and " + row["peer_host"];
  }
  if (row["host"].empty()) {
    return "all hosts";
  }
  return row["device"].empty() ? row["host"] : row["host"] + " GPU " + row["device"];
}

Row result_cells(const Case& test, int ranks, const Reading& reading) {
  const auto& state = reading.telemetry;
  const auto ungraded = why_ungraded(test, reading);
  Row row{{"ranks", to_string(ranks)},
          {"partner", ranks > 1 ? "all_reduce" : "copy"},
          {"gemm_alone_us", fixed(reading.gemm_alone_us, 3)},
          {"partner_alone_us", fixed(reading.partner_alone_us, 3)},
          {"graded", ungraded.empty() ? "1" : "0"},
          {"ungraded_because", ungraded},
          {"wrong", to_string(reading.wrong)},
          {"spread", fixed(reading.spread, 4)},
          {"sm_mhz", optional_cell(state.sm_mhz)},
          {"clock_limit_mhz", optional_cell(clock_limit_mhz(state))},
          {"memory_mhz", optional_cell(state.memory_mhz)},
          {"power_w", optional_cell(state.power_w)},
          {"temperature_c", optional_cell(state.temperature_c)},
          {"throttle", throttle_cell(state.throttle)}};
  for (const char* column :
       {"time_us", "copy_us", "together_us", "gemm_us"}) { // Each table has one of these.
    row[column] = fixed(reading.time_us, 3);
  }
  for (const auto& cells : {case_cells(test, ranks), method_cells(test, reading)}) {
    row.insert(cells.begin(), cells.end());
  }
  return row;
}

Row hardware_cells(const Gpu& gpu) {
  return {{"host", gpu.host.str()},
          {"device", optional_cell(gpu.device)},
          {"gpu", gpu.catalog_name.str()},
          {"name", gpu.name.str()},
          {"pci_bus_id", gpu.pci_bus_id.str()},
          {"sms", to_string(gpu.sms)},
          {"memory_mib", to_string(gpu.memory_bytes / mib)},
          {"power_limit_w", optional_cell(gpu.power_limit_w)},
          {"max_sm_mhz", optional_cell(gpu.max_sm_mhz)},
          {"pcie_generation", optional_cell(gpu.pcie_generation)},
          {"nvlink_fabric", gpu.nvlink_fabric.str()},
          {"pcie_width", optional_cell(gpu.pcie_width)},
          {"nvlinks", optional_cell(gpu.nvlinks)},
          {"intra", gpu.intra.str()},
          {"nics", gpu.nics.names.str()},
          {"nic_model", gpu.nics.model.str()},
          {"fabric", gpu.nics.fabric.str()},
          {"nic_gbps", optional_cell(gpu.nics.gbps)},
          {"driver_version", gpu.versions.driver.str()},
          {"cuda_version", gpu.versions.cuda.str()},
          {"cublas_version", gpu.versions.cublas.str()},
          {"cudnn_version", gpu.versions.cudnn.str()},
          {"nccl_version", gpu.versions.nccl.str()}};
}

} // namespace rackcast::capture
