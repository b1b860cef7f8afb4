// The rules that each op obeys.

#include "dialect/GnnOps.h"

#include <numeric>

using namespace mlir;
using namespace gnnc;
using namespace gnnc::gnn;

int64_t gnn::elementCount(ShapeRef Dims) {
  return std::accumulate(Dims.begin(), Dims.end(), int64_t{1},
                         std::multiplies<>());
}

std::optional<Shape> gnn::broadcastShapes(ShapeRef A, ShapeRef B) {
  if (A.size() < B.size())
    std::swap(A, B);
  Shape Result(A);
  for (auto [Size, Other] :
       llvm::zip(llvm::reverse(Result), llvm::reverse(B))) {
    if (Size != Other && Size != 1 && Other != 1)
      return std::nullopt;
    Size = std::max(Size, Other);
  }
  return Result;
}

SetAttr gnn::commonSet(ValueRange Values) {
  for (Value V : Values)
    if (SetAttr Set = setOf(V))
      return Set;
  return {};
}

unsigned gnn::operandCount(Fn Function) {
  if (Function == Fn::Where)
    return 3;
  bool IsUnarySlope = Function >= Fn::SigmoidSlope && Function <= Fn::GeluSlope;
  return Function < Fn::Add || IsUnarySlope ? 1 : 2;
}

std::optional<double> gnn::splatOf(Value V) {
  while (isa_and_nonnull<BroadcastOp, ReshapeOp>(V.getDefiningOp()))
    V = V.getDefiningOp()->getOperand(0);
  auto Constant = V.getDefiningOp<ConstantOp>();
  if (Constant && Constant.getValue().size() == 1)
    return Constant.getValue().front();
  return std::nullopt;
}

ApplyOp gnn::definedBy(Value V, Fn Function) {
  auto Apply = V.getDefiningOp<ApplyOp>();
  return Apply && Apply.getFn() == Function ? Apply : ApplyOp();
}

static LogicalResult expect(Operation *Op, Value V, SetAttr Set,
                            ShapeRef Dims) {
  if (setOf(V) == Set && shapeOf(V) == Dims)
    return success();
  return Op->emitOpError("expected ")
         << RowsType::get(Op->getContext(), Set, Dims,
                          typeOf(V).getElementType())
         << " but has " << V.getType();
}

/// Checks a row-wise op: its operands are shared or on the result's set.
static LogicalResult expectRowWise(Operation *Op, ShapeRef Dims) {
  SetAttr Set = commonSet(Op->getOperands());
  for (Value Operand : Op->getOperands())
    if (setOf(Operand) && setOf(Operand) != Set)
      return Op->emitOpError("mixes values on different sets");
  return expect(Op, Op->getResult(0), Set, Dims);
}

/// Checks an op that takes rows of `From` to rows of `To` of the same shape.
static LogicalResult expectMove(Operation *Op, SetAttr From, SetAttr To) {
  ShapeRef Dims = shapeOf(Op->getOperand(0));
  if (failed(expect(Op, Op->getOperand(0), From, Dims)))
    return failure();
  return success(llvm::all_of(Op->getResults(), [&](Value Result) {
    return succeeded(expect(Op, Result, To, Dims));
  }));
}

static LogicalResult expectSame(Operation *Op) {
  return expectRowWise(Op, shapeOf(Op->getOperand(0)));
}

static LogicalResult expectAxis(Operation *Op, uint64_t Axis) {
  for (Value V : llvm::concat<Value>(Op->getOperands(), Op->getResults()))
    if (Axis >= shapeOf(V).size())
      return Op->emitOpError("has no axis ") << Axis;
  return success();
}

static LogicalResult expectRows(Operation *Op, Value V) {
  if (setOf(V))
    return success();
  return Op->emitOpError("needs a value on a set, not a shared one");
}

LogicalResult ConstantOp::verify() {
  int64_t Count = getValue().size();
  if (Count != 1 && Count != widthOf(*this))
    return emitOpError("needs one number, or one for each element");
  return expect(*this, *this, {}, shapeOf(*this));
}

LogicalResult FieldOp::verify() { return expectRows(*this, *this); }

LogicalResult CountOp::verify() {
  return expect(*this, *this, getMap().getTo(), {1});
}

LogicalResult IndexOp::verify() {
  return expect(*this, *this, getMap().getFrom(), {1});
}

LogicalResult GatherOp::verify() {
  return expectMove(*this, getMap().getTo(), getMap().getFrom());
}

LogicalResult WonOp::verify() {
  return expectMove(*this, getMap().getTo(), getMap().getFrom());
}

LogicalResult ReduceOp::verify() {
  return expectMove(*this, getMap().getFrom(), getMap().getTo());
}

LogicalResult ExtremumOp::verify() {
  if (getKind() == Reducer::Sum)
    return emitOpError("takes a maximum or a minimum");
  return expectMove(*this, getMap().getFrom(), getMap().getTo());
}

LogicalResult SoftmaxOp::verify() {
  return expectMove(*this, getMap().getFrom(), getMap().getFrom());
}

LogicalResult SoftmaxSumOp::verify() {
  ShapeRef Scores = shapeOf(getScores());
  if (getValues().size() != getSums().size())
    return emitOpError("needs one sum for each value");
  for (auto [Term, Sum] : llvm::zip(getValues(), getSums())) {
    std::optional<Shape> Dims = broadcastShapes(Scores, shapeOf(Term));
    if (!Dims)
      return emitOpError("has shapes that do not broadcast");
    if (failed(expect(*this, Sum, getMap().getTo(), *Dims)))
      return failure();
  }
  return failure(
      failed(expect(*this, getScores(), getMap().getFrom(), Scores)) ||
      failed(expect(*this, getMax(), getMap().getTo(), Scores)));
}

LogicalResult TotalOp::verify() {
  return failure(failed(expectRows(*this, getInput())) ||
                 failed(expect(*this, *this, {}, shapeOf(getInput()))));
}

LogicalResult RegroupOp::verify() {
  RowsType Shared = typeOf(getInput()), Rows = typeOf(*this);
  if (!Shared.isShared())
    std::swap(Shared, Rows);
  if (Shared.isShared() && !Rows.isShared() &&
      Rows.getSet().getSize() * Rows.getWidth() == Shared.getWidth())
    return success();
  return emitOpError("needs a shared value and as many elements on a range");
}

LogicalResult ApplyOp::verify() {
  if (getInputs().size() != operandCount(getFn()))
    return emitOpError("needs ") << operandCount(getFn()) << " operands";
  std::optional<Shape> Dims = Shape{1};
  for (Value Input : getInputs())
    if (!(Dims = broadcastShapes(*Dims, shapeOf(Input))))
      return emitOpError("has shapes that do not broadcast");
  return expectRowWise(*this, *Dims);
}

LogicalResult ContractOp::verify() {
  llvm::SmallDenseMap<int64_t, int64_t> Sizes, Uses;
  auto Record = [&](ShapeRef Labels, ShapeRef Dims) {
    if (Labels.size() != Dims.size())
      return false;
    for (auto [Label, Size] : llvm::zip(Labels, Dims)) {
      ++Uses[Label];
      if (Sizes.try_emplace(Label, Size).first->second != Size ||
          llvm::count(Labels, Label) > 1)
        return false;
    }
    return true;
  };
  if (!Record(getLhsAxes(), shapeOf(getLhs())) ||
      !Record(getRhsAxes(), shapeOf(getRhs())) ||
      (!getAxes().empty() && !Record(getAxes(), shapeOf(*this))))
    return emitOpError("has labels that do not match its shapes");
  if (llvm::any_of(Uses, [](auto Use) { return Use.second < 2; }))
    return emitOpError("has a label that appears only once");
  return expectRowWise(*this,
                       getAxes().empty() ? Shape{1} : Shape(shapeOf(*this)));
}

LogicalResult FoldOp::verify() {
  if (failed(expectAxis(*this, getAxis())))
    return failure();
  Shape Dims(shapeOf(getInput()));
  Dims[getAxis()] = 1;
  return expectRowWise(*this, Dims);
}

LogicalResult ReshapeOp::verify() {
  if (widthOf(getInput()) != widthOf(*this))
    return emitOpError("changes the number of elements");
  return expectRowWise(*this, shapeOf(*this));
}

LogicalResult TransposeOp::verify() {
  ShapeRef Input = shapeOf(getInput());
  auto Axes = llvm::to_vector(llvm::seq<int64_t>(Input.size()));
  if (!std::is_permutation(Axes.begin(), Axes.end(), getOrder().begin(),
                           getOrder().end()))
    return emitOpError("needs each axis once");
  return expectRowWise(*this, llvm::map_to_vector(getOrder(), [&](int64_t A) {
    return Input[A];
  }));
}

LogicalResult BroadcastOp::verify() {
  if (broadcastShapes(shapeOf(getInput()), shapeOf(*this)) !=
      Shape(shapeOf(*this)))
    return emitOpError("has shapes that do not broadcast");
  return setOf(getInput()) ? expectRowWise(*this, shapeOf(*this)) : success();
}

LogicalResult ConcatOp::verify() {
  if (failed(expectAxis(*this, getAxis())))
    return failure();
  Shape Dims(shapeOf(*this));
  int64_t Total = 0;
  for (Value Input : getInputs()) {
    Total += Dims[getAxis()] = shapeOf(Input)[getAxis()];
    if (failed(expect(*this, Input, setOf(Input), Dims)))
      return failure();
  }
  Dims[getAxis()] = Total;
  return expectRowWise(*this, Dims);
}

LogicalResult SliceOp::verify() {
  if (failed(expectAxis(*this, getAxis())))
    return failure();
  Shape Dims(shapeOf(getInput()));
  int64_t Start = getStart(), Size = shapeOf(*this)[getAxis()];
  if (Start < 0 || Start + Size > Dims[getAxis()])
    return emitOpError("reaches past its axis");
  Dims[getAxis()] = Size;
  return expectRowWise(*this, Dims);
}

LogicalResult DropoutOp::verify() {
  double Rate = getRate().convertToDouble();
  if (!(Rate >= 0 && Rate <= 1))
    return emitOpError("needs a rate from 0 to 1");
  return expectSame(*this);
}

LogicalResult BatchNormOp::verify() {
  return failure(failed(expectRows(*this, getInput())) ||
                 failed(expectSame(*this)));
}

LogicalResult StoreOp::verify() { return expectSame(*this); }

LogicalResult LossOp::verify() {
  if (!broadcastShapes(shapeOf(getValue()), shapeOf(getWeight())))
    return emitOpError("has shapes that do not broadcast");
  if (setOf(getValue()) && setOf(getWeight()) &&
      setOf(getValue()) != setOf(getWeight()))
    return emitOpError("mixes values on different sets");
  return success();
}

LogicalResult RequireOp::verify() {
  if (getShown() && getShown().getType() != getCondition().getType())
    return emitOpError("shows a value of another type than its condition");
  return success();
}

LogicalResult MetricOp::verify() {
  return expect(*this, getTarget(), setOf(getPrediction()),
                shapeOf(getTarget()));
}

/// Checks the three sides of `[M, B, K] x [B, K, N] -> [M, B, N]`.
static LogicalResult expectProduct(Operation *Op, Value Input, Value Weight,
                                   Value Output, MapAttr Map) {
  ShapeRef In = shapeOf(Input), Out = shapeOf(Output);
  if (In.size() != 3 || Out.size() != 3)
    return Op->emitOpError("needs values with three axes");
  SetAttr Set = Map ? Map.getFrom() : setOf(Input);
  return failure(failed(expectRows(Op, Input)) ||
                 failed(expect(Op, Input, Set, In)) ||
                 failed(expect(Op, Output, Set, {In[0], In[1], Out[2]})) ||
                 failed(expect(Op, Weight, Map ? Map.getTo() : SetAttr(),
                               {In[1], In[2], Out[2]})));
}

LogicalResult ProductOp::verify() {
  return expectProduct(*this, getInput(), getWeight(), *this, getMapAttr());
}

LogicalResult OuterSumOp::verify() {
  return expectProduct(*this, getLhs(), *this, getRhs(), getMapAttr());
}

LogicalResult KernelOp::verifyRegions() {
  auto Match = [&](ValueRange Stored, ValueRange Seen) {
    return Stored.size() == Seen.size() &&
           llvm::all_of(llvm::zip(Stored, Seen), [](auto Pair) {
             auto [A, B] = Pair;
             return setOf(A) == setOf(B) && shapeOf(A) == shapeOf(B);
           });
  };
  auto Yield = dyn_cast<YieldOp>(getBody()->getTerminator());
  if (!Yield || !Match(getResults(), Yield.getValues()))
    return emitOpError("must yield its results");
  if (!Match(getInputs(), getBody()->getArguments()))
    return emitOpError("needs an argument for each operand");
  if (getWalkAttr() && getWalkAttr().getTo() != getDomainAttr())
    return emitOpError("walks a map that does not lead to its domain");
  ConfigAttr Config = getConfigAttr();
  if (!Config)
    return success();
  if ((Config.getLongestItem() > 0) != static_cast<bool>(getWalkAttr()))
    return emitOpError("needs item sizes if and only if it has a walk");
  auto Threads = llvm::map_range(Config.getVariants(),
                                 [](VariantAttr V) { return V.getThreads(); });
  if (usesBlocks() && !llvm::all_equal(Threads))
    return emitOpError("shares work within a block, so its variants need one "
                       "block size to give the same bits");
  return success();
}

bool KernelOp::usesBlocks() {
  return getSchedule() == Schedule::Rows &&
         llvm::any_of(*getBody(),
                      llvm::IsaPred<TotalOp, ProductOp, OuterSumOp>);
}

bool gnn::isDifferentiable(mlir::OpOperand &Operand) {
  auto Apply = llvm::dyn_cast<ApplyOp>(Operand.getOwner());
  if (!Apply)
    return true;
  if (Apply.getFn() == Fn::Where || Apply.getFn() == Fn::Surrogate)
    return Operand.getOperandNumber() > 0;
  return Apply.getFn() != Fn::StopGradient && !isComparison(Apply.getFn());
}

Value gnn::yielded(mlir::OpResult Result) {
  auto Kernel = llvm::cast<KernelOp>(Result.getOwner());
  return Kernel.getBody()->getTerminator()->getOperand(
      Result.getResultNumber());
}

mlir::Location gnn::movedTo(mlir::Location To, mlir::Location From) {
  if (auto Moved = llvm::dyn_cast<mlir::FusedLoc>(To))
    To = Moved.getLocations().front();
  return mlir::FusedLoc::get(To.getContext(), {To, originOf(From)});
}

mlir::Location gnn::originOf(mlir::Location Loc) {
  auto Moved = Loc->findInstanceOf<mlir::FusedLoc>();
  return Moved ? Moved.getLocations().back() : Loc;
}

std::string gnn::placeOf(mlir::Location Loc) {
  auto Place = Loc->findInstanceOf<mlir::FileLineColLoc>();
  return Place ? (Place.getFilename().getValue() + ":" +
                  llvm::Twine(Place.getLine()))
                     .str()
               : "";
}
