"""Runs a command and writes its peak resident KiB: peak_memory.py FILE COMMAND...

Linux starts a child's peak at its parent's, so the parent must be as small as this.
"""

import os
import sys

if __name__ == "__main__":
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
    os.write(os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT), b"%d" % usage.ru_maxrss)
    code = os.waitstatus_to_exitcode(status)
    sys.exit(code if code >= 0 else f"killed by signal {-code}")
