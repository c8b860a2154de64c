#include "tools/cli/terminal.h"

#include "sim/io/format.h"
#include "tools/cli/heap.h"
#include "tools/cli/interrupt.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <unistd.h>

namespace rackcast::cli {
namespace {

constexpr std::string_view clear_line = "\r\x1b[K";

std::string time_left(double elapsed, double fraction) {
  if (fraction < 0.001) {
    return "";
  }
  const double seconds = elapsed * (1 - fraction) / fraction;
  return seconds < 120 ? fmt::format(", {:.0f} s left", seconds)
                       : fmt::format(", {:.0f} min left", seconds / 60);
}

} // namespace

void print(std::string_view text) {
  const bool written =
      std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  if (!written && errno != EPIPE) {
    throw InputError("cannot write to standard output: " + std::generic_category().message(errno));
  }
}

void print_error(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stderr);
}

ProgressBar::ProgressBar() : on_terminal_(::isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (drawn_) {
    print_error(clear_line);
  }
}

RunOptions ProgressBar::for_run(bool exact) {
  return {exact, [this](const Progress& run) {
            return update(run.fraction,
                          on_terminal_ ? format_seconds(run.simulated.seconds()) + " simulated" : "");
          }};
}

bool ProgressBar::update(double done, std::string_view words) {
  back_heap_with_huge_pages();
  if (const Clock::time_point now = Clock::now(); on_terminal_ && now >= next_draw_) {
    constexpr int width = 30;
    next_draw_ = now + std::chrono::milliseconds{200};
    drawn_ = true;
    const double fraction = std::clamp(done, 0.0, 1.0);
    print_error(fmt::format("{}[{:<{}}] {:3.0f}%  {}{}", clear_line,
                            std::string(static_cast<std::size_t>(fraction * width), '#'), width,
                            100 * fraction, words,
                            time_left(std::chrono::duration<double>{now - began_}.count(), fraction)));
  }
  return !interrupted();
}

} // namespace rackcast::cli
