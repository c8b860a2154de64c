#include "models/formats/logs/link_benchmarks.h"
#include "models/formats/site/scan_text.h"
#include "sim/io/line_labels.h"
#include "sim/io/strings.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace rackcast::formats {
namespace {

class PerftestReader {
public:
  explicit PerftestReader(const std::string& file) : file_(file) {}

  void read(const scan::NumberedLine& line) {
    const std::vector<std::string_view> words = words_of(line.text, " \t,");
    const auto [key, value] = scan::field_of(line.text);
    if (scan::mentions(line.text, "bw test") || scan::mentions(line.text, "latency test")) {
      next_ = {.is_read = scan::mentions(line.text, "read")};
      next_.uses_gpu_memory = std::exchange(saw_cuda_, false);
      both_ways_ = scan::mentions(line.text, "bidirectional");
    } else if (key == "mtu") {
      const auto mtu = static_cast<std::uint64_t>(scan::leading_number(value).value_or(0));
      next_.mtu = mtu >= 256 && mtu <= 4096 && std::has_single_bit(mtu)
                      ? Bytes{static_cast<std::int64_t>(mtu)}
                      : next_.mtu;
    } else if (scan::begins(trim(line.text), "initializing cuda")) {
      saw_cuda_ = true;
    } else if (key == "local address" || key == "remote address" || key == "gid") {
      read_address(key, value);
    } else if (key == "link type") {
      next_.kind = scan::begins(value, "eth") ? catalog::FabricKind::roce : catalog::FabricKind::infiniband;
    } else if (scan::mentions(line.text, "#bytes") && scan::mentions(line.text, "#iterations")) {
      read_header(line);
    } else if (!runs.empty() && words.size() > 1 && to_index(words[0]) && to_index(words[1])) {
      read_row(line, words);
    } else if (!runs.empty() &&
               (scan::mentions(line.text, "with error") || scan::begins(line.text, "failed"))) {
      runs.back().broken_at = runs.back().broken_at.value_or(line.number);
    }
  }

  std::vector<PerftestRun> runs;

private:
  /// Ethernet ports have no LID, and are known by the GID on the next line, whose bytes are in decimal.
  void read_address(std::string_view key, std::string_view value) {
    constexpr std::string_view before_ipv4 = "00:00:00:00:00:00:00:00:00:00:255:255:";
    if (key != "gid") {
      side_ = key == "local address" ? 0 : 1;
      const std::vector<std::string_view> words = words_of(value, " \t,");
      const bool has_lid = words.size() > 1 && words[0] == "LID" && words[1].starts_with("0x");
      next_.ports.at(side_) = has_lid ? fmt::format("LID {}", words[1]) : "";
    } else if (std::string& port = next_.ports.at(side_); port.empty() && value.starts_with(before_ipv4)) {
      for (const std::string_view byte : split(value.substr(before_ipv4.size()), ':')) {
        port += fmt::format("{}{}", port.empty() ? "address " : ".", to_index(byte).value_or(0));
      }
    } else if (port.empty()) {
      port = fmt::format("GID {}", value);
    }
  }

  /// Each column after the first two ends with its unit in brackets.
  void read_header(const scan::NumberedLine& line) {
    const std::vector<std::string_view> columns = split(line.text, ']');
    const auto column_of = [&columns](std::string_view name) {
      const auto found = std::ranges::find_if(
          columns, [name](std::string_view column) { return scan::mentions(column, name); });
      return found == columns.end() ? 0 : found - columns.begin() + 2;
    };
    next_.line = line.number;
    next_.is_latency = column_of("usec") > 0;
    main_column_ = column_of(!next_.is_latency            ? "average"
                             : column_of("t_typical") > 0 ? "t_typical"
                                                          : "t_avg");
    rate_column_ = column_of("mpps");
    width_ = std::max<std::ptrdiff_t>(std::ranges::count(line.text, ']') + 2, main_column_ + 1);
    if (main_column_ == 0) {
      scan::fail_at(file_, line.number,
                    "this header of perftest's is cut short; save the output again, whole");
    }
    // What it prints as MB is 2^20 bytes.
    unit_ = (scan::mentions(line.text, "gb/sec") ? 1e9 / 8 : 0x1p20) / (both_ways_ ? 2 : 1);
    if (runs.empty() || !runs.back().rows.empty()) {
      runs.emplace_back();
    }
    runs.back() = next_;
  }

  void read_row(const scan::NumberedLine& line, std::span<const std::string_view> words) {
    PerftestRun& run = runs.back();
    const auto figure = [&](std::ptrdiff_t column) {
      return column < std::ssize(words) ? scan::real_number(words[column]) : std::nullopt;
    };
    // A decimal comma makes more columns than the header has.
    if (std::ssize(words) < width_ || !figure(main_column_) ||
        line.text.find(',') != std::string_view::npos) {
      scan::fail_at(file_, line.number,
                    "this row of perftest's does not fit its header; save the output again, whole and with "
                    "decimal points");
    }
    PerftestRun::Row row{static_cast<double>(*to_index(words[0]))};
    if (run.is_latency) {
      row.typical_s = *figure(main_column_) * 1e-6;
    } else {
      row.rate = Rate::from_bytes_per_s(*figure(main_column_) * unit_);
      row.messages_per_s =
          rate_column_ > 0 ? figure(rate_column_).value_or(0) * (both_ways_ ? 0.5e6 : 1e6) : 0;
    }
    run.rows.push_back(row);
  }

  const std::string& file_;
  /// What the banner has said of the table to come.
  PerftestRun next_;
  bool both_ways_ = false;
  /// CUDA is set up before the banner.
  bool saw_cuda_ = false;
  std::size_t side_ = 0;
  std::ptrdiff_t main_column_ = 0;
  std::ptrdiff_t rate_column_ = 0;
  std::ptrdiff_t width_ = 0;
  double unit_ = 1;
};

} // namespace

Rate PerftestRun::best_rate() const {
  return rows.empty() ? Rate{} : std::ranges::max(rows, {}, &Row::rate).rate;
}

Rate PerftestRun::ceiling(Rate port) const {
  catalog::FabricSpec fabric;
  fabric.kind = kind;
  return port * (mtu.real() / (mtu + fabric.packet_overhead()).real());
}

std::optional<Rate> PerftestRun::filled_port() const {
  for (const double gbps : {10.0, 25.0, 32.0, 40.0, 50.0, 54.5, 100.0, 200.0, 400.0, 800.0, 1600.0}) {
    const Rate port = Rate::from_bytes_per_s(gbps * 1e9 / 8);
    const bool exists =
        kind == catalog::FabricKind::infiniband ? gbps > 25 && gbps != 50 : gbps != 32 && gbps != 54.5;
    if (exists && best_rate() <= ceiling(port) * 1.01) {
      return best_rate() >= ceiling(port) * 0.85 ? std::optional{port} : std::nullopt;
    }
  }
  return std::nullopt;
}

std::vector<PerftestRun> parse_perftest(std::string_view text, const std::string& file) {
  if (!scan::mentions(text, "#iterations")) {
    return {};
  }
  const std::string output = without_line_labels(text, {"#bytes"});
  PerftestReader reader{file};
  for (const scan::NumberedLine& line : scan::lines_of(output)) {
    reader.read(line);
  }
  // A server and its client may both print a size; the first counts.
  for (PerftestRun& run : reader.runs) {
    std::ranges::stable_sort(run.rows, {}, &PerftestRun::Row::bytes);
    run.rows.erase(std::ranges::unique(run.rows, {}, &PerftestRun::Row::bytes).begin(), run.rows.end());
  }
  return std::move(reader.runs);
}

void report_perftest(std::span<const PerftestRun> runs, const Record& facts) {
  std::map<double, PerftestRun::Row> sizes;
  PerftestRun::Row best;
  std::map<double, double> latencies;
  for (const PerftestRun& run : runs) {
    for (const PerftestRun::Row& row : run.rows) {
      sizes[row.bytes] = row;
      best = {0, std::max(best.rate, row.rate), std::max(best.messages_per_s, row.messages_per_s)};
      if (run.is_latency) {
        latencies[row.bytes] = row.typical_s;
      }
    }
  }
  facts.set("sizes", sizes.size());
  if (!sizes.empty()) {
    facts.set("min_bytes", static_cast<std::int64_t>(std::min(sizes.begin()->first, 1e18)));
    facts.set("max_bytes", static_cast<std::int64_t>(std::min(sizes.rbegin()->first, 1e18)));
  }
  facts.set("mtu_bytes", runs.front().mtu.count());
  facts.set("link", runs.front().kind == catalog::FabricKind::roce ? "Ethernet" : "IB");
  if (best.rate > Rate{}) {
    facts.set("best_avg_gbps", std::round(best.rate.bytes_per_s() * 8 / 1e7) / 100);
    facts.set("best_mpps", std::round(best.messages_per_s / 1e3) / 1e3);
  }
  if (!latencies.empty()) {
    facts.set("typical_first_us", std::round(latencies.begin()->second * 1e8) / 100);
    facts.set("typical_last_us", std::round(latencies.rbegin()->second * 1e8) / 100);
  }
  if (std::ranges::any_of(runs, [](const PerftestRun& run) { return run.broken_at || run.rows.empty(); })) {
    facts.set("aborted", true);
  }
}

} // namespace rackcast::formats
