// The rules of the ops that hold others: programs, functions and kernels.

#include "dialect/OpKinds.h"
#include "dialect/Orders.h"

using namespace mlir;
using namespace gnnc;
using namespace gnnc::gnn;

static bool isInItsStage(Operation *Op) {
  Operation *Parent = Op->getParentOp();
  if (isa_and_nonnull<ModelOp>(Parent))
    return is<trait::InModel>(Op);
  if (isa_and_nonnull<ProgramOp>(Parent))
    return is<trait::InProgram>(Op);
  if (isa_and_nonnull<FunctionOp>(Parent))
    return is<trait::InFunction>(Op);
  if (isa_and_nonnull<KernelOp>(Parent))
    return is<trait::InKernel>(Op) || isa<YieldOp>(Op);
  return Op->getNumRegions() > 0 && !is<trait::InFunction>(Op);
}

LogicalResult trait::verifyDeclared(Operation *Op) {
  // The dialect sees to those that have its prefix.
  for (NamedAttribute Each : Op->getDiscardableAttrs())
    if (!Each.getName().getValue().starts_with("gnn."))
      return Op->emitOpError("has the undeclared attribute ") << Each.getName();
  if (!isInItsStage(Op))
    return Op->emitOpError("cannot stand in this kind of op");
  return success();
}

LogicalResult GnnDialect::verifyOperationAttribute(Operation *Op,
                                                   NamedAttribute Attr) {
  StringRef Name = Attr.getName();
  bool OfModule = Name == NotSampledAttr || Name == TimedAttr ||
                  Name == ForwardBackwardAttr || Name == ForCudaAttr ||
                  Name == WantsSamplesAttr || Name == EvaluatingAttr ||
                  Name == OrdersAttr;
  if (!OfModule && Name != OnceAttr && Name != FlatAttr &&
      Name != StoredBecauseAttr)
    return Op->emitOpError("has the undeclared attribute ") << Attr.getName();
  bool IsReason = Name == NotSampledAttr || Name == StoredBecauseAttr;
  if (Name == OrdersAttr ? !areOrders(Attr.getValue())
      : IsReason         ? !isa<StringAttr>(Attr.getValue())
                         : !isa<UnitAttr>(Attr.getValue()))
    return Op->emitOpError("has a wrong value for ") << Attr.getName();
  if (OfModule ? !isa<ModuleOp>(Op)
               : Op->getNumResults() == 0 && !isa<BuildOp>(Op))
    return Op->emitOpError("cannot have the attribute ") << Attr.getName();
  return success();
}

//===----------------------------------------------------------------------===//
// Programs and functions
//===----------------------------------------------------------------------===//

static bool allows(Role Of, ArgumentKind Kind) {
  switch (Kind) {
  case ArgumentKind::Field:
  case ArgumentKind::Label:
  case ArgumentKind::FromTimes:
  case ArgumentKind::Parameter:
  case ArgumentKind::Statistic:
  case ArgumentKind::Epoch:
    return true;
  case ArgumentKind::TrainMask:
  case ArgumentKind::LossScale:
  case ArgumentKind::RankShare:
    return Of == Role::Train;
  case ArgumentKind::Seed:
    return Of == Role::Joint || Of == Role::Backward;
  case ArgumentKind::EarlierSeed:
    return Of == Role::Joint || Of == Role::Forward || Of == Role::Backward;
  case ArgumentKind::Saved:
    return Of == Role::Backward;
  }
  fail("an unknown kind of argument");
}

static bool allows(Role Of, ResultKind Kind) {
  using enum ResultKind;
  auto IsAmong = [&](std::initializer_list<ResultKind> Own) {
    return llvm::is_contained(Own, Kind) ||
           (Of != Role::Backward && (Kind == Failures || Kind == Witness));
  };
  switch (Of) {
  case Role::Train:
    return IsAmong({Loss, LossWeight, Gradient, NextStatistic});
  case Role::Evaluate:
    return IsAmong({LossSum, LossWeight, MetricPrediction, MetricTarget});
  case Role::Predict:
  case Role::PredictInTraining:
  case Role::Score:
  case Role::Factors:
  case Role::Products:
    return IsAmong({Output});
  case Role::Joint:
    return IsAmong({Output, NextStatistic, InputGradient});
  case Role::Forward:
    return IsAmong({Output, NextStatistic, Saved});
  case Role::Backward:
    return IsAmong({InputGradient});
  }
  fail("an unknown role");
}

static LogicalResult expectAllowed(Operation *Op, Role Of, auto Kind) {
  if (allows(Of, Kind))
    return success();
  return Op->emitOpError("has a '")
         << stringifyEnum(Kind) << "', which the role '" << stringifyEnum(Of)
         << "' does not allow";
}

static LogicalResult expectMode(auto Op) {
  if ((Op.getMode() == Mode::Sampled) != Op.getSeeds().has_value())
    return Op.emitOpError("needs seeds if and only if it is sampled");
  return success();
}

LogicalResult ProgramOp::verifyRegions() {
  for (auto Each : getOps<InputOp>())
    if (failed(expectAllowed(*this, getRole(), Each.getKind())))
      return failure();
  for (auto Each : getOps<ResultOp>())
    if (failed(expectAllowed(*this, getRole(), Each.getKind())))
      return failure();
  if (getBody()->getNumArguments() > 0)
    return emitOpError("names its arguments by ops");
  return expectMode(*this);
}

LogicalResult FunctionOp::verifyRegions() {
  if (getInputs().size() != getBody()->getNumArguments())
    return emitOpError("must describe each of its arguments");
  for (auto Each : getInputs().getAsRange<ArgumentAttr>())
    if (failed(expectAllowed(*this, getRole(), Each.getKind())))
      return failure();
  auto Return = dyn_cast<ReturnOp>(getBody()->getTerminator());
  if (!Return || Return.getNumOperands() != getOutputs().size())
    return emitOpError("must return its results");
  llvm::DenseSet<Value> Taken;
  for (auto [Result, V] : getReturned()) {
    if (V.getType() != Result.getRows())
      return emitOpError("returns another type than it declares for '")
             << Result.getName() << "'";
    if (failed(expectAllowed(*this, getRole(), Result.getKind())))
      return failure();
    Value Memory = storageOf(V);
    if (!Memory.getDefiningOp<KernelOp>() ||
        (Result.getKind() != ResultKind::Saved && !Taken.insert(Memory).second))
      return emitOpError("needs a kernel's result of its own for '")
             << Result.getName() << "'";
  }
  return expectMode(*this);
}

ArgumentAttr FunctionOp::describe(BlockArgument Argument) {
  return cast<ArgumentAttr>(getInputs()[Argument.getArgNumber()]);
}

BlockArgument FunctionOp::addArgument(ArgumentAttr What, Type Rows,
                                      Location Loc) {
  auto All = llvm::to_vector(getInputs());
  All.push_back(What);
  setInputsAttr(ArrayAttr::get(getContext(), All));
  return getBody()->addArgument(Rows, Loc);
}

SmallVector<std::pair<ResultAttr, Value>> FunctionOp::getReturned() {
  SmallVector<std::pair<ResultAttr, Value>> All;
  for (auto [Result, V] : llvm::zip(getOutputs().getAsRange<ResultAttr>(),
                                    getBody()->getTerminator()->getOperands()))
    All.emplace_back(Result, V);
  return All;
}

void FunctionOp::setReturned(ArrayRef<std::pair<ResultAttr, Value>> All) {
  setOutputsAttr(ArrayAttr::get(
      getContext(),
      llvm::to_vector_of<Attribute>(llvm::make_first_range(All))));
  getBody()->getTerminator()->setOperands(
      llvm::to_vector_of<Value>(llvm::make_second_range(All)));
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

static bool holdSameRows(ValueRange Stored, ValueRange Seen) {
  return llvm::equal(Stored, Seen, [](Value A, Value B) {
    return setOf(A) == setOf(B) && shapeOf(A) == shapeOf(B);
  });
}

/// These four say what is wrong with a kernel of one schedule, or give null.
static const char *faultOfDense(KernelOp Kernel) {
  Operation *Product = Kernel.getNumResults() == 1
                           ? yielded(Kernel->getResult(0)).getDefiningOp()
                           : nullptr;
  auto Ops = Kernel.getBody()->without_terminator();
  if (!isDense(Product) || llvm::any_of(Ops, [&](Operation &Op) {
        return &Op != Product && !is<trait::SharesMemory>(&Op);
      }))
    return "is dense, so it must be one plain product or outer sum of its "
           "operands";
  if (setOf(Product->getOperand(0)) != Kernel.getDomainAttr())
    return "multiplies other rows than those of its domain";
  return nullptr;
}

static const char *faultOfIndex(KernelOp Kernel) {
  auto Ops = Kernel.getBody()->without_terminator();
  if (llvm::count_if(Ops, [](Operation &Op) { return isIndexWork(&Op); }) !=
          1 ||
      llvm::any_of(Ops, [](Operation &Op) {
        return !isIndexWork(&Op) && !is<trait::SharesMemory>(&Op);
      }))
    return "is the runtime's, so it must be one build or rank of its operands";
  return nullptr;
}

static const char *faultOfElements(KernelOp Kernel) {
  for (Operation &Op : *Kernel.getBody())
    if (is<trait::NeedsRegisters>(&Op))
      return "takes single elements, but holds an op that needs whole rows";
  for (OpResult V : Kernel->getResults()) {
    auto Total = yielded(V).getDefiningOp<TotalOp>();
    if (setOf(Total ? Value(Total.getInput()) : V) != Kernel.getDomainAttr() ||
        widthOf(V) != widthOf(Kernel.getResult(0)))
      return "takes single elements, so its results need one width and its "
             "domain";
  }
  return nullptr;
}

static const char *faultOfRows(KernelOp Kernel) {
  MapAttr Walk = Kernel.getWalkAttr();
  auto IsWalked = [&](Value V) { return Walk && setOf(V) == Walk.getFrom(); };
  bool Walks = false;
  for (Operation &Op : *Kernel.getBody()) {
    if (MapAttr Own = walkOf(&Op); Own && Own != Walk)
      return "holds an op that needs another walk than its own";
    Walks |= llvm::any_of(Op.getOperands(), IsWalked);
  }
  if (Walk && !Walks)
    return "has a walk, but no op on the rows that it walks";
  for (OpResult V : Kernel->getResults())
    if (setOf(V) != Kernel.getDomainAttr() && !IsWalked(V) &&
        !is<trait::SumsRows>(yielded(V).getDefiningOp()))
      return "stores rows that it does not visit";
  return nullptr;
}

static const char *faultOfBody(KernelOp Kernel) {
  if (Kernel.getSchedule() != Schedule::Index &&
      llvm::any_of(*Kernel.getBody(),
                   [](Operation &Op) { return isIndexWork(&Op); }))
    return "holds an op that only the runtime can carry out";
  switch (Kernel.getSchedule()) {
  case Schedule::Index:
    return faultOfIndex(Kernel);
  case Schedule::Rows:
    return faultOfRows(Kernel);
  case Schedule::Dense:
    return faultOfDense(Kernel);
  case Schedule::Elements:
    return faultOfElements(Kernel);
  }
  fail("an unknown schedule");
}

LogicalResult KernelOp::verifyRegions() {
  auto Yield = dyn_cast<YieldOp>(getBody()->getTerminator());
  if (!Yield || !holdSameRows(getResults(), Yield.getValues()))
    return emitOpError("must yield its results");
  if (!holdSameRows(getInputs(), getBody()->getArguments()))
    return emitOpError("needs an argument for each operand");
  if (getWalkAttr() && getSchedule() != Schedule::Rows)
    return emitOpError("can walk only if it takes rows");
  if (getWalkAttr() && getWalkAttr().getTo() != getDomainAttr())
    return emitOpError("walks a map that does not lead to its domain");
  if (const char *Fault = faultOfBody(*this))
    return emitOpError(Fault);
  if (getLiveUntil() && getLiveUntil()->size() != getNumResults())
    return emitOpError("needs a lifetime for each result");
  ConfigAttr Config = getConfigAttr();
  if (!Config)
    return success();
  if ((Config.getLongestItem() > 0) != static_cast<bool>(getWalkAttr()))
    return emitOpError("needs item sizes if and only if it has a walk");
  auto Threads = llvm::map_range(Config.getVariants(),
                                 [](VariantAttr V) { return V.getThreads(); });
  if (usesBlocks() && !llvm::all_equal(Threads))
    return emitOpError("shares work within a block, so its variants need one "
                       "block size to give the same bits");
  return success();
}

bool KernelOp::usesBlocks() {
  return getSchedule() != Schedule::Dense &&
         llvm::any_of(*getBody(), [](Operation &Op) {
           return is<trait::SumsRows>(&Op) || isTiled(&Op);
         });
}
