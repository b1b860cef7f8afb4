#include "importer/partition/Coarsen.h"

#include "runtime/support/MemoryBudget.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>

namespace gnnc::importer {
namespace {

/// Adds up one vertex's arcs by cluster, in a table that stays in the cache.
class ClusterTally {
public:
  /// A hub is judged by this many of its arcs.
  static constexpr int64_t MostArcs = 1024;

  struct Entry {
    int32_t Cluster;
    int64_t Weight;
  };

  void add(int32_t Cluster, uint32_t Weight) {
    constexpr uint32_t Golden = 0x9e3779b1;
    size_t Slot = (static_cast<uint32_t>(Cluster) * Golden) >> (32 - Bits);
    while (Slots[Slot] != 0 && Entries[Slots[Slot] - 1].Cluster != Cluster)
      Slot = (Slot + 1) % Slots.size();
    if (Slots[Slot] == 0) {
      Taken[Count] = static_cast<uint16_t>(Slot);
      Entries[Count++] = {Cluster, 0};
      Slots[Slot] = Count;
    }
    Entries[Slots[Slot] - 1].Weight += Weight;
  }

  std::span<const Entry> entries() const { return {Entries.data(), Count}; }

  void clear() {
    for (; Count > 0; --Count)
      Slots[Taken[Count - 1]] = 0;
  }

private:
  static constexpr unsigned Bits = 12;
  /// One more than a position in `Entries`, or 0.
  std::array<uint16_t, 1U << Bits> Slots{};
  std::array<uint16_t, MostArcs> Taken{};
  std::array<Entry, MostArcs> Entries{};
  uint16_t Count = 0;
};

/// Label propagation. A cluster has a few seats, and a vertex takes one, or
/// more if its loads are large.
class ClusterFinder {
public:
  ClusterFinder(const WeightedGraph &Graph, double LargestShare, Random Draws)
      : Graph(Graph), Count(Graph.vertices()), Draws(Draws),
        Labels(Array<int32_t>::pinned(Count)), Needs(Count),
        Filled(Array<uint8_t>::pinned(Count)) {
    std::iota(Labels.begin(), Labels.end(), 0);
    std::ranges::fill(Needs, 1);
    for (const Array<int64_t> &Load : Graph.Loads) {
      const double Scale =
          Seats / (LargestShare * static_cast<double>(totalOf(Load)));
      for (int32_t V = 0; V < Count; ++V)
        Needs[V] = static_cast<uint8_t>(std::clamp<double>(
            std::ceil(Scale * static_cast<double>(Load[V])), Needs[V], Seats));
    }
    std::ranges::copy(Needs, Filled.begin());
  }

  Clusters run() {
    constexpr int Passes = 3;
    for (int Pass = 0; Pass < Passes; ++Pass)
      for (int32_t V = 0; V < Count; ++V)
        join(V, bestCluster(V));
    if (Count - std::ranges::count(Filled, 0) > Count / 3)
      gatherLoners();
    // Numbers in order of first use keep what locality the vertices have.
    auto Numbers = Array<int32_t>::pinned(Count);
    int32_t Used = 0;
    for (int32_t &Label : Labels) {
      if (Numbers[Label] == 0)
        Numbers[Label] = ++Used;
      Label = Numbers[Label] - 1;
    }
    return {std::move(Labels), Used};
  }

private:
  static constexpr int Seats = 8;

  bool hasRoom(int32_t Cluster, int32_t V) const {
    return Filled[Cluster] + Needs[V] <= Seats;
  }

  void join(int32_t V, int32_t Cluster) {
    Filled[Labels[V]] -= Needs[V];
    Filled[Cluster] += Needs[V];
    Labels[V] = Cluster;
  }

  int32_t bestCluster(int32_t V) {
    const int64_t First = Graph.Offsets[V];
    const int64_t Last =
        First + std::min(Graph.degree(V), ClusterTally::MostArcs);
    Tally.clear();
    for (int64_t Arc = First; Arc < Last; ++Arc)
      if (Graph.Ends[Arc] != V)
        Tally.add(Graph.atEnd(Labels, Arc), Graph.weight(Arc));
    // Starting anywhere breaks ties at random.
    const auto Entries = Tally.entries();
    size_t At = Draws.below(std::ssize(Entries));
    ClusterTally::Entry Best{Labels[V], 0};
    for (size_t Left = Entries.size(); Left > 0; --Left) {
      const auto &[Cluster, Weight] = Entries[At];
      if (Cluster == Labels[V] ? Weight >= Best.Weight
                               : Weight > Best.Weight && hasRoom(Cluster, V))
        Best = Entries[At];
      At = At + 1 == Entries.size() ? 0 : At + 1;
    }
    return Best.Cluster;
  }

  /// A hub's leaves find its cluster full, so those that wanted the same one
  /// join each other. So do vertices with no neighbour.
  void gatherLoners() {
    // One more than the cluster that is filling up, or 0.
    auto Open = Array<int32_t>::pinned(size_t{1} + Count);
    for (int32_t V = 0; V < Count; ++V) {
      if (Filled[Labels[V]] != Needs[V] || Needs[V] == Seats)
        continue;
      int32_t Wanted = Count;
      uint32_t Heaviest = 0;
      for (int64_t Arc = Graph.Offsets[V]; Arc < Graph.Offsets[V + 1]; ++Arc) {
        if (Graph.Ends[Arc] == V || Graph.weight(Arc) <= Heaviest)
          continue;
        Heaviest = Graph.weight(Arc);
        Wanted = Labels[Graph.Ends[Arc]];
      }
      if (Open[Wanted] != 0 && hasRoom(Open[Wanted] - 1, V))
        join(V, Open[Wanted] - 1);
      else
        Open[Wanted] = Labels[V] + 1;
    }
  }

  const WeightedGraph &Graph;
  int32_t Count;
  Random Draws;
  Array<int32_t> Labels;
  /// The seats that each vertex takes, and that each cluster has given out.
  Array<uint8_t> Needs, Filled;
  ClusterTally Tally;
};

class Contraction {
public:
  Contraction(const WeightedGraph &Fine, const Clusters &Groups)
      : Fine(Fine), Groups(Groups) {}

  WeightedGraph run() {
    for (const Array<int64_t> &Load : Fine.Loads) {
      const Array<int64_t> Sums = sumOf([&](int32_t V) { return Load[V]; });
      Coarse.Loads.emplace_back(Sums.span());
    }
    Cursors = sumOf([&](int32_t V) { return Fine.degree(V); });
    Ties = Array<uint32_t>::pinned(Groups.Count);
    Coarse.Offsets.append(0);
    const auto Room =
        static_cast<int64_t>(MemoryBudget::windowBytes() / sizeof(CoarseArc));
    for (int32_t First = 0, Last = 0; First < Groups.Count; First = Last) {
      int64_t Size = 0;
      do {
        Size += std::exchange(Cursors[Last], Size);
      } while (++Last < Groups.Count && Size + Cursors[Last] <= Room);
      // One cluster's arcs are used in order, however many they are.
      auto Arcs =
          Size > Room ? Array<CoarseArc>(Size) : Array<CoarseArc>::pinned(Size);
      collect(First, Last, Arcs);
      for (int32_t Cluster = First; Cluster < Last; ++Cluster)
        merge(Cluster, Arcs, Cluster == First ? 0 : Cursors[Cluster - 1]);
    }
    return std::move(Coarse);
  }

private:
  struct CoarseArc {
    int32_t End;
    uint32_t Weight;
  };

  Array<int64_t> sumOf(const auto &ValueOf) const {
    auto Sums = Array<int64_t>::pinned(Groups.Count);
    for (int32_t V = 0; V < Fine.vertices(); ++V)
      Sums[Groups.Of[V]] += ValueOf(V);
    return Sums;
  }

  /// Sorts the arcs of a window of clusters by cluster.
  void collect(int32_t First, int32_t Last, Array<CoarseArc> &Arcs) {
    for (int32_t V = 0; V < Fine.vertices(); ++V) {
      const int32_t Cluster = Groups.Of[V];
      if (Cluster < First || Cluster >= Last)
        continue;
      CoarseArc *Next = &Arcs[Cursors[Cluster]];
      Cursors[Cluster] += Fine.degree(V);
      for (int64_t Arc = Fine.Offsets[V]; Arc < Fine.Offsets[V + 1]; ++Arc)
        *Next++ = {Fine.atEnd(Groups.Of, Arc), Fine.weight(Arc)};
    }
  }

  void merge(int32_t Cluster, const Array<CoarseArc> &Arcs, int64_t Start) {
    constexpr int64_t Ahead = 24;
    for (int64_t I = Start; I < Cursors[Cluster]; ++I) {
      __builtin_prefetch(&Ties[Arcs[I + Ahead].End], 1);
      const auto [End, Weight] = Arcs[I];
      if (End == Cluster)
        continue;
      if (Ties[End] == 0)
        Coarse.Ends.append(End);
      Ties[End] += std::min(Weight, UINT32_MAX - Ties[End]);
    }
    for (size_t I = Coarse.Weights.size(); I < Coarse.Ends.size(); ++I)
      Coarse.Weights.append(std::exchange(Ties[Coarse.Ends[I]], 0));
    Coarse.Offsets.append(Coarse.arcs());
  }

  const WeightedGraph &Fine;
  const Clusters &Groups;
  WeightedGraph Coarse;
  /// Each cluster's number of arcs, and in its window where the next one goes.
  Array<int64_t> Cursors;
  /// The weight between the cluster that is being merged and each other.
  Array<uint32_t> Ties;
};

} // namespace

Clusters findClusters(const WeightedGraph &Graph, double LargestShare,
                      Random Draws) {
  return ClusterFinder(Graph, LargestShare, Draws).run();
}

WeightedGraph contractClusters(const WeightedGraph &Fine,
                               const Clusters &Groups) {
  return Contraction(Fine, Groups).run();
}

WeightedGraph mergeArcs(const WeightedGraph &Graph) {
  Clusters Alone{Array<int32_t>::pinned(Graph.vertices()), Graph.vertices()};
  std::iota(Alone.Of.begin(), Alone.Of.end(), 0);
  return contractClusters(Graph, Alone);
}

void keepHeaviestArcs(WeightedGraph &Graph, int64_t Arcs, Random Draws) {
  if (Graph.arcs() <= Arcs)
    return;
  constexpr uint32_t Heavy = 1U << 16U;
  std::vector<int64_t> Counts(Heavy + 1);
  for (const uint32_t Weight : Graph.Weights)
    ++Counts[std::min(Weight, Heavy)];
  uint32_t Least = Heavy;
  for (; Counts[Least] <= Arcs; --Least)
    Arcs -= Counts[Least];

  // Of the arcs with the least weight, both of an edge's get the same draw.
  const auto Salt = static_cast<uint64_t>(Draws.below(INT64_MAX));
  const auto Chance = static_cast<uint64_t>(0x1p63 * static_cast<double>(Arcs) /
                                            static_cast<double>(Counts[Least]));
  const auto IsLucky = [&](uint64_t A, uint64_t B) {
    return Random::mix(Salt + (std::min(A, B) << 32U) + std::max(A, B)) / 2 <
           Chance;
  };
  Array<int32_t> Ends;
  Array<uint32_t> Weights;
  int64_t Arc = 0;
  for (int32_t V = 0; V < Graph.vertices(); ++V) {
    for (; Arc < Graph.Offsets[V + 1]; ++Arc) {
      const uint32_t Weight = std::min(Graph.Weights[Arc], Heavy);
      if (Weight < Least || (Weight == Least && !IsLucky(V, Graph.Ends[Arc])))
        continue;
      Ends.append(Graph.Ends[Arc]);
      Weights.append(Graph.Weights[Arc]);
    }
    Graph.Offsets[V + 1] = std::ssize(Ends);
  }
  Graph.Ends = std::move(Ends);
  Graph.Weights = std::move(Weights);
}

} // namespace gnnc::importer
