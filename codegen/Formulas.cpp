#include "codegen/Formulas.h"

#include "codegen/Places.h"
#include "codegen/kernel/Indexing.h"
#include "dialect/Visit.h"
#include "runtime/abi/Formula.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;
using plan::NodeKind;

static std::string combinerOf(Reducer Kind) {
  return std::string(recordOf(recordOf(Kind).Combine).Name);
}

namespace {

class FormulaWriter {
public:
  explicit FormulaWriter(PlanTables &Tables) : Tables(Tables) {}

  std::string run(KernelOp Kernel,
                  llvm::function_ref<BufferId(Value)> BufferOf) {
    for (auto [Inner, Outer] :
         llvm::zip(Kernel.getBody()->getArguments(), Kernel.getInputs()))
      Nodes[Inner] = add(
          Inner, {.Kind = NodeKind::Input, .Source = BufferOf(Outer).Number});
    for (Operation &Op : Kernel.getBody()->without_terminator()) {
      Place = placeWithCall(Op.getLoc());
      IsGradient = isOfGradient(Op.getLoc());
      int Node = write(&Op);
      Nodes[Op.getResult(0)] = Node;
    }
    // The winners of an extremum have no node.
    for (mlir::OpResult Result : Kernel.getResults())
      if (Nodes.contains(yielded(Result)))
        Out.Results.emplace_back(BufferOf(Result), Nodes[yielded(Result)]);
    return plan::encodeFormula(Out);
  }

private:
  int add(SetAttr Set, int64_t Width, plan::Node New) {
    New.Set = Tables.set(Set);
    New.Width = Width;
    if (!New.Function.empty() || !New.Reducer.empty()) {
      New.Place = Place;
      New.IsGradient = IsGradient;
    }
    Out.Nodes.push_back(std::move(New));
    return Out.Nodes.size() - 1;
  }

  int add(Value Like, plan::Node New) {
    return add(setOf(Like), widthOf(Like), std::move(New));
  }

  plan::Operand same(int Node) const {
    return {Node, {{Out.Nodes[Node].Width}, {1}}};
  }
  plan::Operand same(Value V) const { return same(Nodes.at(V)); }

  plan::Operand spread(int Node, Value Like, Value To) const {
    return {Node, Indexing::broadcast(shapeOf(To), shapeOf(Like)).access()};
  }

  int index(MapAttr Map) {
    return add(Map.getFrom(), 1,
               {.Kind = NodeKind::Index, .Source = Tables.map(Map).Number});
  }

  int gather(int Node, MapAttr Map) {
    return add(Map.getFrom(), Out.Nodes[Node].Width,
               {.Kind = NodeKind::Gather,
                .Source = Tables.map(Map).Number,
                .Operands = {same(Node)}});
  }

  int reduce(Value Result, Reducer Kind, Value Input, MapAttr Map) {
    return add(Result, {.Kind = NodeKind::Reduce,
                        .Source = Tables.map(Map).Number,
                        .Reducer = combinerOf(Kind),
                        .Operands = {same(Input)}});
  }

  int write(Operation *Any) {
    Value V = Any->getResult(0);
    return visitOp<trait::InKernel, int>(
        Any,
        [&](OneOf<ReshapeOp, StoreOp> auto Op) {
          return Nodes.at(Op.getInput());
        },
        [&](OneOf<TransposeOp, BroadcastOp, SliceOp> auto Op) {
          return add(V, {.Operands = {{Nodes.at(Op.getInput()),
                                       Indexing::ofView(Op).access()}}});
        },
        [&](OneOf<ReduceOp, ExtremumOp> auto Op) {
          return reduce(V, Op.getKind(), Op.getInput(), Op.getMap());
        },
        [&](ConstantOp Op) {
          return add(
              V, {.Kind = NodeKind::Constant, .Numbers = Op.getValue().vec()});
        },
        [&](IndexOp Op) { return index(Op.getMap()); },
        [&](GatherOp Op) {
          return gather(Nodes.at(Op.getInput()), Op.getMap());
        },
        [&](TotalOp Op) {
          return add(V, {.Kind = NodeKind::Total,
                         .Reducer = combinerOf(Op.getKind()),
                         .Operands = {same(Op.getInput())}});
        },
        [&](OneOf<MaskOp, UniformOp> auto Op) { return writeDraw(Op); },
        [&](OneOf<BuildOp, RankOp> auto) -> int {
          fail("the runtime's own work has no formula");
        },
        [&](OneOf<ApplyOp, ConcatOp, WonOp, FoldOp, ContractOp, ProductOp,
                  OuterSumOp, SoftmaxSumOp> auto Op) { return writeOp(Op); });
  }

  int writeOp(ApplyOp Op) {
    plan::Node New{.Function = std::string(recordOf(Op.getFn()).Name)};
    for (Value Input : Op.getInputs())
      New.Operands.push_back(spread(Nodes.at(Input), Input, Op));
    return add(Op, New);
  }

  int writeOp(ConcatOp Op) {
    plan::Node New{.Kind = NodeKind::Concat,
                   .Terms = elementCount(shapeOf(Op).take_front(Op.getAxis()))};
    for (Value Input : Op.getInputs())
      New.Operands.push_back(same(Input));
    return add(Op, New);
  }

  int writeDraw(DrawnOpInterface Draw) {
    Value Op = Draw->getResult(0);
    plan::Node New{.Kind = NodeKind::Mask,
                   .Source = static_cast<int>(Draw.getStream())};
    if (auto Mask = Op.getDefiningOp<MaskOp>())
      New.Numbers = {Mask.getRate().convertToDouble()};
    SetAttr Set = setOf(Op);
    if (Set && Set.getKind() == SetKind::Nonzeros) {
      int Id = index(MapAttr::of(MapKind::GlobalId, Set.getDestinationSet()));
      New.Operands = {{gather(Id, MapAttr::of(MapKind::Destination, Set))},
                      {index(MapAttr::of(MapKind::Source, Set))}};
    } else if (Set) {
      New.Operands = {{index(MapAttr::of(MapKind::GlobalId, Set))}};
    }
    return add(Op, New);
  }

  int writeOp(WonOp Op) {
    int Winner = gather(Nodes.at(Op.getWinner()), Op.getMap());
    int Row = index(MapAttr::of(MapKind::Identity, setOf(Op)));
    return add(Op, {.Function = "eq", .Operands = {same(Winner), {Row}}});
  }

  int writeOp(FoldOp Op) {
    AroundAxis Axis(shapeOf(Op.getInput()), Op.getAxis());
    plan::Operand Input{
        Nodes.at(Op.getInput()),
        {{widthOf(Op) / Axis.Inner, Axis.Inner}, {Axis.Size * Axis.Inner, 1}},
        {{Axis.Size}, {Axis.Inner}}};
    return add(Op, {.Reducer = combinerOf(Op.getKind()),
                    .Terms = Axis.Size,
                    .Operands = {Input}});
  }

  int writeOp(ContractOp Op) {
    ContractIndexing Index(Op);
    plan::Node New{.Function = "mul", .Reducer = "add", .Terms = Index.Terms};
    for (unsigned Side : {0, 1})
      New.Operands.push_back({Nodes.at(Op->getOperand(Side)),
                              Index.ForResult[Side].access(),
                              Index.ForTerm[Side].access()});
    return add(Op, New);
  }

  /// [M, B, K] x [B, K, N] -> [M, B, N].
  int writeOp(ProductOp Op) {
    std::vector<int64_t> Dims = shapeOf(Op).vec();
    int64_t B = Dims[1], N = Dims[2], K = shapeOf(Op.getInput())[2];
    int Weight = Nodes.at(Op.getWeight());
    if (MapAttr Map = Op.getMapAttr())
      Weight = gather(Weight, Map);
    auto [Across, Down] = Op.getTransposed() ? std::pair(K, int64_t{1})
                                             : std::pair(int64_t{1}, N);
    return add(
        Op, {.Function = "mul",
             .Reducer = "add",
             .Terms = K,
             .Operands = {
                 {Nodes.at(Op.getInput()), {Dims, {B * K, K, 0}}, {{K}, {1}}},
                 {Weight, {Dims, {0, K * N, Across}}, {{K}, {Down}}}}});
  }

  /// [M, B, K] x [M, B, N] -> [B, K, N].
  int writeOp(OuterSumOp Op) {
    std::vector<int64_t> Dims = shapeOf(Op).vec();
    int64_t B = Dims[0], K = Dims[1], N = Dims[2], M = shapeOf(Op.getLhs())[0];
    int Lhs = Op.getStrict()
                  ? Nodes.at(Op.getLhs())
                  : add(Op.getLhs(), {.Function = "finite",
                                      .Operands = {same(Op.getLhs())}});
    return add(
        Op, {.Kind = Op.getMapAttr() ? NodeKind::Reduce : NodeKind::Total,
             .Source = Tables.map(Op.getMapAttr()).Number,
             .Function = "mul",
             .Reducer = "add",
             .Terms = M,
             .Operands = {
                 {Lhs, {Dims, {K, 1, 0}}, {{M}, {B * K}}},
                 {Nodes.at(Op.getRhs()), {Dims, {N, 0, 1}}, {{M}, {B * N}}}}});
  }

  int writeOp(SoftmaxSumOp Op) {
    Value Scores = Op.getScores();
    int Top = reduce(Op.getMax(), Reducer::Max, Scores, Op.getMap());
    int Back = gather(Top, Op.getMap());
    int Weights = add(Scores, {.Function = "exp_diff",
                               .Operands = {same(Scores), same(Back)}});
    for (auto [Term, Sum] : llvm::zip(Op.getValues(), Op.getSums()))
      Nodes[Sum] = add(Sum, {.Kind = NodeKind::Reduce,
                             .Source = Tables.map(Op.getMap()).Number,
                             .Function = "mul",
                             .Reducer = "add",
                             .Operands = {spread(Weights, Scores, Sum),
                                          spread(Nodes.at(Term), Term, Sum)}});
    return Top;
  }

  PlanTables &Tables;
  plan::Formula Out;
  llvm::DenseMap<Value, int> Nodes;
  /// Of the op that is being written.
  std::string Place;
  bool IsGradient = false;
};

} // namespace

std::string codegen::formulaOf(KernelOp Kernel, PlanTables &Tables,
                               llvm::function_ref<BufferId(Value)> BufferOf) {
  // The runtime follows a formula by recursion.
  constexpr size_t MostOps = 5000;
  // It also needs indexes, which a walk over `complete` lacks.
  MapAttr Walk = Kernel.getWalkAttr();
  if (Kernel.getBody()->getOperations().size() > MostOps ||
      (Walk && Walk.isEndOfPairs()))
    return {};
  return FormulaWriter(Tables).run(Kernel, BufferOf);
}
