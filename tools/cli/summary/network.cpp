#include "sim/format.h"
#include "tools/cli/summary/summary.h"

#include <fmt/core.h>

namespace rackcast::cli {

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
  return text;
}

} // namespace rackcast::cli
