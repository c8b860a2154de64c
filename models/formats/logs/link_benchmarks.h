#pragma once

#include "models/catalog/hardware/fabric_spec.h"
#include "sim/io/record.h"

namespace rackcast::formats {

/// One table of ib_write_bw, ib_send_lat or their kin.
struct PerftestRun {
  struct Row {
    double bytes = 0;
    /// Of a bandwidth test: the average, each way.
    Rate rate;
    double messages_per_s = 0;
    /// Of a latency test.
    double typical_s = 0;
  };
  int line = 0;
  bool is_latency = false;
  /// A read goes there and back; the other latency tests print half of their round trip.
  bool is_read = false;
  catalog::FabricKind kind = catalog::FabricKind::infiniband;
  Bytes mtu{4096};
  /// The local port and the remote one, as "LID 0x2c0", "address 192.0.2.1" or "GID 254:128:...". Empty if
  /// the output does not say.
  std::array<std::string, 2> ports;
  bool uses_gpu_memory = false;
  /// By size, each once.
  std::vector<Row> rows;
  /// The line that shows an error.
  std::optional<int> broken_at;

  [[nodiscard]] Rate best_rate() const;
  /// The payload rate of a port that the test's packets fill.
  [[nodiscard]] Rate ceiling(Rate port) const;
  /// The standard port that its best rate comes near to filling.
  [[nodiscard]] std::optional<Rate> filled_port() const;
};

/// None if the text is no such output.
std::vector<PerftestRun> parse_perftest(std::string_view text, const std::string& file);
void report_perftest(std::span<const PerftestRun> runs, const Record& facts);

struct NvbandwidthLog {
  struct Test {
    std::string name;
    int line = 0;
    /// In bytes a second, without those that are N/A.
    std::vector<double> cells;
    /// Whether its SUM line came.
    bool whole = false;
    /// The row and the column of each cell.
    std::vector<std::pair<int, int>> places;

    [[nodiscard]] double mean() const;
  };
  /// As CUDA names them.
  std::vector<std::string> devices;
  /// Of bandwidth.
  std::vector<Test> tests;
  int sums = 0;

  /// The first of these tests that is whole, or null.
  [[nodiscard]] const Test* first_of(std::initializer_list<std::string_view> names) const;
};

std::optional<NvbandwidthLog> parse_nvbandwidth(std::string_view text, const std::string& file);
void report_nvbandwidth(const NvbandwidthLog& log, const Record& facts);

} // namespace rackcast::formats
