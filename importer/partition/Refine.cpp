// Simulated annealing, one vertex at a time. A move gains the weight that it
// takes out of the cut. A part pays for each load by the square of what it has
// over EasyLoad, so one that is full of edges trades with one that is full of
// nodes, which hard limits alone would forbid.

#include "importer/partition/Refine.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gnnc::importer {
namespace {

class Refiner {
public:
  Refiner(const WeightedGraph &Graph, int Parts, Array<Owner> &Owners,
          Random Draws)
      : Graph(Graph), Parts(Parts), Owners(Owners), Draws(Draws),
        OnBorder(Array<uint8_t>::pinned(Graph.vertices())), Ties(Parts),
        Touched(Parts + 1 + Strangers) {
    std::ranges::fill(OnBorder, 1);
    for (const Array<int64_t> &Load : Graph.Loads)
      Balances.push_back(balanceOf(Load));
    double Weight = 1;
    for (int64_t Arc = 0; Arc < Graph.arcs(); ++Arc)
      Weight += Graph.weight(Arc);
    Price = 2 * Weight / Parts;
  }

  void run() {
    const bool WasBalanced = excess() == 0;
    const Array<Owner> Before(std::as_const(Owners).span());
    anneal();
    // Each round doubles the price, or else takes a share off the excess.
    constexpr int MostRounds = 40;
    for (int Round = 0; Round < MostRounds && excess() > 0; ++Round)
      sweep(0);
    if (WasBalanced && Gained < 0)
      std::ranges::copy(Before, Owners.begin());
  }

private:
  /// One load of every part.
  struct Balance {
    const int64_t *OfVertex;
    std::vector<int64_t> OfPart;
    double Mean;
    int64_t Easy, Most;

    double cost(int64_t Load) const {
      const double Over =
          static_cast<double>(std::max<int64_t>(Load - Easy, 0)) / Mean;
      return Over * Over;
    }
  };

  /// How many parts a vertex of a full part tries besides its neighbours'.
  static constexpr int Strangers = 3;

  Balance balanceOf(const Array<int64_t> &Load) const {
    Balance Result{Load.data(), std::vector<int64_t>(Parts),
                   static_cast<double>(totalOf(Load)) / Parts};
    double Least = Result.Mean;
    for (int32_t V = 0; V < Graph.vertices(); ++V) {
      Result.OfPart[Owners[V]] += Load[V];
      Least = std::max(Least, static_cast<double>(Load[V]));
    }
    const auto Times = [&](double Factor) {
      return static_cast<int64_t>(std::max(Least * Factor, std::ceil(Least)));
    };
    Result.Easy = Times(EasyLoad);
    Result.Most = Times(MostLoad);
    return Result;
  }

  double excess() const {
    double Sum = 0;
    for (const Balance &Each : Balances)
      for (const int64_t Load : Each.OfPart)
        Sum += static_cast<double>(std::max<int64_t>(Load - Each.Most, 0)) /
               Each.Mean;
    return Sum;
  }

  bool isOverfull(Owner Part) const {
    return std::ranges::any_of(Balances, [&](const Balance &Each) {
      return Each.OfPart[Part] > Each.Most;
    });
  }

  /// Cools as the work is spent, so a short border gets many passes.
  void anneal() {
    constexpr double FullPasses = 10, MostPasses = 100, Hottest = 0.3,
                     Frozen = 0.75;
    const double Allowed =
        FullPasses * static_cast<double>(Graph.arcs() + Graph.vertices());
    for (int Pass = 0; Graph.arcs() > 0; ++Pass) {
      const double Done =
          std::max(static_cast<double>(Work) / Allowed, Pass / MostPasses);
      if (Done >= 1)
        return;
      sweep(Hottest * std::max(1 - (Done / Frozen), 0.));
    }
  }

  void sweep(double Heat) {
    const double Excess = excess();
    for (int32_t V = 0; V < Graph.vertices(); ++V)
      if (OnBorder[V] != 0 || (Excess > 0 && isOverfull(Owners[V])))
        visit(V, Heat);
    constexpr int SkipsForAnArc = 8;
    Work += Graph.vertices() / SkipsForAnArc;
    constexpr double SlowProgress = 0.7;
    if (excess() > SlowProgress * Excess)
      Price *= 2;
  }

  /// Fills `Ties`, and lists their parts in `Touched`. Gives the root of the
  /// sum of the squared weights, which is the scale of the vertex's gains.
  double tally(int32_t V) {
    double Squares = 0;
    size_t Count = 0;
    for (int64_t Arc = Graph.Offsets[V]; Arc < Graph.Offsets[V + 1]; ++Arc) {
      if (Graph.Ends[Arc] == V)
        continue;
      const Owner Part = Graph.atEnd(Owners, Arc);
      const uint32_t Weight = Graph.weight(Arc);
      Touched[Count] = Part;
      Count += Ties[Part] == 0 ? 1 : 0;
      Ties[Part] += Weight;
      Squares += static_cast<double>(Weight) * Weight;
    }
    TouchedCount = Count;
    Work += Graph.degree(V) + 1;
    return std::sqrt(Squares);
  }

  /// What the vertex adds to the cost of a part that does not have it.
  double burden(int32_t V, Owner Part, bool &Fits) const {
    double Sum = 0;
    for (const Balance &Each : Balances) {
      const int64_t Load = Each.OfPart[Part], More = Each.OfVertex[V];
      if (More == 0 || Load + More <= Each.Easy)
        continue;
      Sum += Each.cost(Load + More) - Each.cost(Load);
      Fits = Fits && Load + More <= Each.Most;
    }
    return Price * Sum;
  }

  void carry(int32_t V, Owner Part, int Sign) {
    for (Balance &Each : Balances)
      Each.OfPart[Part] += Sign * Each.OfVertex[V];
  }

  void visit(int32_t V, double Heat) {
    const Owner Home = Owners[V];
    const double Scale = tally(V);
    OnBorder[V] = TouchedCount != 1 || Touched[0] != Home;
    carry(V, Home, -1);
    bool FitsHome = true;
    const double Relief = burden(V, Home, FitsHome);
    for (int I = 0; I < Strangers && Relief > 0; ++I)
      Touched[TouchedCount++] = static_cast<Owner>(Draws.below(Parts));

    // A loss is accepted with a chance that falls exponentially.
    constexpr int64_t Steps = 1 << 20;
    const double Luck = static_cast<double>(Draws.below(Steps) + 1) / Steps;
    double Best = Heat > 0 ? Heat * Scale * std::log(Luck) : 0;
    Owner Chosen = Home;
    for (const Owner Part : std::span(Touched).first(TouchedCount)) {
      const double Gain = static_cast<double>(Ties[Part] - Ties[Home]) + Relief;
      if (Part == Home || Gain < Best)
        continue;
      bool Fits = true;
      const double Burden = burden(V, Part, Fits);
      if (Gain - Burden >= Best && (Fits || (!FitsHome && Burden < Relief))) {
        Best = Gain - Burden;
        Chosen = Part;
      }
    }
    carry(V, Chosen, 1);
    Gained += Ties[Chosen] - Ties[Home];
    for (const Owner Part : std::span(Touched).first(TouchedCount))
      Ties[Part] = 0;
    if (Chosen == Home)
      return;
    Owners[V] = Chosen;
    OnBorder[V] = 1;
    for (int64_t Arc = Graph.Offsets[V]; Arc < Graph.Offsets[V + 1]; ++Arc)
      OnBorder[Graph.Ends[Arc]] = 1;
  }

  const WeightedGraph &Graph;
  int Parts;
  Array<Owner> &Owners;
  Random Draws;
  /// 0 for a vertex that is known to have neighbours, all in its own part.
  Array<uint8_t> OnBorder;
  std::vector<Balance> Balances;
  /// The weight of the arcs from the vertex in hand to each part.
  std::vector<int64_t> Ties;
  std::vector<Owner> Touched;
  size_t TouchedCount = 0;
  /// Turns a cost into weight. It doubles while parts stay overfull.
  double Price;
  /// The arcs and vertices read, and the weight taken out of the cut.
  int64_t Work = 0, Gained = 0;
};

} // namespace

void refineCut(const WeightedGraph &Graph, int Parts, Array<Owner> &Owners,
               Random Draws) {
  Refiner(Graph, Parts, Owners, Draws).run();
}

} // namespace gnnc::importer
