#include "core/table.h"

#include "core/errors.h"
#include "core/text.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <unistd.h>

namespace rackcast::capture {
namespace {

std::string leading_columns(Table table) {
  const std::string graded_time = "time_us,graded,ungraded_because,host,device";
  switch (table) {
  case Table::memory:
    return "source,gpu,kernel,dtype,rows,cols,bytes_moved,timing," + graded_time;
  case Table::gemm:
    return "source,gpu,dtype,batch,m,n,k,timing,cast," + graded_time;
  case Table::attention:
    return "source,gpu,dtype,impl,pass,batch,heads,kv_heads,seq_q,seq_kv,head_dim,causal,timing," +
           graded_time;
  case Table::collectives:
  case Table::rails:
    return "run,source,gpu,gpus_per_node,nodes,ranks,intra,fabric,nic_gbps,nics_per_node,nccl_version,env,op,"
           "dtype,bytes," +
           graded_time + ",peer_host,rail,wrong";
  // The rest have no time_us, so that no reader can take their rows for plain ones.
  case Table::occupancy:
    return "source,gpu,blocks,threads,bytes_moved,timing,copy_us,host,device";
  case Table::overlap:
    return "source,gpu,dtype,batch,m,n,k,partner,ranks,bytes,timing,gemm_alone_us,partner_alone_us,"
           "together_us,host,device,wrong";
  case Table::sustained:
    return "source,gpu,dtype,batch,m,n,k,load_s,timing,gemm_us,host,device";
  }
  throw std::logic_error("a table has no header");
}

/// What scoring depends on, beyond the columns of the published measurements.
std::string condition_columns(Table table) {
  std::string limits = "power_limit_w,clock_limit_mhz,max_sm_mhz";
  switch (table) {
  case Table::memory:
    return limits + ",passes,warm_cache,gpus_per_node,intra,nvlink_domain,pcie_generation,peer_device";
  case Table::gemm:
    return limits + ",sustained";
  case Table::attention:
    return limits + ",sustained,warm_cache,append_kv";
  case Table::collectives:
  case Table::rails:
    return "hosts,nvlink_domain,nics_used,pcie_generation,timing,registered";
  case Table::overlap:
    return limits + ",head_start_us";
  default:
    return limits;
  }
}

std::string csv_cell(const std::string& text) {
  std::string cell = printable(text);
  if (cell.find_first_of("=+-@") == 0) {
    cell.insert(0, "'"); // A spreadsheet would run it as a formula.
  }
  if (cell.find_first_of(",\"") == std::string::npos) {
    return cell;
  }
  std::string quoted = "\"";
  for (const char c : cell) {
    quoted.append(c == '"' ? 2 : 1, c);
  }
  return quoted + '"';
}

bool write_to_disk(const std::string& path, const std::string& bytes) {
  std::FILE* file = std::fopen(path.c_str(), "wb");
  if (file == nullptr) {
    return false;
  }
  const bool written = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() &&
                       std::fflush(file) == 0 && (fsync(fileno(file)) == 0 || errno == EINVAL);
  return std::fclose(file) == 0 && written;
}

} // namespace

const std::vector<std::string>& table_names() {
  static const std::vector<std::string> names{"memory",  "gemm",  "occupancy", "collectives",
                                              "overlap", "rails", "attention", "sustained"};
  return names;
}

const std::string& name_of(Table table) {
  return table_names()[static_cast<std::size_t>(table)];
}

std::string header_of(Table table) {
  return leading_columns(table) + ",spread,sm_mhz,memory_mhz,power_w,temperature_c,throttle," +
         condition_columns(table);
}

std::string to_csv(const std::string& header, const std::vector<Row>& rows) {
  const auto columns = split(header, ",");
  std::string csv = header + '\n';
  for (const auto& row : rows) {
    for (const auto& column : columns) {
      const auto cell = row.find(column);
      csv += cell == row.end() ? "" : csv_cell(cell->second);
      csv += &column == &columns.back() ? '\n' : ',';
    }
  }
  return csv;
}

void make_output_folder(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    throw CannotStart("cannot make the folder " + folder + ": " + error.message() + "; name another with -o");
  }
  auto names = table_names();
  names.emplace_back("hardware");
  const auto is_there = [&](const std::string& name) {
    return std::filesystem::exists(std::filesystem::path{folder} / (name + ".csv"), error);
  };
  if (std::any_of(names.begin(), names.end(), is_there)) {
    throw CannotStart(folder +
                      " holds the tables of an earlier run; remove them or name another folder with -o");
  }
}

void write_table(const std::string& folder, const std::string& name, const std::string& csv) {
  const std::string path = folder + '/' + name + ".csv";
  const std::string partial = path + ".partial";
  if (!write_to_disk(partial, csv) || std::rename(partial.c_str(), path.c_str()) != 0) {
    const int cause = errno;
    unlink(partial.c_str());
    throw std::system_error(cause, std::generic_category(), "cannot write " + path);
  }
}

} // namespace rackcast::capture
