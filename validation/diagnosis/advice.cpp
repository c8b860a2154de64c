#include "validation/diagnosis/advice.h"

#include "sim/io/format.h"
#include "sim/io/host_list.h"
#include "sim/io/strings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace rackcast::validation::diagnosis {
namespace {

/// The different hosts of some parts, in the order that people sort them.
std::vector<std::string> hosts_among(std::span<const Part> parts) {
  std::set<std::string> distinct;
  for (const Part& part : parts) {
    distinct.insert(part.host);
  }
  distinct.erase("");
  std::vector<std::string> hosts{distinct.begin(), distinct.end()};
  std::ranges::sort(hosts, natural_less);
  return hosts;
}

std::string name_part(const Part& part, bool is_rail) {
  const std::string host = part.host.empty() ? "every host" : printable(part.host);
  const std::string_view noun = is_rail ? "rail" : "GPU";
  return !part.gpu           ? host
         : part.host.empty() ? fmt::format("{} {} of every host", noun, *part.gpu)
                             : fmt::format("{} {} {}", host, noun, *part.gpu);
}

std::string name_suspects(std::span<const Part> suspects, bool is_rail, bool has_cause) {
  constexpr std::size_t most_listed = 4;
  const std::vector<std::string> hosts = hosts_among(suspects);
  std::vector<std::string> names;
  for (const Part& part : suspects) {
    if (hosts.size() <= most_listed || part.host.empty()) {
      names.push_back(name_part(part, is_rail));
    }
  }
  if (hosts.size() > most_listed) {
    names.insert(names.begin(), "one of " + printable(compress_hosts(hosts)));
  }
  if (hosts.size() > 1 && !has_cause) {
    names.emplace_back("the fabric between them");
  }
  return join_words(names);
}

std::string name_fabric(const Fault& fault, const Scene& scene) {
  return fault.explanations.empty() && scene.hosts.size() == 2
             ? fmt::format("the fabric between {} and {}", printable(scene.hosts[0]),
                           printable(scene.hosts[1]))
             : "the fabric";
}

std::string describe_cause(const Explanation& explanation) {
  constexpr double percent_step = 5;
  const Defect& defect = *explanation.defect;
  const double percent = std::max(std::round(100 / explanation.severity / percent_step), 1.0) * percent_step;
  return fmt::format(fmt::runtime(explanation.part.gpu ? defect.on_one : defect.on_all), percent);
}

std::string describe_causes(std::span<const Explanation> explanations) {
  if (explanations.empty()) {
    return "no single defect that Rackcast simulates fits";
  }
  std::string text;
  for (const Explanation& explanation : explanations) {
    text += (text.empty() ? "" : "; or ") + describe_cause(explanation);
  }
  return explanations.size() > 1 ? text + "; these runs cannot tell which" : text;
}

Scene scene_of(const Fault& fault, const Evidence& evidence, const Reading& narrowest, const Curve& curve) {
  const auto is_named = [&evidence](const std::string& host) { return evidence.hosts.at(host).is_named; };
  const Case& typical = *evidence.benchmarks[narrowest.benchmark].typical;
  Scene scene;
  if (is_named(narrowest.trial.hosts.front())) {
    const std::vector<std::string> suspected = hosts_among(fault.suspects);
    scene.hosts = narrowest.trial.hosts;
    scene.host = suspected.empty() ? scene.hosts.front() : suspected.front();
  }
  const auto on_first_gpu = [&fault](const Part& part) { return part.gpu == fault.suspects.front().gpu; };
  if (!fault.suspects.empty() && std::ranges::all_of(fault.suspects, on_first_gpu)) {
    scene.gpu = fault.suspects.front().gpu;
  }
  const int gpus = evidence.hosts.at(narrowest.trial.hosts.front()).gpus;
  scene.gpus_per_host = curve.is_collective() && !narrowest.trial.gpus.empty() ? 1 : gpus;
  scene.operation = curve.is_collective() ? curve.operation : "";
  scene.is_infiniband =
      typical.site ? typical.site->cluster().fabric.kind == catalog::FabricKind::infiniband
                   : !typical.row.has("fabric") || same_name(typical.row.text("fabric"), "infiniband");
  return scene;
}

/// Repeats the slow run with half of the suspects, and with a host that was never slow if one is too few.
std::string split_suspects(std::vector<std::string> suspects, const Scene& scene, const Evidence& evidence) {
  const auto is_good = [&](const auto& entry) {
    const auto& [name, host] = entry;
    const auto is_slow_among_few = [&](std::size_t reading) {
      const Trial& trial = evidence.readings[reading].trial;
      return trial.is_slow && trial.hosts.size() <= scene.hosts.size();
    };
    return host.is_named && std::ranges::none_of(host.readings, is_slow_among_few);
  };
  suspects.resize((suspects.size() + 1) / 2);
  if (suspects.size() == 1) {
    const auto partner = std::ranges::find_if(evidence.hosts, is_good);
    suspects.push_back(partner == evidence.hosts.end() ? "ANOTHER_HOST" : partner->first);
  }
  return repeat_on(scene, suspects);
}

std::string next_command_for(const Fault& fault, const Scene& scene, const Evidence& evidence) {
  if (std::vector<std::string> hosts = hosts_among(fault.suspects); hosts.size() > 1) {
    return split_suspects(std::move(hosts), scene, evidence);
  }
  std::string commands;
  for (const Explanation& explanation : fault.explanations) {
    if (const std::string check = explanation.defect->check(scene); !holds(commands, check)) {
      commands += (commands.empty() ? "" : "; ") + check;
    }
  }
  return commands;
}

} // namespace

std::size_t narrowest_of(std::span<const std::size_t> readings, const Evidence& evidence) {
  return std::ranges::min(readings, {}, [&evidence](std::size_t reading) {
    const Trial& trial = evidence.readings[reading].trial;
    return std::pair{trial.hosts.size(), trial.gpus.empty()};
  });
}

Diagnosis advise(const Fault& fault, const Evidence& evidence, std::span<const JudgedCurve> curves) {
  const Reading& narrowest = evidence.readings[narrowest_of(fault.readings, evidence)];
  const Curve& curve = *curves[narrowest.curve].curve;
  const Scene scene = scene_of(fault, evidence, narrowest, curve);
  const bool is_rail = fault.explanations.empty()
                           ? !curve.unit.rail.empty()
                           : fault.explanations.front().defect->place == Defect::Place::nic;
  std::set<std::size_t> slow_curves;
  for (const std::size_t reading : fault.readings) {
    slow_curves.insert(evidence.readings[reading].curve);
  }
  Diagnosis diagnosis{.curves = {slow_curves.begin(), slow_curves.end()},
                      .suspects = fault.suspects,
                      .part = fault.suspects.empty()
                                  ? name_fabric(fault, scene)
                                  : name_suspects(fault.suspects, is_rail, !fault.explanations.empty()),
                      .likely_cause = describe_causes(fault.explanations),
                      .next_command = next_command_for(fault, scene, evidence)};
  std::erase_if(diagnosis.suspects, [&evidence](const Part& part) {
    return !part.host.empty() && !evidence.hosts.at(part.host).is_named;
  });
  for (const Explanation& explanation : fault.explanations) {
    const Defect& defect = *explanation.defect;
    diagnosis.causes.push_back(
        {defect.cause, defect.has_severity() ? std::optional{1 / explanation.severity} : std::nullopt});
  }
  return diagnosis;
}

} // namespace rackcast::validation::diagnosis
