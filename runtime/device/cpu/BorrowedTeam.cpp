#include "runtime/device/cpu/BorrowedTeam.h"

#include "runtime/support/Worker.h"

namespace gnnc {

/// `Top` is on a boundary of 16 bytes. Unlike `swapcontext`, this makes no
/// system call, which would take longer than a small kernel.
[[gnu::naked]] static void callOnStack(void *Argument, void (*Function)(void *),
                                       char *Top) {
  asm("push %rbp\n"
      "mov %rsp, %rbp\n"
      "mov %rdx, %rsp\n"
      "call *%rsi\n"
      "leave\n"
      "ret");
}

template <typename Function> static void callThrough(void *Callable) {
  (*static_cast<Function *>(Callable))();
}

void BorrowedTeam::run(int Threads, const std::function<void(int)> &Work) {
  while (std::ssize(Stacks) < Threads)
    Stacks.emplace_back(Worker::StackBytes);
  auto Each = [&] {
    const int Thread = Threads == 1 ? 0 : Library.ThreadNumber();
    auto Own = [&] { Work(Thread); };
    callOnStack(&Own, callThrough<decltype(Own)>,
                Stacks[Thread].data() + Worker::StackBytes);
  };
  if (Threads == 1)
    return Each();
  Library.Parallel(callThrough<decltype(Each)>, &Each, Threads, 0);
}

} // namespace gnnc
