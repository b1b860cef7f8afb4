// Adds copies of the whole-graph programs that visit only the nonzero numbers
// of wide features. The runtime takes them if the data is sparse enough.
//
// Those numbers are an edge set from columns to nodes, so `x @ W` is an
// ordinary sum of messages, and needs no kernel or derivative of its own.

#include "passes/Passes.h"
#include "passes/support/Chains.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;

namespace {

/// A row that is zero wherever a field is.
struct SparseRow {
  Value Nonzeros;
  /// On the nodes: NaN where a zero was scaled to that, and else 0. May be
  /// null.
  Value Blank;
};

class Sparsifier {
public:
  bool Multiplies = false;

  Value rewrite(Builder &B, Operation *Op) {
    if (auto Field = llvm::dyn_cast<FieldOp>(Op))
      visit(B, Field);
    if (auto Apply = llvm::dyn_cast<ApplyOp>(Op))
      visit(B, Apply);
    if (auto Contract = llvm::dyn_cast<ContractOp>(Op))
      return multiply(B, Contract);
    auto Fold = llvm::dyn_cast<FoldOp>(Op);
    if (!Fold || Fold.getKind() != Reducer::Sum ||
        !Rows.contains(Fold.getInput()))
      return {};
    SparseRow Row = Rows.at(Fold.getInput());
    return sumOverRow(B, Row, Row.Nonzeros);
  }

private:
  static MapAttr toNode(const SparseRow &Row) {
    return MapAttr::of(MapKind::Destination, setOf(Row.Nonzeros));
  }

  static Value sumOverRow(Builder &B, const SparseRow &Row, Value Terms) {
    Value Sum = B.reduce(Reducer::Sum, Terms, toNode(Row));
    return Row.Blank ? B.add(Sum, B.apply(Fn::StopGradient, Row.Blank)) : Sum;
  }

  void visit(Builder &B, FieldOp Op) {
    // A narrower product costs too little to be worth compiling twice.
    constexpr int64_t LeastWidth = 256;
    if (setOf(Op).getKind() == SetKind::Nodes && shapeOf(Op).size() == 1 &&
        widthOf(Op) >= LeastWidth)
      Rows[Op] = {B.field(
          Op.getName(), SetAttr::nonzeros(Op.getName(), setOf(Op), widthOf(Op)),
          {1})};
  }

  void visit(Builder &B, ApplyOp Op) {
    Fn Function = Op.getFn();
    unsigned Side = Function == Fn::Mul && !Rows.contains(Op.getOperand(0));
    auto Found = Rows.find(Op.getOperand(Side));
    if (Found == Rows.end() || shapeOf(Op).size() != 1)
      return;
    SparseRow Row = Found->second;
    if (recordOf(Function).is(FunctionRecord::KeepsZero)) {
      Rows[Op] = {B.apply(Function, Row.Nonzeros), Row.Blank};
      return;
    }
    if (Function != Fn::Mul && Function != Fn::Div)
      return;
    Value Other = Op.getOperand(1 - Side);
    if (auto Mask = Other.getDefiningOp<MaskOp>();
        Mask && Function == Fn::Mul && Mask.getType() == Op.getType()) {
      Value Kept = MaskOp::create(B, Row.Nonzeros.getType(), Mask.getRateAttr(),
                                  Mask.getStreamAttr());
      Rows[Op] = {
          StoreOp::create(B, Kept.getType(), B.mul(Row.Nonzeros, Kept),
                          "it is one number, and spares another walk its mask",
                          toNode(Row)),
          Row.Blank};
    } else if (widthOf(Other) == 1) {
      Value Zero = Row.Blank ? Row.Blank : B.constant(0);
      Rows[Op] = {
          B.apply(Function, {Row.Nonzeros, B.gather(Other, toNode(Row))}),
          B.apply(Function, {Zero, Other})};
    }
  }

  Value multiply(Builder &B, ContractOp Op) {
    auto Linear = LinearMap::withSharedWeight(Op);
    if (!Linear || !Rows.contains(Linear->Input) ||
        llvm::is_contained(Linear->Axes, Linear->InputAxes[0]))
      return {};
    SparseRow Row = Rows.at(Linear->Input);
    Value Weights = B.lookup(Linear->weightByInput(B),
                             MapAttr::of(MapKind::Source, setOf(Row.Nonzeros)));
    Multiplies = true;
    return B.reshape(sumOverRow(B, Row, B.mul(Weights, Row.Nonzeros)),
                     shapeOf(Op));
  }

  llvm::DenseMap<Value, SparseRow> Rows;
};

} // namespace

void gnn::addSparsePrograms(ProgramOp Program) {
  if (Program.getMode() != Mode::Whole ||
      (Program.getRole() != Role::Train && Program.getRole() != Role::Evaluate))
    return;
  Builder After(Program);
  After.setInsertionPointAfter(Program);
  auto Copy = llvm::cast<ProgramOp>(After.clone(*Program));
  Copy.setMode(Mode::Sparse);
  Sparsifier Sparse;
  rewriteEach(Copy,
              [&](Builder &B, Operation *Op) { return Sparse.rewrite(B, Op); });
  if (!Sparse.Multiplies)
    Copy.erase();
}
