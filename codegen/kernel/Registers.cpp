#include "codegen/kernel/Registers.h"

#include "codegen/kernel/Arithmetic.h"

#include "llvm/ADT/SmallSet.h"

using namespace gnnc;
using namespace gnnc::codegen;
using llvm::SmallVector;

Val Registers::operator[](int32_t Register) {
  if (!Made[Register])
    Made[Register] = Make(Register, L.elementsOf(Register));
  return Made[Register];
}

Val Registers::pick(const Elements &Wanted) {
  SmallVector<int32_t> Sources;
  SmallVector<RegisterLane> Picks(Wanted.size());
  for (auto [Lane, Element] : llvm::enumerate(Wanted)) {
    if (Element == Unused)
      continue;
    RegisterLane Found = L.find(Element, Lane);
    if (!llvm::is_contained(Sources, Found.Register))
      Sources.push_back(Found.Register);
    Picks[Lane] = {static_cast<int32_t>(llvm::find(Sources, Found.Register) -
                                        Sources.begin()),
                   Found.Lane};
  }
  return T->permute(
      llvm::map_to_vector(Sources, [&](int32_t R) { return (*this)[R]; }),
      Picks);
}

Val codegen::mergeLanes(Target &T,
                        llvm::ArrayRef<std::pair<Val, Elements>> Parts) {
  SmallVector<Val> Sources;
  SmallVector<RegisterLane> Picks(T.lanes());
  for (const auto &[Part, Used] : Parts) {
    for (auto [Lane, Element] : llvm::enumerate(Used))
      if (Element != Unused && Picks[Lane].Register == Unused)
        Picks[Lane] = {static_cast<int32_t>(Sources.size()),
                       static_cast<int32_t>(Lane)};
    Sources.push_back(Part);
  }
  return T.permute(Sources, Picks);
}

namespace {

/// One halving of an axis.
struct Halving {
  AroundAxis Before, After;
  /// Pairs (2k, 2k + 1) rather than (k, k + half).
  bool Neighbours;
  Layout From, To;

  /// The two elements that each lane combines. One that the lane already has
  /// comes first, which makes a butterfly one shuffle and not two.
  std::array<Elements, 2> operands(const Elements &Wanted) const {
    std::array<Elements, 2> Sides;
    for (int64_t Side : {0, 1})
      Sides[Side] = remap(Wanted, [&](int64_t Element) -> int64_t {
        int64_t K = After.along(Element);
        K = Neighbours ? 2 * K + Side : K + Side * After.Size;
        return K < Before.Size ? After.moved(Element, K, Before.Size) : Unused;
      });
    for (int32_t Lane = 0; Lane < From.Lanes; ++Lane)
      if (isAt(Sides[1][Lane], Lane) && !isAt(Sides[0][Lane], Lane))
        std::swap(Sides[0][Lane], Sides[1][Lane]);
    return Sides;
  }

  bool isAt(int32_t Element, int32_t Lane) const {
    return Element != Unused && From.find(Element, Lane).Lane == Lane;
  }

  /// Counts the instructions, with a move between lanes as two.
  int64_t cost() const {
    int64_t Cost = To.registers();
    for (int32_t Register = 0; Register < To.registers(); ++Register) {
      for (const Elements &Side : operands(To.elementsOf(Register))) {
        llvm::SmallSet<int32_t, 8> Used, Moved;
        for (auto [Lane, Element] : llvm::enumerate(Side)) {
          if (Element == Unused)
            continue;
          Used.insert(From.find(Element, Lane).Register);
          if (!isAt(Element, Lane))
            Moved.insert(From.find(Element, Lane).Register);
        }
        Cost += Used.size() + 2 * Moved.size();
      }
    }
    return Cost;
  }
};

} // namespace

static Halving chooseHalving(Target &T, const Layout &From, AroundAxis Axis,
                             int64_t Until) {
  SmallVector<Halving> Options;
  for (bool Neighbours : {false, true}) {
    AroundAxis After = Axis;
    // Splitting at a power of two keeps whole registers together.
    After.Size =
        Neighbours ? (Axis.Size + 1) / 2 : llvm::PowerOf2Ceil(Axis.Size) / 2;
    if (After.Size < Until)
      continue;
    Layout To = T.layoutFor(From.Size / Axis.Size * After.Size);
    Options.push_back({Axis, After, Neighbours, From, To});
    if (To.Run > From.Run)
      Options.push_back({Axis, After, Neighbours, From,
                         Layout{To.Size, To.Lanes, From.Run, 1}});
  }
  return *llvm::min_element(Options, [](const Halving &A, const Halving &B) {
    return A.cost() < B.cost();
  });
}

Registers codegen::foldAxis(Target &T, gnn::Reducer Kind, Registers Input,
                            AroundAxis Axis, int64_t Until) {
  if (Axis.Size == Until)
    return Input;
  Halving Step = chooseHalving(T, Input.layout(), Axis, Until);
  auto Make = [&T, Kind, Step, Input = std::move(Input)](
                  int32_t, const Elements &Wanted) mutable {
    auto [First, Second] = Step.operands(Wanted);
    Val Own = Input.pick(First);
    size_t Alone = llvm::count(Second, Unused);
    if (Alone == Second.size())
      return Own;
    Val Both = combine(T, Kind, Own, Input.pick(Second));
    if (Alone == static_cast<size_t>(llvm::count(First, Unused)))
      return Both;
    return mergeLanes(T, {{Both, Second}, {Own, First}});
  };
  return foldAxis(T, Kind, Registers(T, Step.To, std::move(Make)), Step.After,
                  Until);
}

Val codegen::butterfly(Target &T, Val X, int32_t Flip) {
  return T.permute(X, llvm::map_to_vector(llvm::seq(T.lanes()), [&](int32_t L) {
                     return RegisterLane{0, L ^ Flip};
                   }));
}
