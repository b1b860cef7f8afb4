#include "passes/Pipeline.h"

#include "passes/Passes.h"

#include "mlir/IR/Verifier.h"

using namespace gnnc;
using namespace gnnc::gnn;

template <typename OpType, void (*Pass)(OpType)>
static void onEach(mlir::ModuleOp Module) {
  for (OpType Op : llvm::to_vector(Module.getOps<OpType>()))
    Pass(Op);
}

template <void (*Pass)(ProgramOp)>
static constexpr PassInfo required(llvm::StringLiteral Name,
                                   llvm::StringLiteral Summary) {
  return {Name, Summary, false, onEach<ProgramOp, Pass>};
}

template <void (*Pass)(ProgramOp)>
static constexpr PassInfo optional(llvm::StringLiteral Name,
                                   llvm::StringLiteral Summary) {
  return {Name, Summary, true, onEach<ProgramOp, Pass>};
}

static constexpr PassInfo AssignHops = {
    "assign-hops", "Add a copy of the model for sampled batches", false,
    onEach<ModelOp, assignHops>};
static constexpr PassInfo FormPrograms = {
    "form-programs", "Make the training, evaluation and prediction programs",
    false, onEach<ModelOp, formPrograms>};
static constexpr PassInfo Stabilize = required<stabilize>(
    "stabilize", "Take logarithms of exponentials without making those");
static constexpr PassInfo ExpandSoftmax = required<expandSoftmax>(
    "expand-softmax", "Write edge softmax as a maximum and a sum");
static constexpr PassInfo Simplify =
    required<simplify>("simplify", "Bring ops to one spelling");
static constexpr PassInfo Hoist = optional<hoistNodeWork>(
    "hoist-node-work", "Run what depends on one end of an edge on the nodes");
static constexpr PassInfo Split = optional<splitLinearMaps>(
    "split-linear-maps", "Distribute edge products over sums and concats");
static constexpr PassInfo FactorScores = optional<factorScores>(
    "factor-scores", "Rank links by a matrix product where the score allows");
static constexpr PassInfo InPlace = required<readFeaturesInPlace>(
    "read-features-in-place", "Read features where they are, through an index");
static constexpr PassInfo Sink = optional<sinkLinearMaps>(
    "sink-linear-maps", "Move products and common factors out of sums");
static constexpr PassInfo GroupRelations = optional<groupRelations>(
    "group-relations", "Multiply once for each node and relation");
static constexpr PassInfo OrderByCost = optional<orderByCost>(
    "order-by-cost", "Multiply on the cheaper side of an aggregation");
static constexpr PassInfo OrderContractions = optional<orderContractions>(
    "order-contractions", "Take a chain of products in its cheapest order");
static constexpr PassInfo Sparse = optional<addSparsePrograms>(
    "sparse-features", "Add programs that skip the zeros of wide features");
static constexpr PassInfo ExpandGradients = required<expandGradients>(
    "expand-gradients",
    "Write out the gradients that the model uses as values");
static constexpr PassInfo Carry = optional<carryEdgeValues>(
    "carry-edge-values", "Store costly edge values that later layers read");
static constexpr PassInfo StoreEdges = optional<storeEdgeValues>(
    "store-edge-values", "Store edge values that cost more to compute again");
static constexpr PassInfo Differentiate =
    required<differentiate>("differentiate", "Add the backward pass");
static constexpr PassInfo DropMarks = required<dropGradientMarks>(
    "drop-gradient-marks", "Remove what only steers gradients");
static constexpr PassInfo TileProducts = optional<tileEdgeProducts>(
    "tile-edge-products", "Multiply a tile of edges at a time");
static constexpr PassInfo SelectProducts = required<selectProducts>(
    "select-products", "Choose between dense and in-register products");
static constexpr PassInfo FuseProducts = optional<fuseProducts>(
    "fuse-products", "Do products in the kernels of their neighbours");
static constexpr PassInfo FuseSoftmax = optional<fuseSoftmax>(
    "fuse-softmax", "Take a softmax and its weighted sums in one walk");
static constexpr PassInfo WeightsInPlace = optional<readWeightsInPlace>(
    "read-weights-in-place", "Let a GPU's products transpose their weights");
static constexpr PassInfo SaveScalars = optional<saveEdgeScalars>(
    "save-edge-scalars", "Store a few numbers an edge to spare a wide gather");
static constexpr PassInfo MarkInvariants = optional<markInvariants>(
    "mark-invariants", "Compute once what only the data decides");
static constexpr PassInfo FuseKernels =
    required<fuseKernels>("fuse-kernels", "Group ops into kernels");

llvm::ArrayRef<const PassInfo *> gnn::pipeline() {
  static constexpr const PassInfo *Order[] = {
      // Each reducer and count must still stand where the user wrote it.
      &AssignHops,
      &FormPrograms,
      // It knows a formula only as the frontend wrote it.
      &Stabilize,
      // Expanded, a softmax's divisor is a factor that can leave a sum.
      &ExpandSoftmax,
      &Simplify,
      // Hoisting shows which parts of a product's operand belong to one end,
      // and then takes the pieces that splitting makes.
      &Hoist,
      &Split,
      &Hoist,
      &Simplify,
      // All that depends on one end of a link is now a plain gather.
      &FactorScores,
      // Sinking leaves a per-relation product directly under its sum, and the
      // other products next to the aggregations that they may cross.
      &Sink,
      &GroupRelations,
      &OrderByCost,
      &Simplify,
      // It weighs each chain against the best that the rules above have found.
      &OrderContractions,
      &Simplify,
      // The products that read features are final.
      &Sparse,
      // The derivative of the rewritten model needs no algebra of its own.
      &ExpandGradients,
      // The gradient of a carried value is carried too.
      &Carry,
      &Differentiate,
      &DropMarks,
      &Simplify,
      // The rest choose for one target, and for both directions together.
      &TileProducts,
      &SelectProducts,
      &FuseProducts,
      &FuseSoftmax,
      &InPlace,
      // What follows decides what is in memory, so the ops must be final.
      &StoreEdges,
      &SaveScalars,
      // It must know which products are in walks.
      &WeightsInPlace,
      &MarkInvariants,
      &FuseKernels,
  };
  return Order;
}

llvm::ArrayRef<const PassInfo *> gnn::sharedPasses() {
  return pipeline().take_until(
      [](const PassInfo *Pass) { return Pass == &TileProducts; });
}

llvm::ArrayRef<const PassInfo *> gnn::targetPasses() {
  return pipeline().drop_front(sharedPasses().size());
}

mlir::LogicalResult gnn::runPasses(mlir::ModuleOp Module,
                                   llvm::ArrayRef<const PassInfo *> Passes,
                                   llvm::ArrayRef<std::string> Disabled) {
  for (const PassInfo *Pass : Passes) {
    if (llvm::is_contained(Disabled, Pass->Name))
      continue;
    Pass->Run(Module);
    if (mlir::failed(mlir::verify(Module)))
      return Module.emitError("invalid IR after ") << Pass->Name;
  }
  return mlir::success();
}

void gnn::finishFunctions(mlir::ModuleOp Module, mlir::Type Storage) {
  for (FunctionOp Function : Module.getOps<FunctionOp>())
    if (!Storage.isF32() && Function.getRole() != Role::Products)
      assignPrecision(Function, Storage, Module->hasAttr(ForCudaAttr));
  // Both halves then agree on the type of each value.
  onEach<FunctionOp, splitBackward>(Module);
  onEach<FunctionOp, planBuffers>(Module);
}
