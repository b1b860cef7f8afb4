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

void gnn::fail(const Twine &Why) {
  llvm::reportFatalInternalError("internal error: " + Why);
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

LogicalResult InputOp::verify() {
  bool IsSeed =
      getKind() == ArgumentKind::Seed || getKind() == ArgumentKind::EarlierSeed;
  if (!IsSeed &&
      !llvm::is_contained({ArgumentKind::TrainMask, ArgumentKind::LossScale,
                           ArgumentKind::RankShare, ArgumentKind::Epoch},
                          getKind()))
    return emitOpError("cannot be a '") << stringifyEnum(getKind()) << "'";
  if (IsSeed != getName().has_value())
    return emitOpError("needs a name if and only if it is a seed");
  return success();
}

LogicalResult CountOp::verify() {
  return expect(*this, *this, getMap().getTo(), {1});
}

LogicalResult IndexOp::verify() {
  return expect(*this, *this, getMap().getFrom(), {1});
}

LogicalResult BuildOp::verify() {
  SetKind Kind = getSet().getKind();
  bool Searches = Kind == SetKind::Radius || Kind == SetKind::Nearest;
  size_t Least = Searches || Kind == SetKind::Kept || Kind == SetKind::Shuffled;
  if (!getSet().isBuilt() || getReach().has_value() != Searches ||
      getInputs().size() < Least ||
      getInputs().size() > Least + (Kind == SetKind::Radius))
    return emitOpError("does not have what its kind of set is built from");
  if (Least == 0)
    return success();
  MapAttr Groups = getSet().getGroups();
  Value First = getInputs().front();
  if (getInputs().size() > 1 && widthOf(getInputs().back()) != 9)
    return emitOpError("needs three lattice vectors of three numbers");
  return expect(*this, First, Groups ? Groups.getFrom() : getSet().getBase(),
                Searches ? Shape(shapeOf(First)) : Shape{1});
}

LogicalResult ImagesOp::verify() {
  if (!setOf(*this) || setOf(*this).getKind() != SetKind::Radius)
    return emitOpError("needs to be on a `radius` set");
  return expect(*this, *this, setOf(*this), {3});
}

LogicalResult RankOp::verify() {
  return failure(
      failed(expect(*this, *this, getMap().getFrom(), {1})) ||
      failed(expectMove(*this, getMap().getFrom(), getMap().getFrom())));
}

LogicalResult VariableOp::verify() { return expectSame(*this); }

LogicalResult GradientOp::verify() {
  return expect(*this, *this, setOf(getVariable()), shapeOf(getVariable()));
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
  if (!picksATerm(getKind()))
    return emitOpError("needs a reducer that picks one of its terms");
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
  if (!Shared.isShared() && !Rows.isShared() &&
      Shared.getSet().getViewed() == Rows.getSet().getViewed())
    return expect(*this, *this, Rows.getSet(), Shared.getShape());
  if (!Shared.isShared())
    std::swap(Shared, Rows);
  if (Shared.isShared() && !Rows.isShared() &&
      Rows.getSet().getSize() * Rows.getWidth() == Shared.getWidth())
    return success();
  return emitOpError("needs a shared value and as many elements on a range");
}

LogicalResult ApplyOp::verify() {
  if (unsigned Count = recordOf(getFn()).operandCount();
      getInputs().size() != Count)
    return emitOpError("needs ") << Count << " operands";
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
                                   Value Output, MapAttr Map, bool Transposed) {
  ShapeRef In = shapeOf(Input), Out = shapeOf(Output);
  if (In.size() != 3 || Out.size() != 3)
    return Op->emitOpError("needs values with three axes");
  if (cast<TiledOpInterface>(Op).getDense() && (Map || In[1] > 1))
    return Op->emitOpError("can be dense only with one shared matrix");
  SetAttr Set = Map ? Map.getFrom() : setOf(Input);
  Shape Matrices{In[1], In[2], Out[2]};
  if (Transposed)
    std::swap(Matrices[1], Matrices[2]);
  return failure(
      failed(expectRows(Op, Input)) || failed(expect(Op, Input, Set, In)) ||
      failed(expect(Op, Output, Set, {In[0], In[1], Out[2]})) ||
      failed(expect(Op, Weight, Map ? Map.getTo() : SetAttr(), Matrices)));
}

LogicalResult ProductOp::verify() {
  return expectProduct(*this, getInput(), getWeight(), *this, getMapAttr(),
                       getTransposed());
}

LogicalResult OuterSumOp::verify() {
  if (getDense() && getStrict())
    return emitOpError("cannot be both dense and strict");
  return expectProduct(*this, getLhs(), *this, getRhs(), getMapAttr(), false);
}

ArgumentAttr FieldOp::getArgument() {
  ArgumentKind Kind = getFromTimes() ? ArgumentKind::FromTimes
                      : getLabel()   ? ArgumentKind::Label
                                     : ArgumentKind::Field;
  return ArgumentAttr::get(getContext(), Kind, getName());
}

ArgumentAttr ParamOp::getArgument() {
  return ArgumentAttr::get(getContext(), ArgumentKind::Parameter, getName());
}

ArgumentAttr StatisticOp::getArgument() {
  return ArgumentAttr::get(getContext(), ArgumentKind::Statistic, getName());
}

ArgumentAttr InputOp::getArgument() {
  return ArgumentAttr::get(getContext(), getKind(),
                           getName().value_or(stringifyEnum(getKind())));
}

int64_t ContractOp::getMultiplications() {
  int64_t Count = widthOf(getLhs());
  for (auto [Label, Size] : llvm::zip(getRhsAxes(), shapeOf(getRhs())))
    if (!llvm::is_contained(getLhsAxes(), Label))
      Count *= Size;
  return Count;
}

int64_t ProductOp::getMultiplications() {
  return widthOf(getInput()) * shapeOf(*this).back();
}

int64_t OuterSumOp::getMultiplications() {
  return widthOf(getLhs()) * shapeOf(*this).back();
}

bool gnn::isDifferentiable(mlir::OpOperand &Operand) {
  auto Apply = llvm::dyn_cast<ApplyOp>(Operand.getOwner());
  if (!Apply)
    return !llvm::isa<BuildOp, RankOp>(Operand.getOwner()) &&
           !typeOf(Operand.get()).getElementType().isInteger();
  const FunctionRecord &Record = recordOf(Apply.getFn());
  unsigned Side = Operand.getOperandNumber();
  return !(Side == 0 && Record.is(FunctionRecord::NoGradientToA)) &&
         !(Side == 1 && Record.is(FunctionRecord::NoGradientToB));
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
