#include "codegen/Outline.h"

#include "codegen/Places.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/xxhash.h"

using namespace gnnc;
using namespace gnnc::gnn;

static std::string summarize(Operation &Op) {
  std::string Text = Op.getName().stripDialect().str();
  if (auto Apply = llvm::dyn_cast<ApplyOp>(Op))
    Text = stringifyFn(Apply.getFn());
  if (auto Reduce = llvm::dyn_cast<ReduceOp>(Op))
    Text = stringifyReducer(Reduce.getKind());
  llvm::raw_string_ostream Out(Text);
  if (auto Name = Op.getAttrOfType<mlir::StringAttr>("name"))
    Out << ' ' << Name.getValue();
  if (auto Constant = llvm::dyn_cast<ConstantOp>(Op))
    Out << llvm::format(" %g", Constant.getValue().front());
  if (auto Rate = Op.getAttrOfType<mlir::FloatAttr>("rate"))
    Out << llvm::format(" %g", Rate.getValueAsDouble());
  if (Op.getNumResults() > 0) {
    Out << " [";
    llvm::interleaveComma(shapeOf(Op.getResult(0)), Out);
    Out << ']';
  }
  return Text;
}

/// The requirements, and what only they use. They change no number, so a run
/// can resume with others.
static llvm::DenseSet<Operation *> checksOf(ModelOp Model) {
  llvm::DenseSet<Operation *> Checks;
  auto IsCheck = [&](Operation *Op) { return Checks.contains(Op); };
  for (Operation &Op : llvm::reverse(*Model.getBody()))
    if (llvm::isa<RequireOp>(Op) ||
        (!Op.use_empty() && llvm::all_of(Op.getUsers(), IsCheck)))
      Checks.insert(&Op);
  return Checks;
}

std::vector<plan::Operation> codegen::outlineOf(mlir::ModuleOp Module) {
  std::vector<plan::Operation> Outline;
  llvm::DenseMap<Value, size_t> Numbers;
  for (ModelOp Model : Module.getOps<ModelOp>()) {
    llvm::DenseSet<Operation *> Checks = checksOf(Model);
    for (Operation &Op : *Model.getBody()) {
      if (Checks.contains(&Op))
        continue;
      std::string Text;
      llvm::raw_string_ostream Out(Text);
      Out << Op.getName() << Op.getAttrDictionary();
      for (Value Operand : Op.getOperands())
        Out << ' ' << Numbers.lookup(Operand);
      for (Value Result : Op.getResults()) {
        Out << Result.getType();
        Numbers[Result] = Outline.size();
      }
      Outline.push_back(
          {summarize(Op), placeOf(Op.getLoc()), llvm::xxh3_64bits(Text)});
    }
  }
  return Outline;
}
