#include "runtime/support/ProgressLine.h"

#include <fmt/format.h>

#include <unistd.h>
#include <utility>

using namespace std::chrono_literals;

namespace gnnc {

ProgressLine::ProgressLine(bool Quiet)
    : Quiet(Quiet), Terminal(isatty(STDERR_FILENO) != 0) {}

void ProgressLine::show(std::string_view Doing, std::string_view What,
                        int64_t Rows) {
  const Clock::time_point Now = Clock::now();
  const bool NewStep = Rows == 0 && Now - Start > 1s;
  if (Quiet || (!NewStep && Now - Last < (Terminal ? 100ms : 5000ms)))
    return;
  Last = Now;
  Showing = Terminal;
  // The cursor stays at the left, so that a message overwrites the line.
  fmt::print(stderr, "[{} s] {} {}{}{}", (Now - Start) / 1s, Doing, What,
             Rows > 0 ? fmt::format(": {} rows", Rows) : "",
             Terminal ? "\x1b[K\r" : "\n");
}

void ProgressLine::clear() {
  if (std::exchange(Showing, false))
    (void)std::fputs("\x1b[K", stderr);
}

} // namespace gnnc
