#include "frontend/Frontend.h"

#include "frontend/check/CategoryUse.h"
#include "frontend/check/Evaluate.h"
#include "frontend/terms/Variables.h"

namespace gnnc::frontend {
namespace {

/// The file that is nearest to the first and has the item.
template <typename Predicate>
const ast::File *nearestWith(const Program &Code, Predicate Has) {
  for (const Unit *U : Code.userUnits())
    if (Has(U->Tree))
      return &U->Tree;
  return nullptr;
}

/// A model that only predicts gets a loss of 0, so that every model has one.
void reportNoLoss(Context &Ctx, Span Model) {
  const std::string Text = "the model has no `loss`";
  (Ctx.Outputs.empty() ? Ctx.error(Model, Text + " and no `output`")
                       : Ctx.warning(Model, Text + ", so it can only predict"))
      .help("say what training should lower, as in `loss "
            "cross_entropy(logits, paper.y)`");
  Ctx.Here = Model;
  gnn::Builder &B = Ctx.builder();
  const mlir::Value Zero = B.constant(0);
  gnn::LossOp::create(B, Zero, B.constant(1));
}

mlir::OwningOpRef<mlir::ModuleOp> check(Context &Ctx, const std::string &Path) {
  const ast::File *Main = nearestWith(
      Ctx.Code, [](const ast::File &F) { return F.Model.has_value(); });
  if (!Main) {
    Ctx.error({}, quote(Path) + " has no `model`")
        .help("a file of layers is checked through a program that imports it");
    return {};
  }
  Ctx.Here = Main->Model->Name.Where;
  gnn::Builder &B = Ctx.builder();
  mlir::OwningOpRef<mlir::ModuleOp> Module = mlir::ModuleOp::create(B.getLoc());
  B.setInsertionPointToEnd(Module->getBody());
  auto Model = gnn::ModelOp::create(B, B.getStrArrayAttr({}), {}, {}, {});
  B.setInsertionPointToEnd(&Model.getRegion().emplaceBlock());

  declareData(Ctx);
  for (const Unit *U : Ctx.Code.userUnits())
    for (const ast::Const &C : U->Tree.Consts)
      evaluateConst(Ctx, C, C.Name.Where);
  Ctx.frame().InModel = true;
  Ctx.TakesGradients = callsGradient(Ctx.Code);
  runBody(Ctx, Main->Model->Body);
  Ctx.frame() = {.InModel = false};
  Ctx.Complete = !Ctx.Messages.hasErrors();
  const ast::File *Settings = nearestWith(Ctx.Code, [&](const ast::File &F) {
    return !F.Settings.empty() || &F == Main;
  });
  declareSettings(Ctx, Settings->Settings);
  if (Ctx.Messages.hasErrors())
    return {};
  settleVariables(Ctx, Model);
  describeCategoryUse(Model, Ctx.Declared);
  analyzeUsage(Ctx, Model);
  if (Model.getOps<gnn::LossOp>().empty())
    reportNoLoss(Ctx, Main->Model->Name.Where);
  return Module;
}

} // namespace

std::optional<Translation> translateFile(mlir::MLIRContext &Ir,
                                         const std::string &Path,
                                         const Options &Settings,
                                         llvm::raw_ostream &Out) {
  Ir.loadDialect<gnn::GnnDialect>();
  Sources Files;
  Diagnostics Messages(Files);
  Program Code(Files, Messages);
  Code.load(Path);
  if (!Messages.hasErrors())
    for (const auto &[Name, Text] : Settings.Defines)
      Code.define(Name, Text);

  Translation Result;
  if (!Messages.hasErrors()) {
    Context Ctx(Ir, Files, Code, Messages);
    Result.Module = check(Ctx, Path);
    Result.Declared = std::move(Ctx.Declared);
  }
  Messages.print(Out, Settings.Color);
  if (Messages.hasErrors())
    return std::nullopt;
  for (const SourceFile &File : Files.files())
    Result.Sources.push_back(File.text());
  Result.Paths = Code.paths();
  return Result;
}

} // namespace gnnc::frontend
