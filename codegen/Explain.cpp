#include "codegen/Explain.h"

#include "codegen/Places.h"

#include "dialect/OpKinds.h"
#include "passes/support/Cost.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;
using llvm::raw_ostream;

/// `a.gnn:3, 4; b.gnn:7`.
static void printPlaces(KernelOp Kernel, raw_ostream &Out) {
  llvm::StringRef Previous;
  std::vector<std::string> Places = placesOf(Kernel);
  for (llvm::StringRef Place : Places) {
    auto [File, Line] = Place.rsplit(':');
    if (File == Previous)
      Out << ", " << Line;
    else
      Out << (Previous.empty() ? "" : "; ") << Place;
    Previous = File;
  }
}

static void printHeading(KernelOp Kernel, raw_ostream &Out) {
  SetAttr Domain = Kernel.getDomainAttr();
  std::string Rows = Domain ? "each row of " + Domain.str() : "shared values";
  if (MapAttr Walk = Kernel.getWalkAttr()) {
    Out << "walks " << Walk.getFrom().str() << " by " << Walk.str();
  } else if (auto Builds = Kernel.getOps<BuildOp>(); !Builds.empty()) {
    Out << "builds " << (*Builds.begin()).getSet().str();
  } else if (Kernel.getSchedule() == Schedule::Index) {
    Out << "ranks " << Rows;
  } else if (Kernel.getSchedule() == Schedule::Dense) {
    Out << (Kernel.getOps<ProductOp>().empty() ? "weight gradient over "
                                               : "dense product for ")
        << Rows;
  } else {
    Out << (Kernel.getSchedule() == Schedule::Elements && Kernel.getDomainAttr()
                ? "looping over wide rows, for "
                : "for ")
        << Rows;
  }
  if (Kernel.getSchedule() == Schedule::Rows &&
      !Kernel.getOps<TiledOpInterface>().empty())
    Out << ", with tiled products";
  if (!Kernel.getOps<SoftmaxSumOp>().empty())
    Out << ", with online softmax";
  if (Kernel.getOnce())
    Out << " (once for each dataset or batch)";
}

namespace {

class Explainer {
public:
  Explainer(FunctionOp Function, raw_ostream &Out)
      : Out(Out), Kernels(Function.getOps<KernelOp>()) {
    for (auto [Result, V] : Function.getReturned())
      Results[storageOf(V)] = Result;
  }

  void run() {
    for (KernelOp Kernel : Kernels)
      printKernel(Kernel);
    Out << "Stored for each edge:";
    bool Any = false;
    for (KernelOp Kernel : Kernels) {
      for (mlir::OpResult V : Kernel.getResults()) {
        if (!isOnEdges(V))
          continue;
        Any = true;
        Out << "\n  " << describe(V) << ", by kernel " << numberOf(Kernel);
        if (Operation *Op = yielded(V).getDefiningOp())
          if (auto Why = Op->getAttrOfType<mlir::StringAttr>(StoredBecauseAttr))
            Out << "\n    because " << Why.getValue();
      }
    }
    Out << (Any ? "\n" : " nothing\n");
  }

private:
  size_t numberOf(Operation *Kernel) const {
    return llvm::find(Kernels, Kernel) - Kernels.begin() + 1;
  }

  std::string describe(mlir::OpResult V) const {
    std::string Text;
    llvm::raw_string_ostream Line(Text);
    mlir::Location Loc = yielded(V).getLoc();
    RowsType Seen = typeOf(V);
    if (ResultAttr Result = Results.lookup(V)) {
      Seen = llvm::cast<RowsType>(Result.getRows());
      Line << stringifyResultKind(Result.getKind());
      if (Result.getKind() != ResultKind::Loss)
        Line << " " << Result.getName();
    } else {
      Line << (nameOf(Loc).empty() ? "unnamed" : nameOf(Loc));
    }
    Line << ": " << typeOf(V).getElementType() << "[";
    ShapeRef Dims = Seen.getShape();
    // Matrix form adds leading axes that the user never wrote.
    while (Dims.size() > 1 && Dims.front() == 1)
      Dims = Dims.drop_front();
    llvm::interleaveComma(Dims, Line);
    Line << "]";
    if (Seen.getSet())
      Line << " on " << Seen.getSet().str();
    Line << " (" << placeOf(Loc) << ")";
    return Text;
  }

  void printKernel(KernelOp Kernel) {
    Out << "Kernel " << numberOf(Kernel) << ": ";
    printHeading(Kernel, Out);
    Out << "\n  lines   ";
    printPlaces(Kernel, Out);
    for (mlir::OpResult V : Kernel.getResults())
      Out << "\n  stores  " << describe(V);

    size_t Latest = 0;
    for (Value Input : Kernel.getInputs())
      if (auto Writer = storageOf(Input).getDefiningOp<KernelOp>())
        Latest = std::max(Latest, numberOf(Writer));
    auto Why = Kernel.getApartBecauseAttr();
    if (Why && Latest)
      Out << "\n  apart   from kernel " << Latest << ": " << Why.getValue();
    Out << "\n\n";
  }

  raw_ostream &Out;
  llvm::SmallVector<KernelOp> Kernels;
  llvm::DenseMap<Value, ResultAttr> Results;
};

} // namespace

Choices::Choices(mlir::MLIRContext &Context)
    : Listener(&Context, [this](mlir::Diagnostic &Said) {
        bool IsChoice = Said.getSeverity() == mlir::DiagnosticSeverity::Remark;
        if (IsChoice)
          Remarks.emplace_back(Said.str(), placeOf(Said.getLocation()));
        return mlir::success(IsChoice);
      }) {}

std::vector<std::string> Choices::of(Role Goal, Mode Rows) const {
  std::vector<std::string> Lines;
  for (const auto &[Remark, Place] : Remarks)
    if (llvm::StringRef Text = Remark;
        Text.consume_front(choicePrefix(Goal, Rows)))
      if (std::string Line = (Place + ": " + Text).str();
          !llvm::is_contained(Lines, Line))
        Lines.push_back(Line);
  return Lines;
}

void codegen::explain(mlir::ModuleOp Fused, const Choices &Made,
                      raw_ostream &Out) {
  auto Functions = Fused.getOps<FunctionOp>();
  if (Functions.empty()) {
    Out << "The model has no loss, metric or output, so it has no kernels.\n";
    return;
  }
  // A model that only predicts has a constant for its loss.
  auto Found = llvm::find_if(Functions, [](FunctionOp Function) {
    auto Matters = [](ResultAttr Result) {
      return Result.getKind() == ResultKind::Output ||
             Result.getKind() == ResultKind::Gradient;
    };
    auto IsMask = [](ArgumentAttr Argument) {
      return Argument.getKind() == ArgumentKind::TrainMask;
    };
    return llvm::any_of(Function.getOutputs().getAsRange<ResultAttr>(),
                        Matters) ||
           llvm::any_of(Function.getInputs().getAsRange<ArgumentAttr>(),
                        IsMask);
  });
  FunctionOp First = Found == Functions.end() ? *Functions.begin() : *Found;
  Out << "The kernels of '" << stringifyRole(First.getRole())
      << "', in order.\n\n";
  Explainer(First, Out).run();
  if (llvm::any_of(Functions, [](FunctionOp Function) {
        return Function.getMode() == Mode::Lean;
      }))
    Out << "Where those do not fit, training computes most of them again.\n";
  std::vector<std::string> Lines = Made.of(First.getRole(), First.getMode());
  if (!Lines.empty())
    Out << "\nChoices, with costs in multiply-adds:\n";
  for (const std::string &Line : Lines)
    Out << "  " << Line << "\n";
}
