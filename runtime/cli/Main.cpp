// The executable that `gnnc compile` turns into a trainer by appending a model.

#include "runtime/cli/Commands.h"
#include "runtime/support/Error.h"
#include "runtime/support/InputFile.h"
#include "runtime/support/Process.h"

#include <malloc.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

namespace {

enum ExitStatus : uint8_t { Success = 0, Failure = 1, WrongUsage = 2 };

/// Left alone, malloc raises this threshold as it goes, and then keeps the
/// memory that building the graph used.
constexpr int MappedAllocationBytes = 256 << 10;

ExitStatus run(int Count, const char *const *Words) {
  std::optional<gnnc::Arguments> Given = gnnc::parseCommandLine(Count, Words);
  if (!Given)
    return Success;
  std::string Result = gnnc::runCommand(*Given);
  if (std::fputs(Result.c_str(), stdout) >= 0 && std::fflush(stdout) == 0)
    return Success;
  // A reader such as `head` that has seen enough needs no message.
  if (errno != EPIPE)
    gnnc::throwSystemError("cannot write to standard output");
  return Failure;
}

} // namespace

int main(int Count, char **Words) {
  gnnc::openStandardDescriptors();
  gnnc::watchInputs();
  mallopt(M_MMAP_THRESHOLD, MappedAllocationBytes);
  // A closed pipe or a file-size limit is then an error and not a crash.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return run(Count, Words);
  } catch (const gnnc::UsageError &Mistake) {
    std::fprintf(stderr, "error: %s\nRun with --help for the usage.\n",
                 Mistake.what());
    return WrongUsage;
  } catch (const std::bad_alloc &) {
    std::fputs("error: out of memory\n", stderr);
  } catch (const std::exception &Problem) {
    std::fprintf(stderr, "error: %s\n", gnnc::describeFailure(Problem).c_str());
  }
  return Failure;
}
