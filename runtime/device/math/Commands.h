// Building indexes on a GPU, as a list of commands that one kernel carries out.
// A launch can then do many short commands, with a barrier between them.

#ifndef GNNC_RUNTIME_DEVICE_MATH_COMMANDS_H
#define GNNC_RUNTIME_DEVICE_MATH_COMMANDS_H

#include "runtime/device/math/IndexMath.h"
#include "runtime/device/math/SampleMath.h"
#include "runtime/device/math/SearchMath.h"
#include "runtime/device/math/StepMath.h"

namespace gnnc {

inline constexpr int CommandThreads = 512, SearchThreads = 128;

/// A scan in place. With several blocks, each first adds up its own part.
struct SumParts {
  int64_t *Values, *Parts;
};
struct ScanParts {
  int64_t *Values, *Parts, *Total;
};

/// One digit of a stable radix sort of rows by their keys, in which -1 counts
/// as `Last`. Each warp takes a run of `From`, which is null at first. It
/// counts its digits or, once `Counts` is scanned, moves its rows to `To`.
struct SortDigit {
  static constexpr int MostBits = 8;
  const int32_t *Keys, *From;
  int32_t Last, Shift, Bits;
  /// For each digit, for each warp.
  int64_t *Counts;
  int32_t *To;
};

/// Adds 1 to the count of each key but -1.
struct CountKeys {
  const int32_t *Keys;
  int64_t *Counts;
};

/// The steps of Indexer::number. Entries below `Known.Size.Most` are the known
/// rows, and the rest are the new. Each of `Slots` ends with the first entry
/// that has its node and bound.
struct NumberNodes {
  enum : int32_t { Insert, Flag, Assign } Step;
  RowColumn Known, New;
  const int64_t *KnownBounds, *NewBounds;
  int32_t *Slots;
  int64_t Mask;
  /// For each new entry. The first holds its slot until it gets its row.
  int32_t *Rows;
  int64_t *Flags;
  int32_t *Nodes;
  int64_t *Bounds, *Total;
};

/// Converts one number of a field's rows, with zeros for row -1.
template <typename T> struct TakeNumber {
  const float *Values;
  const int32_t *Rows;
  int64_t Width;
  T *To;
};
enum class F16Bits : uint16_t {};
enum class BF16Bits : uint16_t {};

template <typename... T> struct TypeList {};

/// A command's kind is its position here.
using CommandKinds = TypeList<
    SumParts, ScanParts, SortDigit, CountKeys, NumberNodes, TakeNumber<float>,
    TakeNumber<F16Bits>, TakeNumber<BF16Bits>, Fill<int32_t>, Fill<int64_t>,
    Enumerate, Take<int32_t>, Take<int64_t>, TakeBytes, Invert,
    MeasureGroups<float>, MeasureGroups<int64_t>, JoinGroups, FindStarts,
    ListFlagged, FlagRuns, NumberRuns, FindLongGroup, CountItems, WriteItems,
    ArrangeItems, CopySlices, StoreCount, TakeCategories, MarkEqual,
    MarkFixedPoints, ApplyToTimes, CountPicks<int64_t>, CountPicks<float>,
    PickEntries, LowerTimes, HashEdges, FlagUnmarked, ListLinks, CutRowChunks,
    CountPeers, ListPeers, TakeEnd, FlagNonzero, ChooseDerived, ListDerived,
    OrderByValue, TakeDigit, NumberInGroups, HashRows, FitEdges, ClearOutcome,
    FlagRows, NarrowRows, HashParts>;

/// The same for a search, which has a launch to itself. These need many
/// registers, and few programs need them.
using SearchKinds =
    TypeList<MakeLattices, PlacePoints, BoundRun, PlaceOnCurve,
             CountEdges<WithinRadius>, ListEdges<WithinRadius>,
             CountEdges<TurnsInto>, ListEdges<TurnsInto>, FindNearest,
             TransposePoints, CompareAll, ListPairs>;

template <typename Wanted, typename First, typename... Rest>
constexpr int kindOf(TypeList<First, Rest...>) {
  if constexpr (__is_same(Wanted, First))
    return 0;
  else
    return 1 + kindOf<Wanted>(TypeList<Rest...>());
}

struct IndexCommand {
  int32_t Kind;
  bool IsSearch;
  Count Rows;
  alignas(
      8) char Arguments[sizeof(ListLinks)]; // NOLINT(modernize-avoid-c-arrays):
                                            // freestanding.
};

/// What one row of a launch's blocks does. They share the first command, and
/// the last of them to finish it does the others alone.
struct CommandRun {
  int32_t Begin, End, Blocks;
  /// The GPU's count of the blocks that have finished.
  int32_t Finished = 0;
};

struct CommandLaunch {
  const IndexCommand *Commands;
  CommandRun *Runs;
  int32_t RunCount, Blocks;
  bool IsSearch;
};

} // namespace gnnc

#endif
