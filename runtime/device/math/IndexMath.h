// Row functions for indexes. A row function does the work of one row, and the
// rows may run in any order or all at once: see Indexer::forEach.

#ifndef GNNC_RUNTIME_DEVICE_MATH_INDEXMATH_H
#define GNNC_RUNTIME_DEVICE_MATH_INDEXMATH_H

#include "runtime/abi/gnnc_abi.h"
#include "runtime/device/math/Column.h"

namespace gnnc {

template <typename T> struct Fill {
  T Value, *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const { To[I] = Value; }
};

/// Runs once, to store a count.
struct StoreCount {
  Count Value;
  int64_t *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const { To[I] = Value.get(); }
};

struct Enumerate {
  int32_t *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    To[I] = static_cast<int32_t>(I);
  }
};

template <typename T> struct Take {
  const T *Values;
  const int32_t *Rows;
  T Missing, *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    To[I] = Rows[I] < 0 ? Missing : Values[Rows[I]];
  }
};

struct Invert {
  const int32_t *Rows;
  int32_t *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    if (Rows[I] >= 0)
      To[Rows[I]] = static_cast<int32_t>(I);
  }
};

/// Of each of `Groups`, or of every group if that is null.
template <typename T> struct MeasureGroups {
  const int64_t *Offsets;
  const int32_t *Groups;
  T *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    int64_t Group = Groups ? Groups[I] : I;
    To[I] = static_cast<T>(Offsets[Group + 1] - Offsets[Group]);
  }
};

/// Puts the `Values` of each of `Groups` end to end, at its own of `Starts`.
struct JoinGroups {
  const int64_t *Offsets, *Starts;
  const int32_t *Values, *Groups;
  int32_t *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    for (int64_t At = Starts[I]; At < Starts[I + 1]; ++At)
      To[At] = Values[Offsets[Groups[I]] + At - Starts[I]];
  }
};

/// Where each of `Keys`, or each number if there are none, starts in `Sorted`.
/// It runs once more, for the end.
struct FindStarts {
  RowColumn Sorted, Keys;
  int64_t *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    To[I] = I == Keys.size() ? Sorted.size()
                             : lowerBound(Sorted, Keys.Data ? Keys[I] : I);
  }
};

struct FlagRows {
  const int32_t *Rows;
  int64_t *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const { To[I] = Rows[I] >= 0; }
};

/// A caller's integers, of 4 or 8 bytes.
struct GivenIntegers {
  const void *Values;
  int64_t Size, Bytes;

  GNNC_ANY_DEVICE int64_t operator[](int64_t I) const {
    return Bytes == sizeof(int32_t) ? static_cast<const int32_t *>(Values)[I]
                                    : static_cast<const int64_t *>(Values)[I];
  }
};

/// Takes them as rows from `Least` to below `Bound`, with `Missing` for -1. Any
/// other becomes 0, and sets `Failed`.
struct NarrowRows {
  GivenIntegers From;
  int32_t Least, Bound, Missing;
  int32_t *To, *Failed;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    int64_t Row = From[I];
    bool Fits = Row >= Least && Row < Bound;
    To[I] = !Fits ? 0 : Row < 0 ? Missing : static_cast<int32_t>(Row);
    if (!Fits)
      *Failed = 1;
  }
};

/// Each part hashes every `Parts`th integer, so a GPU's threads read together.
struct HashParts {
  GivenIntegers From;
  int64_t Parts;
  uint64_t *To;

  GNNC_ANY_DEVICE void operator()(int64_t Part) const {
    uint64_t Hash = Part;
    for (int64_t I = Part; I < From.Size; I += Parts) {
      // The finaliser of SplitMix64.
      Hash += From[I] + 0x9e3779b97f4a7c15;
      Hash = (Hash ^ (Hash >> 30)) * 0xbf58476d1ce4e5b9;
      Hash = (Hash ^ (Hash >> 27)) * 0x94d049bb133111eb;
      Hash ^= Hash >> 31;
    }
    To[Part] = Hash;
  }
};

/// Lists the rows that had a flag of 1, given the scan of the flags.
struct ListFlagged {
  const int64_t *Scanned;
  int32_t *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    if (Scanned[I + 1] > Scanned[I])
      To[Scanned[I]] = static_cast<int32_t>(I);
  }
};

/// Flags, in a list of rows, the first of each run that has the same two keys,
/// if neither is -1.
struct FlagRuns {
  const int32_t *Rows, *First, *Second;
  int64_t *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    int32_t Row = Rows[I];
    To[I] = First[Row] >= 0 && Second[Row] >= 0 &&
            (I == 0 || First[Row] != First[Rows[I - 1]] ||
             Second[Row] != Second[Rows[I - 1]]);
  }
};

/// Gives each row its run and each run its keys, once `Runs.To` is scanned.
struct NumberRuns {
  FlagRuns Runs;
  int32_t *RunOf, *Firsts, *Seconds;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    int32_t Row = Runs.Rows[I], First = Runs.First[Row],
            Second = Runs.Second[Row];
    int64_t Run = Runs.To[I + 1] - 1;
    RunOf[Row] = First < 0 || Second < 0 ? -1 : static_cast<int32_t>(Run);
    if (Run == Runs.To[I]) {
      Firsts[Run] = First;
      Seconds[Run] = Second;
    }
  }
};

/// Cuts the groups of a map into the items of a plan::WorkList.
struct ItemCutter {
  /// About twice the warps that a large GPU holds at once.
  static constexpr int64_t WantedItems = 8192;
  /// A row with more pieces is merged in two rounds.
  static constexpr int64_t MostMerged = 64;
  /// The items of a round are sorted into this many classes of length.
  static constexpr int64_t LengthClasses = 65;

  OffsetColumn Offsets;
  int64_t Shortest, Longest;
  /// Whether any group is longer than `Longest`. Null if none can be.
  int32_t *AnyIsLong;

  // With no long group, a round of merges takes longer than short items save.
  GNNC_ANY_DEVICE int64_t itemSize() const {
    if (!AnyIsLong || !*AnyIsLong)
      return Longest;
    int64_t Even = int64_t{1}
                   << (63 - __builtin_clzll(
                                (Offsets[Offsets.size()] / WantedItems) | 1));
    return Even < Shortest ? Shortest : lesser(Even, Longest);
  }

  /// A row's items are `Cut` of its edges, `Merged` of `Stride` of their pieces
  /// each, and one that finishes the row. All but that one save a piece.
  struct Items {
    uint32_t Size, Cut, Stride, Merged;
  };

  GNNC_ANY_DEVICE Items itemsOf(int64_t Row) const {
    auto Length = static_cast<uint32_t>(Offsets[Row + 1] - Offsets[Row]);
    Items All{static_cast<uint32_t>(itemSize()), 0, 1, 0};
    if (Length > All.Size)
      All.Cut = (Length + All.Size - 1) / All.Size;
    if (All.Cut > MostMerged) {
      // The square root gives the two rounds equal shares of the waiting.
      All.Stride += static_cast<uint32_t>(__builtin_sqrt(All.Cut));
      All.Merged = (All.Cut + All.Stride - 1) / All.Stride;
    }
    return All;
  }
};

struct FindLongGroup {
  ItemCutter Cutter;

  GNNC_ANY_DEVICE void operator()(int64_t Row) const {
    if (Cutter.Offsets[Row + 1] - Cutter.Offsets[Row] > Cutter.Longest)
      *Cutter.AnyIsLong = 1;
  }
};

struct CountItems {
  ItemCutter Cutter;
  int64_t *To;

  GNNC_ANY_DEVICE void operator()(int64_t Row) const {
    ItemCutter::Items All = Cutter.itemsOf(Row);
    To[Row] = All.Cut + All.Merged + 1;
  }
};

/// Writes each row's items, with the keys that give the list its order.
struct WriteItems {
  ItemCutter Cutter;
  /// The scan of the counts, or null if each row has one item.
  const int64_t *Starts;
  bool LongestFirst;
  /// 2 to this power of calls share each row.
  int32_t LaneBits;
  GnncWorkItem *Items;
  int32_t *Keys;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    constexpr int64_t Last = ItemCutter::LengthClasses - 1;
    int64_t Row = I >> LaneBits, At = Starts ? Starts[Row] : Row,
            Piece = At - Row;
    auto [Size, Cut, Stride, Merged] = Cutter.itemsOf(Row);
    int Shift = 63 - __builtin_clzll(2 * ((Size - 1) / Last) + 1);
    for (int64_t K = I - (Row << LaneBits); K <= Cut + Merged;
         K += 1 << LaneBits) {
      bool Finishes = K == Cut + Merged;
      int Round = K < Cut || Cut == 0 ? 0 : Finishes && Merged > 0 ? 2 : 1;
      int64_t Begin = Round == 0
                          ? Cutter.Offsets[Row] + K * Size
                          : Piece + (Round == 1 ? (K - Cut) * Stride : Cut);
      int64_t End = Round == 0 ? Cutter.Offsets[Row + 1]
                               : Piece + Cut + Merged * (Round - 1);
      if (!Finishes)
        End = lesser(End, Begin + (Round == 0 ? Size : Stride));
      int64_t Class =
          Last - lesser((End - Begin) >> (Round == 0 ? Shift : 0), Last);
      Keys[At + K] =
          static_cast<int32_t>(Round * (Last + 1) + (LongestFirst ? Class : 0));
      Items[At + K] = {static_cast<int32_t>(Row), static_cast<int32_t>(Begin),
                       static_cast<int32_t>(End),
                       static_cast<int32_t>(Finishes ? -1 : Piece + K)};
    }
  }
};

/// Writes the list: its header, and then the items in `Order`, or else as they
/// are.
struct ArrangeItems {
  const GnncWorkItem *Items;
  RowColumn Keys;
  const int32_t *Order;
  GnncWorkItem *To;
  bool ListsMergers;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    auto ItemAt = [&](int64_t At) { return Order ? Order[At] : At; };
    if (I > 0) {
      GnncWorkItem Own = To[I] = Items[ItemAt(I - 1)];
      auto *Mergers = reinterpret_cast<int32_t *>(To + 1 + Keys.size());
      if (ListsMergers && Keys[ItemAt(I - 1)] >= ItemCutter::LengthClasses)
        for (int32_t Piece = Own.Begin; Piece < Own.End; ++Piece)
          Mergers[Piece] = static_cast<int32_t>(I);
      return;
    }
    // The items of the rounds before one, among the first `End`.
    auto Before = [&](int Round, int64_t End) {
      auto IsEarlier = [&](int64_t At) {
        return Keys[ItemAt(At)] < Round * ItemCutter::LengthClasses;
      };
      return static_cast<int32_t>(
          End == 0 || IsEarlier(End - 1) ? End : firstNot(0, End, IsEarlier));
    };
    static_assert(GNNC_ROUNDS == 3 && sizeof(GnncWorkHeader) == sizeof(*To));
    int32_t Two = Before(2, Keys.size()), One = Before(1, Two);
    *To = {One, Two - One, static_cast<int32_t>(Keys.size() - Two), 0};
  }
};

/// Makes a batch's buffer from its graphs' pieces of a packed one, end to end.
/// 2 to the power `LaneBits` of calls share each graph.
struct CopySlices {
  /// Where each graph's rows of a set start: among all graphs, and in the
  /// batch.
  struct Starts {
    const int64_t *Packed, *Batch;
  };

  RowColumn Graphs;
  /// If the numbers are rows of a set, or -1, `Values` is for that set. Numbers
  /// of 8 bytes are offsets, and so are followed by the end.
  Starts Rows, Values;
  int64_t NumberBytes, Width, LaneBits;
  const void *From;
  void *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    int64_t Position = I >> LaneBits, Graph = Graphs[Position];
    int64_t First = Rows.Packed[Graph], Size = Rows.Packed[Graph + 1] - First;
    auto Copy = [&]<typename T>(T Shift, int64_t Count) {
      const T *In = static_cast<const T *>(From) + First * Width;
      T *Out = static_cast<T *>(To) + Rows.Batch[Position] * Width;
      for (int64_t K = I - (Position << LaneBits); K < Count * Width;
           K += 1 << LaneBits)
        Out[K] = In[K] < 0 ? In[K] : static_cast<T>(In[K] + Shift);
    };
    int64_t Shift =
        Values.Batch ? Values.Batch[Position] - Values.Packed[Graph] : 0;
    if (NumberBytes == 2)
      Copy(int16_t{0}, Size);
    else if (NumberBytes == 8)
      Copy(Shift, Size + (Position + 1 == Graphs.size()));
    else
      Copy(static_cast<int32_t>(Shift), Size);
  }
};

} // namespace gnnc

#endif
