// Row functions for the edge sets that are built from structure alone, and for
// ranks.

#ifndef GNNC_RUNTIME_DEVICE_MATH_EDGEMATH_H
#define GNNC_RUNTIME_DEVICE_MATH_EDGEMATH_H

#include "runtime/abi/gnnc_abi.h"
#include "runtime/device/math/Column.h"

namespace gnnc {

/// Rows that a map has grouped, such as the nodes of each graph. A *position*
/// is a place in `Order`.
struct GroupedRows {
  const int32_t *Owners, *Order;
  const int64_t *Offsets;

  /// The positions of a row's group.
  GNNC_ANY_DEVICE int64_t begin(int64_t Row) const {
    return Offsets[Owners[Row]];
  }
  GNNC_ANY_DEVICE int64_t end(int64_t Row) const {
    return Offsets[Owners[Row] + 1];
  }
};

/// The size of each row's group, less `Without`, and at most `Most`.
struct CountPeers {
  GroupedRows Rows;
  int64_t Without, Most, *To;

  GNNC_ANY_DEVICE void operator()(int64_t Row) const {
    To[Row] = lesser(Rows.end(Row) - Rows.begin(Row) - Without, Most);
  }
};

/// Writes the work list of `complete`, for each position and once more.
struct ListPeers {
  GroupedRows Rows;
  Count Size;
  GnncWorkItem *To;

  GNNC_ANY_DEVICE void operator()(int64_t At) const {
    if (At == Size.get()) {
      *To = {static_cast<int32_t>(At), 0, 0, 0};
      return;
    }
    int32_t Row = Rows.Order[At];
    auto Begin = static_cast<int32_t>(Rows.begin(Row));
    To[At + 1] = {Row, Begin, static_cast<int32_t>(Rows.end(Row)),
                  static_cast<int32_t>(Begin - 1 - At)};
  }
};

/// One end of the edges of `complete` into each row.
struct ListPairs {
  GroupedRows Rows;
  const int64_t *Offsets;
  bool AtSource;
  int32_t *To;

  GNNC_ANY_DEVICE void operator()(int64_t Row) const {
    int64_t Begin = Rows.begin(Row), Size = Rows.end(Row) - Begin;
    for (int64_t I = 0; I < Size; ++I)
      To[Offsets[Row] + I] =
          AtSource ? Rows.Order[Begin + I] : static_cast<int32_t>(Row);
  }
};

/// Runs once, to store where the last group ends.
struct TakeEnd {
  OffsetColumn Offsets;
  int64_t *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    To[I] = Offsets[Offsets.size()];
  }
};

struct FlagNonzero {
  const float *Values;
  int64_t *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const { To[I] = Values[I] != 0; }
};

/// The edges that a set may derive from others. Those below `Sources.Size.Most`
/// are the originals, and the rest are their reverses, or else loops.
struct DerivedEdges {
  enum : int32_t { NoMore, Reverses, Loops } Adds;
  RowColumn Sources;
  const int32_t *Destinations;

  GNNC_ANY_DEVICE int32_t origin(int64_t Edge) const {
    int64_t Added = Edge - Sources.Size.Most;
    return static_cast<int32_t>(Added < 0 ? Edge : Adds == Loops ? -1 : Added);
  }
  GNNC_ANY_DEVICE int32_t end(int64_t Edge, bool AtSource) const {
    int64_t Added = Edge - Sources.Size.Most;
    if (Added >= 0 && Adds == Loops)
      return static_cast<int32_t>(Added);
    return (AtSource == (Added < 0) ? Sources.Data
                                    : Destinations)[origin(Edge)];
  }
};

/// Gives each of those its destination if the set has it, or else -1.
struct ChooseDerived {
  DerivedEdges Edges;
  Count Nodes;
  /// For reverses: the originals by destination, and then by source.
  const int64_t *Offsets;
  const int32_t *Sorted;
  int32_t *To;

  GNNC_ANY_DEVICE bool exists(int32_t From, int32_t Into) const {
    int64_t End = Offsets[Into + 1],
            At = firstNot(Offsets[Into], End, [&](int64_t I) {
              return Edges.Sources[Sorted[I]] < From;
            });
    return At < End && Edges.Sources[Sorted[At]] == From;
  }

  GNNC_ANY_DEVICE void operator()(int64_t Edge) const {
    int32_t Origin = Edges.origin(Edge);
    To[Edge] = -1;
    if (Origin < 0 ? Edges.end(Edge, true) >= Nodes.get()
                   : Origin >= Edges.Sources.size())
      return;
    int32_t From = Edges.end(Edge, true), Into = Edges.end(Edge, false);
    if (Edges.Adds == DerivedEdges::Reverses
            ? Origin == Edge || !exists(From, Into)
            : Origin < 0 || From != Into)
      To[Edge] = Into;
  }
};

struct ListDerived {
  DerivedEdges Edges;
  const int32_t *Chosen;
  int32_t *Sources, *Destinations, *Origins;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    Sources[I] = Edges.end(Chosen[I], true);
    Destinations[I] = Edges.end(Chosen[I], false);
    Origins[I] = Edges.origin(Chosen[I]);
  }
};

/// Gives each row a word by which the greater value comes first, and of equal
/// ones that with the lower id, if there are ids.
struct OrderByValue {
  static constexpr int ValueBits = 32, IdBits = 31;
  const float *Values;
  const int32_t *Ids;
  int64_t *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    constexpr uint32_t Sign = 1U << 31;
    // Adding 0 gives both zeros one sign.
    auto Bits = __builtin_bit_cast(uint32_t, Values[I] + 0.0F);
    int64_t Word = __builtin_isnan(Values[I]) ? 0
                   : Bits >= Sign             ? Bits
                                              : Bits ^ (Sign - 1);
    To[I] = Ids ? (Word << IdBits) | Ids[I] : Word;
  }
};

/// One digit of the words of rows, in the order of `Rows`.
struct TakeDigit {
  static constexpr int Bits = 15;
  const int64_t *Words;
  const int32_t *Rows;
  int64_t Shift;
  int32_t *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    To[I] = static_cast<int32_t>((Words[Rows[I]] >> Shift) & ((1 << Bits) - 1));
  }
};

/// Gives the row at each position its place in its group.
struct NumberInGroups {
  GroupedRows Rows;
  float *To;

  GNNC_ANY_DEVICE void operator()(int64_t At) const {
    int32_t Row = Rows.Order[At];
    To[Row] =
        Rows.Owners[Row] < 0 ? 0 : static_cast<float>(At - Rows.begin(Row));
  }
};

/// What random draws know a built edge by, given the ids of two rows that
/// decide it. Generated code does the same for `complete`.
struct HashRows {
  struct Part {
    const int32_t *Ids, *Rows;
  } First, Second;
  const float *Images;
  int32_t *To;

  GNNC_ANY_DEVICE void operator()(int64_t I) const {
    auto Mix = [](uint32_t X) {
      X = (X ^ (X >> 16)) * GNNC_MIX_FIRST;
      X = (X ^ (X >> 13)) * GNNC_MIX_SECOND;
      return X ^ (X >> 16);
    };
    auto IdOf = [I](Part Of) -> uint32_t {
      return Of.Rows[I] < 0 ? -1 : Of.Ids[Of.Rows[I]];
    };
    uint32_t Hash = Mix(IdOf(First) + GNNC_MIX_STEP) + IdOf(Second);
    for (int Axis = 0; Images && Axis < 3; ++Axis)
      Hash = Mix(Hash) + static_cast<int32_t>(Images[(3 * I) + Axis]);
    To[I] = static_cast<int32_t>(Hash);
  }
};

/// What a search for edges has found, for the host to read.
struct SearchOutcome {
  int64_t Edges = 0;
  /// If so, they were too many to count, and `Edges` is an estimate.
  int64_t GaveUp = 0;
  /// A graph whose cell cannot be searched, or -1.
  int64_t BadCell = -1;
};

/// Runs once, before a search.
struct ClearOutcome {
  SearchOutcome *To;

  GNNC_ANY_DEVICE void operator()(int64_t) const { *To = {}; }
};

/// The edges of every `Stride`th row, which tell quickly whether those of all
/// rows are far more than `Most`.
struct EdgeSample {
  const int64_t *Edges;
  int64_t Stride, Most;

  GNNC_ANY_DEVICE bool isTooMany() const {
    return Edges && *Edges * Stride > 2 * Most;
  }
};

/// Runs for each row and once more. Edges that there is no room for leave the
/// set empty, until the host has made room and searched again.
struct FitEdges {
  Count Found;
  EdgeSample Sample;
  int64_t Room;
  int64_t *Offsets, *InUse;
  SearchOutcome *Outcome;

  GNNC_ANY_DEVICE void operator()(int64_t Row) const {
    bool Fits = Found.get() <= Room;
    if (!Fits)
      Offsets[Row] = 0;
    if (Row > 0)
      return;
    *InUse = Fits ? Found.get() : 0;
    Outcome->GaveUp = Sample.isTooMany();
    Outcome->Edges =
        Sample.isTooMany() ? *Sample.Edges * Sample.Stride : Found.get();
  }
};

} // namespace gnnc

#endif
