// The process that a user starts with --ranks. It passes signals on to the
// ranks, which die with it.

#include "runtime/ranks/Launch.h"
#include "runtime/support/Error.h"
#include "runtime/support/Stopwatch.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <thread>
#include <utility>

namespace gnnc {
namespace {

constexpr int MostForkedRanks = 256;

/// What forked ranks share before NCCL can carry anything.
struct Noticeboard {
  std::array<char, 256> Posted;
  std::atomic<bool> IsPosted;
  std::array<std::atomic<bool>, MostForkedRanks> Waiting;
};

class ForkedJob final : public Job {
public:
  ForkedJob(Noticeboard &Board, RankInJob Own, double Seconds) : Board(Board) {
    Self = Local = Own;
    Timeout = Seconds;
  }

  void broadcast(std::span<char> Bytes) override {
    if (Self.Rank == 0) {
      std::ranges::copy(Bytes, Board.Posted.begin());
      Board.IsPosted = true;
    }
    for (Stopwatch Waited; !Board.IsPosted;) {
      if (Waited.seconds() > Timeout)
        fail(describeStall());
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    std::copy_n(Board.Posted.begin(), Bytes.size(), Bytes.begin());
  }
  std::unique_ptr<Ranks> onHost() override {
    throw Error("forked ranks have no collectives on the CPU");
  }
  void abort() override { _exit(1); }

private:
  std::vector<int> findSilent(double Seconds) override {
    Board.Waiting[Self.Rank] = true;
    std::this_thread::sleep_for(std::chrono::duration<double>(Seconds));
    std::vector<int> Silent;
    for (int Rank = 0; Rank < Self.Size; ++Rank)
      if (!Board.Waiting[Rank])
        Silent.push_back(Rank);
    return Silent;
  }

  Noticeboard &Board;
};

class Children {
public:
  Children() {
    sigemptyset(&Watched);
    for (int Signal : {SIGCHLD, SIGINT, SIGTERM, SIGUSR1, StopSignal})
      sigaddset(&Watched, Signal);
    std::signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &Watched, &Before);
  }

  /// True in the child.
  bool start() {
    pid_t Parent = getpid(), Child = ::fork();
    if (Child < 0)
      throwSystemError("cannot start a rank");
    if (Child > 0) {
      Ids.push_back(Child);
      return false;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != Parent)
      _exit(1);
    sigprocmask(SIG_SETMASK, &Before, nullptr);
    return true;
  }

  /// The first interrupt asks the ranks to stop, and a second ends them.
  [[noreturn]] void supervise(bool AreRanks) {
    for (bool Stopping = false;;) {
      int Signal = sigwaitinfo(&Watched, nullptr);
      if (Signal == SIGCHLD)
        reap(AreRanks);
      else if (Signal == SIGUSR1)
        tell(SIGUSR1);
      else if (Signal > 0 && std::exchange(Stopping, true))
        endAll();
      else if (Signal > 0)
        tell(StopSignal);
    }
  }

private:
  void tell(int Signal) const {
    for (pid_t Child : Ids)
      if (Child > 0)
        kill(Child, Signal);
  }

  [[noreturn]] void endAll() const {
    tell(SIGKILL);
    while (wait(nullptr) > 0) {
    }
    _exit(1);
  }

  void reap(bool AreRanks) {
    for (size_t Rank = 0; Rank < Ids.size(); ++Rank) {
      int Status = 0;
      if (Ids[Rank] == 0 || waitpid(Ids[Rank], &Status, WNOHANG) <= 0)
        continue;
      Ids[Rank] = 0;
      if (WIFSIGNALED(Status))
        fmt::print(stderr, "error: {} was ended by signal {} ({})\n",
                   AreRanks ? fmt::format("rank {}", Rank) : "mpirun",
                   WTERMSIG(Status), strsignal(WTERMSIG(Status)));
      if (Status != 0)
        endAll();
    }
    if (std::ranges::max(Ids) == 0)
      _exit(0);
  }

  sigset_t Watched{}, Before{};
  /// 0 once it has ended.
  std::vector<pid_t> Ids;
};

} // namespace

std::unique_ptr<Job> forkRanks(int Count, double Timeout) {
  if (Count > MostForkedRanks)
    throw Error(
        fmt::format("--ranks starts at most {} ranks", MostForkedRanks));
  void *Shared = mmap(nullptr, sizeof(Noticeboard), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (Shared == MAP_FAILED)
    throwSystemError("cannot start the ranks");
  Noticeboard &Board = *new (Shared) Noticeboard();
  Children Started;
  for (int Rank = 0; Rank < Count; ++Rank)
    if (Started.start())
      return std::make_unique<ForkedJob>(Board, RankInJob{Rank, Count},
                                         Timeout);
  Started.supervise(/*AreRanks=*/true);
}

void relaunchWithMpi(int Count, std::span<const char *const> Words) {
  std::string Ranks = std::to_string(Count);
  std::string Self = std::filesystem::read_symlink("/proc/self/exe");
  // Another `gnnc run` may have put its own copy into the cache since.
  if (!std::filesystem::exists(Self))
    Self = fmt::format("/proc/{}/exe", getpid());
  // The ranks share this machine, so they need no network and no binding.
  std::vector Command = {"mpirun", "--allow-run-as-root", "--oversubscribe"};
  for (auto [Name, Value] : {std::pair{"pml", "ob1"},
                             {"btl", "self,vader"},
                             {"btl_vader_single_copy_mechanism", "none"}})
    Command.insert(Command.end(), {"--mca", Name, Value});
  Command.insert(Command.end(),
                 {"--bind-to", "none", "-n", Ranks.c_str(), Self.c_str()});
  Command.insert(Command.end(), Words.begin(), Words.end());
  Command.push_back(nullptr);
  Children Started;
  if (!Started.start())
    Started.supervise(/*AreRanks=*/false);
  // A terminal's Ctrl-C would make mpirun kill the ranks before they save.
  setsid();
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  execvp(Command[0], const_cast<char *const *>(Command.data()));
  throwSystemError("--ranks on the CPU or on parts needs Open MPI, but mpirun "
                   "cannot be run");
}

} // namespace gnnc
