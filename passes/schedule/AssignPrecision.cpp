// Chooses which values are kept in 16 bits. It runs after fusion, so only what
// crosses between kernels is rounded: all arithmetic and every accumulator is
// f32. These stay in f32 in memory too:
//
// - results, parameters and other shared values;
// - rows of a few numbers: softmax statistics, scales, losses and positions;
// - counts, category numbers and what the runtime works out from times;
// - what is compared with its own maximum or minimum, to find where that is;
// - sums that a later kernel has yet to scale;
// - values that a normalisation is about to centre;
// - all that decides which edges a set has, or their ranks;
// - labels, and features that are shifted before they are used.

#include "dialect/OpKinds.h"
#include "passes/Passes.h"
#include "passes/support/Limits.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;
using llvm::dyn_cast;
using llvm::isa;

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

/// Whether the op only moves elements within a row, and repeats none.
static bool rearranges(Operation *Op) {
  return is<trait::View>(Op) && is<trait::RowWise>(Op) && !isa<BroadcastOp>(Op);
}

static bool applies(mlir::OpOperand *Use, Fn Function) {
  auto Apply = dyn_cast<ApplyOp>(Use->getOwner());
  return Apply && Apply.getFn() == Function;
}

/// The uses of `V` by ops that compute, inside the kernels that read it. A use
/// that `Passes` is replaced by those of its result.
static llvm::SmallVector<mlir::OpOperand *>
computingUses(Value V,
              llvm::function_ref<bool(mlir::OpOperand *)> Passes = {}) {
  llvm::SmallVector<mlir::OpOperand *> Uses;
  llvm::SmallSetVector<Value, 8> Same;
  Same.insert(V);
  for (size_t I = 0; I < Same.size(); ++I) {
    for (mlir::OpOperand &Use : Same[I].getUses()) {
      Operation *User = Use.getOwner();
      if (auto Kernel = dyn_cast<KernelOp>(User))
        Same.insert(Kernel.getBody()->getArgument(Use.getOperandNumber()));
      else if (rearranges(User) || isa<RegroupOp>(User) || readsBySlot(User) ||
               (Passes && Passes(&Use)))
        Same.insert(User->getResult(0));
      else
        Uses.push_back(&Use);
    }
  }
  return Uses;
}

/// Whether the value is only gathered, scaled or multiplied, all of which keep
/// a rounding error relative.
static bool isOnlyMultiplied(Value V) {
  return llvm::all_of(computingUses(V), [](mlir::OpOperand *Use) {
    return applies(Use, Fn::Mul) || applies(Use, Fn::Finite) ||
           isa<GatherOp>(Use->getOwner()) ||
           isa<ContractionOpInterface>(Use->getOwner());
  });
}

/// Whether the value only becomes part of a larger sum that is stored in turn.
static bool isOnlyAdded(Value V) {
  auto Adds = [](mlir::OpOperand *Use) { return applies(Use, Fn::Add); };
  return llvm::all_of(computingUses(V, Adds), [](mlir::OpOperand *Use) {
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
/// is left may be much smaller than the value's rounding error.
static bool isCentred(Value V) {
  auto AddsBias = [](mlir::OpOperand *Use) {
    return applies(Use, Fn::Add) &&
           !setOf(Use->getOwner()->getOperand(1 - Use->getOperandNumber()));
  };
  return llvm::any_of(computingUses(V, AddsBias), [](mlir::OpOperand *Use) {
    Operation *User = Use->getOwner();
    return applies(Use, Fn::Sub) && !setOf(User->getOperand(1)) &&
           !User->getOperand(1).getDefiningOp<ConstantOp>();
  });
}

static bool isExtreme(Operation *Op) {
  auto Fold = dyn_cast<FoldOp>(Op);
  return Fold && picksATerm(Fold.getKind());
}

/// A count or a category's number. `argmax` is an extreme of constants.
static bool needsAllBits(Operation *Op) {
  ApplyOp Choice =
      isExtreme(Op) ? definedBy(Op->getOperand(0), Fn::Where) : ApplyOp();
  return isa<CountOp, IndexOp, RankOp>(Op) ||
         (Choice && Choice.getOperand(1).getDefiningOp<ConstantOp>() &&
          Choice.getOperand(2).getDefiningOp<ConstantOp>());
}

/// Adds the results of the ops that `IsSource` accepts, and wherever those and
/// the values in `Found` are moved to.
static void addCopies(mlir::Block &Ops, bool (*IsSource)(Operation *),
                      ValueSet &Found) {
  auto IsFound = [&](Value V) { return Found.contains(V); };
  for (Operation &Op : Ops) {
    if (auto Kernel = dyn_cast<KernelOp>(Op)) {
      for (auto [Outer, Inner] :
           llvm::zip(Kernel.getInputs(), Kernel.getBody()->getArguments()))
        if (IsFound(Outer))
          Found.insert(Inner);
      addCopies(*Kernel.getBody(), IsSource, Found);
      for (mlir::OpResult Result : Kernel.getResults())
        if (IsFound(yielded(Result)))
          Found.insert(Result);
    } else if (IsSource(&Op) || (is<trait::CopiesElements>(&Op) &&
                                 llvm::any_of(Op.getOperands(), IsFound))) {
      Found.insert(Op.getResult(0));
    }
  }
}

namespace {

class PrecisionAssigner {
public:
  PrecisionAssigner(FunctionOp Function, mlir::Type Half)
      : Function(Function), Half(Half) {
    // Of a span of time, f16 holds less than a day's seconds.
    for (mlir::BlockArgument V : Function.getBody()->getArguments())
      if (Function.describe(V).getKind() == ArgumentKind::FromTimes)
        Exact.insert(V);
    addCopies(*Function.getBody(), needsAllBits, Exact);
    ValueSet Extremes;
    addCopies(*Function.getBody(), isExtreme, Extremes);
    for (KernelOp Kernel : Function.getOps<KernelOp>())
      pinCompared(Kernel, Extremes);
    for (auto [Result, V] : Function.getReturned())
      Pinned.insert(storageOf(V));
    for (Operation &Op : llvm::reverse(*Function.getBody()))
      if (auto Kernel = dyn_cast<KernelOp>(Op))
        pinChoosers(Kernel);
  }

  void narrowActivations() {
    auto Narrow = [&](Value V) {
      if (mayNarrow(V) && setOf(V) && !isRange(setOf(V)) &&
          (widthOf(V) > FewNumbers || isSavedTerm(V)))
        retype(V, Half);
    };
    llvm::for_each(Function.getBody()->getArguments(), Narrow);
    for (KernelOp Kernel : Function.getOps<KernelOp>())
      llvm::for_each(Kernel.getResults(), Narrow);
  }

  /// Gives both operands of each product one type.
  void feedTensorCores() {
    for (KernelOp Kernel : llvm::to_vector(Function.getOps<KernelOp>())) {
      if (Kernel.getSchedule() == Schedule::Dense) {
        feedDense(Kernel);
        continue;
      }
      // A block's products round their operands themselves.
      for (Operation &Op : *Kernel.getBody())
        if (isTiled(&Op) && Kernel.getWalkAttr())
          feedTile(Kernel, &Op);
    }
  }

private:
  /// Later kernels come first.
  void pinChoosers(KernelOp Kernel) {
    llvm::SetVector<Value> MadeFrom;
    if (Kernel.getSchedule() == Schedule::Index)
      MadeFrom.insert_range(Kernel.getBody()->getArguments());
    for (mlir::OpResult Result : Kernel.getResults())
      if (Choosers.contains(Result))
        MadeFrom.insert(yielded(Result));
    for (size_t I = 0; I < MadeFrom.size(); ++I) {
      Value V = MadeFrom[I];
      if (auto Input = dyn_cast<mlir::BlockArgument>(V))
        V = storageOf(Kernel.getOperand(Input.getArgNumber()));
      else
        MadeFrom.insert_range(V.getDefiningOp()->getOperands());
      Choosers.insert(V);
      Exact.insert(V);
    }
  }

  /// A kernel that computes a row again must get the very numbers that the
  /// extreme was taken of.
  void pinCompared(KernelOp Kernel, const ValueSet &Extremes) {
    llvm::SetVector<Value> MadeFrom;
    for (ApplyOp Apply : Kernel.getOps<ApplyOp>())
      if (Apply.getFn() == Fn::Eq &&
          llvm::any_of(Apply.getInputs(),
                       [&](Value V) { return Extremes.contains(V); }))
        MadeFrom.insert_range(Apply.getInputs());
    for (size_t I = 0; I < MadeFrom.size(); ++I) {
      if (auto Input = dyn_cast<mlir::BlockArgument>(MadeFrom[I]))
        Pinned.insert(storageOf(Kernel.getOperand(Input.getArgNumber())));
      else
        MadeFrom.insert_range(MadeFrom[I].getDefiningOp()->getOperands());
    }
  }

  static bool onlyProductsRead(Value V) {
    return llvm::all_of(computingUses(V), [](mlir::OpOperand *Use) {
      return isTiled(Use->getOwner());
    });
  }

  bool mayNarrow(Value V) {
    if (Pinned.contains(V) || Exact.contains(V) ||
        !typeOf(V).getElementType().isF32())
      return false;
    if (auto Argument = dyn_cast<mlir::BlockArgument>(V))
      return Function.describe(Argument).getKind() == ArgumentKind::Field &&
             isOnlyMultiplied(V);
    if (!V.getDefiningOp<KernelOp>() || isCentred(V))
      return false;
    Value Inside = withoutReshapes(yielded(llvm::cast<mlir::OpResult>(V)));
    return !is<trait::SumsRows>(Inside.getDefiningOp()) &&
           (!isUnscaledSum(Inside) || onlyProductsRead(V) || isOnlyAdded(V));
  }

  static RowsType withElement(Value V, mlir::Type Element) {
    return RowsType::get(V.getContext(), setOf(V), shapeOf(V), Element);
  }

  static void retype(Value V, mlir::Type Element) {
    V.setType(withElement(V, Element));
    for (Operation *User : V.getUsers())
      if (is<trait::SharesMemory>(User))
        retype(User->getResult(0), Element);
  }

  /// A copy of `V` in another type, made just before its first reader.
  Value converted(Value V, mlir::Type Element, KernelOp Reader) {
    Value &Copy = Copies[V];
    if (Copy)
      return Copy;
    Builder B(Reader);
    bool InRegisters = widthOf(V) <= WidestWeightInRegisters && !isOnEdges(V);
    KernelOp Kernel =
        B.kernel(InRegisters ? Schedule::Rows : Schedule::Elements,
                 withElement(V, Element), V, setOf(V), {}, Reader.getOnce(),
                 "both sides of a product need one type");
    mlir::Block *Body = B.createBlock(&Kernel.getRegion());
    YieldOp::create(
        B, Body->addArgument(B.rows(setOf(V), shapeOf(V)), V.getLoc()));
    return Copy = Kernel.getResult(0);
  }

  void require(KernelOp Kernel, unsigned Operand, mlir::Type Element) {
    Value V = Kernel.getOperand(Operand);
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
    bool Narrow =
        !isRange(Kernel.getDomainAttr()) &&
        llvm::none_of(Kernel.getInputs(),
                      [&](Value V) { return Exact.contains(storageOf(V)); }) &&
        !Choosers.contains(Kernel.getResult(0));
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
    auto Map = mapOf(Op);
    if (shapeOf(Weight)[1] % Fragment || shapeOf(Weight)[2] % Fragment ||
        (Map && Map != Kernel.getWalkAttr()) ||
        Exact.contains(Op->getOperand(0)))
      return;
    llvm::cast<TiledOpInterface>(Op).setMultiplyInAttr(
        mlir::TypeAttr::get(Half));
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

  FunctionOp Function;
  mlir::Type Half;
  ValueSet Pinned, Exact, Choosers;
  llvm::DenseMap<Value, Value> Copies;
};

} // namespace

void gnn::assignPrecision(FunctionOp Function, mlir::Type Half,
                          bool TensorCores) {
  PrecisionAssigner Assigner(Function, Half);
  Assigner.narrowActivations();
  if (TensorCores)
    Assigner.feedTensorCores();
}
