#include "runtime/support/Process.h"

#include <fcntl.h>
#include <initializer_list>
#include <unistd.h>

namespace gnnc {

void openStandardDescriptors() {
  // `open` takes the lowest free number.
  for (int Standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(Standard, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
      _exit(1);
}

} // namespace gnnc
