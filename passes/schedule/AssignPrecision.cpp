// Chooses which values are kept in 16 bits. It runs after fusion, so only what
// crosses between kernels is rounded: all arithmetic and every accumulator is
// f32. These stay in f32 in memory too:
//
// - results, parameters and other shared values;
// - rows of a few numbers: softmax statistics, scales, losses and positions;
// - counts and category numbers;
// - sums that a later kernel has yet to scale;
// - values that a normalisation is about to centre;
// - labels, and features that are shifted before they are used.

#include "passes/Passes.h"
#include "passes/schedule/Roots.h"
#include "passes/support/Limits.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;
using llvm::dyn_cast;
using llvm::isa;

/// The value inside its kernel that a result holds.
static Value yielded(mlir::OpResult Result) {
  auto Kernel = llvm::cast<KernelOp>(Result.getOwner());
  return Kernel.getBody()->getTerminator()->getOperand(
      Result.getResultNumber());
}

static bool isUnscaledSum(Value V) {
  V = withoutReshapes(V);
  if (ApplyOp Floor = definedBy(V, Fn::Maximum))
    V = Floor.getOperand(0);
  auto Reduce = V.getDefiningOp<ReduceOp>();
  return Reduce ? Reduce.getKind() == Reducer::Sum
                : static_cast<bool>(V.getDefiningOp<SoftmaxSumOp>());
}

static bool readsBySlot(Operation *Op) {
  auto Gather = dyn_cast<GatherOp>(Op);
  return Gather && Gather.getMap().getKind() == MapKind::Slot;
}

/// The uses of `V` by ops that compute, inside the kernels that read it.
static llvm::SmallVector<mlir::OpOperand *> computingUses(Value V) {
  llvm::SmallVector<mlir::OpOperand *> Uses;
  for (mlir::OpOperand &Use : V.getUses()) {
    Operation *User = Use.getOwner();
    if (auto Kernel = dyn_cast<KernelOp>(User))
      Uses.append(
          computingUses(Kernel.getBody()->getArgument(Use.getOperandNumber())));
    else if (isa<ReshapeOp, SliceOp, ConcatOp>(User) || readsBySlot(User))
      Uses.append(computingUses(User->getResult(0)));
    else
      Uses.push_back(&Use);
  }
  return Uses;
}

static bool applies(mlir::OpOperand *Use, Fn Function) {
  auto Apply = dyn_cast<ApplyOp>(Use->getOwner());
  return Apply && Apply.getFn() == Function;
}

/// Whether the value is only gathered, scaled or multiplied, all of which keep
/// a rounding error relative.
static bool isOnlyMultiplied(Value V) {
  return llvm::all_of(computingUses(V), [](mlir::OpOperand *Use) {
    return applies(Use, Fn::Mul) || applies(Use, Fn::Finite) ||
           isa<GatherOp, ProductOp, OuterSumOp, ContractOp>(Use->getOwner());
  });
}

/// Whether the value only becomes part of a larger sum that is stored in turn.
static bool isOnlyAdded(Value V) {
  return llvm::all_of(computingUses(V), [](mlir::OpOperand *Use) {
    if (applies(Use, Fn::Add))
      return isOnlyAdded(Use->getOwner()->getResult(0));
    return isa<YieldOp>(Use->getOwner());
  });
}

/// Whether a kernel stores the value for each edge only for another to sum it.
static bool isSavedTerm(Value V) {
  return isOnEdges(V) && V.getDefiningOp<KernelOp>() &&
         llvm::all_of(computingUses(V), [](mlir::OpOperand *Use) {
           auto Reduce = dyn_cast<ReduceOp>(Use->getOwner());
           return Reduce && Reduce.getKind() == Reducer::Sum;
         });
}

/// Whether a mean is taken from the value, perhaps after a bias is added. What
/// is left may be far smaller than the value's rounding error.
static bool isCentred(Value V) {
  return llvm::any_of(computingUses(V), [](mlir::OpOperand *Use) {
    Operation *User = Use->getOwner();
    if (applies(Use, Fn::Add))
      return !setOf(User->getOperand(1 - Use->getOperandNumber())) &&
             isCentred(User->getResult(0));
    return applies(Use, Fn::Sub) && !setOf(User->getOperand(1)) &&
           !User->getOperand(1).getDefiningOp<ConstantOp>();
  });
}

namespace {

class PrecisionAssigner {
public:
  PrecisionAssigner(ProgramOp Program, mlir::Type Half)
      : Program(Program), Half(Half) {
    for (Operation &Op : *Program.getBody())
      findExact(&Op);
    for (ResultOp Result : Program.getOps<ResultOp>())
      Pinned.insert(storageOf(Result.getValue()));
  }

  void narrowActivations() {
    for (Operation &Op : *Program.getBody())
      for (mlir::OpResult V : Op.getResults())
        if (mayNarrow(V) && setOf(V) && !isRange(setOf(V)) &&
            (widthOf(V) > FewNumbers || isSavedTerm(V)))
          retype(V, Half);
  }

  /// Gives both operands of each product one type.
  void feedTensorCores() {
    for (KernelOp Kernel : llvm::to_vector(Program.getOps<KernelOp>())) {
      if (Kernel.getSchedule() == Schedule::Dense) {
        feedDense(Kernel);
        continue;
      }
      for (Operation &Op : *Kernel.getBody())
        if (isa<ProductOp, OuterSumOp>(Op))
          feedTile(Kernel, &Op);
    }
  }

private:
  void findExact(Operation *Op) {
    if (auto Kernel = dyn_cast<KernelOp>(Op)) {
      for (auto [Outer, Inner] :
           llvm::zip(Kernel.getInputs(), Kernel.getBody()->getArguments()))
        if (Exact.contains(Outer))
          Exact.insert(Inner);
      for (Operation &Inside : Kernel.getBody()->without_terminator())
        findExact(&Inside);
      for (mlir::OpResult Result : Kernel.getResults())
        if (Exact.contains(yielded(Result)))
          Exact.insert(Result);
    } else if (isa<CountOp, IndexOp>(Op) ||
               (isa<ReshapeOp, SliceOp, ConcatOp, BroadcastOp, GatherOp,
                    StoreOp>(Op) &&
                llvm::any_of(Op->getOperands(),
                             [&](Value V) { return Exact.contains(V); }))) {
      Exact.insert(Op->getResult(0));
    }
  }

  static bool onlyDenseReads(Value V) {
    return llvm::all_of(V.getUsers(), [](Operation *User) {
      auto Kernel = dyn_cast<KernelOp>(User);
      return Kernel && Kernel.getSchedule() == Schedule::Dense;
    });
  }

  bool mayNarrow(mlir::OpResult V) const {
    if (Pinned.contains(V) || Exact.contains(V) ||
        !typeOf(V).getElementType().isF32())
      return false;
    if (isa<FieldOp>(V.getOwner()))
      return !V.getOwner()->hasAttr(LabelAttr) && isOnlyMultiplied(V);
    if (!isa<KernelOp>(V.getOwner()) || isCentred(V))
      return false;
    Value Inside = withoutReshapes(yielded(V));
    return !llvm::isa_and_nonnull<TotalOp, OuterSumOp>(
               Inside.getDefiningOp()) &&
           (!isUnscaledSum(Inside) || onlyDenseReads(V) || isOnlyAdded(V));
  }

  static RowsType withElement(Value V, mlir::Type Element) {
    return RowsType::get(V.getContext(), setOf(V), shapeOf(V), Element);
  }

  static void retype(Value V, mlir::Type Element) {
    V.setType(withElement(V, Element));
  }

  /// A copy of `V` in another type, made just before its first reader.
  Value converted(Value V, mlir::Type Element, KernelOp Reader) {
    Value &Copy = Copies[V];
    if (Copy)
      return Copy;
    Builder B(Reader);
    bool InRegisters = widthOf(V) <= WidestInRegisters / 8 && !isOnEdges(V);
    auto Kernel =
        KernelOp::create(B, withElement(V, Element),
                         InRegisters ? Schedule::Rows : Schedule::Elements, V,
                         setOf(V), MapAttr(), Reader.getOnce());
    Kernel->setAttr(ApartBecauseAttr,
                    B.getStringAttr("both sides of a product need one type"));
    mlir::Block *Body = B.createBlock(&Kernel.getRegion());
    YieldOp::create(
        B, Body->addArgument(B.rows(setOf(V), shapeOf(V)), V.getLoc()));
    return Copy = Kernel.getResult(0);
  }

  void require(KernelOp Kernel, unsigned Operand, mlir::Type Element) {
    auto V = llvm::cast<mlir::OpResult>(Kernel.getOperand(Operand));
    if (typeOf(V).getElementType() == Element)
      return;
    if (Element == Half && V.hasOneUse() && mayNarrow(V) && !isMadeByDense(V))
      retype(V, Half);
    else
      Kernel.setOperand(Operand, converted(V, Element, Kernel));
  }

  static bool isMadeByDense(Value V) {
    auto Kernel = V.getDefiningOp<KernelOp>();
    return Kernel && Kernel.getSchedule() == Schedule::Dense;
  }

  void feedDense(KernelOp Kernel) {
    bool Narrow = !isRange(Kernel.getDomainAttr()) &&
                  llvm::none_of(Kernel.getInputs(),
                                [&](Value V) { return Exact.contains(V); });
    mlir::Type Element =
        Narrow ? Half : mlir::Float32Type::get(Half.getContext());
    for (unsigned I = 0; I < Kernel.getNumOperands(); ++I)
      require(Kernel, I, Element);
    // cuBLAS never makes a result narrower than its operands.
    if (!Narrow)
      retype(Kernel.getResult(0), Element);
  }

  void feedTile(KernelOp Kernel, Operation *Op) {
    constexpr int64_t Fragment = 16;
    Value Weight = isa<ProductOp>(Op) ? Op->getOperand(1) : Op->getResult(0);
    auto Map = Op->getAttrOfType<MapAttr>("map");
    if (shapeOf(Weight)[1] % Fragment || shapeOf(Weight)[2] % Fragment ||
        (Map && Map != Kernel.getWalkAttr()) ||
        Exact.contains(Op->getOperand(0)))
      return;
    Op->setAttr(MultiplyInAttr, mlir::TypeAttr::get(Half));
    if (!isa<ProductOp>(Op))
      return;
    // Other ops may read the same weight, and keep their f32 copy.
    auto Old = llvm::cast<mlir::BlockArgument>(withoutReshapes(Weight));
    Kernel.getInputsMutable().append(
        converted(Kernel.getOperand(Old.getArgNumber()), Half, Kernel));
    Builder B(Op);
    Op->setOperand(
        1, B.reshape(Kernel.getBody()->addArgument(Old.getType(), Old.getLoc()),
                     shapeOf(Weight)));
  }

  ProgramOp Program;
  mlir::Type Half;
  ValueSet Pinned, Exact;
  llvm::DenseMap<Value, Value> Copies;
};

} // namespace

void gnn::assignPrecision(ProgramOp Program, mlir::Type Half,
                          bool TensorCores) {
  PrecisionAssigner Assigner(Program, Half);
  Assigner.narrowActivations();
  if (TensorCores)
    Assigner.feedTensorCores();
}
