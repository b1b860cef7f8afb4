#include "importer/init/Giveaways.h"

#include "runtime/data/SparseRows.h"

#include <cmath>
#include <numeric>

namespace gnnc::importer {
namespace {

/// A row that has the label, and a row of some table that it is tied to.
struct Tie {
  size_t Labelled, Other;
  double Label = 0;
};

size_t placeOf(data::NodeId Node) {
  return static_cast<size_t>(data::rowOf(Node));
}

bool areEqual(double A, double B) {
  return A == B || (std::isnan(A) && std::isnan(B));
}

/// Whether equal labels always come with equal values, too often for chance.
/// If the values are `Ordered`, it is also enough that they rise or fall with
/// the label. `Ties` are sorted by their labels.
template <typename Function>
bool followsLabel(std::span<const Tie> Ties, bool Ordered, Function ValueOf) {
  constexpr int ManyRepeats = 5, ManySteps = 20;
  std::vector<double> Repeated;
  int Repeats = 0, Rises = 0, Falls = 0;
  for (size_t I = 1; I < Ties.size(); ++I) {
    const Tie &Last = Ties[I - 1], &This = Ties[I];
    const double Before = ValueOf(Last.Other), Value = ValueOf(This.Other);
    if (Last.Label != This.Label) {
      Rises += Value > Before ? 1 : 0;
      Falls += Value < Before ? 1 : 0;
      Repeats = 0;
    } else if (!areEqual(Before, Value)) {
      return false;
    } else if (Last.Labelled != This.Labelled && ++Repeats == ManyRepeats) {
      Repeated.push_back(Value);
    }
  }
  return std::ranges::any_of(
             Repeated,
             [&](double Value) { return !areEqual(Value, Repeated[0]); }) ||
         (Ordered && std::min(Rises, Falls) == 0 && Rises + Falls >= ManySteps);
}

/// Whether all the rows of some label have one value that no other row has, as
/// a refund is 0 just for those who stayed.
template <typename Function>
bool marksOneLabel(std::span<const Tie> Ties, Function ValueOf) {
  constexpr size_t ManyRows = 20;
  std::map<std::pair<bool, double>, size_t> Counts;
  const auto KeyOf = [&](const Tie &Each) {
    const double Value = ValueOf(Each.Other);
    return std::pair(std::isnan(Value), std::isnan(Value) ? 0 : Value);
  };
  for (size_t First = 0, End = 0; First < Ties.size(); First = End) {
    size_t Rows = 0;
    bool IsOneValue = true;
    for (; End < Ties.size() && Ties[End].Label == Ties[First].Label; ++End) {
      Rows +=
          End == First || Ties[End].Labelled != Ties[End - 1].Labelled ? 1 : 0;
      IsOneValue = IsOneValue && KeyOf(Ties[End]) == KeyOf(Ties[First]);
    }
    if (IsOneValue && Rows >= ManyRows &&
        Ties.size() - (End - First) >= ManyRows)
      Counts[KeyOf(Ties[First])] = End - First;
  }
  if (Counts.empty())
    return false;
  for (const Tie &Each : Ties)
    if (const auto Found = Counts.find(KeyOf(Each));
        Found != Counts.end() && Found->second-- == 0)
      Counts.erase(Found);
  return !Counts.empty();
}

/// All but those of a sparse field that are too empty to mark a class.
std::vector<int64_t> columnsToCheck(const data::Field &Field, size_t Ties) {
  constexpr size_t RowsForEntry = 1000;
  std::vector<size_t> Entries(static_cast<size_t>(Field.Width),
                              Field.Sparse ? 0 : Ties);
  if (Field.Sparse)
    for (const int32_t Column : *Field.Sparse->Columns)
      ++Entries[static_cast<size_t>(Column)];
  std::vector<int64_t> Columns;
  for (size_t Column = 0; Column < Entries.size(); ++Column)
    if (Entries[Column] * RowsForEntry >= Ties)
      Columns.push_back(static_cast<int64_t>(Column));
  return Columns;
}

class GiveawayFinder {
public:
  GiveawayFinder(std::span<const data::Split> Splits, Recipe &Chosen)
      : Data(Chosen.Data), Splits(Splits), Chosen(Chosen),
        Label(Chosen.Label->Values), Own(*Label.Table) {}

  void run() {
    check(Own, Own.Rows, [](size_t Row) { return Tie{Row, Row}; });
    for (const data::Table &Other : Data.Tables) {
      if (isOwn(Other.GraphTable))
        check(Other, Other.Rows, [&](size_t Node) {
          return Tie{placeOf((*Other.Graphs)[Node]), Node};
        });
      if (Other.Kind == plan::TableKind::Edges)
        for (const bool AtSource : {true, false})
          checkEdges(Other, AtSource);
    }
  }

private:
  const data::Table &at(int Position) const {
    return Data.Tables[static_cast<size_t>(Position)];
  }
  bool isOwn(int Position) const {
    return Position >= 0 && &at(Position) == &Own;
  }

  /// Seen from one of their ends.
  void checkEdges(const data::Table &Edges, bool AtSource) {
    const data::Table &Here =
        at(AtSource ? Edges.SourceTable : Edges.DestinationTable);
    const data::Table &There =
        at(AtSource ? Edges.DestinationTable : Edges.SourceTable);
    const auto Near = (AtSource ? Edges.Sources : Edges.Destinations)->span();
    const auto Far = (AtSource ? Edges.Destinations : Edges.Sources)->span();
    const auto ToEdge = [&](size_t Edge) {
      return Tie{placeOf(Near[Edge]), Edge};
    };
    const auto ToFarEnd = [&](size_t Edge) {
      return Tie{placeOf(Near[Edge]), placeOf(Far[Edge])};
    };
    if (&Edges == &Own) {
      check(Here, Edges.Rows,
            [&](size_t Edge) { return Tie{Edge, placeOf(Near[Edge])}; });
    } else if (&Here == &Own) {
      check(Edges, Edges.Rows, ToEdge);
      if (&There != &Own)
        checkNeighbours(Edges, There, ToFarEnd);
    } else if (isOwn(Here.GraphTable)) {
      check(Edges, Edges.Rows, [&](size_t Edge) {
        return Tie{placeOf((*Here.Graphs)[placeOf(Near[Edge])]), Edge};
      });
    } else if (Own.Kind == plan::TableKind::Edges &&
               &Here == &at(Own.SourceTable) &&
               &There == &at(Own.DestinationTable)) {
      checkParallel(Edges, Near, Far);
    }
  }

  /// An edge to a node that stands for a class gives that class away.
  template <typename Function>
  void checkNeighbours(const data::Table &Edges, const data::Table &Nodes,
                       Function TieOf) {
    check(Nodes, Edges.Rows, TieOf);
    for (int64_t Column = 0; Column < Label.Field->Width; ++Column)
      if (followsLabel(sortedTies(Edges.Rows, Column, TieOf), false,
                       [](size_t Node) { return static_cast<double>(Node); }))
        Chosen.Giveaways.insert(&Edges);
  }

  /// `Edges` may join the same nodes as the labelled ones.
  void checkParallel(const data::Table &Edges,
                     std::span<const data::NodeId> Sources,
                     std::span<const data::NodeId> Destinations) {
    const auto EndsOf = [&](size_t Edge) {
      return std::pair(Sources[Edge], Destinations[Edge]);
    };
    Array<size_t> Order(Sources.size());
    std::iota(Order.begin(), Order.end(), size_t{0});
    std::ranges::sort(Order, {}, EndsOf);
    const auto CopiesOf = [&](size_t Row) {
      return std::ranges::equal_range(
          Order, std::pair((*Own.Sources)[Row], (*Own.Destinations)[Row]), {},
          EndsOf);
    };
    check(Edges, Own.Rows, [&](size_t Row) -> std::optional<Tie> {
      const auto Same = CopiesOf(Row);
      if (Same.size() != 1)
        return std::nullopt;
      return Tie{Row, Same.front()};
    });
    for (int64_t Column = 0; Column < Label.Field->Width; ++Column)
      if (followsLabel(sortedTies(Own.Rows, Column,
                                  [](size_t Row) { return Tie{Row, Row}; }),
                       false, [&](size_t Row) {
                         return CopiesOf(Row).empty() ? 0.0 : 1.0;
                       }))
        Chosen.Giveaways.insert(&Edges);
  }

  /// An even sample of `Count` ties, for one column of the training labels.
  template <typename Function>
  std::vector<Tie> sortedTies(int64_t Count, int64_t Column,
                              Function TieOf) const {
    constexpr int64_t MostLabels = 200'000;
    // An odd step does not fall in with rows that alternate.
    const int64_t Step = (Count * Label.Field->Width / MostLabels) | 1;
    std::vector<Tie> Ties;
    for (int64_t I = 0; I < Count; I += Step) {
      std::optional<Tie> Each = TieOf(static_cast<size_t>(I));
      if (!Each || Splits[Each->Labelled] != data::Split::Train)
        continue;
      Each->Label = Label.valueAt(Each->Labelled, Column);
      if (!std::isnan(Each->Label))
        Ties.push_back(*Each);
    }
    std::ranges::sort(Ties, {}, [](const Tie &Each) {
      return std::tie(Each.Label, Each.Labelled, Each.Other);
    });
    return Ties;
  }

  template <typename Function>
  void check(const data::Table &Other, int64_t Count, Function TieOf) {
    for (int64_t Column = 0; Column < Label.Field->Width; ++Column) {
      const std::vector<Tie> Ties = sortedTies(Count, Column, TieOf);
      for (Use &Field : Chosen.Uses)
        if (Field.Values.Table == &Other && Field.isInput())
          checkField(Field, Ties);
    }
  }

  static void checkField(Use &Field, std::span<const Tie> Ties) {
    const Summary &Values = Field.Values;
    for (const int64_t Column : columnsToCheck(*Values.Field, Ties.size())) {
      const auto Value = [&](size_t Row) {
        return Values.valueAt(Row, Column);
      };
      const auto IsEmpty = [&](size_t Row) {
        return std::isnan(Value(Row)) ? 1.0 : 0.0;
      };
      if (followsLabel(Ties, !Values.hasNames(), Value) ||
          (Values.Field->Width == 1 && marksOneLabel(Ties, Value)) ||
          (Values.Missing > 0 && followsLabel(Ties, false, IsEmpty)))
        Field.Giveaways.insert(Column);
    }
    if (std::ssize(Field.Giveaways) == Values.Field->Width) {
      Field.Kind = Use::Role::Unused;
      Field.Remark = "follows from the label, so it would give it away";
    } else if (!Field.Giveaways.empty()) {
      Field.Remark = "the model skips the columns that follow from the label";
    }
  }

  const data::Dataset &Data;
  std::span<const data::Split> Splits;
  Recipe &Chosen;
  const Summary &Label;
  const data::Table &Own;
};

} // namespace

void dropGiveaways(std::span<const data::Split> Splits, Recipe &Chosen) {
  GiveawayFinder(Splits, Chosen).run();
}

} // namespace gnnc::importer
