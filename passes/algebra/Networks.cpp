#include "passes/algebra/Networks.h"

#include "passes/support/Limits.h"
#include "passes/support/OneHots.h"

using namespace gnnc;
using namespace gnnc::gnn;
using llvm::dyn_cast;
using llvm::isa;

/// Finding the best order takes time that is exponential in the factors.
static constexpr size_t MostFactors = 6, MostTerms = 4;

bool gnn::isJoin(Operation *Op) {
  if (auto Fold = dyn_cast<FoldOp>(Op))
    return Fold.getKind() == Reducer::Sum;
  auto Apply = dyn_cast<ApplyOp>(Op);
  if (!Apply || Apply.getFn() != Fn::Mul)
    return isa<ContractOp>(Op);
  return llvm::all_of(Op->getOperands(),
                      [&](Value V) { return widthOf(V) < widthOf(Apply); });
}

/// Whether the op is linear in each operand, and a network can hold it.
static bool isMultilinear(Operation *Op) {
  if (auto Apply = dyn_cast<ApplyOp>(Op))
    return llvm::is_contained({Fn::Add, Fn::Sub, Fn::Mul, Fn::Div},
                              Apply.getFn());
  if (auto Gather = dyn_cast<GatherOp>(Op))
    return !Gather.getMap().isPartial() && isOnEdges(Gather) &&
           !isOnEdges(Gather.getInput());
  if (auto Reduce = dyn_cast<ReduceOp>(Op))
    return Reduce.getKind() == Reducer::Sum && isOnEdges(Reduce.getInput()) &&
           !Reduce.getMap().isPartial();
  return isJoin(Op) || isa<ReshapeOp, TransposeOp>(Op);
}

/// Whether `V` only moves, sums and scales one-hot rows.
static bool isOfOneHots(Value V, int Steps = 8) {
  Operation *Op = V.getDefiningOp();
  return isWideOneHot(V) ||
         (Steps > 0 && isMultilinear(Op) && !isJoin(Op) &&
          llvm::any_of(Op->getOperands(), [&](Value Operand) {
            return isOfOneHots(Operand, Steps - 1);
          }));
}

/// Whether no user would want `V` to be made, if it had the choice.
static bool isBetterAvoided(Value V) {
  return widthOf(V) > WidestInRegisters || isOfOneHots(V);
}

static bool mayOpen(Value V) {
  return isMultilinear(V.getDefiningOp()) &&
         (V.hasOneUse() || isBetterAvoided(V));
}

/// Whether opening `V` leads to a join, whose order matters.
static bool leadsToJoin(Value V, int Steps = 8) {
  Operation *Op = V.getDefiningOp();
  return Steps > 0 && mayOpen(V) &&
         (isJoin(Op) || llvm::any_of(Op->getOperands(), [&](Value Operand) {
            return leadsToJoin(Operand, Steps - 1);
          }));
}

namespace {

using Sums = llvm::SmallVector<NetworkTerm, 2>;

class Flattener {
public:
  explicit Flattener(Value Closed) : Closed(Closed) {}

  std::optional<Network> run(Value Root, int Depth) {
    for (int64_t Size : shapeOf(Root))
      Found.Axes.append(newLabel(Size));
    Found.Terms = open(Root, Found.Axes, {}, Depth);
    if (TooLarge)
      return std::nullopt;
    Found.Axes = atoms(Found.Axes);
    for (NetworkTerm &Term : Found.Terms)
      for (Factor &Each : Term.Factors)
        Each.Axes = atoms(Each.Axes);
    return std::move(Found);
  }

private:
  /// An axis of size 1 has none.
  Labels newLabel(int64_t Size) {
    if (Size == 1)
      return {};
    Found.Sizes.push_back(Size);
    return {std::ssize(Found.Sizes) - 1};
  }

  /// Replaces the labels that a reshape has split by their parts.
  Labels atoms(const Labels &Given) const {
    Labels Whole;
    for (int64_t Label : Given)
      Whole.append(Parts.contains(Label) ? atoms(Parts.at(Label))
                                         : Labels{Label});
    return Whole;
  }

  /// The labels of each axis, or nothing if the axes cut across them.
  std::optional<llvm::SmallVector<Labels>> byAxis(const Labels &Given,
                                                  ShapeRef Dims) {
    Labels Rest = atoms(Given);
    llvm::SmallVector<Labels> Axes;
    for (int64_t Left : Dims) {
      Axes.emplace_back();
      while (Left > 1) {
        int64_t Size = Found.Sizes[Rest.front()];
        if (std::max(Left, Size) % std::min(Left, Size))
          return std::nullopt;
        if (Size > Left) {
          Labels Two{newLabel(Left)[0], newLabel(Size / Left)[0]};
          Parts[Rest.front()] = Two;
          Rest = atoms(Rest);
          continue;
        }
        Left /= Size;
        Axes.back().push_back(Rest.front());
        Rest.erase(Rest.begin());
      }
    }
    return Axes;
  }

  Sums multiply(const Sums &Left, const Sums &Right) {
    Sums All;
    for (const NetworkTerm &First : Left) {
      for (const NetworkTerm &Second : Right) {
        NetworkTerm &Both = All.emplace_back(First);
        Both.Factors.append(Second.Factors);
        Both.Scale *= Second.Scale;
        TooLarge |=
            (First.Sum && Second.Sum) || Both.Factors.size() > MostFactors;
        Both.Sum = First.Sum ? First.Sum : Second.Sum;
      }
    }
    return limited(std::move(All));
  }

  Sums limited(Sums All) {
    TooLarge |= All.size() > MostTerms;
    if (TooLarge)
      All.clear();
    return All;
  }

  /// A term that is the same all along a summed axis counts that many times.
  Sums sumOver(const Labels &Summed, Sums All) const {
    for (NetworkTerm &Term : All)
      for (int64_t Label : atoms(Summed))
        if (llvm::none_of(Term.Factors, [&](const Factor &Each) {
              return llvm::is_contained(atoms(Each.Axes), Label);
            }))
          Term.Scale *= static_cast<double>(Found.Sizes[Label]);
    return All;
  }

  static Sums leaf(Value V, const Labels &Axes, Site At,
                   Operation *Divides = nullptr) {
    return {{{{V, Axes, setOf(V) ? At : Site(), Divides}}}};
  }

  Sums operand(Value V, const Labels &Axes, Site At, int Depth) {
    bool Opens =
        (Depth > 0 && leadsToJoin(V)) ||
        (mayOpen(V) && isBetterAvoided(V) && !isJoin(V.getDefiningOp()));
    return Opens && V != Closed ? open(V, Axes, At, Depth) : leaf(V, Axes, At);
  }

  Sums open(Value V, const Labels &Flat, Site At, int Depth) {
    Operation *Op = V.getDefiningOp();
    auto Axes = byAxis(Flat, shapeOf(V));
    bool Nests = (isa<GatherOp>(Op) && At.Via) ||
                 (isa<ReduceOp>(Op) && (At.Via || At.Inside));
    if (TooLarge || !Axes || Nests)
      return leaf(V, Flat, At);
    Found.Opened.push_back(Op);
    Depth -= isJoin(Op);
    if (auto Apply = dyn_cast<ApplyOp>(Op))
      return openApply(Apply, *Axes, At, Depth);
    if (auto Contract = dyn_cast<ContractOp>(Op))
      return openContract(Contract, *Axes, At, Depth);
    Value Input = Op->getOperand(0);
    if (auto Fold = dyn_cast<FoldOp>(Op)) {
      Labels Summed = (*Axes)[Fold.getAxis()] =
          newLabel(shapeOf(Input)[Fold.getAxis()]);
      // A product and a fold are one way of spelling a contraction.
      bool Spells = definedBy(Input, Fn::Mul) && mayOpen(Input) &&
                    !isJoin(Input.getDefiningOp());
      return sumOver(Summed, Spells ? open(Input, joined(*Axes), At, Depth)
                                    : operand(Input, joined(*Axes), At, Depth));
    }
    if (auto Transpose = dyn_cast<TransposeOp>(Op)) {
      llvm::SmallVector<Labels> Before(Axes->size());
      for (auto [Axis, From] : llvm::zip(*Axes, Transpose.getOrder()))
        Before[From] = Axis;
      return operand(Input, joined(Before), At, Depth);
    }
    if (isa<GatherOp>(Op))
      At.Via = mapOf(Op);
    At.Inside |= isa<ReduceOp>(Op);
    Sums All = operand(Input, Flat, At, Depth);
    for (NetworkTerm &Term : All)
      Term.Sum = isa<ReduceOp>(Op) ? mapOf(Op) : Term.Sum;
    return All;
  }

  static Labels joined(llvm::ArrayRef<Labels> Axes) {
    Labels Flat;
    for (const Labels &Axis : Axes)
      Flat.append(Axis);
    return Flat;
  }

  Sums openApply(ApplyOp Op, llvm::ArrayRef<Labels> Axes, Site At, int Depth) {
    auto Side = [&](unsigned Index) {
      Value V = Op.getOperand(Index);
      Labels Own;
      for (auto [Size, Axis] :
           llvm::zip(shapeOf(V), Axes.take_back(shapeOf(V).size())))
        Own.append(Size > 1 ? Axis : Labels());
      return Index == 1 && Op.getFn() == Fn::Div ? leaf(V, Own, At, Op)
                                                 : operand(V, Own, At, Depth);
    };
    Sums Left = Side(0), Right = Side(1);
    if (Op.getFn() == Fn::Mul || Op.getFn() == Fn::Div)
      return multiply(Left, Right);
    for (NetworkTerm &Term : Right)
      Term.Scale *= Op.getFn() == Fn::Sub ? -1 : 1;
    Left.append(Right);
    return limited(std::move(Left));
  }

  Sums openContract(ContractOp Op, llvm::ArrayRef<Labels> Axes, Site At,
                    int Depth) {
    llvm::SmallDenseMap<int64_t, Labels> Names;
    for (auto [Label, Axis] : llvm::zip(Op.getAxes(), Axes))
      Names[Label] = Axis;
    Labels Summed;
    auto Side = [&](Value V, ShapeRef Own) {
      Labels Flat;
      for (auto [Label, Size] : llvm::zip(Own, shapeOf(V))) {
        if (!Names.contains(Label))
          Summed.append(Names[Label] = newLabel(Size));
        Flat.append(Names[Label]);
      }
      return operand(V, Flat, At, Depth);
    };
    Sums Left = Side(Op.getLhs(), Op.getLhsAxes());
    Sums Right = Side(Op.getRhs(), Op.getRhsAxes());
    return sumOver(Summed, multiply(Left, Right));
  }

  Value Closed;
  Network Found;
  llvm::DenseMap<int64_t, Labels> Parts;
  bool TooLarge = false;
};

} // namespace

std::optional<Network> Network::of(Value Root, int Depth, Value Closed) {
  if (!isMultilinear(Root.getDefiningOp()))
    return std::nullopt;
  return Flattener(Closed).run(Root, Depth);
}

Shape Network::shapeOf(const Labels &Of) const {
  return llvm::map_to_vector<4>(Of,
                                [&](int64_t Label) { return Sizes[Label]; });
}
