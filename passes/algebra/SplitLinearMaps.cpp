// Distributes a product over the parts of its operand, where that leaves
// products that hoisting can take to the nodes, or that are look-ups:
//
//   concat(a, b) @ W = a @ W1 + b @ W2
//   (a - b) @ W      = a @ W - b @ W
//   (s * a) @ W      = s * (a @ W), for one number s

#include "passes/Passes.h"
#include "passes/support/Chains.h"
#include "passes/support/Cost.h"
#include "passes/support/OneHots.h"
#include "passes/support/Rewriting.h"
#include "passes/support/Sources.h"

using namespace gnnc;
using namespace gnnc::gnn;

namespace {

class Splitter {
public:
  Splitter(Builder &B, Sources &Source, ContractOp Product, LinearMap Map)
      : B(B), Source(Source), Whole(std::move(Map)),
        Fan(static_cast<double>(Product.getMultiplications()) /
            widthOf(Whole.Input)),
        ResultWidth(widthOf(Product)) {}

  Value run() {
    if (!choose(Whole.Input, 0).Splits)
      return {};
    return emit(Whole.Input, Whole);
  }

private:
  static constexpr unsigned DeepestSplit = 8;

  struct Choice {
    /// Multiplications for each edge.
    double Cost;
    bool Splits = false;
  };

  /// The operands over which the product with `V` distributes.
  llvm::SmallVector<Value> partsOf(Value V) const {
    if (auto Concat = V.getDefiningOp<ConcatOp>()) {
      int64_t Label = Whole.InputAxes[Concat.getAxis()];
      if (!llvm::is_contained(Whole.Axes, Label))
        return Concat.getInputs();
    }
    auto Apply = V.getDefiningOp<ApplyOp>();
    if (!Apply)
      return {};
    auto IsWhole = [&](Value Part) { return shapeOf(Part) == shapeOf(V); };
    Fn Function = Apply.getFn();
    if ((Function == Fn::Add || Function == Fn::Sub) &&
        llvm::all_of(Apply.getInputs(), IsWhole))
      return Apply.getInputs();
    for (unsigned Side : {0, 1})
      if ((Function == Fn::Mul || (Function == Fn::Div && Side == 0)) &&
          IsWhole(Apply.getOperand(Side)) &&
          shapeOf(Apply.getOperand(1 - Side)).equals(1) && widthOf(V) > 1)
        return {Apply.getOperand(Side)};
    return {};
  }

  Choice choose(Value V, unsigned Depth) {
    if (auto Found = Choices.find(V); Found != Choices.end())
      return Found->second;
    Choice Best{Fan * widthOf(V)};
    if (!setOf(V)) {
      Best.Cost = 0;
    } else if (isWideOneHot(V)) {
      Best.Cost = price::Fetch * ResultWidth;
    } else if (isOnEdges(V) && Source.of(V)) {
      Best.Cost = Best.Cost / AssumedDegree + price::Step * ResultWidth;
    } else if (auto Parts = partsOf(V);
               !Parts.empty() && Depth < DeepestSplit) {
      double Cost = ResultWidth;
      for (Value Part : Parts)
        Cost += choose(Part, Depth + 1).Cost;
      if (Cost < Best.Cost)
        Best = {Cost, true};
    }
    return Choices.try_emplace(V, Best).first->second;
  }

  Value emit(Value V, const LinearMap &Map) {
    if (!Choices.find(V)->second.Splits)
      return Map(B, V);
    if (auto Concat = V.getDefiningOp<ConcatOp>())
      return emitConcat(Concat, Map);
    auto Apply = V.getDefiningOp<ApplyOp>();
    auto Parts = partsOf(V);
    return B.apply(Apply.getFn(),
                   llvm::map_to_vector(Apply.getInputs(), [&](Value Operand) {
                     return llvm::is_contained(Parts, Operand)
                                ? emit(Operand, Map)
                                : Operand;
                   }));
  }

  Value emitConcat(ConcatOp Concat, const LinearMap &Map) {
    int64_t Label = Map.InputAxes[Concat.getAxis()];
    int64_t Axis = llvm::find(Map.WeightAxes, Label) - Map.WeightAxes.begin();
    int64_t Start = 0;
    Value Sum;
    for (Value Part : Concat.getInputs()) {
      int64_t End = Start + shapeOf(Part)[Concat.getAxis()];
      LinearMap Piece = Map;
      Piece.Weight = B.slice(Map.Weight, Axis, std::exchange(Start, End), End);
      Value Term = emit(Part, Piece);
      Sum = Sum ? B.add(Sum, Term) : Term;
    }
    return Sum;
  }

  Builder &B;
  Sources &Source;
  LinearMap Whole;
  /// Multiplications for each element of the operand.
  double Fan;
  double ResultWidth;
  llvm::DenseMap<Value, Choice> Choices;
};

} // namespace

void gnn::splitLinearMaps(ProgramOp Program) {
  Sources Source;
  rewriteEach(Program, [&](Builder &B, Operation *Op) -> Value {
    if (Op->getNumResults() != 1)
      return {};
    Value Result = Op->getResult(0);
    Source.of(Result);
    auto Map = LinearMap::withSharedWeight(Result);
    if (!Map)
      return {};
    Value Split = Splitter(B, Source, llvm::cast<ContractOp>(Op), *Map).run();
    return Split ? B.broadcast(Split, setOf(Result), shapeOf(Result)) : Value();
  });
}
