#include "models/scenario/faults.h"

#include "sim/format.h"

#include <fmt/core.h>

#include <algorithm>

namespace rackcast {

namespace {

VertexId find_end(const std::string& name, const Graph& graph) {
  const std::optional<VertexId> vertex = graph.find_vertex(name);
  if (!vertex) {
    throw BadSetting("link", fmt::format("the cluster has nothing named '{}'; it has {}",
                                         printable(name.substr(0, 80)), graph.describe_vertices()));
  }
  return *vertex;
}

std::string describe_neighbours(std::span<const LinkId> links, const Graph& graph) {
  constexpr std::size_t most_named = 6;
  std::vector<VertexId> vertices;
  vertices.reserve(links.size());
  for (const LinkId link : links) {
    vertices.push_back(graph.link(link).to);
  }
  std::ranges::sort(vertices);
  vertices.erase(std::ranges::unique(vertices).begin(), vertices.end());
  std::vector<std::string> names;
  for (std::size_t index = 0; index < vertices.size(); ++index) {
    if (index < most_named / 2 || vertices.size() - index <= most_named / 2) {
      names.push_back(graph.vertex_name(vertices[index]));
    } else if (index == most_named / 2) {
      names.emplace_back("...");
    }
  }
  return join_words(names, "and");
}

} // namespace

void Faults::declare(Keys& keys) {
  keys.list(
      "faults", faults_,
      "Slow GPUs, impaired cables and faulty NICs. Each item has a gpu, a link or a pause_storm.",
      [](Keys& inner, Fault& fault) {
        inner.add("at", fault.at, "When it begins.");
        inner.add("gpu", fault.gpu, "The GPU to slow, numbered across the cluster.");
        inner.add("slowdown", fault.slowdown, "How many times as long its kernels take; 1 restores it.")
            .range(0.01, 1e6);
        inner.add("link", fault.link,
                  "The cable to impair, by its ends, like [leaf0, spine1] or [gpu3, nvswitch0]; a NIC's name "
                  "alone means its port.");
        inner.add("cable", fault.cable, "Which of the parallel cables between those ends, from 0.")
            .otherwise("0");
        inner
            .add("capacity", fault.capacity,
                 "The fraction of its rate that the cable keeps, both ways: 0 is dead, and 1 restores it.")
            .range(0, 1);
        inner.add("pause_storm", fault.pause_storm,
                  "The NIC that pauses its switch without end, on packets under PFC.");
        inner.add("duration", fault.duration, "How long it lasts, after which the part is whole again.")
            .range(1e-9, 1e6)
            .otherwise("for good");
        inner
            .add("period", fault.period,
                 "The time from one repeat's start to the next, as when a link flaps.")
            .range(1e-9, 1e6);
        inner.add("repeats", fault.repeats, "How many times it happens.").range(1, 10000);
      });
}

void Faults::check_timing(const Fault& fault) {
  if (fault.period.has_value() != (fault.repeats > 1) ||
      (fault.period && !(fault.duration && fault.duration < fault.period))) {
    throw BadSetting("period", "a fault that recurs has repeats, a period and a shorter duration, like "
                               "repeats: 5, period: 10ms, duration: 1ms");
  }
  if (fault.at.seconds() + fault.repeats * fault.period.value_or(fault.duration.value_or(Time{})).seconds() >
      Time::horizon().seconds()) {
    throw BadSetting("", "this fault goes on for longer than a run can; make it earlier or shorter");
  }
}

void Faults::check(const Fault& fault, const Topology& topology) {
  const int gpu_count = topology.gpu_count();
  const bool of_gpu = fault.gpu || fault.slowdown;
  const bool of_link = !fault.link.empty() || fault.cable || fault.capacity;
  const bool whole =
      (fault.gpu && fault.slowdown) || (!fault.link.empty() && fault.capacity) || fault.pause_storm;
  if (!whole || int{of_gpu} + int{of_link} + int{fault.pause_storm.has_value()} > 1) {
    throw BadSetting("", "a fault is either like {gpu: 3, slowdown: 1.5}, like {link: [leaf0, spine1], "
                         "capacity: 0} or like {pause_storm: 3}");
  }
  if (fault.pause_storm >= topology.nic_count()) {
    throw BadSetting("pause_storm", fmt::format("there is no NIC {}; the cluster has {}, numbered from 0",
                                                *fault.pause_storm, format_count(topology.nic_count())));
  }
  if (fault.gpu >= gpu_count) {
    throw BadSetting("gpu", fmt::format("there is no GPU {}; the cluster's are numbered 0 to {}", *fault.gpu,
                                        gpu_count - 1));
  }
  if (fault.link.size() > 2) {
    throw BadSetting("link", "a cable has two ends; write a fault for each cable");
  }
}

LinkId Faults::find_cable(const Fault& fault, const Graph& graph) {
  const VertexId from = find_end(fault.link.front(), graph);
  const VertexId to = find_end(fault.link.back(), graph);
  const std::vector<LinkId> all = graph.links_from(from);
  std::vector<LinkId> cables = all;
  const bool one_end = fault.link.size() == 1;
  std::erase_if(cables, [&](LinkId link) {
    return one_end ? graph.link(link).kind != LinkKind::fabric : graph.link(link).to != to;
  });
  if (cables.empty() || (one_end && cables.size() > 1)) {
    throw BadSetting("link", fmt::format("name the two ends of one cable; {} is cabled to {}",
                                         graph.vertex_name(from), describe_neighbours(all, graph)));
  }
  if (fault.cable >= std::ssize(cables)) {
    throw BadSetting("cable", fmt::format("those ends are joined by {}; give a number from 0 to {}",
                                          counted(std::ssize(cables), "cable"), cables.size() - 1));
  }
  return cables[fault.cable.value_or(0)];
}

void Faults::change(const Fault& fault, Time at, bool begins, Devices& devices) {
  if (fault.gpu) {
    devices[*fault.gpu].slow_down(at, begins ? *fault.slowdown : 1);
  } else if (fault.pause_storm) {
    storms_.push_back({at, *fault.pause_storm, begins});
  } else {
    changes_.push_back({at, find_cable(fault, *graph_), begins ? *fault.capacity : 1});
  }
}

void Faults::apply(const Node& list, Topology& topology, Devices& devices) {
  graph_ = &topology.graph();
  has_pfc_ = topology.fabric_kind() == FabricKind::roce && *topology.cluster().fabric.pfc;
  for (std::size_t index = 0; index < faults_.size(); ++index) {
    const Fault& fault = faults_[index];
    located(list.is_mapping() ? list : list.items()[index], [&] {
      check(fault, topology);
      check_timing(fault);
      for (int repeat = 0; repeat < fault.repeats; ++repeat) {
        const Time at = fault.at + fault.period.value_or(Time{}) * repeat;
        change(fault, at, true, devices);
        if (fault.duration) {
          change(fault, at + *fault.duration, false, devices);
        }
      }
    });
  }
  std::ranges::stable_sort(changes_, {}, &CableChange::at);
  for (const CableChange& change : changes_) {
    if (change.at == Time{}) {
      graph_->set_health(change.link, change.capacity);
      ++next_change_;
    } else {
      graph_->expect_change(change.link);
    }
  }
}

void Faults::schedule(Engine& engine, Network& network) {
  engine_ = &engine;
  network_ = &network;
  for (std::size_t index = next_change_; index < changes_.size(); ++index) {
    engine.at(changes_[index].at, Callback::to<&Faults::on_change>(this));
  }
  for (std::int64_t index = 0; has_pfc_ && index < std::ssize(storms_); ++index) {
    engine.at(storms_[index].at, Callback::to<&Faults::on_storm>(this, index));
  }
}

void Faults::on_storm(std::int64_t index) {
  network_->set_pause_storm(storms_[index].nic, storms_[index].raging);
}

void Faults::on_change() {
  std::vector<LinkId> changed;
  for (; next_change_ < changes_.size() && changes_[next_change_].at == engine_->now(); ++next_change_) {
    const std::vector<LinkId> links =
        graph_->set_health(changes_[next_change_].link, changes_[next_change_].capacity);
    changed.insert(changed.end(), links.begin(), links.end());
  }
  if (!changed.empty()) {
    network_->on_links_changed(changed);
  }
}

void Faults::warn_of_idle(Time end, Warnings& warnings) const {
  if (!storms_.empty() && (!has_pfc_ || network_->fluid())) {
    warnings.add("pause_storm has no effect: it needs network: packet, on a RoCE fabric with pfc");
  }
  const auto late = std::ranges::count_if(faults_, [end](const Fault& fault) { return fault.at > end; });
  if (late > 0) {
    warnings.add(fmt::format("{} had no effect: the run ended first, at {}", counted(late, "fault"),
                             format_seconds(end.seconds())));
  }
}

} // namespace rackcast
