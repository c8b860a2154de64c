#pragma once

namespace rackcast::cli {

/// Asks for huge pages under a heap that has grown large, and under the room that it will grow into. A large
/// run reads memory all over, and much of its time would go to translating addresses. Call it often.
void back_heap_with_huge_pages();

/// Under `ulimit -v`, keeps the heaps of many threads from reserving much of what is allowed.
void fit_heap_to_limit();

} // namespace rackcast::cli
