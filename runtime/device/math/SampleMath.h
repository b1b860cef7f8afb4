// Row functions that draw neighbours and negative links. The host and a GPU run
// the same ones, and so draw the same.

#ifndef GNNC_RUNTIME_DEVICE_MATH_SAMPLEMATH_H
#define GNNC_RUNTIME_DEVICE_MATH_SAMPLEMATH_H

#include "runtime/device/math/ValueMath.h"
#include "runtime/support/Random.h"

namespace gnnc {

/// Shell's method, which needs no library and no memory.
GNNC_ANY_DEVICE void sortInPlace(int32_t *Values, int64_t Size) {
  for (int64_t Gap = Size; Gap > 1;) {
    Gap = Gap / 3 + (Gap < 3);
    Gap |= 1;
    for (int64_t I = Gap; I < Size; ++I) {
      int32_t Value = Values[I];
      int64_t At = I;
      for (; At >= Gap && Values[At - Gap] > Value; At -= Gap)
        Values[At] = Values[At - Gap];
      Values[At] = Value;
    }
  }
}

/// Writes `Wanted` distinct numbers below `Count`, which is at least as many.
/// Every subset is as likely, and the time does not grow with `Count`.
GNNC_ANY_DEVICE void pickDistinct(int64_t Count, Random Draws, int32_t *Out,
                                  int64_t Wanted) {
  constexpr int64_t Few = 64;
  if (Wanted < Count && Wanted <= Few) {
    // Floyd's method, whose search is quick while the list is short.
    for (int64_t Done = 0, Last = Count - Wanted; Done < Wanted;
         ++Done, ++Last) {
      auto Drawn = static_cast<int32_t>(Draws.below(Last + 1));
      int32_t Taken = 0;
      for (int64_t I = 0; I < Done; ++I)
        Taken |= Out[I] == Drawn;
      Out[Done] = Taken ? static_cast<int32_t>(Last) : Drawn;
    }
  } else if (Count <= 4 * Wanted) {
    for (int32_t Next = 0, Done = 0; Done < Wanted; ++Next)
      if (Count == Wanted || Draws.below(Count - Next) < Wanted - Done)
        Out[Done++] = Next;
  } else {
    for (int64_t Distinct = 0; Distinct < Wanted;) {
      for (int64_t I = Distinct; I < Wanted; ++I)
        Out[I] = static_cast<int32_t>(Draws.below(Count));
      sortInPlace(Out, Wanted);
      Distinct = 1;
      for (int64_t I = 1; I < Wanted; ++I)
        if (Out[I] != Out[Distinct - 1])
          Out[Distinct++] = Out[I];
    }
  }
}

/// Some rows of a sample, and the index of their edges that Neighbours
/// describes.
struct Frontier {
  /// For each row. There are no bounds without a time bound.
  const int32_t *Nodes;
  const int64_t *Bounds;
  const int64_t *Offsets, *Times, *ReplacedAt;
  RowColumn Replaced;
  /// In order, the entries that this step may not use.
  RowColumn Hidden;
  int32_t Loops;
};

/// The entries that a row may take, without an added loop: those from `First`
/// up to `End` that are not skipped.
struct Choices {
  GNNC_ANY_DEVICE Choices(const Frontier &Rows, int64_t Row)
      : Rows(Rows), Bound(Rows.Bounds ? Rows.Bounds[Row] : 0),
        First(Rows.Offsets[Rows.Nodes[Row]] + Rows.Loops),
        End(Rows.Offsets[Rows.Nodes[Row] + 1]),
        NextHidden(lowerBound(Rows.Hidden, First)),
        NextReplaced(lowerBound(Rows.Replaced, First)) {
    if (Rows.Times)
      End = firstNot(First, End,
                     [&](int64_t Entry) { return Rows.Times[Entry] < Bound; });
  }

  /// Gives the skipped entries in order, and then `End`.
  GNNC_ANY_DEVICE int64_t nextSkipped() {
    auto At = [&](const RowColumn &List, int64_t I) {
      return I < List.size() ? lesser<int64_t>(List[I], End) : End;
    };
    while (At(Rows.Replaced, NextReplaced) < End &&
           Rows.ReplacedAt[NextReplaced] >= Bound)
      ++NextReplaced;
    int64_t Hidden = At(Rows.Hidden, NextHidden),
            Replaced = At(Rows.Replaced, NextReplaced);
    NextHidden += Hidden <= Replaced;
    NextReplaced += Replaced <= Hidden;
    return lesser(Hidden, Replaced);
  }

  GNNC_ANY_DEVICE int64_t count() const {
    int64_t Count = End - First;
    for (Choices Rest = *this; Rest.nextSkipped() < End;)
      --Count;
    return Count;
  }

  const Frontier &Rows;
  int64_t Bound, First, End, NextHidden, NextReplaced;
};

/// The edges that each row takes, with its added loop.
template <typename T> struct CountPicks {
  Frontier Rows;
  int64_t Fanout;
  T *To;

  GNNC_ANY_DEVICE void operator()(int64_t Row) const {
    To[Row] =
        static_cast<T>(lesser(Choices(Rows, Row).count(), Fanout) + Rows.Loops);
  }
};

/// Writes the entries that each row takes, and that row for each of them.
struct PickEntries {
  Frontier Rows;
  /// The scan of CountPicks.
  const int64_t *Starts;
  /// Null to take the last entries. Else a node draws from the stream that
  /// `Set` and its number in the whole table name.
  const Random *Draws;
  int64_t Set;
  const int32_t *Numbers;
  int32_t *Entries, *Destinations;

  GNNC_ANY_DEVICE void operator()(int64_t Row) const {
    Choices Open(Rows, Row);
    for (int64_t At = Starts[Row]; At < Starts[Row + 1]; ++At)
      Destinations[At] = static_cast<int32_t>(Row);
    int32_t *Picks = Entries + Starts[Row];
    if (Rows.Loops > 0)
      *Picks++ = static_cast<int32_t>(Open.First - 1);
    int64_t Count = Open.count(),
            Taken = Starts[Row + 1] - Starts[Row] - Rows.Loops;
    if (Draws)
      pickDistinct(Count, Draws->of(Set).of(Numbers[Row]), Picks, Taken);
    if (Draws && Count < Open.End - Open.First)
      sortInPlace(Picks, Taken);
    for (int64_t I = 0, Shift = Open.First, Skipped = Open.nextSkipped();
         I < Taken; ++I) {
      int64_t Pick = Draws ? Picks[I] : Count - Taken + I;
      for (; Skipped <= Shift + Pick; ++Shift)
        Skipped = Open.nextSkipped();
      Picks[I] = static_cast<int32_t>(Shift + Pick);
    }
  }
};

/// The earliest bound that shows the same rows as `Time`, given every time that
/// a row has, in order.
GNNC_ANY_DEVICE int64_t earliestBound(TimeColumn Moments, int64_t Time) {
  int64_t Seen = lowerBound(Moments, Time);
  return Seen == 0 ? Undated : Moments[Seen - 1] + 1;
}

struct LowerTimes {
  TimeColumn Moments;
  int64_t *Times;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    Times[I] = earliestBound(Moments, Times[I]);
  }
};

GNNC_ANY_DEVICE uint64_t pairKey(int32_t Source, int32_t Destination) {
  return (uint64_t{static_cast<uint32_t>(Source)} << 32) |
         static_cast<uint32_t>(Destination);
}

/// Where the search for a sample's row starts in a hash table.
GNNC_ANY_DEVICE uint64_t hashOfRow(int32_t Node, int64_t Bound) {
  constexpr uint64_t Spread = 0x9e3779b97f4a7c15;
  return (((Bound ? Random::mix(Bound) : 0) + Node) * Spread) >> 32;
}

/// Numbers edges by their ends and time. `Times` may be null.
struct HashEdges {
  const int32_t *Sources, *Destinations;
  const int64_t *Times;
  const int32_t *Edges;
  int32_t *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    int32_t Edge = Edges[I];
    To[I] =
        static_cast<int32_t>(Random(pairKey(Sources[Edge], Destinations[Edge]))
                                 .of(Times ? Times[Edge] : 0)
                                 .below(INT32_MAX));
  }
};

/// Flags the rows whose group is -1, or has no mark.
struct FlagUnmarked {
  const int32_t *Groups, *Marks;
  int64_t *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    To[I] = Groups[I] < 0 || Marks[Groups[I]] < 0;
  }
};

/// The nodes that may stand in for one at an end of a link: those of its graph,
/// and under a time bound those that are no later than the link.
struct StandIns {
  int64_t Nodes;
  /// For each node, or null.
  const int32_t *Graphs;
  /// The nodes of each graph, or of the table, in order of their `Times`, which
  /// may be null. All three are null if any node will do.
  const int64_t *Offsets;
  const int32_t *Order;
  const int64_t *Times;

  /// It has no `Data` if they are all the table's.
  GNNC_ANY_DEVICE RowColumn of(int32_t Node, int64_t Time) const {
    if (!Offsets)
      return {nullptr, {Nodes}};
    int32_t Group = Graphs ? Graphs[Node] : 0;
    int64_t First = Offsets[Group], End = Offsets[Group + 1];
    if (Times)
      End = firstNot(First, End, [&](int64_t At) { return Times[At] <= Time; });
    return {Order + First, {End - First}};
  }

  /// A node that has no other stands in for itself.
  GNNC_ANY_DEVICE int32_t draw(int32_t Node, int64_t Time,
                               Random &Draws) const {
    RowColumn Some = of(Node, Time);
    if (Some.size() == 0)
      return Node;
    int64_t Drawn = Draws.below(Some.size());
    return Some.Data ? Some[Drawn] : static_cast<int32_t>(Drawn);
  }
};

/// The ends of an edge, as `pairKey` gives them, and its time.
struct DatedEnds {
  uint64_t Key;
  int64_t Time;
};

/// The columns of the links that a step scores.
struct LinkLists {
  int32_t *Sources, *Destinations;
  /// Each link's row of its table, and the position here of its uncorrupted
  /// form.
  int32_t *Originals, *Positives;
  /// Global ids: they key dropout, and place outputs.
  int32_t *Ids;

  GNNC_ANY_DEVICE void set(int64_t At, int32_t Source, int32_t Destination,
                           int32_t Original, int64_t Positive,
                           int64_t Id) const {
    Sources[At] = Source;
    Destinations[At] = Destination;
    Originals[At] = Original;
    Positives[At] = static_cast<int32_t>(Positive);
    Ids[At] = static_cast<int32_t>(Id);
  }
};

/// Lists `Rows` of an edge table, each followed by its corrupted copies, which
/// depend only on `Draws` and the row's number.
struct ListLinks {
  const int32_t *Rows, *Sources, *Destinations;
  const int64_t *Times;
  const Random *Draws;
  int64_t Negatives;
  bool CorruptSource, CorruptDestination;
  StandIns AtSource, AtDestination;
  /// In order, the edges that a copy must not be, once their time has come.
  Column<const DatedEnds> Known;
  LinkLists To;

  GNNC_ANY_DEVICE bool isKnown(uint64_t Key, int64_t Time) const {
    int64_t At = firstNot(0, Known.size(),
                          [&](int64_t I) { return Known[I].Key < Key; });
    return At < Known.size() && Known[At].Key == Key && Known[At].Time <= Time;
  }

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    // A node may be linked to every candidate, and then no draw is a negative.
    constexpr int MostTries = 64;
    int32_t Row = Rows[I], From = Sources[Row], Into = Destinations[Row];
    int64_t Positive = I * (Negatives + 1), Id = Row * (Negatives + 1),
            Time = Times ? Times[Row] : 0;
    To.set(Positive, From, Into, Row, Positive, Id);
    Random Own = Draws->of(Row);
    for (int64_t Copy = 1; Copy <= Negatives; ++Copy) {
      int32_t Source = 0, End = 0, Tries = 0;
      do {
        bool Turns =
            CorruptSource && (!CorruptDestination || Own.below(2) == 0);
        Source = Turns ? AtSource.draw(From, Time, Own) : From;
        End = Turns ? Into : AtDestination.draw(Into, Time, Own);
      } while (++Tries < MostTries && isKnown(pairKey(Source, End), Time));
      To.set(Positive + Copy, Source, End, Row, Positive, Id + Copy);
    }
  }
};

} // namespace gnnc

#endif
