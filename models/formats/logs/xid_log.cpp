#include "models/formats/logs/failure_logs.h"

#include "sim/io/strings.h"
#include "sim/io/timestamp.h"
#include "sim/names.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <set>

namespace rackcast::formats {
namespace {

constexpr double incident_window_s = 600;
/// NVIDIA's list is far shorter; a larger number is two lines run together.
constexpr int largest_xid = 9999;
constexpr std::string_view lost_gpu_words = "fallen off the bus";

/// In lower case, with one space for each run of blanks.
std::string squeezed_line(std::string_view line) {
  std::string plain = lower_case(line);
  std::ranges::replace(plain, '\t', ' ');
  plain.erase(std::unique(plain.begin(), plain.end(), [](char a, char b) { return a == ' ' && b == ' '; }),
              plain.end());
  return plain;
}

/// "xid (pci:0000:9b:00): 119", or the same after an s for an NVSwitch.
struct XidMention {
  bool of_switch = false;
  std::string_view device;
  int code = 0;
};

std::optional<XidMention> find_xid(std::string_view line) {
  for (std::size_t at = line.find("xid"); at != std::string_view::npos; at = line.find("xid", at + 1)) {
    const std::string_view rest = trim(line.substr(at + 3, 100));
    const std::size_t close = rest.find("):");
    if (!rest.starts_with('(') || close == std::string_view::npos) {
      continue;
    }
    XidMention found{at > 0 && line[at - 1] == 's', rest.substr(1, close - 1)};
    found.device.remove_prefix(found.device.starts_with("pci:") ? 4 : 0);
    found.device =
        found.device.substr(0, found.device.find_first_of(". ")); // The function, or a MIG instance.
    const std::string_view code = trim(rest.substr(close + 2));
    if (std::from_chars(code.data(), code.data() + code.size(), found.code).ec == std::errc{} &&
        found.code >= 0 && (found.of_switch || found.code <= largest_xid)) {
      return found;
    }
  }
  return std::nullopt;
}

/// Of "gpu 0000:b3:00.0", without the function.
std::optional<std::string> gpu_address_in(std::string_view line) {
  const std::size_t at = line.find("gpu ");
  std::string_view address = at == std::string_view::npos ? "" : line.substr(at + 4);
  address = address.substr(0, address.find_first_not_of("0123456789abcdef:"));
  return std::ranges::count(address, ':') == 2 ? std::optional{std::string{address}} : std::nullopt;
}

struct LogOrigin {
  std::string host;
  std::optional<double> seconds;
};

/// Seconds since boot: "[ 1843.308145]", or the microseconds of /dev/kmsg's "4,1290,1843308145,-;".
std::optional<double> uptime_of(std::string_view prefix) {
  const auto number = [](std::string_view digits) {
    const std::optional<double> value = to_real(digits);
    return value && std::isfinite(*value) ? value : std::nullopt;
  };
  if (const std::size_t open = prefix.find('['); open != std::string_view::npos) {
    return number(trim(prefix.substr(open + 1, prefix.find(']', open) - open - 1)));
  }
  const std::vector<std::string_view> fields = split(prefix, ',');
  const auto microseconds = fields.size() >= 4 && holds(prefix, ";") ? number(fields[2]) : std::nullopt;
  return microseconds ? std::optional{*microseconds / 1e6} : std::nullopt;
}

/// From what stands before the driver's message.
LogOrigin origin_of(std::string_view prefix) {
  LogOrigin origin;
  std::string_view after = prefix;
  std::size_t stamp_at = prefix.size();
  for (std::size_t at = 0; at < prefix.size() && !origin.seconds; ++at) {
    if (at == 0 || holds(" [:\",", prefix.substr(at - 1, 1))) {
      std::string_view rest = prefix.substr(at);
      // Only nearby lines are compared, so either order of day and month will do.
      const DateOrder order = std::max(proven_date_order(rest), DateOrder::day_first);
      if (const auto stamp = take_timestamp(rest, order)) {
        origin.seconds = stamp->seconds;
        after = rest;
        stamp_at = at;
      }
    }
  }
  origin.seconds = origin.seconds ? origin.seconds : uptime_of(prefix);
  // Syslog names the node before "kernel:"; pdsh, clush and grep put it first.
  if (const std::size_t kernel = after.find(" kernel:"); kernel != std::string_view::npos) {
    const std::string_view before = after.substr(0, kernel);
    origin.host = before.substr(before.find_last_of(" ]") + 1);
  }
  if (const std::size_t colon = prefix.find_first_of(": [,");
      origin.host.empty() && colon < stamp_at && prefix[colon] == ':') {
    const std::string_view label = prefix.substr(0, colon);
    origin.host = label == "kernel" || to_index(label) ? "" : label; // A bare number is grep's line number.
  }
  return origin;
}

/// Xid 154 names the remedy for another: "... changed from 0x0 (None) to 0x4 (Drain and Reset)".
catalog::FailureRecovery recovery_asked(std::string_view line) {
  const std::string_view action = line.substr(line.rfind('(') + 1);
  if (holds(action, "reboot")) {
    return catalog::FailureRecovery::power_cycle;
  }
  return action.starts_with("none") ? catalog::FailureRecovery::none : catalog::FailureRecovery::reset_gpu;
}

operations::XidIncident incident_of(std::string_view line, const std::optional<XidMention>& xid) {
  if (!xid) {
    return {"gpu-lost", catalog::usual_failure_effect("gpu-lost")};
  }
  const bool mild = holds(line, "nonfatal") || holds(line, "non-fatal");
  operations::XidIncident incident{xid->of_switch ? "nvswitch" : fmt::format("xid-{}", xid->code)};
  incident.effect = catalog::usual_failure_effect(incident.name);
  if (xid->of_switch ? mild || !holds(line, "fatal") : mild) {
    incident.effect.recovery = catalog::FailureRecovery::none;
  } else if (!xid->of_switch && xid->code == 154) {
    incident.effect.recovery = recovery_asked(line);
  }
  return incident;
}

/// Groups each node's lines into incidents.
class IncidentGrouper {
public:
  void add(const LogOrigin& origin, std::string_view gpu, const operations::XidIncident& line) {
    const auto [entry, fresh] = open_.try_emplace(origin.host);
    Open& open = entry->second;
    const bool near = origin.seconds && open.seconds
                          ? std::abs(*origin.seconds - *open.seconds) <= incident_window_s
                          : gpu.empty() || open.gpu.empty() || gpu == open.gpu;
    if (fresh || !near) {
      open = {incidents_.size(), origin.seconds, std::string{gpu}};
      incidents_.push_back(line);
      return;
    }
    operations::XidIncident& incident = incidents_[open.index];
    // Harmless lines do not prolong a failure, or they could join it to the next.
    if (line.effect.recovery != catalog::FailureRecovery::none ||
        incident.effect.recovery == catalog::FailureRecovery::none) {
      open.seconds = origin.seconds;
    }
    const bool graver = line.effect.recovery > incident.effect.recovery;
    if (line.name != remedy_name && (graver || incident.name == remedy_name)) {
      const catalog::FailureRecovery so_far = incident.effect.recovery;
      incident = line;
      incident.effect.recovery = so_far;
    }
    incident.effect.recovery = std::max(incident.effect.recovery, line.effect.recovery);
  }

  /// One whose recovery is not its name's usual one is a class apart, such as "xid-149-none".
  std::vector<operations::XidIncident> finish() {
    for (operations::XidIncident& incident : incidents_) {
      if (incident.effect.recovery != catalog::usual_failure_effect(incident.name).recovery) {
        incident.name += fmt::format("-{}", name_of(incident.effect.recovery));
      }
    }
    return std::move(incidents_);
  }

private:
  static constexpr std::string_view remedy_name = "xid-154";
  struct Open {
    std::size_t index = 0;
    std::optional<double> seconds;
    std::string gpu;
  };
  std::map<std::string, Open> open_;
  std::vector<operations::XidIncident> incidents_;
};

} // namespace

operations::XidLog parse_xid_log(std::string_view text) {
  constexpr std::size_t longest_line = 4096;
  constexpr std::size_t longest_prefix = 300;
  operations::XidLog log;
  IncidentGrouper grouper;
  std::set<std::pair<std::string, std::string>> gpus;
  LogOrigin origin;
  std::string last_address;
  for (int number = 1; !text.empty(); ++number) {
    const std::string line = squeezed_line(take_line(text).substr(0, longest_line));
    const std::optional<XidMention> xid = find_xid(line);
    const bool lost = holds(line, lost_gpu_words);
    const std::size_t message =
        std::min({line.find("nvrm"), line.find("nvidia-nvswitch"), xid ? line.find("xid") : line.npos});
    if (message == std::string::npos) {
      continue;
    }
    // A line with nothing in front goes on from the one before it.
    if (const std::string_view prefix =
            trim(std::string_view{line}.substr(0, std::min(message, longest_prefix)));
        !prefix.empty()) {
      origin = origin_of(prefix);
    }
    // The words for a lost GPU may come two lines after its address.
    last_address = gpu_address_in(line).value_or(last_address);
    if (!xid && !lost) {
      continue;
    }
    const bool of_gpu = xid && !xid->of_switch;
    if (of_gpu) {
      ++log.xids[xid->code];
      ++log.xid_lines;
      gpus.emplace(origin.host, xid->device);
    }
    log.sxid_lines += xid && xid->of_switch ? 1 : 0;
    log.fallen_off_bus_lines += lost ? 1 : 0;
    log.lines_without_time += origin.seconds ? 0 : 1;
    operations::XidIncident incident = incident_of(line, xid);
    incident.line = number;
    incident.host = origin.host;
    incident.device = xid ? xid->device : last_address;
    grouper.add(origin, of_gpu ? xid->device : "", incident);
  }
  log.gpus_with_xid = std::ssize(gpus);
  log.incidents = grouper.finish();
  return log;
}

bool describe_xid_log(std::string_view text, const std::string& /*file*/, const Record& facts) {
  const std::string lower = lower_case(text);
  const bool from_driver = holds(lower, "nvrm:");
  const operations::XidLog log =
      from_driver || holds(lower, "xid") ? parse_xid_log(text) : operations::XidLog{};
  if (!from_driver && log.incidents.empty()) {
    return false;
  }
  facts.set("xid_lines", log.xid_lines);
  const Record xids = facts.child("xids");
  for (const auto& [code, lines] : log.xids) {
    xids.set(std::to_string(code), lines);
  }
  facts.set("gpus_with_xid", log.gpus_with_xid);
  facts.set("sxid_lines", log.sxid_lines);
  facts.set("fallen_off_bus_lines", log.fallen_off_bus_lines);
  std::map<std::string, std::int64_t> by_name;
  for (const operations::XidIncident& incident : log.incidents) {
    ++by_name[incident.name];
  }
  facts.set("incidents", log.incidents.size());
  const Record classes = facts.child("classes");
  for (const auto& [name, count] : by_name) {
    classes.set(name, count);
  }
  return true;
}

} // namespace rackcast::formats
