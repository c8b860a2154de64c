#include "models/formats/logs/link_benchmarks.h"
#include "models/formats/site/scan_text.h"
#include "sim/io/format.h"
#include "sim/io/line_labels.h"
#include "sim/io/strings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace rackcast::formats {
namespace {

class NvbandwidthReader {
public:
  explicit NvbandwidthReader(const std::string& file) : file_(file) {}

  void read(const scan::NumberedLine& line) {
    const std::vector<std::string_view> words = words_of(line.text);
    const auto [key, value] = scan::field_of(line.text);
    if (key.starts_with("device ") && scan::small_number(trim(key.substr(7))) && !value.empty()) {
      log.devices.emplace_back(trim(value.substr(0, value.find('('))));
    } else if (words.size() == 2 && same_name(words[0], "running")) {
      name_ = lower_case(words[1].substr(0, words[1].find('.')));
      open_ = false;
    } else if (scan::mentions(line.text, "bandwidth (gb/s)")) {
      if (constexpr std::size_t most_tests = 10'000; log.tests.size() == most_tests) {
        scan::fail_at(
            file_, line.number,
            fmt::format("more than the limit of {} tests; split the file", format_count(most_tests)));
      }
      log.tests.push_back({name_, line.number});
      open_ = true;
    } else if (words.size() == 3 && same_name(words[0], "sum") && scan::leading_number(words[2])) {
      read_sum(line, words);
    } else if (open_ && scan::small_number(words[0])) {
      // Column headings are whole numbers, and cells have decimals.
      for (int column = 0; const std::string_view word : std::span{words}.subspan(1)) {
        if (const auto cell = scan::real_number(word); cell && word.find('.') != std::string_view::npos) {
          log.tests.back().cells.push_back(*cell * 1e9);
          log.tests.back().places.emplace_back(*scan::small_number(words[0]), column);
        }
        ++column;
      }
    }
  }

  NvbandwidthLog log;

private:
  void read_sum(const scan::NumberedLine& line, std::span<const std::string_view> words) {
    ++log.sums;
    if (!std::exchange(open_, false)) {
      return;
    }
    NvbandwidthLog::Test& test = log.tests.back();
    const double stated = scan::real_number(words[2]).value_or(-1);
    const double sum = test.mean() * static_cast<double>(test.cells.size()) / 1e9;
    if (std::abs(sum - stated) > 0.01 * static_cast<double>(test.cells.size() + 1) + 1e-3 * stated) {
      scan::fail_at(
          file_, line.number,
          fmt::format("the cells above add up to {:.2f}, not to this; save the output of nvbandwidth "
                      "again, whole and with decimal points",
                      sum));
    }
    test.name = lower_case(words[1]);
    test.whole = !test.cells.empty();
  }

  const std::string& file_;
  std::string name_;
  bool open_ = false;
};

} // namespace

double NvbandwidthLog::Test::mean() const {
  return cells.empty() ? 0
                       : std::accumulate(cells.begin(), cells.end(), 0.0) / static_cast<double>(cells.size());
}

const NvbandwidthLog::Test* NvbandwidthLog::first_of(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    const auto found =
        std::ranges::find_if(tests, [name](const Test& test) { return test.whole && test.name == name; });
    if (found != tests.end()) {
      return &*found;
    }
  }
  return nullptr;
}

std::optional<NvbandwidthLog> parse_nvbandwidth(std::string_view text, const std::string& file) {
  if (!scan::mentions(text, "nvbandwidth version") &&
      !(scan::mentions(text, "(column)") && scan::mentions(text, "bandwidth (gb/s)"))) {
    return std::nullopt;
  }
  const std::string output = without_line_labels(text, {"nvbandwidth version", "memcpy ce ", "memcpy sm "});
  NvbandwidthReader reader{file};
  for (const scan::NumberedLine& line : scan::lines_of(output)) {
    reader.read(line);
  }
  return std::move(reader.log);
}

void report_nvbandwidth(const NvbandwidthLog& log, const Record& facts) {
  facts.set("gpus", log.devices.size());
  facts.set("tests", log.sums);
  if (!log.devices.empty()) {
    facts.set("gpu", log.devices.front());
  }
  const Record means = facts.child("mean_bytes_per_s");
  for (const NvbandwidthLog::Test& test : log.tests) {
    if (test.whole) {
      means.set(test.name, std::round(test.mean()));
    }
  }
}

} // namespace rackcast::formats
