// Cuts a joint function in two. The kernels that its outputs need stay, as
// `forward`, and the others become `backward`. Fusion has already chosen what
// to compute again, so the saved values are just those that cross the cut.
// Nothing on a built set is saved, since its size is not known beforehand:
// `backward` builds the set and computes those values again.

#include "dialect/Builder.h"
#include "passes/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

using namespace gnnc;
using namespace gnnc::gnn;

namespace {

class BackwardSplitter {
public:
  explicit BackwardSplitter(FunctionOp Joint) : Forward(Joint), B(Joint) {}

  void run() {
    for (auto [Result, V] : Forward.getReturned()) {
      bool IsGradient = Result.getKind() == ResultKind::InputGradient;
      (IsGradient ? Gradients : Kept).emplace_back(Result, V);
    }
    for (Value V : llvm::make_second_range(Kept))
      Early.insert(V.getDefiningOp());
    for (KernelOp Kernel : Forward.getOps<KernelOp>())
      if (builds(Kernel))
        Early.insert(Kernel);
    for (size_t I = 0; I < Early.size(); ++I)
      for (Value Operand : Early[I]->getOperands())
        if (Operation *Op = Operand.getDefiningOp())
          Early.insert(Op);
    if (!Gradients.empty())
      makeBackward();
    trimForward();
  }

private:
  static bool builds(KernelOp Kernel) {
    return !Kernel.getBody()->getOps<BuildOp>().empty();
  }

  // A saved value lasts through all later layers. So neither is an edge value
  // saved whose kernel needs no other.
  static bool isComputedAgain(Value V, KernelOp Maker) {
    return (setOf(V) && setOf(V).getBuilt()) ||
           (isOnEdges(V) && llvm::none_of(Maker.getInputs(), [](Value Input) {
              auto Before = storageOf(Input).getDefiningOp<KernelOp>();
              return Before && isOnEdges(Input);
            }));
  }

  void makeBackward() {
    B.setInsertionPointAfter(Forward);
    Backward = B.function(Role::Backward, Forward.getMode(),
                          Forward.getSeedsAttr(), Forward.getTitleAttr());
    auto Kernels = llvm::to_vector(Forward.getOps<KernelOp>());
    llvm::SetVector<Operation *> Needed;
    for (KernelOp Kernel : llvm::reverse(Kernels)) {
      if (Early.contains(Kernel) && !builds(Kernel) && !Needed.contains(Kernel))
        continue;
      Needed.insert(Kernel);
      for (Value Operand : Kernel.getInputs())
        if (auto Maker = storageOf(Operand).getDefiningOp<KernelOp>();
            Maker && isComputedAgain(Operand, Maker))
          Needed.insert(Maker);
    }
    for (KernelOp Kernel : Kernels)
      if (Needed.contains(Kernel))
        copy(Kernel);
    for (auto &[Result, V] : Gradients)
      V = inBackward(V);
    Backward.setReturned(Gradients);
  }

  void copy(Operation *Op) {
    for (Value Operand : Op->getOperands())
      inBackward(Operand);
    B.clone(*Op, Copies);
  }

  Value inBackward(Value V) {
    if (Value Known = Copies.lookupOrNull(V))
      return Known;
    if (auto Given = llvm::dyn_cast<mlir::BlockArgument>(V))
      addArgument(V, Forward.describe(Given));
    else if (V.getDefiningOp<KernelOp>())
      save(V);
    else
      copy(V.getDefiningOp());
    return Copies.lookup(V);
  }

  void addArgument(Value V, ArgumentAttr What) {
    Copies.map(V, Backward.addArgument(What, V.getType(), V.getLoc()));
  }

  void save(Value V) {
    std::string Name = std::to_string(SavedCount++);
    mlir::Location Loc = yielded(llvm::cast<mlir::OpResult>(V)).getLoc();
    Kept.emplace_back(ResultAttr::get(B.getContext(), ResultKind::Saved, Name,
                                      V.getType(), Loc),
                      V);
    addArgument(V,
                ArgumentAttr::get(B.getContext(), ArgumentKind::Saved, Name));
  }

  void trimForward() {
    Forward.setRole(Role::Forward);
    Forward.setReturned(Kept);
    mlir::Block *Body = Forward.getBody();
    for (Operation &Op : llvm::make_early_inc_range(llvm::reverse(*Body)))
      if (&Op != Body->getTerminator() && !Early.contains(&Op))
        Op.erase();
    llvm::SmallVector<mlir::Attribute> Used;
    for (mlir::BlockArgument V : Body->getArguments())
      if (!V.use_empty())
        Used.push_back(Forward.describe(V));
    Body->eraseArguments([](mlir::BlockArgument V) { return V.use_empty(); });
    Forward.setInputsAttr(B.getArrayAttr(Used));
  }

  FunctionOp Forward, Backward;
  Builder B;
  /// The results of each half.
  llvm::SmallVector<std::pair<ResultAttr, Value>> Kept, Gradients;
  /// The ops that `Forward` keeps.
  llvm::SetVector<Operation *> Early;
  mlir::IRMapping Copies;
  int SavedCount = 0;
};

} // namespace

void gnn::splitBackward(FunctionOp Function) {
  if (Function.getRole() == Role::Joint)
    BackwardSplitter(Function).run();
}
