// An edge value is normally computed again in every walk that needs it. When
// layers pass edge values on, that would repeat all earlier layers in each
// later one, so a costly value is stored where a later layer branches off.

#include "passes/Passes.h"
#include "passes/support/Cost.h"
#include "passes/support/Rewriting.h"

#include <limits>

using namespace gnnc;
using namespace gnnc::gnn;
using llvm::dyn_cast;

namespace {

/// How many edges a value's information has crossed.
struct Depth {
  int Hops = 0;
  /// The map of its latest reduction. Going back along it, as a softmax does,
  /// stays within the layer.
  MapAttr ReducedBy;
};

} // namespace

static llvm::DenseMap<Operation *, Depth> findDepths(ProgramOp Program) {
  llvm::DenseMap<Operation *, Depth> Depths;
  for (Operation &Op : *Program.getBody()) {
    Depth Own;
    for (Value Operand : Op.getOperands()) {
      Depth In = Depths.lookup(Operand.getDefiningOp());
      if (In.Hops > Own.Hops || (In.Hops == Own.Hops && In.ReducedBy))
        Own = In;
    }
    if (auto Gather = dyn_cast<GatherOp>(Op)) {
      Own.Hops += Own.ReducedBy && Own.ReducedBy != Gather.getMap();
      Own.ReducedBy = {};
    } else if (auto Reduce = dyn_cast<ReduceOp>(Op)) {
      Own.ReducedBy = Reduce.getMap();
    }
    Depths[&Op] = Own;
  }
  return Depths;
}

/// For each op, the first layer whose walk needs it.
static llvm::DenseMap<Operation *, int> findFirstNeeds(ProgramOp Program) {
  auto Depths = findDepths(Program);
  llvm::DenseMap<Operation *, int> First;
  for (Operation &Op : llvm::reverse(*Program.getBody())) {
    int Layer = Depths.lookup(&Op).Hops;
    if (Op.getNumResults() && isOnEdges(Op.getResult(0))) {
      Layer = std::numeric_limits<int>::max();
      for (Operation *User : Op.getUsers())
        Layer = std::min(Layer, First.lookup(User));
    }
    First[&Op] = Layer;
  }
  return First;
}

void gnn::carryEdgeValues(ProgramOp Program) {
  constexpr double WorthStoring = price::Write + price::Read;
  auto FirstNeed = findFirstNeeds(Program);
  llvm::DenseMap<Value, double> ToRepeat;
  for (Operation &Op : llvm::make_early_inc_range(*Program.getBody())) {
    if (Op.getNumResults() != 1 || !isOnEdges(Op.getResult(0)))
      continue;
    Value V = Op.getResult(0);
    double Own = priceOf(&Op) / widthOf(V);
    for (Value Operand : Op.getOperands())
      Own += ToRepeat.lookup(Operand) * widthOf(Operand) / widthOf(V);
    bool Branches = llvm::any_of(Op.getUsers(), [&](Operation *User) {
      return FirstNeed.lookup(User) > FirstNeed.lookup(&Op);
    });
    if (!Branches || Own < WorthStoring) {
      ToRepeat[V] = Own;
      continue;
    }
    Builder B(&Op);
    B.setInsertionPointAfter(&Op);
    auto Store = StoreOp::create(B, V.getType(), V,
                                 "it is carried to a later layer", MapAttr());
    V.replaceAllUsesExcept(Store, Store);
    ToRepeat[Store] = price::Read;
  }
}
