#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace rackcast::capture {

/// The tables of timings, in the order of the run: attention, which compiles its kernels, comes late, and the
/// sustained load, which heats the GPU, comes last.
enum class Table { memory, gemm, occupancy, collectives, overlap, rails, attention, sustained };

/// In the order of Table.
const std::vector<std::string>& table_names();
const std::string& name_of(Table table);

/// The names of the columns, with commas between.
std::string header_of(Table table);
constexpr const char* hardware_header =
    "host,device,gpu,name,pci_bus_id,sms,memory_mib,power_limit_w,pcie_width,nvlinks,intra,nics,nic_model,"
    "fabric,nic_gbps,driver_version,cuda_version,cublas_version,cudnn_version,nccl_version,max_sm_mhz,pcie_"
    "generation,"
    "nvlink_fabric";
constexpr const char* skipped_header = "table,host,device,peer_host,case,status,reason";

/// Cells by the name of their column. A table takes the cells that its header names, and leaves others empty.
using Row = std::map<std::string, std::string>;

inline std::string optional_cell(std::optional<int> value) {
  return value ? std::to_string(*value) : "";
}

std::string to_csv(const std::string& header, const std::vector<Row>& rows);

/// Makes the folder. Throws CannotStart if it cannot, or if the folder holds an earlier capture.
void make_output_folder(const std::string& folder);
/// Writes FOLDER/NAME.csv whole, or throws and leaves what was there.
void write_table(const std::string& folder, const std::string& name, const std::string& csv);

} // namespace rackcast::capture
