#include "runtime/data/References.h"

#include "runtime/data/Grouping.h"
#include "runtime/data/PseudoInverse.h"
#include "runtime/data/Totals.h"

#include <cmath>
#include <numeric>

namespace gnnc::data {
namespace {

void addOverRanks(Channel &Peers, std::vector<double> &Own) {
  const std::vector<double> All = Peers.gather<double>(Own);
  std::ranges::fill(Own, 0);
  for (size_t I = 0; I < All.size(); ++I)
    Own[I % Own.size()] += All[I];
}

} // namespace

References::References(const Dataset &Data, const Table &Graphs,
                       const plan::Field &Declared, int64_t Bound,
                       std::vector<double> Known)
    : Data(Data), Graphs(Graphs), Target(Graphs.field(Declared.Name)),
      Bound(Bound), Values(std::move(Known)) {
  const Table &Nodes = Data.table(Declared.ReferenceNodes);
  Categories = Nodes.field(Declared.ReferenceCategory).Categories->span();
  // No graph is cut, so a part owns the nodes of the graphs that it owns.
  Members =
      groupEdges(Nodes.Graphs->span().first(ownedRows(Nodes)), Graphs.Rows);
  Values.resize(Bound * Target.Width, NAN);
}

std::span<const EdgeId> References::nodesOf(int64_t Graph) const {
  return Members.Edges.span().subspan(Members.Offsets[Graph],
                                      Members.Offsets[Graph + 1] -
                                          Members.Offsets[Graph]);
}

double References::valueOf(int32_t Category, int64_t Column) const {
  return Category >= 0 && Category < Bound
             ? Values[(Category * Target.Width) + Column]
             : NAN;
}

bool References::covers(int32_t Node) const {
  for (int64_t Column = 0; Column < Target.Width; ++Column)
    if (std::isnan(valueOf(Categories[Node], Column)))
      return false;
  return true;
}

double References::sumOf(int64_t Graph, int64_t Column) const {
  long double Sum = 0;
  for (const EdgeId Node : nodesOf(Graph))
    if (const double Own = valueOf(Categories[rowOf(Node)], Column);
        !std::isnan(Own))
      Sum += Own;
  return static_cast<double>(Sum);
}

Array<double> References::sums() const {
  auto Sums = Array<double>::ofRows(floatRows(Graphs), Target.Width);
  for (int64_t I = 0; I < std::ssize(Sums); ++I)
    Sums[I] = sumOf(I / Target.Width, I % Target.Width);
  return Sums;
}

void References::fit(const RowFilter &Measured) {
  for (int64_t Column = 0; Column < Target.Width; ++Column)
    fitColumn(Column, Measured);
}

void References::fitColumn(int64_t Column, const RowFilter &Measured) {
  const std::span<const float> Rounded = Target.Floats->span();
  const std::span<const double> Lost = Target.Rest->span();
  std::vector<int32_t> Fitted;
  std::vector<uint8_t> IsOpen(Bound);
  for (int32_t Graph = 0; Graph < floatRows(Graphs); ++Graph) {
    if (!Measured(Graph) ||
        !std::isfinite(Rounded[(Graph * Target.Width) + Column]))
      continue;
    Fitted.push_back(Graph);
    for (const EdgeId Node : nodesOf(Graph))
      if (const int32_t Own = Categories[rowOf(Node)];
          Own >= 0 && Own < Bound && std::isnan(valueOf(Own, Column)))
        IsOpen[Own] = 1;
  }
  Channel &Peers = peersOf(Data, Graphs);
  uniteFlags(Peers, IsOpen);
  std::vector<int32_t> Open, Unknown(Bound, -1);
  for (int32_t Category = 0; Category < Bound; ++Category) {
    if (IsOpen[Category] == 0)
      continue;
    Unknown[Category] = static_cast<int32_t>(Open.size());
    Open.push_back(Category);
    Values[(Category * Target.Width) + Column] = 0;
  }
  if (Open.empty())
    return;

  // How many of a graph's nodes have each unknown.
  std::map<size_t, double> Counts;
  const auto Count = [&](int32_t Graph) {
    Counts.clear();
    for (const EdgeId Node : nodesOf(Graph))
      if (const int32_t Own = Categories[rowOf(Node)];
          Own >= 0 && Own < Bound && Unknown[Own] >= 0)
        ++Counts[Unknown[Own]];
  };
  // These are whole numbers, so their sums are exact.
  std::vector<double> Products(Open.size() * Open.size());
  for (const int32_t Graph : Fitted) {
    Count(Graph);
    for (const auto &[A, OfA] : Counts)
      for (const auto &[B, OfB] : Counts)
        Products[(A * Open.size()) + B] += OfA * OfB;
  }
  addOverRanks(Peers, Products);
  const std::vector<double> Inverse = pseudoInverse(Products, Open.size());

  // The normal equations lose digits, which fitting the residuals wins back.
  constexpr int Rounds = 3;
  for (int Round = 0; Round < Rounds; ++Round) {
    std::vector<double> Slope(Open.size());
    for (const int32_t Graph : Fitted) {
      const int64_t Cell = (Graph * Target.Width) + Column;
      const double Residual = (Rounded[Cell] - sumOf(Graph, Column)) +
                              (Lost.empty() ? 0 : Lost[Cell]);
      Count(Graph);
      for (const auto &[A, OfA] : Counts)
        Slope[A] += OfA * Residual;
    }
    addOverRanks(Peers, Slope);
    for (size_t A = 0; A < Open.size(); ++A)
      Values[(Open[A] * Target.Width) + Column] += std::inner_product(
          Slope.begin(), Slope.end(), &Inverse[A * Open.size()], 0.0);
  }
}

} // namespace gnnc::data
