#include "codegen/CentredFields.h"

#include "dialect/Builder.h"

#include "runtime/abi/EncodedViews.h"

namespace gnnc::codegen {
namespace {

/// The ops that take the mean from the field, or from its logarithm.
llvm::SmallVector<mlir::Operation *>
findCentrings(gnn::ModelOp Model, const plan::Standardization &Wanted) {
  llvm::SmallVector<mlir::Operation *> Found;
  for (gnn::StatisticOp Mean : Model.getOps<gnn::StatisticOp>())
    if (Mean.getName() == Wanted.Mean)
      llvm::append_range(Found, Mean->getUsers());
  return Found;
}

/// Whether centring the field itself would change nothing else.
bool isOnlyReader(gnn::ModelOp Model, const plan::Standardization &Wanted) {
  const auto Centrings = findCentrings(Model, Wanted);
  return llvm::all_of(Model.getOps<gnn::FieldOp>(), [&](gnn::FieldOp Field) {
    if (gnn::setOf(Field).getTableName() != Wanted.Table)
      return true;
    if (Field.getName() != Wanted.Field)
      return Field.getName() != plan::shownName(Wanted.Field);
    return llvm::all_of(Field->getUsers(), [&](mlir::Operation *User) {
      return llvm::is_contained(Centrings, User);
    });
  });
}

void readView(gnn::ModelOp Model, plan::Standardization &Wanted) {
  const std::string Suffix = Wanted.Log ? plan::LogSuffix : plan::CentredSuffix;
  for (mlir::Operation *Centring : findCentrings(Model, Wanted)) {
    mlir::Operation *Source = Centring;
    bool HasGradient = false;
    while (!llvm::isa<gnn::FieldOp>(Source)) {
      HasGradient |= llvm::isa<gnn::VariableOp>(Source);
      Source = Source->getOperand(0).getDefiningOp();
    }
    gnn::Builder B(Centring);
    auto View = llvm::cast<gnn::FieldOp>(B.clone(*Source));
    View.setName(View.getName().str() + Suffix);
    mlir::Value Read = View;
    // This adds zero, with the gradient of what the view stands for.
    if (const mlir::Value Old = Centring->getOperand(0); HasGradient)
      Read = B.add(Read, B.sub(Old, B.apply(gnn::Fn::StopGradient, Old)));
    Centring->setOperand(0, Read);
  }
  declareLabelView(Model, Wanted.Table + "." + Wanted.Field, Suffix);
  Wanted.Field += Suffix;
}

} // namespace

void declareLabelView(gnn::ModelOp Model, const std::string &Path,
                      const std::string &Suffix) {
  mlir::Builder B(Model);
  if (llvm::is_contained(Model.getLabels(), B.getStringAttr(Path))) {
    llvm::SmallVector<mlir::Attribute> Labels(Model.getLabels().getValue());
    Labels.push_back(B.getStringAttr(Path + Suffix));
    Model.setLabelsAttr(B.getArrayAttr(Labels));
  }
  mlir::NamedAttrList InTraining(Model.getTrainingLabelsAttr());
  if (auto Name = llvm::cast_or_null<mlir::StringAttr>(InTraining.get(Path))) {
    InTraining.append(Path + Suffix, B.getStringAttr(Name.str() + Suffix));
    Model.setTrainingLabelsAttr(InTraining.getDictionary(Model.getContext()));
  }
}

void eraseUnusedValues(gnn::ModelOp Model) {
  for (mlir::Operation &Op :
       llvm::make_early_inc_range(llvm::reverse(*Model.getBody())))
    if (Op.getNumResults() == 1 && Op.use_empty())
      Op.erase();
}

void readCentredFields(mlir::ModuleOp Module, plan::Model &Declared) {
  gnn::ModelOp Model = *Module.getOps<gnn::ModelOp>().begin();
  for (plan::Standardization &Each : Declared.Standardizations)
    if (Each.Log || !isOnlyReader(Model, Each))
      readView(Model, Each);
  eraseUnusedValues(Model);
}

} // namespace gnnc::codegen
