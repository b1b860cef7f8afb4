// Takes a chain of contractions in its cheapest order, across gathers and sums
// over edges:
//
//   q[dst] @ sum(outer(k[src], v[src]))  =  sum(dot(q[dst], k[src]) * v[src])
//   sum(h[src] @ reshape(z @ W))         =  flatten(sum(outer(h[src], z))) @ W
//
// For each subset of a term's factors, and each set of rows on which their
// product could be had, it finds the cheapest way from those of smaller ones.

#include "passes/Passes.h"
#include "passes/algebra/Networks.h"
#include "passes/support/Cost.h"
#include "passes/support/Limits.h"
#include "passes/support/OneHots.h"
#include "passes/support/Rewriting.h"

#include "llvm/Support/FormatVariadic.h"

using namespace gnnc;
using namespace gnnc::gnn;
using llvm::isa;

/// To have a value for all its rows. Kernels keep a narrow edge value in
/// registers.
static double keepingPrice(SetAttr Rows, double Width) {
  bool InRegisters = Rows && Rows.isEdges() && Width <= WidestInRegisters;
  return assumedRows(Rows) * Width *
         (InRegisters ? 0 : price::Write + price::Read);
}

/// `Tiles` says that one operand is a matrix that many rows share, or that the
/// results are summed over rows. A product of weights is a kernel of its own.
static double joinPrice(SetAttr Rows, double MultiplyAdds, bool Tiles) {
  return Rows ? assumedRows(Rows) * MultiplyAdds * (Tiles ? 1 : price::Unshared)
              : MultiplyAdds + price::Launch;
}

static double gatherPrice(MapAttr Map, double Width) {
  // A tile reads a matrix of its walk's own row once.
  double Rows =
      assumedRows(Width > WidestInRegisters && Map.isSorted() ? Map.getTo()
                                                              : Map.getFrom());
  return Rows * Width * fetchPrice(Map);
}

static double sumPrice(MapAttr Map, double Width, bool OfOuterProducts) {
  return (OfOuterProducts ? 0
                          : assumedRows(Map.getFrom()) * Width * price::Step) +
         keepingPrice(Map.getTo(), Width);
}

/// Whether a sum over edges takes the op's terms without making its rows.
static bool isSummedOuterProduct(Operation *Op) {
  return isa<ContractOp>(Op) && !sumsTerms(Op) && Op->hasOneUse() &&
         isa<ReduceOp>(*Op->user_begin());
}

/// Of the op as it stands, by the same prices.
static double standingPrice(Operation *Op) {
  Value V = Op->getResult(0);
  int64_t Width = widthOf(V);
  if (isa<GatherOp>(Op))
    return gatherPrice(mapOf(Op), Width);
  if (isa<ReduceOp>(Op))
    return sumPrice(mapOf(Op), Width,
                    isSummedOuterProduct(Op->getOperand(0).getDefiningOp()));
  if (!isJoin(Op))
    return assumedRows(setOf(V)) * priceOf(Op);
  Cost Row = costOf(Op);
  if (isSummedOuterProduct(Op))
    return joinPrice(setOf(V), Row.MultiplyAdds, true);
  auto Product = LinearMap::withSharedWeight(V);
  if (Product && isWideOneHot(Product->Input))
    return assumedRows(setOf(V)) * Width * price::Fetch;
  return joinPrice(setOf(V), Row.MultiplyAdds + Row.Steps,
                   Product || LinearMap::withGatheredWeight(V)) +
         keepingPrice(setOf(V), Width);
}

namespace {

/// The cheapest order for one term.
class Ordering {
public:
  Ordering(const Network &Whole, const NetworkTerm &Term, SetAttr Rows,
           const ValueSet &Learned)
      : Whole(Whole), Term(Term), Rows(Rows),
        All((1 << Term.Factors.size()) - 1), Ways(All + 1) {
    for (auto [Index, Each] : llvm::enumerate(Term.Factors)) {
      unsigned Own = 1 << Index;
      LearnedOnes |= Learned.contains(Each.Operand) ? Own : 0;
      InsideOnes |= Each.At.Inside && Each.At.Via != Term.Sum ? Own : 0;
      Way Given{Step::Given, siteOf(Each), !setOf(Each.Operand), Each.Axes};
      Given.Left = Own;
      offer(Own, Given);
    }
    for (unsigned Some = 1; Some <= All; ++Some) {
      for (unsigned Left = (Some - 1) & Some; Left; Left = (Left - 1) & Some)
        if (Left < (Some ^ Left))
          offerJoins(Left, Some ^ Left);
      offerMoves(Some);
    }
  }

  double price() const {
    const Way &Last = best();
    bool Folds = stillNeeded(Last.Axes, All) != Last.Axes;
    return Last.Price +
           (Folds ? passes(All) *
                        joinPrice(rowsOf(Last), widthOf(Last.Axes), false)
                  : 0);
  }

  Value build(Builder &B) const {
    const Way &Last = best();
    Labels Wanted = llvm::filter_to_vector<4>(Whole.Axes, [&](int64_t Label) {
      return llvm::is_contained(Last.Axes, Label);
    });
    Value V = B.contract(build(B, All, Last), Last.Axes, B.constant(Term.Scale),
                         {}, Wanted);
    Shape Dims = Whole.shapeOf(Whole.Axes);
    for (auto [Size, Label] : llvm::zip(Dims, Whole.Axes))
      Size = llvm::is_contained(Wanted, Label) ? Size : 1;
    V = B.reshape(V, Dims.empty() ? Shape{1} : Dims);
    return Term.Sum && !InsideOnes ? B.mul(V, B.count(Term.Sum)) : V;
  }

private:
  enum class Step : uint8_t { Given, Join, Gather, Sum };

  /// A way to have the product of some factors.
  struct Way {
    Step Last;
    Site At;
    bool Shared = false;
    Labels Axes;
    double Price = 0;
    /// The factors of the first operand, and the ways to have the operands.
    unsigned Left = 0;
    size_t First = 0, Second = 0;
    /// It is an outer product that a sum can take with no rows in between.
    bool IsOuter = false;
  };

  /// What an edge takes from the row that it is summed into is that row's.
  Site siteOf(const Factor &Each) const {
    return Each.At.Inside && Each.At.Via == Term.Sum ? Site() : Each.At;
  }

  SetAttr rowsOf(const Way &W) const {
    if (W.Shared)
      return {};
    return W.At.Via      ? W.At.Via.getTo()
           : W.At.Inside ? Term.Sum.getFrom()
                         : Rows;
  }

  /// A poor order can make rows that no integer counts.
  double widthOf(const Labels &Axes) const {
    double Width = 1;
    for (int64_t Size : Whole.shapeOf(Axes))
      Width *= static_cast<double>(Size);
    return Width;
  }

  const Way &best() const {
    const Way *Found = nullptr;
    for (const Way &W : Ways[All])
      if (W.At == Site() && (!Found || W.Price < Found->Price))
        Found = &W;
    return *Found;
  }

  /// Each product in training has a gradient for each learned operand.
  double passes(unsigned Left, unsigned Right = 0) const {
    return 1 + ((Left & LearnedOnes) != 0) + ((Right & LearnedOnes) != 0);
  }

  void offer(unsigned Some, const Way &New) {
    auto *Same = llvm::find_if(Ways[Some], [&](const Way &Old) {
      return Old.At == New.At && Old.Shared == New.Shared &&
             (Old.Last == Step::Gather) == (New.Last == Step::Gather) &&
             Old.IsOuter == New.IsOuter;
    });
    if (Same == Ways[Some].end())
      Ways[Some].push_back(New);
    else if (New.Price < Same->Price)
      *Same = New;
  }

  /// Those of `Axes` that the result or a factor outside `Some` has.
  Labels stillNeeded(const Labels &Axes, unsigned Some) const {
    return llvm::filter_to_vector<4>(Axes, [&](int64_t Label) {
      for (auto [Index, Each] : llvm::enumerate(Term.Factors))
        if (!(Some >> Index & 1) && llvm::is_contained(Each.Axes, Label))
          return true;
      return llvm::is_contained(Whole.Axes, Label);
    });
  }

  bool isOneHot(const Way &W) const {
    return W.Last == Step::Given &&
           isWideOneHot(Term.Factors[llvm::Log2_32(W.Left)].Operand);
  }

  void offerJoins(unsigned Left, unsigned Right) {
    for (auto [I, A] : llvm::enumerate(Ways[Left]))
      for (auto [J, C] : llvm::enumerate(Ways[Right]))
        if ((A.Shared || C.Shared || A.At == C.At) && !A.IsOuter && !C.IsOuter)
          offerJoin(Left, I, Right, J);
  }

  void offerJoin(unsigned Left, size_t I, unsigned Right, size_t J) {
    // The rows' operand comes first, as in `x @ W`.
    if (Ways[Left][I].Shared) {
      std::swap(Left, Right);
      std::swap(I, J);
    }
    const Way &A = Ways[Left][I], &C = Ways[Right][J];
    Labels Both = A.Axes;
    llvm::copy_if(C.Axes, std::back_inserter(Both), [&](int64_t Label) {
      return !llvm::is_contained(A.Axes, Label);
    });
    Way New{Step::Join,        A.At, A.Shared, stillNeeded(Both, Left | Right),
            A.Price + C.Price, Left, I,        J};
    double Terms = widthOf(Both), Width = widthOf(New.Axes);
    auto IsMatrix = [&](const Way &W) {
      return W.Last == Step::Gather && widthOf(W.Axes) == Terms;
    };
    bool Scales =
        Terms == Width && Width == std::max(widthOf(A.Axes), widthOf(C.Axes));
    SetAttr On = rowsOf(New);
    double Own = joinPrice(On, Terms, C.Shared || IsMatrix(A) || IsMatrix(C)) +
                 keepingPrice(On, Width);
    if (Scales)
      Own = assumedRows(On) * Width * price::Step;
    else if (C.Shared && isOneHot(A))
      Own = assumedRows(On) * Width * price::Fetch;
    double Before =
        std::exchange(New.Price, New.Price + passes(Left, Right) * Own);
    offer(Left | Right, New);
    if (Terms == Width && !Scales && !C.Shared && New.At == Site{true}) {
      New.IsOuter = true;
      New.Price = Before + passes(Left, Right) * joinPrice(On, Terms, true);
      offer(Left | Right, New);
    }
  }

  /// New ways are appended, so each is moved on in its turn.
  void offerMoves(unsigned Some) {
    auto Move = [&](Step How, Site From, Site To, auto Price) {
      for (size_t I = 0; I < Ways[Some].size(); ++I) {
        Way Old = Ways[Some][I];
        if (!Old.Shared && Old.At == From)
          offer(Some, {How, To, false, Old.Axes,
                       Old.Price + passes(Some) * Price(Old), Some, I});
      }
    };
    auto Gather = [&](Site From, Site To, MapAttr Map) {
      Move(Step::Gather, From, To,
           [&](const Way &Old) { return gatherPrice(Map, widthOf(Old.Axes)); });
    };
    for (const Factor &Each : Term.Factors)
      if (Site At = siteOf(Each); At.Via)
        Gather(At, {At.Inside}, At.Via);
    if (InsideOnes && !(Some & InsideOnes))
      Gather({}, {true}, Term.Sum);
    if (InsideOnes && (Some & InsideOnes) == InsideOnes)
      Move(Step::Sum, {true}, {}, [&](const Way &Old) {
        return sumPrice(Term.Sum, widthOf(Old.Axes), Old.IsOuter);
      });
  }

  Value given(Builder &B, const Factor &Each) const {
    Value V = Each.Operand;
    if (Each.Divides) {
      V = B.div(B.constant(1), V);
      V.setLoc(Each.Divides->getLoc());
    }
    // A row with no edges gives 0, whatever leaves its sum.
    if (Each.At != siteOf(Each) && !isKnownFinite(V))
      V = B.where(B.count(Term.Sum), V, B.constant(0));
    return B.reshape(V,
                     Each.Axes.empty() ? Shape{1} : Whole.shapeOf(Each.Axes));
  }

  Value build(Builder &B, unsigned Some, const Way &W) const {
    if (W.Last == Step::Given)
      return given(B, Term.Factors[llvm::Log2_32(Some)]);
    const Way &First = Ways[W.Left][W.First];
    Value V = build(B, W.Left, First);
    if (W.Last == Step::Sum)
      return B.reduce(Reducer::Sum, V, Term.Sum);
    if (W.Last == Step::Gather)
      return B.gather(V, First.At.Via ? First.At.Via : Term.Sum);
    const Way &Second = Ways[Some ^ W.Left][W.Second];
    return B.contract(V, First.Axes, build(B, Some ^ W.Left, Second),
                      Second.Axes, W.Axes);
  }

  const Network &Whole;
  const NetworkTerm &Term;
  SetAttr Rows;
  /// Sets of factors, with a bit for each.
  unsigned All, InsideOnes = 0, LearnedOnes = 0;
  std::vector<llvm::SmallVector<Way, 4>> Ways;
};

class ChainOrderer {
public:
  explicit ChainOrderer(ProgramOp Program) {
    if (takesGradients(Program.getRole()))
      Learned = dependentsOf(Program, getsGradient);
  }

  Value rewrite(Builder &B, Operation *Op) {
    constexpr int Deepest = 3;
    // Row counts are guesses, so a small gain may be none.
    constexpr double MostShare = 2.0 / 3;
    if (!isJoin(Op) && !isa<ReduceOp>(Op))
      return {};
    Value Root = Op->getResult(0);
    std::optional<Network> Best;
    double Before = 0, After = 0;
    auto Weigh = [&](std::optional<Network> Next) {
      if (!Next || !hasChoice(*Next))
        return Next.has_value();
      double Old = standing(*Next), New = 0;
      for (const NetworkTerm &Term : Next->Terms)
        New += Ordering(*Next, Term, setOf(Root), Learned).price();
      if (New < MostShare * Old && Old - New > Before - After)
        std::tie(Best, Before, After) = std::tuple(std::move(Next), Old, New);
      return true;
    };
    // If both operands together are too much for a network, one may not be.
    for (int Depth = 1; Depth <= Deepest; ++Depth)
      if (!Weigh(Network::of(Root, Depth)) && Op->getNumOperands() == 2)
        for (Value Closed : Op->getOperands())
          Weigh(Network::of(Root, Depth, Closed));
    if (!Best)
      return {};
    double Rows = assumedRows(setOf(Root));
    noteChoice(Op, llvm::formatv(
                       "a chain of contractions is reordered, to cost "
                       "{0} a row where it cost {1}",
                       formatPrice(After / Rows), formatPrice(Before / Rows)));
    return build(B, *Best, Root);
  }

private:
  /// `order-by-cost` has placed a single product that widens nothing.
  static bool hasChoice(const Network &Chain) {
    bool HasOneHot = llvm::any_of(Chain.Terms, [](const NetworkTerm &Term) {
      return llvm::any_of(Term.Factors, [](const Factor &Each) {
        return isWideOneHot(Each.Operand);
      });
    });
    return HasOneHot || llvm::count_if(Chain.Opened, isJoin) > 1 ||
           llvm::any_of(Chain.Opened, [](Operation *Op) {
             bool Multiplies =
                 isa<ContractOp>(Op) || definedBy(Op->getResult(0), Fn::Mul);
             return (isJoin(Op) && !sumsTerms(Op)) ||
                    (Multiplies && llvm::all_of(Op->getOperands(), [](Value V) {
                       return setOf(V) && widthOf(V) > FewNumbers;
                     }));
           });
  }

  double standing(const Network &Chain) const {
    double Price = 0;
    for (Operation *Op : Chain.Opened) {
      double Passes = 1 + llvm::count_if(Op->getOperands(), [&](Value V) {
                        return Learned.contains(V);
                      });
      double Users =
          Op == Chain.Opened.front() ? 1 : Op->getResult(0).getNumUses();
      Price += standingPrice(Op) * Passes / Users;
    }
    return Price;
  }

  Value build(Builder &B, const Network &Chain, Value Root) {
    Operation *Previous = Root.getDefiningOp()->getPrevNode();
    Value Sum = B.constant(0);
    for (const NetworkTerm &Term : Chain.Terms)
      Sum = B.add(Sum, Ordering(Chain, Term, setOf(Root), Learned).build(B));
    if (!Chain.Axes.empty())
      Sum = B.broadcast(Sum, setOf(Sum), Chain.shapeOf(Chain.Axes));
    Sum =
        B.broadcast(B.reshape(Sum, shapeOf(Root)), setOf(Root), shapeOf(Root));
    for (Operation &New : llvm::make_range(std::next(Previous->getIterator()),
                                           B.getInsertionPoint()))
      if (llvm::any_of(New.getOperands(),
                       [&](Value V) { return Learned.contains(V); }))
        Learned.insert(New.getResult(0));
    return Sum;
  }

  ValueSet Learned;
};

} // namespace

void gnn::orderContractions(ProgramOp Program) {
  ChainOrderer Order(Program);
  rewriteEach(Program,
              [&](Builder &B, Operation *Op) { return Order.rewrite(B, Op); });
}
