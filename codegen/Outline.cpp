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

std::vector<plan::Operation> codegen::outlineOf(mlir::ModuleOp Module) {
  std::vector<plan::Operation> Outline;
  llvm::DenseMap<Value, size_t> Numbers;
  for (ModelOp Model : Module.getOps<ModelOp>()) {
    for (Operation &Op : *Model.getBody()) {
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
