// The processes that train one model together.

#ifndef GNNC_RUNTIME_DEVICE_RANKS_H
#define GNNC_RUNTIME_DEVICE_RANKS_H

#include "runtime/abi/Address.h"
#include "runtime/support/Channel.h"

#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace gnnc {

/// One rank's part of any list that all ranks have.
struct RankInJob {
  int Rank = 0, Size = 1;

  template <typename T> std::span<T> shareOf(std::span<T> All) const {
    return All.first(All.size() * (Rank + 1) / Size)
        .subspan(All.size() * Rank / Size);
  }
  int64_t largestShareOf(int64_t Count) const {
    return (Count + Size - 1) / Size;
  }
};

/// Whether GNNC_FORCE_COLLECTIVES=1 makes a lone rank work as one of several,
/// so that a machine with one GPU can test NCCL.
bool collectivesAreForced();

/// Bytes of a device's memory that go to another rank, or come from it.
struct Parcel {
  int Rank;
  Address At;
  size_t Bytes;
};

/// Collectives on one device's memory. Every rank makes the same calls in the
/// same order. By itself, this is a lone rank, or one that only plans for
/// others like it.
class Ranks {
public:
  explicit Ranks(RankInJob Self = {}) : Self(Self) {}
  virtual ~Ranks() = default;

  const RankInJob Self;
  bool isAlone() const { return Self.Size == 1 && !collectivesAreForced(); }
  bool leads() const { return Self.Rank == 0; }

  /// A rank yields its core while it waits in a sum, and may be slow to get it
  /// back. This adds up how long the last yield of each sum took.
  double SecondsLate = 0;

  /// Queues a sum of `Count` f32 over all ranks, in place.
  virtual void sum(Address Values, int64_t Count) {}

  /// Starts these once the queued work is done, beside the work that is queued
  /// next. Two ranks list what passes between them in the same order.
  virtual void beginTransfers(std::span<const Parcel> Going,
                              std::span<const Parcel> Coming) {}
  /// Makes later work wait for them. It comes before any other call.
  virtual void endTransfers() {}

  /// Null unless the ranks have MPI.
  virtual std::unique_ptr<Channel> openChannel() { return nullptr; }

  /// Every rank's bytes, which may differ in length. Waits for the device.
  std::vector<std::string> gatherBytes(std::string_view Own);

  /// Every rank's values, end to end.
  template <typename T> std::vector<T> gather(std::span<const T> Own) {
    std::string Bytes;
    for (const std::string &Part : gatherBytes(bytesOf(Own)))
      Bytes += Part;
    return valuesIn<T>(Bytes);
  }

  template <typename T> std::vector<T> gatherOne(const T &Own) {
    std::vector<T> All(Self.Size);
    gatherEqual(&Own, All.data(), sizeof(T));
    return All;
  }

  void waitForAll() { gatherOne('\0'); }

protected:
  /// The most that `gatherEqual` takes from a rank.
  static constexpr size_t MostGatheredBytes = size_t{256} << 10;

  /// Puts each rank's `Bytes` into `All`, in order.
  virtual void gatherEqual(const void *Own, void *All, size_t Bytes) {
    for (int Rank = 0; Rank < Self.Size; ++Rank)
      std::memcpy(static_cast<char *>(All) + (Rank * Bytes), Own, Bytes);
  }
};

/// How the ranks were started, and what they can do before they have devices.
class Job {
public:
  virtual ~Job() = default;

  RankInJob Self;
  /// Among the ranks of this machine.
  RankInJob Local;
  /// The seconds that a rank waits for the others.
  double Timeout = 0;

  /// Gives every rank the bytes of rank 0.
  virtual void broadcast(std::span<char> Bytes) = 0;
  /// Collectives on host memory.
  virtual std::unique_ptr<Ranks> onHost() = 0;
  /// Null unless the ranks have MPI.
  virtual std::unique_ptr<Channel> openChannel() { return nullptr; }
  /// Ends this rank, and with it the others.
  [[noreturn]] virtual void abort() = 0;
  /// Comes after the last collective of a job that went well.
  virtual void finish() {}

  /// Says why on standard error and aborts, from any thread.
  [[noreturn]] void fail(const std::string &Why);
  /// For a wait that is past its deadline: names the ranks that it is for. The
  /// caller must then fail.
  std::string describeStall();

protected:
  /// Says that this rank has waited too long, and gives those that do not say
  /// the same within `Seconds`.
  virtual std::vector<int> findSilent(double Seconds) = 0;
};

} // namespace gnnc

#endif
