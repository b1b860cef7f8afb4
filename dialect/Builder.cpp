#include "dialect/Builder.h"

#include <numeric>

using namespace gnnc::gnn;
using llvm::ArrayRef;
using llvm::SmallVector;
using llvm::StringRef;
using mlir::ValueRange;

RowsType Builder::rows(SetAttr Set, ShapeRef Dims) {
  return RowsType::get(getContext(), Set, Dims, getF32Type());
}

Value Builder::constant(double Number, ShapeRef Dims) {
  return constant(ArrayRef(Number), Dims);
}

Value Builder::constant(ArrayRef<double> Numbers, ShapeRef Dims) {
  if (llvm::all_equal(Numbers))
    Numbers = Numbers.take_front();
  return ConstantOp::create(*this, rows({}, Dims), Numbers);
}

Value Builder::iota(int64_t Size) {
  std::vector<double> Numbers(Size);
  std::iota(Numbers.begin(), Numbers.end(), 0.0);
  return constant(Numbers, {Size});
}

Value Builder::field(StringRef Name, SetAttr Set, ShapeRef Dims) {
  return FieldOp::create(*this, rows(Set, Dims), Name);
}

Value Builder::param(StringRef Name, SetAttr Set, ShapeRef Dims) {
  return ParamOp::create(*this, rows(Set, Dims), Name);
}

Value Builder::statistic(StringRef Name, ShapeRef Dims) {
  return StatisticOp::create(*this, rows({}, Dims), Name);
}

Value Builder::input(ArgumentKind Kind, RowsType Type, StringRef Name) {
  return InputOp::create(*this, Type, Kind,
                         Name.empty() ? mlir::StringAttr()
                                      : getStringAttr(Name));
}

Value Builder::count(MapAttr Map, bool Unsampled) {
  return CountOp::create(*this, rows(Map.getTo(), {1}), Map, Unsampled);
}

/// The two steps of a map that starts at an end of `complete`, or nulls. As one
/// map it would need an index for every pair.
static std::pair<MapAttr, MapAttr> stepsFromPairs(MapAttr Map) {
  if (Map.getKind() != MapKind::Compose || !arePairs(Map.getFrom()))
    return {};
  return {llvm::cast<MapAttr>(Map.getParts()[0]),
          llvm::cast<MapAttr>(Map.getParts()[1])};
}

Value Builder::index(MapAttr Map) {
  if (auto [End, Rest] = stepsFromPairs(Map); End)
    return gather(index(Rest), End);
  return IndexOp::create(*this, rows(Map.getFrom(), {1}), Map);
}

Value Builder::gather(Value Input, MapAttr Map) {
  if (!setOf(Input))
    return Input;
  if (auto [End, Rest] = stepsFromPairs(Map); End)
    return gather(gather(Input, Rest), End);
  return GatherOp::create(*this, rows(Map.getFrom(), shapeOf(Input)), Input,
                          Map);
}

Value Builder::lookup(Value Table, MapAttr Map) {
  Shape Dims(shapeOf(Table).drop_front());
  if (Dims.empty())
    Dims.push_back(1);
  Value Used = slice(Table, 0, 0, Map.getTo().getSize());
  return gather(regroup(Used, Map.getTo(), Dims), Map);
}

Value Builder::reduce(Reducer Kind, Value Input, MapAttr Map) {
  ShapeRef Dims = shapeOf(Input);
  return ReduceOp::create(*this, rows(Map.getTo(), Dims), Kind,
                          broadcast(Input, Map.getFrom(), Dims), Map);
}

Value Builder::mean(Value Input, MapAttr Map) {
  Value Count = apply(Fn::Maximum, {count(Map), constant(1)});
  return div(reduce(Reducer::Sum, Input, Map), Count);
}

Value Builder::softmax(Value Input, MapAttr Map) {
  Input = broadcast(Input, Map.getFrom(), shapeOf(Input));
  return SoftmaxOp::create(*this, Input.getType(), Input, Map);
}

Value Builder::total(Value Input) {
  return TotalOp::create(*this, rows({}, shapeOf(Input)), Input, RankSumAttr(),
                         SetAttr());
}

Value Builder::acrossRanks(RankSum Kind, Value Own, SetAttr Divided) {
  Value Row = regroup(Own, SetAttr::range(getContext(), 1), shapeOf(Own));
  return TotalOp::create(*this, Own.getType(), Row,
                         RankSumAttr::get(getContext(), Kind),
                         Divided.getOwnerSet());
}

Value Builder::view(Value Input, SetAttr Set) {
  return setOf(Input) == Set ? Input : regroup(Input, Set, shapeOf(Input));
}

Value Builder::toOwners(Reducer Kind, Value Input) {
  while (setOf(Input) && setOf(Input).isBuilt()) {
    MapAttr Owner = setOf(Input).getOwner();
    Input = reduce(Kind, Input, Owner);
    if (Kind != Reducer::Sum)
      Input = where(count(Owner), Input, constant(recordOf(Kind).Identity));
    Input = view(Input, Owner.getTo().getViewed());
  }
  return Input;
}

Value Builder::regroup(Value Input, SetAttr Set, ShapeRef Dims) {
  if (auto Inner = Input.getDefiningOp<RegroupOp>())
    if (setOf(Inner.getInput()) == Set)
      return reshape(Inner.getInput(), Dims);
  return RegroupOp::create(*this, rows(Set, Dims), Input);
}

/// The operand that the result equals, but for broadcasting.
static Value neutralResult(Fn Function, ValueRange Inputs) {
  auto Is = [&](unsigned I, double Number) {
    return splatOf(Inputs[I]) == Number;
  };
  switch (Function) {
  case Fn::Add:
    if (Is(0, 0))
      return Inputs[1];
    [[fallthrough]];
  case Fn::Sub:
    return Is(1, 0) ? Inputs[0] : Value();
  case Fn::Mul:
  case Fn::Chain:
    if (Is(0, 1))
      return Inputs[1];
    [[fallthrough]];
  case Fn::Div:
  case Fn::Pow:
    return Is(1, 1) ? Inputs[0] : Value();
  case Fn::Where:
    if (splatOf(Inputs[0]))
      return Inputs[Is(0, 0) ? 2 : 1];
    return {};
  default:
    return {};
  }
}

Value Builder::apply(Fn Function, ValueRange Inputs) {
  ensure(Inputs.size() == recordOf(Function).operandCount(),
         "a function has the operands of its record");
  Shape Dims{1};
  for (Value Input : Inputs)
    Dims = broadcastShapes(Dims, shapeOf(Input)).value_or(Dims);
  SetAttr Set = commonSet(Inputs);
  if (Value Same = neutralResult(Function, Inputs))
    return broadcast(Same, Set, Dims);
  return ApplyOp::create(*this, rows(Set, Dims), Function, Inputs);
}

Value Builder::contract(Value Lhs, ShapeRef LhsAxes, Value Rhs,
                        ShapeRef RhsAxes, ShapeRef Axes) {
  llvm::SmallDenseMap<int64_t, int64_t> Sizes;
  // Sums away the axes that `Other` and the result lack.
  auto Trim = [&](Value &V, ShapeRef Labels, ShapeRef Other) {
    Shape Kept, Dims;
    for (auto [Axis, Label] : llvm::enumerate(Labels)) {
      if (llvm::is_contained(Other, Label) || llvm::is_contained(Axes, Label)) {
        Kept.push_back(Label);
        Dims.push_back(Sizes[Label] = shapeOf(V)[Axis]);
      } else {
        V = fold(Reducer::Sum, V, Axis);
      }
    }
    V = reshape(V, Dims.empty() ? Shape{1} : Dims);
    return Kept;
  };
  Shape Left = Trim(Lhs, LhsAxes, RhsAxes), Right = Trim(Rhs, RhsAxes, LhsAxes);

  // A single number has no labels, and only scales the other side.
  if (Left.empty() || Right.empty()) {
    if (Left.empty()) {
      std::swap(Lhs, Rhs);
      std::swap(Left, Right);
    }
    Shape Order;
    for (int64_t Label : Axes)
      Order.push_back(llvm::find(Left, Label) - Left.begin());
    return mul(transpose(Lhs, Order), Rhs);
  }

  Shape Dims;
  for (int64_t Label : Axes)
    Dims.push_back(Sizes[Label]);
  RowsType Type = rows(commonSet({Lhs, Rhs}), Dims.empty() ? Shape{1} : Dims);
  return ContractOp::create(*this, Type, Lhs, Left, Rhs, Right, Axes);
}

Value Builder::matmul(Value Lhs, Value Rhs) {
  int64_t Inner = shapeOf(Lhs).size() - 1;
  auto Left = llvm::to_vector(llvm::seq<int64_t>(Inner + 1));
  auto Right =
      llvm::to_vector(llvm::seq<int64_t>(Inner, Inner + shapeOf(Rhs).size()));
  Shape Axes(Left.begin(), Left.end() - 1);
  Axes.append(Right.begin() + 1, Right.end());
  return contract(Lhs, Left, Rhs, Right, Axes);
}

Value Builder::fold(Reducer Kind, Value Input, int64_t Axis) {
  Shape Dims(shapeOf(Input));
  if (std::exchange(Dims[Axis], 1) == 1)
    return Input;
  return FoldOp::create(*this, rows(setOf(Input), Dims), Kind, Input, Axis);
}

Value Builder::reshape(Value Input, ShapeRef Dims) {
  if (shapeOf(Input) == Dims)
    return Input;
  if (auto Inner = Input.getDefiningOp<ReshapeOp>())
    return reshape(Inner.getInput(), Dims);
  if (auto Constant = Input.getDefiningOp<ConstantOp>())
    return constant(Constant.getValue(), Dims);
  return ReshapeOp::create(*this, rows(setOf(Input), Dims), Input);
}

Value Builder::transpose(Value Input, ShapeRef Order) {
  if (llvm::is_sorted(Order))
    return Input;
  Shape Dims, Moved;
  for (int64_t Axis : Order) {
    Dims.push_back(shapeOf(Input)[Axis]);
    if (Dims.back() != 1)
      Moved.push_back(Axis);
  }
  if (llvm::is_sorted(Moved))
    return reshape(Input, Dims);
  return TransposeOp::create(*this, rows(setOf(Input), Dims), Input, Order);
}

Value Builder::broadcast(Value Input, SetAttr Set, ShapeRef Dims) {
  if (setOf(Input) == Set && widthOf(Input) == elementCount(Dims))
    return reshape(Input, Dims);
  if (auto Inner = Input.getDefiningOp<BroadcastOp>())
    Input = Inner.getInput();
  return BroadcastOp::create(*this, rows(Set, Dims), Input);
}

Value Builder::concat(ValueRange Inputs, int64_t Axis) {
  if (Inputs.size() == 1)
    return Inputs.front();
  Shape Dims(shapeOf(Inputs.front()));
  for (Value Input : Inputs.drop_front())
    Dims[Axis] += shapeOf(Input)[Axis];
  return ConcatOp::create(*this, rows(commonSet(Inputs), Dims), Inputs, Axis);
}

Value Builder::slice(Value Input, int64_t Axis, int64_t From, int64_t To) {
  Shape Dims(shapeOf(Input));
  if (std::exchange(Dims[Axis], To - From) == To - From)
    return Input;
  return SliceOp::create(*this, rows(setOf(Input), Dims), Input, Axis, From);
}

Value Builder::sumTo(Value Input, RowsType Type) {
  // Rows first: that is an add for each register, while a fold within each row
  // moves data between lanes.
  if (setOf(Input) && Type.isShared())
    Input = total(Input);
  ShapeRef Dims = Type.getShape();
  int64_t Rank = shapeOf(Input).size(), Extra = Rank - Dims.size();
  for (int64_t Axis = 0; Axis < Rank; ++Axis)
    if (Axis < Extra || Dims[Axis - Extra] == 1)
      Input = fold(Reducer::Sum, Input, Axis);
  return reshape(Input, Dims);
}

FunctionOp Builder::function(Role Of, Mode Rows, SetAttr Seeds,
                             mlir::StringAttr Title) {
  auto Function = FunctionOp::create(*this, Of, Rows, Seeds, Title,
                                     getArrayAttr({}), getArrayAttr({}));
  createBlock(&Function.getRegion());
  setInsertionPoint(ReturnOp::create(*this, ValueRange()));
  return Function;
}

KernelOp Builder::kernel(Schedule Kind, mlir::TypeRange Results,
                         ValueRange Inputs, SetAttr Domain, MapAttr Walk,
                         bool Once, StringRef ApartBecause) {
  return KernelOp::create(
      *this, Results, Kind, Inputs, Domain, Walk, Once, ConfigAttr(),
      ApartBecause.empty() ? mlir::StringAttr() : getStringAttr(ApartBecause),
      mlir::DenseI64ArrayAttr());
}

Value Builder::softmaxAlong(Value Input, int64_t Axis) {
  Value Top = apply(Fn::StopGradient, fold(Reducer::Max, Input, Axis));
  Value Weights = apply(Fn::ExpDiff, {Input, Top});
  // The sum is at least 1 unless every score is minus infinity.
  Value Sum = fold(Reducer::Sum, Weights, Axis);
  return div(Weights, apply(Fn::Maximum, {Sum, constant(0.5)}));
}

Value Builder::argmax(Value Input) {
  int64_t Axis = shapeOf(Input).size() - 1, Size = shapeOf(Input).back();
  Value IsTop = apply(Fn::Eq, {Input, fold(Reducer::Max, Input, Axis)});
  return fold(Reducer::Min, where(IsTop, iota(Size), constant(Size - 1)), Axis);
}

Value Builder::oneHot(Value Class, int64_t Categories) {
  return apply(Fn::Eq, {Class, iota(Categories)});
}

Value Builder::crossEntropy(Value Logits, Value Class) {
  int64_t Axis = shapeOf(Logits).size() - 1;
  Value Top = apply(Fn::StopGradient, fold(Reducer::Max, Logits, Axis));
  Value Sum = fold(Reducer::Sum, apply(Fn::ExpDiff, {Logits, Top}), Axis);
  Value Picked =
      where(oneHot(Class, shapeOf(Logits).back()), Logits, constant(0));
  return add(sub(Top, fold(Reducer::Sum, Picked, Axis)), apply(Fn::Log, Sum));
}

Value Builder::binaryCrossEntropy(Value Logits, Value Target) {
  return sub(apply(Fn::Softplus, Logits), mul(Logits, Target));
}
