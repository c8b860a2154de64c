#include "sim/format.h"
#include "tools/cli/summary/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace rackcast::cli {

namespace {

std::string counted_at(const Record& record, std::string_view key, std::string_view noun) {
  return counted(std::llround(record.number(key)), noun);
}

/// A row for the port with the most of `key`, if any has some.
std::string worst_port(const std::vector<Record>& ports, std::string_view label, std::string_view key,
                       std::string (*format)(double)) {
  const auto worst =
      std::ranges::max_element(ports, {}, [key](const Record& port) { return port.number(key); });
  return worst == ports.end() || worst->number(key) == 0
             ? ""
             : row(label,
                   fmt::format("{} at {}", format(worst->number(key)), printable(worst->text("name"))));
}

std::string summarise_packets(const Record& network) {
  std::string text = row("packets", counted_at(network, "packet_hops", "hop"));
  if (const double skipped = network.number("skipped_packet_hops"); skipped > 0) {
    text += row("", fmt::format("{:.1f}% of them inferred from the rest; --exact simulates all",
                                100 * skipped / network.number("packet_hops")));
  }
  text += row("signals", counted_at(network, "ecn_marks", "ECN mark") + ", " +
                             counted_at(network, "pause_frames", "pause frame"));
  text += row("losses", counted_at(network, "drops", "drop") + ", " +
                            counted_at(network, "retransmits", "packet") + " sent again");
  if (network.number("watchdog_trips") > 0) {
    text += row("watchdog", counted_at(network, "watchdog_trips", "trip"));
  }
  if (network.has("congestion_began")) {
    text += row("congestion",
                fmt::format("began at {} after {}", printable(network.text("congestion_began.port")),
                            format_seconds(network.number("congestion_began.at_s"))));
  }
  const std::vector<Record> ports = network.items("ports");
  return text + worst_port(ports, "deepest queue", "max_queue_bytes", format_bytes) +
         worst_port(ports, "longest paused", "paused_s", format_seconds);
}

} // namespace

std::string summarise_network(const Record& result) {
  const Record network = result.at("network");
  const std::vector<Record> links = network.items("busiest_links");
  if (links.empty()) {
    return "";
  }
  std::string text = fmt::format("Network ({})\n", network.text("back_end"));
  text += row("delivered", format_bytes(network.number("delivered_bytes")));
  for (const Record& link : links) {
    text += row(&link == links.data() ? "busiest links" : "",
                fmt::format("{:5.1f}%  {:>9}  {}", 100 * link.number("utilisation"),
                            format_bytes(link.number("bytes")), printable(link.text("name"))));
  }
  return network.has("packet_hops") ? text + summarise_packets(network) : text;
}

} // namespace rackcast::cli
