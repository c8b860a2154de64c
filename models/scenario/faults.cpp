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
      "faults", faults_, "Slow GPUs and impaired cables. Each item has a gpu or a link.",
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
      });
}

void Faults::check(const Fault& fault, int gpu_count) {
  const bool of_gpu = fault.gpu && fault.slowdown && fault.link.empty() && !fault.cable && !fault.capacity;
  const bool of_link = !fault.link.empty() && fault.capacity && !fault.gpu && !fault.slowdown;
  if (!of_gpu && !of_link) {
    throw BadSetting("", "a fault is either like {gpu: 3, slowdown: 1.5} or like {link: [leaf0, spine1], "
                         "capacity: 0}");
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

void Faults::apply(const Node& list, Topology& topology, Devices& devices) {
  graph_ = &topology.graph();
  for (std::size_t index = 0; index < faults_.size(); ++index) {
    const Fault& fault = faults_[index];
    located(list.is_mapping() ? list : list.items()[index], [&] {
      check(fault, topology.gpu_count());
      if (fault.gpu) {
        devices[*fault.gpu].slow_down(fault.at, *fault.slowdown);
      } else {
        changes_.push_back({fault.at, find_cable(fault, *graph_), *fault.capacity});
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

void Faults::warn_of_late(Time end, Warnings& warnings) const {
  const auto late = std::ranges::count_if(faults_, [end](const Fault& fault) { return fault.at > end; });
  if (late > 0) {
    warnings.add(fmt::format("{} had no effect: the run ended first, at {}", counted(late, "fault"),
                             format_seconds(end.seconds())));
  }
}

} // namespace rackcast
