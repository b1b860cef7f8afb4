// The multilevel method: coarsen until METIS fits, cut, and refine each level
// on the way back.

#include "importer/partition/Assignment.h"
#include "importer/partition/Coarsen.h"
#include "importer/partition/Metis.h"
#include "importer/partition/Refine.h"
#include "importer/partition/WeightedGraph.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace gnnc::importer {
namespace {

class LevelCutter {
public:
  LevelCutter(int Parts, uint64_t Seed, uint64_t Memory, ProgressLine &Meter)
      : Parts(Parts), Draws(Seed), MetisBytes(Memory / 2), Meter(Meter),
        LargestShare(1. / (ClustersInAPart * Parts)) {}

  Array<Owner> cut(const WeightedGraph &Graph, int Level) {
    const Random Own = Draws.of(Level);
    Array<Owner> Owners;
    if (Graph.arcs() > 0 &&
        Graph.arcs() > arcsForMetis(Graph.vertices(), MetisBytes)) {
      Owners = cutCoarser(Graph, Level, Own.of(0));
    } else {
      show("cutting", Graph);
      Owners = Graph.Weights.empty() && Graph.arcs() > 0
                   ? cutWithMetis(mergeArcs(Graph), Parts, Own.of(0))
                   : cutWithMetis(Graph, Parts, Own.of(0));
      Method = Graph.arcs() == 0 ? "balance alone" : "METIS";
      if (Level > 0)
        Method += fmt::format(", after streaming down to {} vertices",
                              Graph.vertices());
    }
    show("refining", Graph);
    refineCut(Graph, Parts, Owners, Own.of(1));
    return Owners;
  }

  std::string Method;

private:
  /// With fewer, the parts of a coarse graph could not be balanced.
  static constexpr int ClustersInAPart = 64;

  void show(std::string_view Doing, const WeightedGraph &Graph) {
    Meter.show(Doing, fmt::format("{} vertices and {} edges", Graph.vertices(),
                                  Graph.arcs() / 2));
  }

  Array<Owner> cutCoarser(const WeightedGraph &Graph, int Level, Random Own) {
    show("coarsening", Graph);
    Clusters Groups = findClusters(Graph, LargestShare, Own.of(0));
    if (Groups.Count > Graph.vertices() / 2)
      LargestShare *= 2;
    WeightedGraph Coarse = contractClusters(Graph, Groups);
    // While it waits it need not stay in memory.
    Groups.Of = Array<int32_t>(std::as_const(Groups.Of).span());
    // A graph with little structure keeps nearly all its arcs. Halving them at
    // each level keeps the whole time linear.
    constexpr double Margin = 0.98;
    const auto Fitting = static_cast<int64_t>(
        Margin * static_cast<double>(arcsForMetis(Groups.Count, MetisBytes)));
    keepHeaviestArcs(Coarse, std::max(Graph.arcs() / 2, Fitting), Own.of(1));

    const Array<Owner> OfCluster = cut(Coarse, Level + 1);
    auto Owners = Array<Owner>::pinned(Graph.vertices());
    for (int32_t V = 0; V < Graph.vertices(); ++V)
      Owners[V] = OfCluster[Groups.Of[V]];
    return Owners;
  }

  int Parts;
  Random Draws;
  uint64_t MetisBytes;
  ProgressLine &Meter;
  double LargestShare;
};

} // namespace

Assignment assignByCutting(const data::Dataset &Data, int Parts, uint64_t Seed,
                           uint64_t Memory, ProgressLine &Meter) {
  const VertexNumbers Vertices(Data);
  LevelCutter Cutter(Parts, Seed, Memory, Meter);
  Meter.show("reading", "the edges");
  const Array<Owner> OfVertex = Parts == 1
                                    ? Array<Owner>::pinned(Vertices.count())
                                    : Cutter.cut(graphToCut(Data, Vertices), 0);
  Assignment Result{Parts, {}, Parts == 1 ? "one part" : Cutter.Method};
  for (int Table = 0; Table < std::ssize(Data.Tables); ++Table) {
    const data::Table &Rows = Data.Tables[Table];
    auto Owners = Array<Owner>::pinned(
        Rows.Kind == plan::TableKind::Edges ? 0 : Rows.Rows);
    for (int64_t Row = 0; Row < std::ssize(Owners); ++Row)
      Owners[Row] = OfVertex[Vertices.of(Table, Row)];
    Result.Owners.emplace_back(std::move(Owners));
  }
  return Result;
}

} // namespace gnnc::importer
