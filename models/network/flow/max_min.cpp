#include "models/network/flow/max_min.h"

#include <algorithm>

namespace rackcast {

namespace {
/// Rates this close count as equal, so that rounding sets off no chain of changes.
constexpr double rate_slack = 1 + 1e-10;
} // namespace

bool MaxMin::Link::overloaded() const {
  return load > capacity * rate_slack;
}

void MaxMin::add(FlowId id, std::span<const LinkShare> links, Rate cap) {
  if (id >= std::ssize(flows_)) {
    flows_.resize(id + 1);
  }
  touch(id);
  Flow& flow = flows_[id];
  flow.present = true;
  flow.old_rate = 0;
  flow.ceiling = cap.bytes_per_s();
  flow.edges.reserve(links.size()); // The lists point into it.
  // On a large cluster each link is a cache miss; asking for them all at once overlaps the waits.
  for (const LinkShare& share : links) {
    __builtin_prefetch(static_cast<const void*>(&links_[share.link].edges));
  }
  for (const auto& [link_id, weight] : links) {
    Link& link = links_[link_id];
    Edge& edge = flow.edges.emplace_back(Edge{&link, link.edges, &link.edges, weight, id});
    if (link.edges != nullptr) {
      link.edges->pointed_from = &edge.next;
    } else if (link.capacity == 0) {
      link.capacity = capacities_[link_id].bytes_per_s();
    }
    link.edges = &edge;
    link.weight += weight;
    if (flow.ceiling * weight > link.capacity) {
      flow.ceiling = link.capacity / weight;
    }
    if (from_scratch_) {
      free_later(link);
    }
  }
  set_rate(flow, flow.ceiling, nullptr);
}

void MaxMin::remove(FlowId id) {
  Flow& flow = flows_[id];
  if (flow.held_by != nullptr) {
    --flow.held_by->flows_held;
  }
  for (const Edge& edge : flow.edges) {
    *edge.pointed_from = edge.next;
    if (edge.next != nullptr) {
      edge.next->pointed_from = edge.pointed_from;
    }
    Link& link = *edge.link;
    link.load = link.edges == nullptr ? 0 : link.load - edge.weight * flow.rate;
    link.weight = link.edges == nullptr ? 0 : link.weight - edge.weight;
    if (link.flows_held > 0 || from_scratch_) {
      free_later(link);
    }
  }
  flow.edges.clear();
  flow.rate = 0;
  flow.held_by = nullptr;
  flow.present = false;
}

std::span<const MaxMin::FlowId> MaxMin::solve() {
  while (true) {
    free_flows();
    for (Link* link : to_check_) {
      link->to_check = false;
      if (link->overloaded()) {
        // An even split costs no search, and most such links are relieved before their turn.
        shares_.push({link->capacity / link->weight, shares_made_++, link});
      }
    }
    to_check_.clear();
    if (shares_.empty()) {
      break;
    }
    const Share lowest = shares_.top();
    shares_.pop();
    if (lowest.link->overloaded()) {
      const double share = fair_share(*lowest.link);
      if (shares_.empty() || share <= shares_.top().rate * rate_slack) {
        fill(*lowest.link, share);
      } else {
        shares_.push({share, shares_made_++, lowest.link});
      }
    }
  }
  solved_.clear();
  for (const FlowId id : touched_) {
    flows_[id].touched = false;
    if (flows_[id].present) {
      solved_.push_back(id);
    }
  }
  touched_.clear();
  return solved_;
}

void MaxMin::touch(FlowId id) {
  Flow& flow = flows_[id];
  if (!flow.touched) {
    flow.touched = true;
    flow.old_rate = flow.rate;
    touched_.push_back(id);
  }
}

void MaxMin::set_rate(Flow& flow, double rate, Link* held_by) {
  if (flow.held_by != nullptr) {
    --flow.held_by->flows_held;
  }
  if (held_by != nullptr) {
    ++held_by->flows_held;
  }
  const double rise = rate - flow.rate;
  const bool slowed = !from_scratch_ && rate * rate_slack < flow.old_rate;
  flow.rate = rate;
  flow.held_by = held_by;
  for (const Edge& edge : flow.edges) {
    Link& link = *edge.link;
    link.load += edge.weight * rise;
    if (rise > 0 && link.overloaded()) {
      check_later(link);
    }
    if (slowed && link.flows_held > 0 && &link != held_by) {
      free_later(link);
    }
  }
}

void MaxMin::check_later(Link& link) {
  if (!link.to_check) {
    link.to_check = true;
    to_check_.push_back(&link);
  }
}

void MaxMin::free_later(Link& link) {
  if (!link.to_free) {
    link.to_free = true;
    to_free_.push_back(&link);
  }
}

void MaxMin::free_flows() {
  // From scratch, the list grows until it holds the whole component.
  for (std::size_t next = 0; next < to_free_.size(); ++next) { // NOLINT(modernize-loop-convert)
    const Link* link = to_free_[next];
    for (const Edge* edge = link->edges; edge != nullptr; edge = edge->next) {
      Flow& flow = flows_[edge->flow];
      if (flow.touched || (flow.held_by != link && !from_scratch_)) {
        continue;
      }
      touch(edge->flow);
      set_rate(flow, flow.ceiling, nullptr);
      if (from_scratch_) {
        std::ranges::for_each(flow.edges, [this](const Edge& other) { free_later(*other.link); });
      }
    }
  }
  for (Link* link : to_free_) {
    link->to_free = false;
  }
  to_free_.clear();
}

/// The rate to which the link's faster flows must fall for it to be just full.
double MaxMin::fair_share(Link& link) {
  for (double share = link.capacity / link.weight / rate_slack;;) {
    double slower_load = 0;
    double faster_load = 0;
    double faster_weight = 0;
    double slowest_of_faster = Rate::unlimited().bytes_per_s();
    for (const Edge* edge = link.edges; edge != nullptr; edge = edge->next) {
      const double rate = flows_[edge->flow].rate;
      if (rate <= share) {
        slower_load += edge->weight * rate;
      } else {
        faster_load += edge->weight * rate;
        faster_weight += edge->weight;
        slowest_of_faster = std::min(slowest_of_faster, rate);
      }
    }
    link.load = slower_load + faster_load; // Drops the rounding that the running sum has gathered.
    if (faster_weight == 0) {
      return share;
    }
    share = std::max(share, (link.capacity - slower_load) / faster_weight);
    if (share <= slowest_of_faster) {
      return share;
    }
  }
}

void MaxMin::fill(Link& link, double share) {
  for (const Edge* edge = link.edges; edge != nullptr; edge = edge->next) {
    Flow& flow = flows_[edge->flow];
    if (flow.rate > share) {
      touch(edge->flow);
      set_rate(flow, share, &link);
    }
  }
}

} // namespace rackcast
