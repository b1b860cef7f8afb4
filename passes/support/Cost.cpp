#include "passes/support/Cost.h"

#include "passes/support/Products.h"

#include "llvm/Support/NativeFormatting.h"

#include <cmath>

using namespace gnnc;
using namespace gnnc::gnn;

Cost gnn::costOf(Operation *Op) {
  if (Op->getNumResults() == 0)
    return {};
  Value Result = Op->getResult(0);
  if (auto Product = llvm::dyn_cast<ContractionOpInterface>(Op))
    return {.Rows = setOf(is<trait::SumsRows>(Op) ? Op->getOperand(0) : Result),
            .MultiplyAdds = Product.getMultiplications()};
  if (llvm::isa<ReductionOpInterface>(Op))
    return {.Rows = setOf(Op->getOperand(0)),
            .Steps = widthOf(Op->getOperands().back())};
  if (llvm::isa<GatherOp, DrawnOpInterface>(Op))
    return {.Rows = setOf(Result), .Fetches = widthOf(Result)};
  bool Computes = is<trait::Computed>(Op) && !is<trait::CopiesElements>(Op);
  return {.Rows = setOf(Result), .Steps = Computes ? widthOf(Result) : 0};
}

double gnn::assumedRows(SetAttr Set) {
  constexpr double Nodes = 1 << 14, NodesInAGraph = 32;
  if (!Set)
    return 1;
  if (SetAttr Whole = Set.getWhole())
    return assumedRows(Whole);
  if (isRange(Set))
    return static_cast<double>(Set.getSize());
  if (Set.getKind() == SetKind::Graphs)
    return Nodes / NodesInAGraph;
  if (Set.getKind() == SetKind::AsNodes || Set.getKind() == SetKind::Kept)
    return assumedRows(llvm::cast<SetAttr>(Set.getParts()[0]));
  if (Set.getKind() == SetKind::Turns)
    return assumedRows(Set.getDestinationSet()) * AssumedDegree;
  if (Set.getKind() == SetKind::Shuffled)
    return assumedRows(Set.getDestinationSet());
  if (arePairs(Set))
    return assumedRows(Set.getDestinationSet()) * NodesInAGraph;
  bool OneForEach =
      Set.getKind() == SetKind::Nodes || Set.getKind() == SetKind::Members;
  return OneForEach ? Nodes : Nodes * AssumedDegree;
}

// Neighbouring rows share what a sorted map leads to.
double gnn::fetchPrice(MapAttr Map) {
  return Map.isSorted() ? price::Step : price::Fetch;
}

double gnn::priceOf(Operation *Op) {
  Cost Row = costOf(Op);
  auto Apply = llvm::dyn_cast<ApplyOp>(Op);
  bool IsSlow =
      Apply && (Apply.getFn() == Fn::ExpDiff ||
                recordOf(Apply.getFn()).is(FunctionRecord::Elementary));
  double MultiplyAdd = !isTiled(Op)     ? price::Step
                       : skipsZeros(Op) ? 1 / AssumedDegree
                                        : 1;
  MapAttr Map = mapOf(Op);
  return Row.MultiplyAdds * MultiplyAdd +
         Row.Steps * (IsSlow ? price::Elementary : price::Step) +
         Row.Fetches * (Map ? fetchPrice(Map) : price::Fetch);
}

std::string gnn::choicePrefix(Role Goal, Mode Rows) {
  return (stringifyRole(Goal) + " " + stringifyMode(Rows) + ": ").str();
}

void gnn::noteChoice(Operation *Op, const llvm::Twine &Text) {
  auto Program = Op->getParentOfType<ProgramOp>();
  mlir::emitRemark(Op->getLoc(),
                   choicePrefix(Program.getRole(), Program.getMode()) + Text);
}

std::string gnn::formatPrice(double Price) {
  double Unit = std::pow(10, std::floor(std::log10(std::max(Price, 10.0))) - 1);
  std::string Text;
  llvm::raw_string_ostream Out(Text);
  llvm::write_integer(Out, std::llround(std::round(Price / Unit) * Unit), 0,
                      llvm::IntegerStyle::Number);
  return Text;
}
