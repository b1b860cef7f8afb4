// A link's score that is linear in what it reads at one end is, but for a term
// that no candidate changes, a dot product of a query with that node's values.
// All candidates can then be ranked by one matrix product. The query is the
// score's gradient with respect to those values.

#include "passes/Passes.h"
#include "passes/gradient/Vjp.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;
using llvm::dyn_cast;
using llvm::isa;

namespace {

enum Dependence : uint8_t { Independent, Linear, Curved };

class Factoring {
public:
  Factoring(ProgramOp Program, MapAttr End) : End(End) {
    for (Operation &Op : *Program.getBody()) {
      if (Op.getNumResults() == 0)
        continue;
      Ops.push_back(&Op);
      Dependence Kind = classify(&Op);
      Kinds[Op.getResult(0)] = Kind;
    }
  }

  bool appliesTo(Value Score) const { return Kinds.lookup(Score) == Linear; }

  void addResults(Builder &B, Value Score, llvm::StringRef Side) {
    llvm::SmallVector<Value> Reads, Query, Candidates;
    for (Operation *Op : llvm::reverse(Ops))
      if (isa<GatherOp>(Op) && Kinds.lookup(Op->getResult(0)) == Linear)
        Reads.push_back(Op->getResult(0));
    Value Ones = B.broadcast(B.constant(1), setOf(Score), {1});
    auto Slopes = vjp(B, Score, Reads, Ones, [&](mlir::OpOperand &Use) {
      return Kinds.lookup(Use.get()) == Linear;
    });
    // To the user these are part of the score, and no gradient.
    for (Operation &Op : llvm::make_range(Ones.getDefiningOp()->getIterator(),
                                          B.getInsertionPoint()))
      Op.setLoc(B.getLoc());
    for (auto [Read, Slope] : llvm::zip(Reads, Slopes)) {
      if (!Slope)
        continue;
      Query.push_back(B.reshape(Slope, {widthOf(Slope)}));
      Candidates.push_back(B.reshape(onNodes(B, Read.getDefiningOp<GatherOp>()),
                                     {widthOf(Slope)}));
    }
    ResultOp::create(B, ResultKind::Output, (Side + ".query").str(),
                     B.concat(Query, 0));
    ResultOp::create(B, ResultKind::Output, (Side + ".candidates").str(),
                     B.concat(Candidates, 0));
  }

private:
  bool startsAtEnd(MapAttr Map) const {
    return Map == End ||
           (Map.getKind() == MapKind::Compose && Map.getParts()[0] == End);
  }

  /// Whether a map of a sample reaches the end by way of the whole set.
  bool passesEnd(MapAttr Map) const {
    return Map.getKind() == MapKind::Compose
               ? llvm::any_of(Map.getParts(),
                              [&](mlir::Attribute Part) {
                                return passesEnd(llvm::cast<MapAttr>(Part));
                              })
               : Map.getKind() == End.getKind() && Map.getFrom().getScored() &&
                     Map.getFrom() != End.getFrom();
  }

  Value onNodes(Builder &B, GatherOp Gather) const {
    if (Gather.getMap() == End)
      return Gather.getInput();
    return B.gather(Gather.getInput(),
                    llvm::cast<MapAttr>(Gather.getMap().getParts()[1]));
  }

  static Dependence ofFunction(Fn Function, llvm::ArrayRef<Dependence> In) {
    Dependence Most = *llvm::max_element(In);
    bool Keeps =
        Function == Fn::Add || Function == Fn::Sub || Function == Fn::Neg ||
        (Function == Fn::Mul && !(In[0] && In[1])) ||
        (Function == Fn::Div && !In[1]) || (Function == Fn::Where && !In[0]);
    return Keeps || !Most ? Most : Curved;
  }

  Dependence classify(Operation *Op) const {
    if (auto Field = dyn_cast<FieldOp>(Op);
        Field && (End.getKind() == MapKind::Source ? Field.getReadsSrc()
                                                   : Field.getReadsDst()))
      return Curved;
    if (auto Map = mapOf(Op)) {
      if (!is<trait::View>(Op) || !startsAtEnd(Map))
        return passesEnd(Map) ? Curved : Independent;
      return isa<GatherOp>(Op) ? Linear : Curved;
    }
    auto In = llvm::map_to_vector(Op->getOperands(),
                                  [&](Value V) { return Kinds.lookup(V); });
    if (llvm::count(In, Independent) == std::ssize(In))
      return Independent;
    if (auto Apply = dyn_cast<ApplyOp>(Op))
      return ofFunction(Apply.getFn(), In);
    if (isa<ContractOp>(Op))
      return ofFunction(Fn::Mul, In);
    auto Fold = dyn_cast<FoldOp>(Op);
    return !is<trait::RowWise>(Op) || (Fold && Fold.getKind() != Reducer::Sum)
               ? Curved
               : *llvm::max_element(In);
  }

  MapAttr End;
  llvm::SmallVector<Operation *> Ops;
  llvm::DenseMap<Value, Dependence> Kinds;
};

} // namespace

/// Gives that width.
static int64_t padToOneWidth(ProgramOp Factors) {
  int64_t Width = 0;
  for (ResultOp Result : Factors.getOps<ResultOp>())
    Width = std::max(Width, widthOf(Result.getValue()));
  for (ResultOp Result : Factors.getOps<ResultOp>()) {
    Builder B(Result);
    if (Value V = Result.getValue(); widthOf(V) < Width)
      Result.getValueMutable().assign(B.concat(
          {V, B.broadcast(B.constant(0), setOf(V), {Width - widthOf(V)})}, 0));
  }
  return Width;
}

static void addProducts(ProgramOp Factors, int64_t Width) {
  // Enough to fill a register block, and few enough for millions of candidates.
  constexpr int64_t Queries = 64;
  SetAttr Nodes =
      setOf((*std::next(Factors.getOps<ResultOp>().begin())).getValue());
  Builder B(Factors);
  auto Program = llvm::cast<ProgramOp>(B.cloneWithoutRegions(*Factors));
  Program.setRole(Role::Products);
  B.createBlock(&Program.getRegion());
  Value Candidates = B.field(
      "candidates", Nodes.getWhole() ? Nodes.getWhole() : Nodes, {Width});
  ResultOp::create(
      B, ResultKind::Output, "products",
      B.matmul(Candidates, B.param("queries", {}, {Width, Queries})));
}

void gnn::factorScores(ProgramOp Original) {
  if (Original.getRole() != Role::Score)
    return;
  Builder B(Original);
  auto Program = llvm::cast<ProgramOp>(B.clone(*Original));
  Program.setRole(Role::Factors);
  ResultOp Result = *Program.getOps<ResultOp>().begin();
  Value Score = Result.getValue();
  Factoring BySource(Program, MapAttr::of(MapKind::Source, setOf(Score)));
  Factoring ByDestination(Program,
                          MapAttr::of(MapKind::Destination, setOf(Score)));
  B.setInsertionPoint(Result);
  B.setLoc(Result.getLoc());
  if (BySource.appliesTo(Score))
    BySource.addResults(B, Score, "src");
  if (ByDestination.appliesTo(Score))
    ByDestination.addResults(B, Score, "dst");
  Result.erase();
  cleanUp(Program);
  if (!hasResult(Program, ResultKind::Output))
    return Program.erase();
  addProducts(Program, padToOneWidth(Program));
}
