#include "passes/schedule/Roots.h"

#include "passes/Passes.h"
#include "passes/support/Cost.h"
#include "passes/support/Limits.h"
#include "passes/support/Products.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;
using llvm::dyn_cast;
using llvm::isa;

static constexpr llvm::StringLiteral TooWide =
    "it is next to a value that is too wide for registers";

/// A weight has one row or a few, so a loop over its elements has more work to
/// share out, and is shorter to compile, than unrolled registers.
static int64_t widestFor(Operation *Op) {
  SetAttr Set = setOf(Op->getResult(0));
  bool IsWeight =
      (!Set || isRange(Set)) && (is<trait::RowWise>(Op) || isa<StoreOp>(Op));
  int64_t Limit = IsWeight ? WidestWeightInRegisters : WidestInRegisters;
  // A transposition takes a shuffle for nearly every element.
  return isa<TransposeOp>(Op) ? Limit / (IsWeight ? 8 : 2) : Limit;
}

bool gnn::hasWideTiles(Operation *Op) {
  return isTiled(Op) && !isDense(Op) &&
         MatrixSizes::of(Op).widestRow() > WidestInRegisters;
}

bool gnn::isTooWide(Operation *Op) {
  if (is<trait::View>(Op) || is<trait::Memory>(Op) || isTiled(Op))
    return false;
  Cost Row = sumsWithinRow(Op) ? costOf(Op) : Cost();
  return std::max({widthOf(Op->getResult(0)), Row.MultiplyAdds, Row.Steps}) >
         widestFor(Op);
}

Roots::Roots(ProgramOp Program) {
  addResults(Program);
  auto Ops = llvm::make_filter_range(
      llvm::make_pointer_range(*Program.getBody()),
      [](Operation *Op) { return Op->getNumResults() > 0; });
  for (Operation &Op : *Program.getBody())
    if (isIndexWork(&Op)) {
      for (Value V : llvm::concat<Value>(Op.getOperands(), Op.getResults()))
        add(V, "it chooses or ranks edges");
      All.insert(&Op);
    }
  for (Operation *Op : Ops)
    addStructural(Op);
  for (Operation *Op : Ops) {
    addForSize(Op);
    addForWidth(Op);
    addForCopies(Op);
  }
  // A view that became a root for another reason may be too wide as well.
  for (Operation *Op : Ops)
    if (contains(Op) && isWide(Op) && Wide.insert(Op).second)
      addForWidth(Op);
}

bool Roots::isWide(Operation *Root) const {
  return Wide.contains(Root) || (is<trait::View>(Root) &&
                                 widthOf(Root->getResult(0)) > widestFor(Root));
}

void Roots::add(Value V, llvm::StringRef Why) {
  Operation *Op = storageOf(V).getDefiningOp();
  if (is<trait::Memory>(Op) || !All.insert(Op).second)
    return;
  if (isOnEdges(Op->getResult(0)))
    Op->setAttr(StoredBecauseAttr,
                mlir::StringAttr::get(Op->getContext(), Why));
}

void Roots::addBelow(Value Start, llvm::function_ref<bool(Operation *)> Needs,
                     llvm::DenseSet<Operation *> &Seen) {
  llvm::SmallVector<Operation *> Pending{Start.getDefiningOp()};
  while (!Pending.empty()) {
    Operation *Op = Pending.pop_back_val();
    if (is<trait::Memory>(Op) || contains(Op) || !Seen.insert(Op).second)
      continue;
    if (Needs(Op))
      add(Op->getResult(0), TooWide);
    else
      for (Value Operand : Op->getOperands())
        Pending.push_back(Operand.getDefiningOp());
  }
}

void Roots::addResults(ProgramOp Program) {
  ValueSet Claimed;
  for (ResultOp Result : Program.getOps<ResultOp>()) {
    Value V = Result.getValue();
    if (is<trait::Memory>(storageOf(V).getDefiningOp()) ||
        !Claimed.insert(storageOf(V)).second) {
      Builder B(Result);
      V = StoreOp::create(B, V.getType(), V, "it is a result", MapAttr());
      Result.getValueMutable().assign(V);
    }
    add(V, "it is a result");
  }
}

void Roots::addStructural(Operation *Op) {
  Value Result = Op->getResult(0);
  if (auto Store = dyn_cast<StoreOp>(Op))
    add(Result, Store.getReason());
  if (walkOf(Op) || is<trait::SumsRows>(Op) ||
      (isa<ProductOp>(Op) && (!isOnEdges(Result) || Op->hasAttr(FlatAttr))))
    add(Result, "the products of its layer do not fit in one kernel");
  if (isDense(Op) || hasWideTiles(Op) || isa<RegroupOp>(Op))
    for (Value V : llvm::concat<Value>(Op->getOperands(), Op->getResults()))
      add(V, isa<RegroupOp>(Op)
                 ? "other edges read it"
                 : "it belongs to a product that is too large for tiles");
  if (auto Product = dyn_cast<ProductOp>(Op))
    addWeight(Product);
  // What follows a walk is done before its rows leave the registers.
  if (isTiled(Op))
    for (Value Operand : Op->getOperands())
      if (FollowsWalk.contains(Operand.getDefiningOp()))
        add(Operand, "");
  if (is<trait::CombinesGroups>(Op) ||
      (is<trait::RowWise>(Op) && !isOnEdges(Result) && setOf(Result) &&
       llvm::any_of(Op->getOperands(), [&](Value Operand) {
         Operation *Def = storageOf(Operand).getDefiningOp();
         return is<trait::CombinesGroups>(Def) ||
                (FollowsWalk.contains(Def) && !contains(Def));
       })))
    FollowsWalk.insert(Op);

  auto IsOwned = [](Operation *Below) { return !isRepeated(Below); };
  // These read their operands at other rows than the kernel's own.
  if (is<trait::ReadsThroughMap>(Op) || walkOf(Op))
    for (Value Operand : Op->getOperands())
      if (!isOnEdges(Operand))
        addBelow(Operand, IsOwned, SeenFromOtherRows);
  if (!Op->hasAttr(OnceAttr))
    for (Value Operand : Op->getOperands())
      if (Operand.getDefiningOp()->hasAttr(OnceAttr))
        addBelow(Operand, IsOwned, SeenFromVarying);
}

/// Tiles read some whole rows of a matrix where they are.
void Roots::addWeight(ProductOp Product) {
  Value Weight = Product.getWeight();
  auto Rows = withoutReshapes(Weight).getDefiningOp<SliceOp>();
  add(Rows && Rows.getAxis() == 0 && !isInAWalk(Product) ? Rows.getInput()
                                                         : Weight,
      "");
}

/// Bounds the shared arithmetic that each user repeats.
void Roots::addForSize(Operation *Op) {
  constexpr unsigned MostRepeated = 48;
  if (is<trait::Memory>(Op) || contains(Op) || !isRepeated(Op) ||
      isOnEdges(Op->getResult(0)))
    return;
  llvm::SmallPtrSet<Operation *, 8> Parts;
  if (!is<trait::NoCode>(Op))
    Parts.insert(Op);
  for (Value Operand : Op->getOperands())
    if (auto Found = RepeatedParts.find(Operand.getDefiningOp());
        Found != RepeatedParts.end() && !contains(Found->first))
      Parts.insert_range(Found->second);
  if (Parts.size() > MostRepeated)
    add(Op->getResult(0), "");
  else
    RepeatedParts[Op] = std::move(Parts);
}

/// An element at a time, a value's code is written again for each way of
/// indexing it, which can double with every layer.
void Roots::addForCopies(Operation *Op) {
  constexpr int MostCopies = 256;
  if (is<trait::Memory>(Op) || contains(Op))
    return;
  int Count = is<trait::RowWise>(Op) && is<trait::MixesColumns>(Op);
  llvm::SmallPtrSet<Operation *, 4> Seen;
  for (Value Operand : Op->getOperands())
    if (Operation *Def = Operand.getDefiningOp();
        !contains(Def) && Seen.insert(Def).second)
      Count += Reindexings.lookup(Def);
  Reindexings[Op] = std::min(Count, MostCopies + 1);
  if (Count > MostCopies && Wide.contains(Op))
    add(Op->getResult(0), "it is too wide for registers, and has too many "
                          "parts to compute again");
}

void Roots::addForWidth(Operation *Op) {
  if (is<trait::Memory>(Op))
    return;
  Value Result = Op->getResult(0);
  bool NeedsRegisters = is<trait::NeedsRegisters>(Op);
  if (isTooWide(Op))
    Wide.insert(Op);
  for (Value Operand : Op->getOperands()) {
    Operation *Def = storageOf(Operand).getDefiningOp();
    if (!Wide.contains(Def) || contains(Def))
      continue;
    // Fusing a value from another set would repeat it for each row.
    if (NeedsRegisters || (!isOnEdges(Operand) && !isa<TotalOp>(Op) &&
                           setOf(Operand) != setOf(Result)))
      add(Operand, TooWide);
    else
      Wide.insert(Op);
  }
  if (!Wide.contains(Op))
    return;

  // Each run of a kernel's result computes again all that is fused into it. So
  // sums are stored first, and so are narrow values, which many runs share.
  auto IsWorthStoring = [&](Operation *Below) {
    Value V = Below->getResult(0);
    if (sumsTerms(Below) || isa<ProductOp>(Below))
      return true;
    if (is<trait::View>(Below))
      return false;
    if (Wide.contains(Below))
      return !isOnEdges(V) && !V.hasOneUse() && !sumsWithinRow(Below);
    return isOnEdges(V) ? priceOf(Below) > price::Step : !isRepeated(Below);
  };
  for (Value Operand : Op->getOperands())
    addBelow(Operand, IsWorthStoring, SeenFromWide);
  if (IsWorthStoring(Op) || widthOf(Result) <= widestFor(Op))
    add(Result, TooWide);
}
