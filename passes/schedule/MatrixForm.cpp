#include "passes/schedule/MatrixForm.h"

#include "passes/support/Chains.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;
using llvm::is_contained;

using Acceptor = llvm::function_ref<bool(SetAttr, const MatrixSizes &)>;

namespace {

/// Sorts the labels of an input, a weight and an output into M, B, K and N.
class Labelling {
public:
  Labelling(ContractOp Op, ShapeRef Input, ShapeRef Weight, ShapeRef Output) {
    for (auto [Label, Size] : llvm::zip(Op.getLhsAxes(), shapeOf(Op.getLhs())))
      Sizes[Label] = Size;
    for (auto [Label, Size] : llvm::zip(Op.getRhsAxes(), shapeOf(Op.getRhs())))
      Sizes[Label] = Size;
    for (int64_t Label : Input)
      (!is_contained(Weight, Label)  ? M
       : is_contained(Output, Label) ? B
                                     : K)
          .push_back(Label);
    for (int64_t Label : Output)
      if (!is_contained(Input, Label))
        N.push_back(Label);
  }

  MatrixSizes sizes(bool Picked) const {
    return {count(M), count(B), count(K), count(N), Picked};
  }

  /// Reorders and merges the axes of `V` into one for each group.
  Value merge(Builder &Build, Value V, ShapeRef Labels,
              llvm::ArrayRef<Shape> Groups) const {
    Shape Order, Dims;
    for (const Shape &Group : Groups) {
      Dims.push_back(count(Group));
      for (int64_t Label : Group)
        Order.push_back(llvm::find(Labels, Label) - Labels.begin());
    }
    return Build.reshape(Build.transpose(V, Order), Dims);
  }

  /// The inverse of `merge`.
  Value split(Builder &Build, Value V, llvm::ArrayRef<Shape> Groups,
              ShapeRef Labels) const {
    Shape Now, Order;
    for (const Shape &Group : Groups)
      Now.append(Group);
    for (int64_t Label : Labels)
      Order.push_back(llvm::find(Now, Label) - Now.begin());
    return Build.transpose(Build.reshape(V, Now.empty() ? Shape{1} : dims(Now)),
                           Order);
  }

  Shape M, B, K, N;

private:
  Shape dims(const Shape &Labels) const {
    return llvm::map_to_vector<4>(Labels,
                                  [&](int64_t L) { return Sizes.lookup(L); });
  }
  int64_t count(const Shape &Labels) const {
    return elementCount(dims(Labels));
  }

  llvm::SmallDenseMap<int64_t, int64_t> Sizes;
};

} // namespace

/// The value that `Weight` is gathered from, and the map.
static std::pair<Value, MapAttr> beforeGather(Builder &B, Value Weight) {
  Operation *Op = Weight.getDefiningOp();
  if (auto Gather = llvm::dyn_cast<GatherOp>(Op))
    return {Gather.getInput(), Gather.getMap()};
  auto [Source, Map] = beforeGather(B, Op->getOperand(0));
  return {repeatOn(B, Op, Source), Map};
}

static Value toProduct(Builder &B, ContractOp Op, Acceptor Accept) {
  std::optional<LinearMap> Linear = LinearMap::withSharedWeight(Op);
  bool Picked = !Linear;
  if (Picked && !(Linear = LinearMap::withPickedWeight(Op)) &&
      !(Linear = LinearMap::withGatheredWeight(Op)))
    return {};
  Labelling R(Op, Linear->InputAxes, Linear->WeightAxes, Linear->Axes);
  MatrixSizes Size = R.sizes(Picked);
  if (!Accept(setOf(Op), Size))
    return {};
  MapAttr Map;
  if (Picked)
    std::tie(Linear->Weight, Map) = beforeGather(B, Linear->Weight);
  Value Product = ProductOp::create(
      B, B.rows(setOf(Op), {Size.M, Size.B, Size.N}),
      R.merge(B, Linear->Input, Linear->InputAxes, {R.M, R.B, R.K}),
      R.merge(B, Linear->Weight, Linear->WeightAxes, {R.B, R.K, R.N}), Map,
      mlir::TypeAttr());
  return R.split(B, Product, {R.M, R.B, R.N}, Linear->Axes);
}

static Value toOuterSum(Builder &B, Operation *Sum, MapAttr Map,
                        Acceptor Accept) {
  auto Op = withoutReshapes(Sum->getOperand(0)).getDefiningOp<ContractOp>();
  if (!Op || !setOf(Op.getLhs()) || !setOf(Op.getRhs()))
    return {};
  Value Input = Op.getLhs();
  bool Strict = !isKnownFinite(Input);
  if (Strict && !Map)
    return {};
  Labelling R(Op, Op.getLhsAxes(), Op.getAxes(), Op.getRhsAxes());
  MatrixSizes Size = R.sizes(static_cast<bool>(Map));
  if (!Accept(setOf(Op), Size))
    return {};
  if (ApplyOp Finite = definedBy(Input, Fn::Finite))
    Input = Finite.getOperand(0);
  Value Result = Sum->getResult(0);
  Value Outer = OuterSumOp::create(
      B, B.rows(setOf(Result), {Size.B, Size.K, Size.N}),
      R.merge(B, Input, Op.getLhsAxes(), {R.M, R.B, R.K}),
      R.merge(B, Op.getRhs(), Op.getRhsAxes(), {R.M, R.B, R.N}), Map,
      mlir::TypeAttr(), /*dense=*/false, Strict);
  return B.reshape(R.split(B, Outer, {R.B, R.K, R.N}, Op.getAxes()),
                   shapeOf(Result));
}

Value gnn::toMatrixForm(Builder &B, Operation *Op, Acceptor Accept) {
  if (auto Contract = llvm::dyn_cast<ContractOp>(Op))
    return toProduct(B, Contract, Accept);
  if (auto Total = llvm::dyn_cast<TotalOp>(Op);
      Total && !Total.getAcrossRanks())
    return toOuterSum(B, Op, {}, Accept);
  auto Reduce = llvm::dyn_cast<ReduceOp>(Op);
  if (Reduce && Reduce.getKind() == Reducer::Sum &&
      (isRange(setOf(Reduce)) || isOnEdges(Reduce.getInput())))
    return toOuterSum(B, Op, Reduce.getMap(), Accept);
  return {};
}

Value gnn::sharedToMatrixForm(Builder &B, ContractOp Op) {
  Labelling R(Op, Op.getLhsAxes(), Op.getRhsAxes(), Op.getAxes());
  MatrixSizes Size = R.sizes(false);
  if (Size.B != 1 || Size.K == 1)
    return {};
  SetAttr Rows = SetAttr::range(B.getContext(), Size.M);
  Value Input = R.merge(B, Op.getLhs(), Op.getLhsAxes(), {R.M, R.B, R.K});
  Value Product = ProductOp::create(
      B, B.rows(Rows, {1, 1, Size.N}), B.regroup(Input, Rows, {1, 1, Size.K}),
      R.merge(B, Op.getRhs(), Op.getRhsAxes(), {R.B, R.K, R.N}), MapAttr(),
      mlir::TypeAttr());
  return R.split(B, B.regroup(Product, {}, {Size.M, Size.N}), {R.M, R.B, R.N},
                 Op.getAxes());
}

void gnn::prepareWeightsFirst(ProgramOp Program) {
  ValueSet Late = dependentsOf(Program, [](Operation *Op) {
    return llvm::any_of(Op->getResults(),
                        [](Value V) { return setOf(V) && !isRange(setOf(V)); });
  });
  for (ProductOp Product : llvm::to_vector(Program.getOps<ProductOp>()))
    if (Value Weight = Product.getWeight(); !Late.contains(Weight))
      Weight.getDefiningOp()->moveBefore(&Program.getBody()->front());
  restoreOrder(Program);
}
