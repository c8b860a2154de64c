// The part of Forwarding that only warms the cache. It changes no result.
#include "models/network/packet/forwarding.h"

namespace rackcast::packet {
namespace {

void fetch(const void* address) {
  __builtin_prefetch(address);
  asm volatile(""); // Or GCC takes the callers for functions with no effect, and drops them.
}

} // namespace

void Forwarding::prefetch_queue(LinkId link) const {
  fetch(&ports_[link]);
  fetch(&lanes_[lane_id(link, 0)]);
  fetch(&statistics.history(link));
}

/// Each address is found in what the stage before it fetched, a few events earlier.
[[gnu::flatten]] void Forwarding::prefetch(std::span<const Event> coming) const {
  constexpr std::size_t stage = 4;
  if (coming.size() <= 3 * stage) {
    return;
  }
  if (const Event& far = coming[3 * stage]; far.kind == Event::arrival) {
    fetch(&packets[far.subject]);
    fetch(&ports_[far.place]);
  } else if (far.kind == Event::serve) {
    prefetch_queue(far.subject);
  }

  if (const Event& middle = coming[2 * stage]; middle.kind == Event::arrival) {
    fetch(router.next_step(packets[middle.subject]));
  } else if (middle.kind == Event::serve && lanes_[lane_id(middle.subject, 0)].head != none) {
    fetch(&packets[lanes_[lane_id(middle.subject, 0)].head]);
  }

  if (const Event& near = coming[stage]; near.kind == Event::arrival) {
    if (const LinkId* next = router.next_step(packets[near.subject]); next != nullptr && *next >= 0) {
      prefetch_queue(*next);
      fetch(&lanes_[lane_id(near.place, 0)]);
    }
  } else if (near.kind == Event::serve) {
    if (const PacketId head = lanes_[lane_id(near.subject, 0)].head;
        head != none && packets[head].ingress != none) {
      fetch(&lanes_[packets[head].ingress]);
    }
  }
}

} // namespace rackcast::packet
