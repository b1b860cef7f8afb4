#include "runtime/support/InputFile.h"

#include "runtime/support/Error.h"
#include "runtime/support/SpinLock.h"

#include <fcntl.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <utility>

namespace gnnc {

static constexpr std::string_view ChangedText =
    " changed while it was being read, so nothing more was written; to update "
    "a file that is in use, write a new one and rename it";

static bool isSameTime(const timespec &First, const timespec &Second) {
  return First.tv_sec == Second.tv_sec && First.tv_nsec == Second.tv_nsec;
}

/// The open InputFiles, in a list that a signal handler can walk.
class Watcher {
public:
  static void start() {
    Watching = true;
    struct sigaction Action{};
    Action.sa_sigaction = onCrash;
    Action.sa_flags = SA_SIGINFO;
    for (int Signal : {SIGBUS, SIGSEGV, SIGFPE, SIGILL, SIGABRT})
      sigaction(Signal, &Action, nullptr);
    (void)std::signal(SIGVTALRM, onTimer);
  }

  static void add(InputFile &File) {
    if (!Watching)
      return;
    const std::scoped_lock Guard(Lock);
    File.Next = std::exchange(First, &File);
    // Set here, since a forked rank inherits no timer.
    constexpr itimerval EveryTwoSeconds{{2, 0}, {2, 0}};
    setitimer(ITIMER_VIRTUAL, &EveryTwoSeconds, nullptr);
  }

  static void remove(InputFile &File) {
    const std::scoped_lock Guard(Lock);
    for (InputFile **Link = &First; *Link; Link = &(*Link)->Next) {
      if (*Link != &File)
        continue;
      *Link = File.Next;
      if (File.wasWritten())
        Changed = std::move(File.Name);
      return;
    }
  }

  static void check() {
    const std::scoped_lock Guard(Lock);
    for (InputFile *File = First; File && Changed.empty(); File = File->Next)
      if (File->hasChanged())
        Changed = File->Name;
    if (!Changed.empty())
      throw Error(Changed + std::string(ChangedText));
  }

  static std::string readWhole(const std::filesystem::path &Path) {
    InputFile File(Path);
    std::string Bytes(File.size(), 0);
    ssize_t Count = 1;
    for (size_t Done = 0; Done < Bytes.size() && Count != 0;) {
      Count = read(File.Descriptor.Number, Bytes.data() + Done,
                   Bytes.size() - Done);
      if (Count < 0 && errno != EINTR)
        throwSystemError("cannot read " + File.Name);
      Done += std::max<ssize_t>(Count, 0);
    }
    if (Count == 0 || File.wasWritten())
      throw Error(File.Name + std::string(ChangedText));
    return Bytes;
  }

private:
  [[noreturn]] static void exitSaying(std::string_view Subject,
                                      std::string_view Text) {
    // Many threads may meet the same fault.
    static std::atomic_flag Spoken;
    while (Spoken.test_and_set())
      pause();
    using namespace std::string_view_literals;
    for (std::string_view Part : {"error: "sv, Subject, Text, "\n"sv})
      if (write(STDERR_FILENO, Part.data(), Part.size()) < 0)
        break;
    _exit(1);
  }

  static void exitIfWritten() {
    for (const InputFile *File = First; File; File = File->Next)
      if (File->wasWritten())
        exitSaying(File->Name, ChangedText);
  }

  /// Other indexes in a file can make a loop endless, so that no check comes.
  static void onTimer(int) { Lock.runIfFree(exitIfWritten); }

  /// They can also cause any crash. A file that was cut short gives SIGBUS.
  static void onCrash(int Signal, siginfo_t *Cause, void *) {
    exitIfWritten();
    if (Signal == SIGBUS && Cause->si_code == BUS_ADRERR)
      exitSaying("a mapped input or scratch file",
                 " can no longer be used: its disk is full, or has failed");
    (void)std::signal(Signal, SIG_DFL);
    (void)std::raise(Signal);
  }

  static inline SpinLock Lock;
  static inline InputFile *First = nullptr;
  /// The name of one that was found to have changed.
  static inline std::string Changed;
  static inline bool Watching = false;
};

void watchInputs() { Watcher::start(); }

void checkInputs() { Watcher::check(); }

std::string describeFailure(const std::exception &Problem) {
  try {
    checkInputs();
  } catch (const Error &Change) {
    return Change.what();
  }
  return Problem.what();
}

std::string readWholeFile(const std::filesystem::path &Path) {
  return Watcher::readWhole(Path);
}

InputFile::InputFile(const std::filesystem::path &Path)
    : Name(Path),
      // Opening a pipe would block.
      Descriptor(open(Path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (!Descriptor)
    throwSystemError("cannot read " + Name);
  if (fstat(Descriptor.Number, &Opened) != 0 || !S_ISREG(Opened.st_mode))
    throw Error("cannot read " + Name + ": it is not a regular file");
  Touched = Opened.st_ctim;
  Watcher::add(*this);
}

InputFile::~InputFile() { Watcher::remove(*this); }

// A table may have a file for each of thousands of columns, which is more than
// a process may keep open. The later ones are watched by name.
int InputFile::takeDescriptor() {
  constexpr int MostKept = 128;
  const int Copy = Descriptor.Number < MostKept
                       ? fcntl(Descriptor.Number, F_DUPFD_CLOEXEC, 0)
                       : -1;
  return Copy >= 0 ? Copy : Descriptor.release();
}

bool InputFile::findStatus(struct stat &Now) const {
  if (Descriptor)
    return fstat(Descriptor.Number, &Now) == 0;
  return stat(Name.c_str(), &Now) == 0 && Now.st_dev == Opened.st_dev &&
         Now.st_ino == Opened.st_ino;
}

bool InputFile::wasWritten() const {
  struct stat Now{};
  return findStatus(Now) && (Now.st_size != Opened.st_size ||
                             !isSameTime(Now.st_mtim, Opened.st_mtim));
}

// A writer may put the time back, which looks the same as a rename or a chmod.
bool InputFile::hasChanged() {
  struct stat Now{};
  return wasWritten() ||
         (IsIntact && findStatus(Now) &&
          !isSameTime(std::exchange(Touched, Now.st_ctim), Now.st_ctim) &&
          !IsIntact());
}

} // namespace gnnc
