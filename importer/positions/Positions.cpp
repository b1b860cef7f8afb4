#include "importer/positions/Positions.h"

#include "importer/layouts/Layout.h"
#include "importer/positions/Laplacian.h"
#include "importer/positions/RandomWalks.h"
#include "runtime/data/Grouping.h"
#include "runtime/data/PositionalLeaks.h"
#include "runtime/data/Schema.h"
#include "runtime/data/formats/Limits.h"
#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

namespace gnnc::importer {
namespace {

using PositionRequest = Positions::Request;

PositionRequest parseRequest(bool IsWalk, std::string_view Text) {
  constexpr int64_t MostWidth = 256;
  PositionRequest Wanted{
      .Spelled = fmt::format(
          "{} {}", IsWalk ? "--random-walk-pe" : "--laplacian-pe", Text),
      .IsWalk = IsWalk,
      .Field = IsWalk ? "random_walk_pe" : "laplacian_eigenvector_pe"};
  for (const auto &[Mark, Part] :
       {std::pair('=', &Wanted.Field), std::pair(':', &Wanted.Edges)})
    if (const size_t End = Text.find(Mark); End != Text.npos) {
      *Part = Text.substr(0, End);
      Text.remove_prefix(End + 1);
    }
  const int64_t Width = data::parseInteger(Text).value_or(0);
  if (Width < 1 || Width > MostWidth)
    throw UsageError(fmt::format("{}: expected [FIELD=][EDGES:]K, where K is a "
                                 "whole number from 1 to {}",
                                 Wanted.Spelled, MostWidth));
  Wanted.Width = static_cast<int>(Width);
  const std::string &Name = Wanted.Field;
  if (Name.empty() || identifierFor(Name) != Name || Name == "id" ||
      Name == "graph" || Name == "split")
    throw UsageError(fmt::format("{}: a model could not declare a field {}",
                                 Wanted.Spelled, quote(Name)));
  return Wanted;
}

const plan::Table &edgesFor(const PositionRequest &Wanted,
                            const plan::Model &Schema) {
  std::vector<std::string> Fitting;
  for (const plan::Table &Set : Schema.Tables)
    if (Set.Kind == plan::TableKind::Edges && Set.Source == Set.Destination)
      Fitting.push_back(Set.Name);
  if (Wanted.Edges.empty() ? Fitting.size() == 1
                           : std::ranges::count(Fitting, Wanted.Edges) == 1)
    return *plan::findNamed(Schema.Tables,
                            Wanted.Edges.empty() ? Fitting[0] : Wanted.Edges);
  throw Error(fmt::format(
      "{}: it needs an edge table with both ends in one set{}", Wanted.Spelled,
      Fitting.empty()
          ? ", and there is none"
          : fmt::format("; name one of '{}', as in {}:{}",
                        fmt::join(Fitting, "', '"), Fitting[0], Wanted.Width)));
}

/// Such a split holds no edge out of its graph.
bool splitsByGraph(const data::Dataset &Data, const data::Table &Edges) {
  const data::Table &Nodes = Data.Tables[Edges.SourceTable];
  if (Nodes.GraphTable < 0)
    return false;
  std::map<data::NodeId, data::Split> OfGraph;
  for (size_t Row = 0; Row < Edges.Splits->size(); ++Row) {
    const data::NodeId Graph = (*Nodes.Graphs)[rowOf((*Edges.Sources)[Row])];
    const data::Split Own = (*Edges.Splits)[Row];
    if (OfGraph.try_emplace(Graph, Own).first->second != Own)
      return false;
  }
  return true;
}

/// Without a model, any split of the edges may be for predicting links.
bool holdsLinksOut(const data::Dataset &Data, int Nodes,
                   const plan::Model *Model) {
  return std::ranges::any_of(Data.Tables, [&](const data::Table &Edges) {
    return data::liesAmong(Edges, Nodes) &&
           (Model ? Edges.Name == Model->Scored.Table
                  : !Edges.Splits->empty() && !splitsByGraph(Data, Edges));
  });
}

void appendPairs(EndPairs &Pairs, const data::Table &Edges, bool OnlyHeldOut) {
  const std::span<const data::Split> Splits = Edges.Splits->span();
  const auto From = Edges.Sources->span(), To = Edges.Destinations->span();
  for (int64_t Row = 0; Row < Edges.Rows; ++Row)
    if (!OnlyHeldOut || (!Splits.empty() && data::isHeldOut(Splits[Row])))
      Pairs.emplace_back(rowOf(From[Row]), rowOf(To[Row]));
  std::ranges::sort(Pairs);
}

/// A copy or a reverse, in any table, would give a held-out link away.
size_t dropHeldOut(EndPairs &Pairs, const data::Dataset &Data, int Nodes) {
  EndPairs HeldOut;
  for (const data::Table &Edges : Data.Tables)
    if (data::liesAmong(Edges, Nodes))
      appendPairs(HeldOut, Edges, /*OnlyHeldOut=*/true);
  HeldOut = undirectedPairs(HeldOut);
  return std::erase_if(Pairs, [&](const auto &Ends) {
    return std::ranges::binary_search(HeldOut, Ends);
  });
}

/// What is left of `Memory` beside the edges and the result.
uint64_t spareMemory(const PositionRequest &Wanted, const data::Table &Edges,
                     const data::Table &Nodes, uint64_t Memory) {
  constexpr uint64_t BytesForAnEdge = 64, BytesForANode = 80;
  const uint64_t Needed =
      (BytesForAnEdge * Edges.Rows) +
      ((BytesForANode + (sizeof(float) * Wanted.Width)) * Nodes.Rows);
  if (Needed > Memory)
    throw data::LimitError(fmt::format(
        "{} nodes and {} edges need {}, which is over the budget of {}; raise "
        "--memory-limit",
        Nodes.Rows, Edges.Rows, formatBytes(Needed), formatBytes(Memory)));
  return Memory - Needed;
}

Array<float> walkFrom(const PositionRequest &Wanted, EndPairs Pairs,
                      const data::Table &Edges, const data::Table &Nodes,
                      const std::function<void(int64_t)> &Progress) {
  if (EndPairs Both = undirectedPairs(Pairs); Wanted.Undirected)
    Pairs = std::move(Both);
  else if (Both.size() > Pairs.size())
    note(fmt::format("{}: {} of the edges of '{}' have no reverse, and are "
                     "walked one way; --undirected-walks goes both ways",
                     Wanted.Spelled, Both.size() - Pairs.size(), Edges.Name));
  return returnChances(Pairs, Nodes.Rows, Wanted.Width, Progress);
}

Array<float> eigenvectorsOf(const PositionRequest &Wanted, EndPairs Pairs,
                            const data::Dataset &Data, const data::Table &Nodes,
                            uint64_t Memory,
                            const std::function<void(int64_t)> &Progress) {
  const data::Adjacency Graphs =
      Nodes.GraphTable < 0
          ? data::groupEdges(Array<data::NodeId>(Nodes.Rows).span(), 1)
          : data::groupEdges(Nodes.Graphs->span(),
                             Data.Tables[Nodes.GraphTable].Rows);
  LaplacianVectors Found = laplacianVectors(std::move(Pairs), Graphs,
                                            Wanted.Width, Memory, Progress);
  if (Found.Scattered > 0)
    note(fmt::format("{}: in {} graph{} with over {} connected components, "
                     "each vector only marks one of those",
                     Wanted.Spelled, Found.Scattered,
                     Found.Scattered == 1 ? "" : "s", Wanted.Width));
  return std::move(Found.Values);
}

void refuseLeaksInto(const plan::Model &Model, const PositionRequest &Wanted,
                     const data::Dataset &Data, int Nodes) {
  const plan::Field *Declared =
      plan::findNamed(Model.Tables[Nodes].Fields, Wanted.Field);
  if (!Declared || !Declared->Used)
    return;
  const bool IsBounded =
      std::ranges::any_of(Model.Settings, [](const plan::Setting &Each) {
        return Each.Key == "time" && Each.Value != "none";
      });
  std::vector<int> Same(Data.Tables.size());
  std::iota(Same.begin(), Same.end(), 0);
  data::refusePositionalLeaks(
      Data.Tables[Nodes].Name + "." + Wanted.Field,
      data::EncodedEdges::NotHeldOut, Data, Nodes, Data, Same,
      {.ScoredTable = Model.Scored.Table, .FindDates = IsBounded});
}

data::Field encodePositions(const PositionRequest &Wanted,
                            const data::Dataset &Data, const data::Table &Edges,
                            const plan::Model *Model, uint64_t Memory,
                            ProgressLine &Meter) {
  const data::Table &Nodes = Data.Tables[Edges.SourceTable];
  Memory = spareMemory(Wanted, Edges, Nodes, Memory);
  data::Field Made{.Name = Wanted.Field,
                   .Width = Wanted.Width,
                   .Encodes = data::EncodedEdges::All};
  EndPairs Pairs;
  appendPairs(Pairs, Edges, /*OnlyHeldOut=*/false);
  if (holdsLinksOut(Data, Edges.SourceTable, Model)) {
    Made.Encodes = data::EncodedEdges::NotHeldOut;
    if (const size_t Count = dropHeldOut(Pairs, Data, Edges.SourceTable))
      note(fmt::format("{}: left out {} of the edges of '{}', which join the "
                       "ends of a validation or test edge",
                       Wanted.Spelled, Count, Edges.Name));
  }
  const auto Progress = [&](int64_t Done) {
    Meter.show("encoding", Nodes.Name, Done);
  };
  Made.Floats = Wanted.IsWalk
                    ? walkFrom(Wanted, std::move(Pairs), Edges, Nodes, Progress)
                    : eigenvectorsOf(Wanted, std::move(Pairs), Data, Nodes,
                                     Memory, Progress);
  Meter.clear();
  return Made;
}

} // namespace

Positions::Positions(const PositionFlags &Flags) {
  if (Flags.UndirectedWalks && Flags.RandomWalks.empty())
    throw UsageError("--undirected-walks goes with --random-walk-pe");
  for (const std::string &Text : Flags.RandomWalks)
    Requests.emplace_back(parseRequest(/*IsWalk=*/true, Text)).Undirected =
        Flags.UndirectedWalks;
  for (const std::string &Text : Flags.Laplacians)
    Requests.push_back(parseRequest(/*IsWalk=*/false, Text));
}

plan::Model Positions::leaveOutOf(plan::Model Model) const {
  for (const Request &Wanted : Requests) {
    plan::Table &Nodes =
        *plan::findNamed(Model.Tables, edgesFor(Wanted, Model).Source);
    const plan::Field *Declared = plan::findNamed(Nodes.Fields, Wanted.Field);
    if (!Declared) {
      note(fmt::format("{}: the model does not declare `{}: float[{}]` in "
                       "'{}', but the store will have it",
                       Wanted.Spelled, Wanted.Field, Wanted.Width, Nodes.Name));
      continue;
    }
    if (Declared->Kind != plan::FieldKind::Float ||
        Declared->Cells != plan::CellForm::Numbers ||
        data::widthOf(*Declared) != Wanted.Width)
      throw Error(fmt::format("{}: it makes `{}: float[{}]`, but the model "
                              "declares `{}`",
                              Wanted.Spelled, Wanted.Field, Wanted.Width,
                              data::describe(*Declared)));
    Nodes.Fields.erase(Nodes.Fields.begin() + (Declared - Nodes.Fields.data()));
  }
  return Model;
}

void Positions::addTo(data::Dataset &Data, plan::Model &Schema,
                      const plan::Model *Model, uint64_t Memory,
                      ProgressLine &Meter) const {
  // Every mistake is reported before the long work starts.
  for (const Request &Wanted : Requests) {
    const int Nodes = Data.table(edgesFor(Wanted, Schema).Name).SourceTable;
    std::vector<plan::Field> &Fields = Schema.Tables[Nodes].Fields;
    if (plan::findNamed(Fields, Wanted.Field))
      throw Error(fmt::format("{}: '{}' already has a field {}; name another, "
                              "as in pe={}",
                              Wanted.Spelled, Data.Tables[Nodes].Name,
                              quote(Wanted.Field), Wanted.Width));
    Fields.push_back({.Name = Wanted.Field, .Shape = {Wanted.Width}});
    if (Model)
      refuseLeaksInto(*Model, Wanted, Data, Nodes);
  }
  for (const Request &Wanted : Requests) {
    const data::Table &Edges = Data.table(edgesFor(Wanted, Schema).Name);
    try {
      Data.Tables[Edges.SourceTable].Fields.push_back(
          encodePositions(Wanted, Data, Edges, Model, Memory, Meter));
    } catch (const data::LimitError &Failure) {
      throw Error(Wanted.Spelled + ": " + Failure.what());
    }
  }
}

} // namespace gnnc::importer
