// With P the matrix of one step, the chance is the diagonal of P^k. That is the
// product of a row of P^a and a column of P^b for a + b = k, so each node's
// walks need go only half way, and only its surroundings are visited.

#include "importer/positions/RandomWalks.h"

#include "runtime/data/formats/Limits.h"

#include <fmt/format.h>

#include <optional>
#include <random>

namespace gnnc::importer {
namespace {

/// A vector with few nonzeros, all of them positive.
struct Spread {
  explicit Spread(int32_t Nodes) : Values(Nodes), Places(Nodes + size_t{1}) {}

  std::span<const int32_t> reached() const { return {Places.data(), Count}; }

  void clear() {
    for (const int32_t Node : reached())
      Values[Node] = 0;
    Count = 0;
  }

  double dot(const Spread &Other) const {
    double Sum = 0;
    for (const int32_t Node : reached())
      Sum += Values[Node] * Other.Values[Node];
    return Sum;
  }

  std::vector<double> Values;
  std::vector<int32_t> Places;
  size_t Count = 0;
};

/// One row of each power of a matrix in turn.
struct Walker {
  explicit Walker(NodeMatrix Given)
      : Matrix(std::move(Given)), Now(Matrix.rows()), Before(Matrix.rows()) {}

  void start(int32_t Node) {
    Now.clear();
    Now.Values[Node] = 1;
    Now.Places[Now.Count++] = Node;
  }

  /// Gives the number of edges that it has followed.
  size_t step() {
    // A product must not underflow, since 0 marks what has not been reached.
    constexpr double Negligible = 1e-200;
    std::swap(Now, Before);
    Now.clear();
    size_t Followed = 0, Count = 0;
    for (const int32_t From : Before.reached()) {
      const double Chance = Before.Values[From];
      if (Chance < Negligible)
        continue;
      for (const auto &[To, Weight] : Matrix.row(From)) {
        Now.Places[Count] = To;
        Count += Now.Values[To] == 0 ? 1 : 0;
        Now.Values[To] += Chance * Weight;
      }
      Followed += Matrix.row(From).size();
    }
    Now.Count = Count;
    return Followed;
  }

  NodeMatrix Matrix;
  Spread Now, Before;
};

class ReturnCounter {
public:
  ReturnCounter(const EndPairs &Edges, int64_t Nodes)
      : Ahead(NodeMatrix(Edges, Nodes)) {
    const EndPairs Reversed = reversedPairs(Edges);
    // The powers of this have the same diagonals, and rows that are columns.
    if (Reversed == Edges) {
      Ahead.Matrix.normalize();
      return;
    }
    const std::vector<double> Degrees = Ahead.Matrix.rowSums();
    Ahead.Matrix.scale(
        [&](int32_t From, int32_t) { return 1 / Degrees[From]; });
    Behind.emplace(NodeMatrix(Reversed, Nodes))
        .Matrix.scale([&](int32_t, int32_t From) { return 1 / Degrees[From]; });
  }

  /// Gives the number of edges that it has followed, and stops once that is
  /// over `Most`.
  double count(int32_t Node, std::span<float> Chances, double Most) {
    Ahead.start(Node);
    if (Behind)
      Behind->start(Node);
    double Followed = 0;
    for (size_t Step = 0; Step < Chances.size() && Followed <= Most; ++Step) {
      const bool Advances = Step % 2 == 0;
      if (Advances || Behind)
        Followed += static_cast<double>((Advances ? Ahead : *Behind).step());
      const Spread &Mirrored = Advances ? Ahead.Before : Ahead.Now;
      Chances[Step] =
          static_cast<float>((Behind ? Behind->Now : Mirrored).dot(Ahead.Now));
    }
    return Followed;
  }

private:
  Walker Ahead;
  std::optional<Walker> Behind;
};

[[noreturn]] void refuseWalks(double Most) {
  throw data::LimitError(fmt::format(
      "the walks would follow over {:.2g} edges, which is the limit; take "
      "fewer steps, or use --laplacian-pe",
      Most));
}

} // namespace

Array<float> returnChances(const EndPairs &Edges, int64_t Nodes, int Steps,
                           const std::function<void(int64_t)> &Progress) {
  ReturnCounter Counter(Edges, Nodes);
  const double Most = 1e11 + (1e4 * static_cast<double>(Nodes));

  constexpr int64_t Samples = 256;
  if (Nodes > Samples) {
    std::mt19937_64 Bits;
    std::vector<float> Ignored(Steps);
    double Left = Most * Samples / static_cast<double>(Nodes);
    for (int64_t I = 0; I < Samples; ++I) {
      Left -=
          Counter.count(static_cast<int32_t>(Bits() % Nodes), Ignored, Left);
      if (Left < 0)
        refuseWalks(Most);
    }
  }

  auto Chances = Array<float>::ofRows(Nodes, Steps);
  // The sample may have missed a costly part of the graph.
  double Left = 2 * Most;
  for (int64_t Node = 0; Node < Nodes; ++Node) {
    Left -= Counter.count(static_cast<int32_t>(Node),
                          Chances.span().subspan(Node * Steps, Steps), Left);
    if (Left < 0)
      refuseWalks(Most);
    if (Node % Samples == 0)
      Progress(Node + 1);
  }
  return Chances;
}

} // namespace gnnc::importer
