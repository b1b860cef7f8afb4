#include "runtime/data/HeldOutGraphs.h"

#include "runtime/data/Graphs.h"
#include "runtime/data/Totals.h"

namespace gnnc::data {
namespace {

/// The rows of a table that has a loss and a split of its own.
struct TrainedRows {
  Lazy<Array<NodeId>> Graphs;
  Lazy<Array<Split>> Splits;
};

/// Not 0 for each graph that a training step needs. `Judged` says that a loss
/// or metric goes by the graphs' split.
Lazy<Array<uint8_t>> findTrainingGraphs(const Table &Graphs, bool Judged,
                                        const std::vector<TrainedRows> &Own) {
  return Lazy<Array<uint8_t>>::deferred(
      [=, Count = static_cast<size_t>(Graphs.Rows), Splits = Graphs.Splits] {
        Array<uint8_t> Needed(Count);
        for (const TrainedRows &Rows : Own)
          for (size_t Row = 0; Row < Rows.Splits->size(); ++Row)
            if ((*Rows.Splits)[Row] == Split::Train)
              Needed[rowOf((*Rows.Graphs)[Row])] = 1;
        for (size_t I = 0; I < Count && (Judged || Own.empty()); ++I) {
          const Split Part = Splits->empty() ? Split::Train : (*Splits)[I];
          if (Part != Split::None)
            Needed[I] = Part == Split::Train ? 1 : 0;
        }
        return Needed;
      });
}

/// `Graphs` is empty for the graphs themselves.
Field countedView(size_t Rows, const Lazy<Array<NodeId>> &Graphs,
                  const Lazy<Array<uint8_t>> &Needed) {
  return {.Name = plan::CountedField,
          .Floats = Lazy<Array<float>>::deferred([=] {
            auto Ones = Array<float>::ofRows(Rows);
            for (size_t Row = 0; Row < Rows; ++Row)
              Ones[Row] =
                  (*Needed)[Graphs->empty() ? Row : rowOf((*Graphs)[Row])];
            return Ones;
          })};
}

Lazy<Array<Split>> outsideHeldOut(const Lazy<Array<Split>> &Own,
                                  const Lazy<Array<NodeId>> &Graphs,
                                  const Lazy<Array<Split>> &OfGraphs) {
  return Lazy<Array<Split>>::deferred([=] {
    Array<Split> Splits(Own->span());
    for (size_t Row = 0; Row < Splits.size(); ++Row)
      if (Splits[Row] == Split::Train &&
          isHeldOut((*OfGraphs)[rowOf((*Graphs)[Row])]))
        Splits[Row] = Split::None;
    return Splits;
  });
}

void holdOutOf(Dataset &Data, size_t Position, const plan::Model &Model,
               const LoadOptions &Options) {
  Table &Graphs = Data.Tables[Position];
  std::vector<Table *> Members;
  std::vector<TrainedRows> Trained;
  bool Judged = Model.Tables[Position].Judged;
  for (size_t I = 0; I < Data.Tables.size(); ++I) {
    Table &Rows = Data.Tables[I];
    if (graphSetOf(Data, Rows) != static_cast<int>(Position))
      continue;
    Members.push_back(&Rows);
    const bool HasSplit = hasSplit(Data, Rows);
    Judged |= Rows.Name == Options.ScoredTable ||
              (Model.Tables[I].Judged && !HasSplit);
    if (HasSplit && Options.NeedSplit.contains(Rows.Name))
      Trained.push_back({graphsOf(Data, Rows), Rows.Splits});
  }
  Judged &= hasSplit(Data, Graphs);
  auto Needed = findTrainingGraphs(Graphs, Judged, Trained);
  fillHalo(Data, Graphs, Needed);
  Graphs.Views.push_back(countedView(floatRows(Graphs), {}, Needed));
  for (Table *Rows : Members) {
    const auto OfRows = graphsOf(Data, *Rows);
    Rows->Views.push_back(countedView(floatRows(*Rows), OfRows, Needed));
    if (Judged && hasSplit(Data, *Rows) && Rows->Name != Options.ScoredTable) {
      Rows->Splits = outsideHeldOut(Rows->Splits, OfRows, Graphs.Splits);
      Rows->MayHideCells = true;
    }
  }
}

} // namespace

void holdOutGraphs(Dataset &Data, const plan::Model &Model,
                   const LoadOptions &Options) {
  for (size_t I = 0; I < Data.Tables.size(); ++I)
    if (Data.Tables[I].Kind == plan::TableKind::Graphs)
      holdOutOf(Data, I, Model, Options);
}

} // namespace gnnc::data
