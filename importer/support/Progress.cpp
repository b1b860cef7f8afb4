#include "importer/support/Progress.h"

#include <fmt/format.h>

#include <unistd.h>
#include <utility>

using namespace std::chrono_literals;

namespace gnnc::importer {

Progress::Progress(bool Quiet)
    : Quiet(Quiet), Terminal(isatty(STDERR_FILENO) != 0) {}

void Progress::show(std::string_view Doing, std::string_view Table,
                    int64_t Rows) {
  const Clock::time_point Now = Clock::now();
  const bool NewStep = Rows == 0 && Now - Start > 1s;
  if (Quiet || (!NewStep && Now - Last < (Terminal ? 100ms : 5000ms)))
    return;
  Last = Now;
  Showing = Terminal;
  // The cursor stays at the left, so that a message overwrites the line.
  fmt::print(stderr, "[{} s] {} {}{}{}", (Now - Start) / 1s, Doing, Table,
             Rows > 0 ? fmt::format(": {} rows", Rows) : "",
             Terminal ? "\x1b[K\r" : "\n");
}

void Progress::clear() {
  if (std::exchange(Showing, false))
    (void)std::fputs("\x1b[K", stderr);
}

} // namespace gnnc::importer
