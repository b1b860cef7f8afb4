// Chooses, for both directions together, which edge values are stored and which
// are computed again, and which products on edges leave the walks.
//
// A walk's tile has only one node's edges. A *flat* kernel, whose rows are the
// edges themselves, fills its tiles, but what it makes must be stored.
//
// Only the runtime knows how many edges there are. So a training program that
// stores much gets a `lean` twin, which keeps little more than what
// `carry-edge-values` has stored. Programs with no such twin are lean.

#include "passes/Passes.h"
#include "passes/schedule/EdgePasses.h"
#include "passes/support/Cost.h"
#include "passes/support/Limits.h"
#include "passes/support/Products.h"

#include "llvm/Support/FormatVariadic.h"

using namespace gnnc;
using namespace gnnc::gnn;
using llvm::isa;

/// The map by which a product takes a matrix for each node, or null.
static MapAttr matrixMapOf(Operation *Op) {
  MapAttr Map = isa<ProductOp>(Op) ? mapOf(Op) : MapAttr();
  return Map && !Map.isPartial() ? Map : MapAttr();
}

/// Whether the op gains from a full tile.
static bool wantsFullTiles(Operation *Op) {
  return isTiled(Op) && !mapOf(Op) && !skipsZeros(Op);
}

static double readPrice(Value V, MapAttr Walk) {
  // Out of order, a row takes a whole cache line.
  constexpr int64_t Line = 16;
  return price::Read *
         (Walk && !Walk.isSorted() ? std::max(widthOf(V), Line) : widthOf(V));
}

/// For one edge, in a walk or else in the kernel that suits the work best.
static double priceIn(const EdgePasses::Work &Done, MapAttr Walk) {
  double Price = 0;
  for (Operation *Op : Done.Ops) {
    bool Unshared = Walk && matrixMapOf(Op) && matrixMapOf(Op) != Walk;
    Price += priceOf(Op) * (Unshared                     ? price::Unshared
                            : Walk && wantsFullTiles(Op) ? price::InAWalk
                                                         : 1);
  }
  for (Value V : Done.Reads)
    Price += readPrice(V, Walk);
  return Price;
}

namespace {

class Carrier {
public:
  Carrier(ProgramOp Program, bool Lean)
      : Program(Program), Lean(Lean), Passes(Program) {
    for (StoreOp Carried : Program.getOps<StoreOp>())
      WidestCarried[setOf(Carried)] =
          std::max(WidestCarried[setOf(Carried)], widthOf(Carried));
    // Going back, each value is weighed as if nothing above it were stored.
    for (Operation *Op : llvm::reverse(Passes.ops())) {
      Passes.update(Op);
      if (!Passes.isStored(Op->getResult(0)) && weigh(Op).Stores)
        Passes.Stored.insert(Op->getResult(0));
    }
    // Going forward, those go that are cheap to make from what is.
    for (Operation *Op : Passes.ops())
      if (Passes.Stored.contains(Op->getResult(0)) && !weigh(Op).Stores)
        Passes.Stored.erase(Op->getResult(0));
    for (Operation *Op : llvm::reverse(Passes.ops()))
      Passes.update(Op);
  }

  /// The numbers for each edge, of all sets together.
  int64_t storedWidth() const {
    int64_t Width = 0;
    for (Value V : Passes.Stored)
      Width += widthOf(V);
    return Width;
  }

  void apply() {
    markFlat();
    llvm::SmallVector<std::tuple<Operation *, std::string, MapAttr>> Stores;
    for (Operation *Op : Passes.ops()) {
      if (Passes.Stored.contains(Op->getResult(0)))
        Stores.emplace_back(Op, weigh(Op).describe(), walkOfMatrices(Op));
      if (isa<ProductOp>(Op) && !isDense(Op))
        describePlace(Op);
    }
    for (auto &[Op, Why, Walk] : Stores) {
      Builder B(Op);
      B.setInsertionPointAfter(Op);
      Value V = Op->getResult(0);
      auto Store = StoreOp::create(B, V.getType(), V, Why, Walk);
      V.replaceAllUsesExcept(Store, Store);
      if (mlir::Attribute Flat = Op->getAttr(FlatAttr))
        Store->setAttr(FlatAttr, Flat);
    }
  }

private:
  struct Weighing {
    /// For each edge.
    double Repeating = 0, Storing = 0;
    size_t Passes = 0;
    bool Stores = false;

    std::string describe() const {
      return llvm::formatv(
          "that costs {0} an edge, and computing it in {1} costs {2}",
          formatPrice(Storing),
          Passes > 1 ? llvm::formatv("each of {0} passes", Passes).str()
                     : "its walk",
          formatPrice(Repeating));
    }
  };

  Weighing weigh(Operation *Op) const {
    if (is<trait::View>(Op))
      return {};
    Value V = Op->getResult(0);
    EdgePasses::Work Done = Passes.workFor(Op);
    Weighing W{0, priceIn(Done, {}) + price::Write * widthOf(V),
               Passes.of(Op).size()};
    for (const EdgePass &Pass : Passes.of(Op)) {
      W.Repeating += priceIn(Done, Pass.Walk);
      if (Pass.Walk || Pass.Level != Passes.levelOf(Op))
        W.Storing += readPrice(V, Pass.Walk);
    }
    // Beside a state for each layer, one that is read at once counts for
    // little.
    bool HasRoom =
        !Lean || (widthOf(V) <= WidestCarried.lookup(setOf(V)) &&
                  llvm::all_of(Passes.of(Op), [&](const EdgePass &Pass) {
                    return Pass.Level <= Passes.levelOf(Op) + 1;
                  }));
    // A few numbers mostly come from rows that each pass reads anyway.
    // `save-edge-scalars` finds where one does not.
    bool Optional = HasRoom && (widthOf(V) > FewNumbers ||
                                llvm::any_of(Done.Ops, wantsFullTiles));
    W.Stores = W.Storing < W.Repeating && (Optional || matrixMapOf(Op));
    return W;
  }

  MapAttr walkOfMatrices(Operation *Root) const {
    for (Operation *Op : Passes.workFor(Root).Ops)
      if (MapAttr Map = matrixMapOf(Op))
        return Map;
    return {};
  }

  /// Whether the op ends work on edges that needs no walk.
  bool isFreeRoot(Operation *Op) const {
    if (is<trait::SumsRows>(Op))
      return !mapOf(Op) && !isDense(Op) && isOnEdges(Op->getOperand(0));
    return Op->getNumResults() == 1 && isOnEdges(Op->getResult(0)) &&
           !isDense(Op) && !is<trait::Memory>(Op) &&
           (Passes.Stored.contains(Op->getResult(0)) ||
            (isa<StoreOp>(Op) && !llvm::cast<StoreOp>(Op).getWalkAttr()) ||
            llvm::any_of(Op->getUsers(), [](Operation *User) {
              return isDense(User) || isa<ResultOp>(User);
            }));
  }

  /// Whether a walk at that level computes `Op` anyway.
  bool isWalked(Operation *Op, int Level) const {
    return !is<trait::SumsRows>(Op) && !Passes.isStored(Op->getResult(0)) &&
           llvm::any_of(Passes.of(Op), [&](const EdgePass &Pass) {
             return Pass.Level == Level && Pass.Walk;
           });
  }

  /// What a root saves in a flat kernel, less the work that it then no longer
  /// shares with a walk. Nothing if it must be in a walk.
  std::optional<double> gainOfFlat(Operation *Root) const {
    double Gain = 0;
    for (Operation *Op : Passes.workFor(Root).Ops) {
      bool Walked = isWalked(Op, Passes.levelOf(Root));
      if (isTiled(Op) && (!wantsFullTiles(Op) || Walked))
        return std::nullopt;
      Gain += priceOf(Op) * (Walked        ? -1
                             : isTiled(Op) ? price::InAWalk - 1
                                           : 0);
    }
    return Gain;
  }

  /// Roots with no product follow those that have one, and share their work.
  void markFlat() {
    auto PassOf = [&](Operation *Root) {
      return std::pair(Passes.levelOf(Root), costOf(Root).Rows);
    };
    auto Roots =
        llvm::filter_to_vector(llvm::make_pointer_range(*Program.getBody()),
                               [&](Operation *Op) { return isFreeRoot(Op); });
    llvm::DenseSet<std::pair<int, SetAttr>> Flat;
    // A flat kernel needs indexes, which a walk over `complete` does without.
    for (Operation *Root : Roots)
      if (gainOfFlat(Root) > 0 && !(arePairs(PassOf(Root).second) &&
                                    (Lean || storedWidth() <= FewNumbers)))
        Flat.insert(PassOf(Root));
    auto Mark = mlir::UnitAttr::get(Program.getContext());
    for (Operation *Root : Roots) {
      if (!Flat.contains(PassOf(Root)) || !gainOfFlat(Root))
        continue;
      Root->setAttr(FlatAttr, Mark);
      // Such a product is a root too, so it is not repeated if the kernel has
      // to be cut in two.
      for (Operation *Op : Passes.workFor(Root).Ops)
        if (isa<ProductOp>(Op) && Passes.of(Op).size() == 1 &&
            (!Lean || WidestCarried.contains(setOf(Op->getResult(0)))))
          Op->setAttr(FlatAttr, Mark);
    }
  }

  void describePlace(Operation *Product) const {
    MatrixSizes Size = MatrixSizes::of(Product);
    size_t Count =
        Passes.isStored(Product->getResult(0)) ? 1 : Passes.of(Product).size();
    std::string Where =
        "takes tiles of all edges, which are fuller than a walk's";
    if (skipsZeros(Product))
      Where = "is in a walk, and visits only the numbers that won";
    else if (!Product->hasAttr(FlatAttr) && Count == 1)
      Where = "is in a walk, which costs less than storing its result";
    else if (!Product->hasAttr(FlatAttr))
      Where = llvm::formatv("is repeated in {0} passes, which costs less than "
                            "storing its result",
                            Count);
    noteChoice(Product, llvm::formatv(
                            "the product of {0} x {1} on {2} {3}", Size.K,
                            Size.N, setOf(Product->getResult(0)).str(), Where));
  }

  ProgramOp Program;
  bool Lean;
  EdgePasses Passes;
  llvm::DenseMap<SetAttr, int64_t> WidestCarried;
};

} // namespace

/// Returns whether there are any.
static bool makeLargeProductsDense(ProgramOp Program) {
  bool Any = false;
  for (auto Tiled : Program.getOps<TiledOpInterface>()) {
    if (!Tiled.getDense() && isOnEdges(Tiled->getOperand(0)) &&
        MatrixSizes::of(Tiled).isPlain() && outgrowsTiles(Tiled)) {
      Tiled.setDense(Any = true);
      noteChoice(Tiled, "a dense routine takes all edges at once, because the "
                        "weight is too large for tiles");
    }
  }
  return Any;
}

void gnn::storeEdgeValues(ProgramOp Program) {
  if (Program.getRole() != Role::Train) {
    Carrier(Program, /*Lean=*/true).apply();
    return;
  }
  // A sample has about as many nodes as edges, so it needs no twin.
  mlir::OwningOpRef<ProgramOp> Twin;
  if (Program.getMode() == Mode::Whole)
    Twin = llvm::cast<ProgramOp>(Program->clone());
  bool StoresOperands = makeLargeProductsDense(Program);
  Carrier Fast(Program, /*Lean=*/false);
  int64_t Width = Fast.storedWidth();
  Fast.apply();
  if (!Twin || (!StoresOperands && Width <= FewNumbers))
    return;
  ProgramOp Second = Twin.release();
  Second.setMode(Mode::Lean);
  Program->getBlock()->getOperations().insertAfter(Program->getIterator(),
                                                   Second);
  Carrier Lean(Second, /*Lean=*/true);
  if (StoresOperands || Lean.storedWidth() + FewNumbers < Width)
    Lean.apply();
  else
    Second.erase();
}
