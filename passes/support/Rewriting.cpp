#include "passes/support/Rewriting.h"

#include "dialect/Orders.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/CSE.h"

#include <cmath>

using namespace gnnc;
using namespace gnnc::gnn;

static bool isUnused(Operation *Op) {
  return Op->getNumResults() > 0 && Op->use_empty();
}

static void eraseUnused(ProgramOp Program) {
  llvm::DenseSet<SetAttr> Needed;
  for (Operation &Op :
       llvm::make_early_inc_range(llvm::reverse(*Program.getBody()))) {
    auto Build = llvm::dyn_cast<BuildOp>(Op);
    if (Build ? !Needed.contains(Build.getSet()) : isUnused(&Op))
      Op.erase();
    else if (SetAttr Set = builtSetOf(&Op))
      Needed.insert(Set);
  }
}

void gnn::cleanUp(ProgramOp Program) {
  eraseUnused(Program);
  mlir::IRRewriter Rewriter(Program.getContext());
  mlir::DominanceInfo Dominance;
  mlir::eliminateCommonSubExpressions(Rewriter, Dominance, Program);
}

/// Cuts an unused op, and what only it used, loose from their operands. They
/// stay allocated, so that a pass's tables never meet a reused address.
static void release(Operation *Root, mlir::Block &Graveyard) {
  llvm::SmallVector<Operation *> Pending{Root};
  while (!Pending.empty()) {
    Operation *Op = Pending.pop_back_val();
    if (!isUnused(Op) || Op->getBlock() == &Graveyard)
      continue;
    for (Value Operand : Op->getOperands())
      Pending.push_back(Operand.getDefiningOp());
    Op->dropAllReferences();
    Op->moveBefore(&Graveyard, Graveyard.end());
  }
}

void gnn::rewriteEach(
    ProgramOp Program,
    llvm::function_ref<Value(Builder &, Operation *)> Rewrite) {
  mlir::Block Graveyard;
  for (Operation &Op : llvm::make_early_inc_range(*Program.getBody())) {
    Builder B(&Op);
    Value Replacement = Rewrite(B, &Op);
    if (!Replacement || Replacement.getDefiningOp() == &Op)
      continue;
    Op.getResult(0).replaceAllUsesWith(Replacement);
    release(&Op, Graveyard);
  }
  cleanUp(Program);
}

void gnn::restoreOrder(ProgramOp Program) {
  mlir::Block *Body = Program.getBody();
  llvm::DenseSet<Operation *> Placed;
  auto Pending =
      llvm::to_vector(llvm::make_pointer_range(llvm::reverse(*Body)));
  llvm::DenseMap<SetAttr, Operation *> Builds;
  for (BuildOp Build : Program.getOps<BuildOp>())
    Builds[Build.getSet()] = Build;
  while (!Pending.empty()) {
    Operation *Op = Pending.back();
    size_t Before = Pending.size();
    if (Operation *Build = Builds.lookup(builtSetOf(Op));
        Build && !Placed.contains(Build))
      Pending.push_back(Build);
    for (Value Operand : llvm::reverse(Op->getOperands()))
      if (!Placed.contains(Operand.getDefiningOp()))
        Pending.push_back(Operand.getDefiningOp());
    if (Pending.size() == Before &&
        Placed.insert(Pending.pop_back_val()).second)
      Op->moveBefore(Body, Body->end());
  }
}

ValueSet gnn::dependentsOf(ProgramOp Program,
                           llvm::function_ref<bool(Operation *)> IsSource) {
  ValueSet Found;
  for (Operation *Op : dependentOps(Program, IsSource))
    Found.insert_range(Op->getResults());
  return Found;
}

llvm::DenseSet<Operation *>
gnn::dependentOps(ProgramOp Program,
                  llvm::function_ref<bool(Operation *)> IsSource) {
  llvm::DenseSet<Operation *> Found;
  llvm::DenseSet<SetAttr> Sets;
  for (Operation &Op : *Program.getBody()) {
    if (!IsSource(&Op) && (Sets.empty() || !Sets.contains(builtSetOf(&Op))) &&
        llvm::none_of(Op.getOperands(), [&](Value Operand) {
          return Found.contains(Operand.getDefiningOp());
        }))
      continue;
    Found.insert(&Op);
    if (auto Build = llvm::dyn_cast<BuildOp>(Op))
      Sets.insert(Build.getSet());
  }
  return Found;
}

static bool isJoint(Operation *Op) {
  return Op->getParentOfType<ProgramOp>().getRole() == Role::Joint;
}

bool gnn::isVaryingSource(Operation *Op) {
  if (auto Input = llvm::dyn_cast<InputOp>(Op))
    return Input.getKind() != ArgumentKind::TrainMask &&
           Input.getKind() != ArgumentKind::RankShare;
  return (llvm::isa<FieldOp>(Op) && isJoint(Op)) ||
         (is<trait::Leaf>(Op) && !is<trait::FixedByData>(Op));
}

bool gnn::getsGradient(Operation *Op) {
  auto Field = llvm::dyn_cast<FieldOp>(Op);
  auto Input = llvm::dyn_cast<InputOp>(Op);
  if (!llvm::isa<ParamOp>(Op) && !(Field && !Field.getFromTimes()) &&
      !(Input && Input.getKind() == ArgumentKind::EarlierSeed))
    return false;
  if (!isJoint(Op))
    return !Field;
  return llvm::any_of(ordersOf(Op),
                      [&](const Order &Each) { return Each.reaches(Op); });
}

bool gnn::isSeed(Operation *Op) {
  auto Input = llvm::dyn_cast<InputOp>(Op);
  return Input && Input.getKind() == ArgumentKind::Seed;
}

Value gnn::repeatOn(Builder &B, Operation *Op, mlir::ValueRange Operands) {
  Operation *Copy = B.clone(*Op);
  Copy->setOperands(Operands);
  Value Result = Copy->getResult(0);
  Result.setType(B.rows(commonSet(Operands), shapeOf(Result)));
  return Result;
}

Value gnn::withoutReshapes(Value V) {
  while (auto Reshape = V.getDefiningOp<ReshapeOp>())
    V = Reshape.getInput();
  return V;
}

bool gnn::isKnownFinite(Value V) {
  while (onlyMoves(V.getDefiningOp()))
    V = V.getDefiningOp()->getOperand(0);
  if (auto Constant = V.getDefiningOp<ConstantOp>())
    return llvm::all_of(Constant.getValue(), [](double Number) {
      return std::isfinite(static_cast<float>(Number));
    });
  if (auto Apply = V.getDefiningOp<ApplyOp>())
    return Apply.getFn() == Fn::Finite || isComparison(Apply.getFn());
  if (auto Input = V.getDefiningOp<InputOp>())
    return !Input.getName();
  return is<trait::AlwaysFinite>(V.getDefiningOp());
}

bool gnn::hasResult(ProgramOp Program, ResultKind Kind) {
  return llvm::any_of(Program.getOps<ResultOp>(), [&](ResultOp Result) {
    return Result.getKind() == Kind;
  });
}
