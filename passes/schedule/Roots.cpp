#include "passes/schedule/Roots.h"

#include "passes/Passes.h"
#include "passes/support/Cost.h"
#include "passes/support/Limits.h"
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
  int64_t Limit = IsWeight ? WidestInRegisters / 8 : WidestInRegisters;
  // A transposition takes a shuffle for nearly every element.
  return isa<TransposeOp>(Op) ? Limit / 8 : Limit;
}

static bool isTooWide(Operation *Op) {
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
  for (Operation *Op : Ops)
    addStructural(Op);
  for (Operation *Op : Ops) {
    addForSize(Op);
    addForWidth(Op);
    addForCopies(Op);
  }
  // A view that became a root for another reason may be too wide as well.
  for (Operation *Op : Ops)
    if (contains(Op) && needsElements(Op) && Wide.insert(Op).second)
      addForWidth(Op);
}

bool Roots::needsElements(Operation *Root) const {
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
      (isa<ProductOp>(Op) && !isOnEdges(Result)))
    add(Result, "");
  if (isDense(Op) || isa<RegroupOp>(Op))
    for (Value Operand : Op->getOperands())
      add(Operand, "");
  if (auto Product = dyn_cast<ProductOp>(Op))
    add(Product.getWeight(), "");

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

/// Bounds the shared arithmetic that each user repeats.
void Roots::addForSize(Operation *Op) {
  constexpr int MostRepeated = 32;
  if (is<trait::Memory>(Op) || contains(Op) || !isRepeated(Op) ||
      isOnEdges(Op->getResult(0)))
    return;
  int Size = !is<trait::NoCode>(Op);
  for (Value Operand : Op->getOperands())
    if (!contains(Operand.getDefiningOp()))
      Size += RepeatedSize.lookup(Operand.getDefiningOp());
  RepeatedSize[Op] = Size;
  if (Size > MostRepeated)
    add(Op->getResult(0), "");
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

  // Each element of a kernel's result recomputes all that is fused into it, so
  // sums are stored first, where that takes no wide edge value.
  auto IsWorthStoring = [&](Operation *Below) {
    Value V = Below->getResult(0);
    bool Sums = sumsWithinRow(Below);
    if (isOnEdges(V))
      return isa<ProductOp>(Below) || (Sums && widthOf(V) <= FewNumbers);
    if (!Wide.contains(Below))
      return Sums || !isRepeated(Below);
    return Sums || (!is<trait::View>(Below) && !V.hasOneUse());
  };
  for (Value Operand : Op->getOperands())
    addBelow(Operand, IsWorthStoring, SeenFromWide);
  if (IsWorthStoring(Op) ||
      (!isOnEdges(Result) && widthOf(Result) <= widestFor(Op)))
    add(Result, TooWide);
}
