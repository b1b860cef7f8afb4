// A graph's eigenvectors are those of its components, so each is solved alone.
// One with edges has the eigenvalue 0 once, and an isolated node has 1.

#include "importer/positions/Laplacian.h"

#include "importer/positions/Eigenpairs.h"

#include <cmath>

namespace gnnc::importer {
namespace {

/// Its nodes, in rising order.
using Component = std::vector<int32_t>;

struct Mode {
  const Component *Nodes;
  Eigenpair Pair;
  /// Orders equal eigenvalues.
  size_t Number;
};

/// Makes the first of the largest numbers positive.
void fixSign(std::vector<double> &Vector) {
  // Symmetric nodes tie, and rounding must not choose between them.
  constexpr double Tie = 1 - 1e-4;
  double Largest = 0;
  for (const double Each : Vector)
    Largest = std::max(Largest, std::abs(Each));
  if (*std::ranges::find_if(Vector, [&](double Each) {
        return std::abs(Each) >= Tie * Largest;
      }) < 0)
    for (double &Each : Vector)
      Each = 0 - Each;
}

class GraphSolver {
public:
  GraphSolver(NodeMatrix Given, int Count, uint64_t Memory,
              std::function<void()> Progress)
      : Adjacent(std::move(Given)), Degrees(Adjacent.normalize()),
        Places(Adjacent.rows(), -1), Count(Count), Memory(Memory),
        Progress(std::move(Progress)) {}

  void solve(std::span<const data::EdgeId> Nodes, LaplacianVectors &Result) {
    const std::vector<Component> Parts = lowestComponents(Nodes);
    const auto Zeros = static_cast<int>(std::ranges::count_if(
        Parts, [](const Component &Each) { return Each.size() > 1; }));
    Result.Scattered += Zeros > Count ? 1 : 0;
    std::vector<Mode> Modes;
    for (const Component &Part : Parts)
      Modes.push_back({&Part, firstPair(Part), Modes.size()});
    for (int I = 0; I < Zeros && Zeros <= Count; ++I) {
      const int Wanted =
          std::min(Count + 1 - Zeros, static_cast<int>(Parts[I].size()) - 1);
      for (Eigenpair &Pair :
           lowestEigenpairs(matrixOf(Parts[I]), Modes[I].Pair.Vector, Wanted,
                            Memory, Progress))
        Modes.push_back({&Parts[I], std::move(Pair), Modes.size()});
    }
    std::ranges::sort(Modes, {}, [](const Mode &Each) {
      return std::pair(Each.Pair.Value, Each.Number);
    });
    for (int64_t I = 1; I <= Count && I < std::ssize(Modes); ++I) {
      auto &[Part, Pair, Number] = Modes[I];
      fixSign(Pair.Vector);
      for (size_t J = 0; J < Part->size(); ++J)
        Result.Values[((*Part)[J] * int64_t{Count}) + I - 1] =
            static_cast<float>(Pair.Vector[J]);
    }
  }

private:
  Component componentOf(int32_t First) {
    Component Found{First};
    Places[First] = 0;
    for (size_t I = 0; I < Found.size(); ++I)
      for (const NodeMatrix::Entry &Each : Adjacent.row(Found[I]))
        if (std::exchange(Places[Each.Column], 0) < 0)
          Found.push_back(Each.Column);
    std::ranges::sort(Found);
    for (int32_t I = 0; I < std::ssize(Found); ++I)
      Places[Found[I]] = I;
    return Found;
  }

  /// The largest components, which have all the vectors that are wanted.
  std::vector<Component> lowestComponents(std::span<const data::EdgeId> Nodes) {
    std::vector<Component> Parts;
    for (const data::EdgeId Node : Nodes) {
      if (Places[rowOf(Node)] >= 0)
        continue;
      Component Part = componentOf(rowOf(Node));
      const auto Place = std::ranges::upper_bound(
          Parts, Part.size(), std::greater(),
          [](const Component &Each) { return Each.size(); });
      Parts.insert(Place, std::move(Part));
      if (std::ssize(Parts) > Count + 1)
        Parts.pop_back();
    }
    return Parts;
  }

  Eigenpair firstPair(const Component &Part) const {
    if (Part.size() == 1)
      return {1, {1}};
    double Total = 0;
    for (const int32_t Node : Part)
      Total += Degrees[Node];
    Eigenpair Pair{0};
    for (const int32_t Node : Part)
      Pair.Vector.push_back(std::sqrt(Degrees[Node] / Total));
    return Pair;
  }

  NodeMatrix matrixOf(const Component &Part) const {
    NodeMatrix Own;
    for (const int32_t Node : Part) {
      for (const auto &[Column, Value] : Adjacent.row(Node))
        Own.Entries.push_back({Places[Column], Value});
      Own.Offsets.push_back(Own.Entries.size());
    }
    return Own;
  }

  NodeMatrix Adjacent;
  std::vector<double> Degrees;
  /// Each node's place in its component, or -1 until that is found.
  std::vector<int32_t> Places;
  int Count;
  uint64_t Memory;
  std::function<void()> Progress;
};

} // namespace

LaplacianVectors
laplacianVectors(EndPairs Edges, const data::Adjacency &Graphs, int Count,
                 uint64_t Memory,
                 const std::function<void(int64_t)> &Progress) {
  const int64_t Nodes = std::ssize(Graphs.Edges);
  std::erase_if(Edges, [](auto Ends) { return Ends.first == Ends.second; });
  int64_t Done = 0;
  GraphSolver Solver({undirectedPairs(std::exchange(Edges, {})), Nodes}, Count,
                     Memory, [&] { Progress(Done + 1); });
  LaplacianVectors Result{Array<float>::ofRows(Nodes, Count)};
  for (const int64_t End : Graphs.Offsets.span().subspan(1)) {
    Solver.solve(Graphs.Edges.span().subspan(Done, End - Done), Result);
    Progress((Done = End) + 1);
  }
  return Result;
}

} // namespace gnnc::importer
