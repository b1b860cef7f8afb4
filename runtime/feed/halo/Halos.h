// Brings the rows of a buffer that other ranks compute to a part that reads
// them.

#ifndef GNNC_RUNTIME_FEED_HALO_HALOS_H
#define GNNC_RUNTIME_FEED_HALO_HALOS_H

#include "runtime/engine/Engine.h"
#include "runtime/feed/halo/Twins.h"

namespace gnnc {

class Halos {
public:
  /// `Graph` and `Indexes` are for a whole part, and last until `load`.
  Halos(Structure &Graph, IndexBuilder &Indexes, Device &Target);

  /// Works out what a program's exchanges move. All ranks call it at once.
  void add(const plan::Program &Program);
  /// The device memory that `load` takes.
  size_t bytes() const;
  /// Comes after every `add`. It may be called again.
  void load();

  /// What this rank sends in an exchange of these buffers.
  size_t sentBytes(const plan::Program &Program,
                   std::span<const BufferId> Buffers) const;

  /// Queues the exchange, and `Meanwhile` beside it, which reads none of the
  /// rows that are coming.
  void fetch(const plan::Program &Program, std::span<const BufferId> Buffers,
             const Engine &Bound, Ranks &Peers,
             const std::function<void()> &Meanwhile = {});

  /// A row of a buffer, as the rank that computes it numbers it.
  struct HeldRow {
    int64_t Rank, Row;
  };
  /// All ranks call it at once, with the same `Row` of the rank `Reader`.
  HeldRow holderOf(const plan::Buffer &Buffer, int Reader, int64_t Row) const;

  /// For a step that overlaps: the items of the interior rows, which have no
  /// cut edge, and then the others.
  std::array<ItemShare, 2> itemsOf(const plan::Program &Program,
                                   const plan::Step &Step) const;

private:
  /// Values that move to the device.
  struct Uploaded {
    Uploaded() = default;
    template <typename T>
    explicit Uploaded(const std::vector<T> &Values)
        : OnHost(bytesOf(std::span(Values))), Bytes(OnHost.size()) {}

    template <typename T> const T *as() const {
      return pointerTo<const T>(OnDevice.address());
    }

    std::string OnHost;
    size_t Bytes = 0;
    DeviceBuffer OnDevice;
  };

  /// Rows of a set, by the rank that they go to or come from.
  struct Direction {
    Uploaded Rows;
    /// Where each rank's start, and then the end.
    std::vector<int64_t> Starts;
  };
  struct Pattern {
    Direction Going, Coming;
  };
  struct Renumbering {
    Uploaded Ranks, Rows;
  };
  struct SplitList {
    std::array<Uploaded, 2> Entries;
    std::array<ListSize, 2> Sizes;
  };

  void addExchange(const plan::Program &Program,
                   std::span<const BufferId> Buffers);
  Pattern findPattern(const plan::Program &Program, const plan::Buffer &Of);
  SplitList split(const plan::Program &Program, BufferId List);
  const Pattern &patternOf(const plan::Buffer &Buffer) const;
  void pack(const plan::Buffer &Buffer, Address From, Address To);

  const plan::Plan &Plan;
  Channel &Hosts;
  IndexBuilder &Indexes;
  Device &Target;
  std::optional<TwinFinder> Finder;
  /// By the set and the holder of a buffer.
  std::map<std::pair<SetId, MapId>, Pattern> Patterns;
  std::map<SetId, Renumbering> Numbers;
  std::map<int, SplitList> Lists;
  /// Those of the three maps.
  std::vector<Uploaded *> AllUploads;
  /// For the rows of one exchange, as they go and as they come.
  size_t StagedBytes = 0;
  DeviceBuffer Staged;
};

} // namespace gnnc

#endif
