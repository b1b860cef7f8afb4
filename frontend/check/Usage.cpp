// Works out what each field and parameter is used for.

#include "frontend/check/Evaluate.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"

namespace gnnc::frontend {
namespace {

using mlir::Operation;
using mlir::Value;

/// What a value is needed for. Each use passes from a result to its operands.
enum Use : uint8_t {
  Live = 1,
  /// Predictions are made from it.
  Input = 2,
  /// Predictions are compared with it.
  Target = 4,
  /// The loss has a gradient with respect to it.
  Gradient = 8,
  /// It reaches a loss within its own row, and through no prediction.
  InFormula = 16
};

using FieldName = std::pair<std::string, std::string>;

bool mixesRowsOrAxes(Operation &Op) {
  return llvm::isa<gnn::ContractOp, gnn::ReduceOp, gnn::SoftmaxOp,
                   gnn::BatchNormOp>(Op);
}

class Usage {
public:
  Usage(Context &Ctx, mlir::Block &Body) : HasOutputs(!Ctx.Outputs.empty()) {
    for (Operation &Op : Body)
      if (Op.getNumResults() == 1 &&
          (llvm::isa<gnn::ParamOp>(Op) || hasLearnedOperand(Op)))
        Learned.insert(Op.getResult(0));
    for (const Value V : Ctx.Targets)
      Uses[V] |= Target;
    for (Operation &Op : Body)
      seed(Op);
    for (Operation &Op : llvm::reverse(Body))
      if (Op.getNumResults() == 1 && (of(Op.getResult(0)) & Live))
        propagate(Op);
  }

  unsigned of(Value V) const { return Uses.lookup(V); }
  unsigned of(const FieldName &Field) { return Fields[Field]; }

private:
  bool hasLearnedOperand(Operation &Op) const {
    return llvm::any_of(Op.getOperands(),
                        [&](Value V) { return Learned.contains(V); });
  }

  void seed(Operation &Op) {
    if (auto Output = llvm::dyn_cast<gnn::OutputOp>(Op)) {
      Uses[Output.getValue()] |= Live | Input;
    } else if (auto Metric = llvm::dyn_cast<gnn::MetricOp>(Op)) {
      Uses[Metric.getPrediction()] |= Live | Input;
      if (!Metric.getRanks())
        Uses[Metric.getTarget()] |= Live | Target;
      else if (const auto By = Metric.getBy())
        Fields[{gnn::setOf(Metric.getTarget()).getTableName().str(),
                By->str()}] |= Live | Input;
    } else if (auto Loss = llvm::dyn_cast<gnn::LossOp>(Op)) {
      Uses[Loss.getValue()] |= Live | Gradient | InFormula;
      Uses[Loss.getWeight()] |= Live | Gradient;
    }
  }

  /// Whether the op is part of the network, though it may reach no output.
  bool consumesInputs(Operation &Op) const {
    if (!HasOutputs)
      return mixesRowsOrAxes(Op) && hasLearnedOperand(Op);
    return llvm::isa<gnn::ContractOp>(Op) &&
           llvm::any_of(Op.getOperands(), [&](Value V) {
             return Learned.contains(V) && !gnn::setOf(V);
           });
  }

  /// Whether the op is the `prediction - target` of a hand-written loss.
  bool comparesWith(Operation &Op, Value Operand) const {
    return gnn::definedBy(Op.getResult(0), gnn::Fn::Sub) &&
           hasLearnedOperand(Op) && !Learned.contains(Operand);
  }

  void propagate(Operation &Op) {
    unsigned Needed = of(Op.getResult(0));
    if (consumesInputs(Op))
      Needed |= Input;
    if ((Needed & Input) || mixesRowsOrAxes(Op))
      Needed &= ~InFormula;
    // A learned target, such as a teacher's, is made from ordinary inputs.
    if (Learned.contains(Op.getResult(0)))
      Needed &= ~Target;
    for (const auto [I, Operand] : llvm::enumerate(Op.getOperands())) {
      Uses[Operand] |= gnn::isDifferentiable(Op.getOpOperand(I))
                           ? Needed
                           : Needed & ~Gradient;
      if ((Needed & InFormula) && comparesWith(Op, Operand))
        Uses[Operand] |= Target;
    }
    if (auto Field = llvm::dyn_cast<gnn::FieldOp>(Op))
      Fields[{gnn::setOf(Field).getTableName().str(), Field.getName().str()}] |=
          Needed;
    if (const auto Map = Op.getAttrOfType<gnn::MapAttr>("map"))
      markFields(Map, Needed);
  }

  void markFields(gnn::MapAttr Map, unsigned Needed) {
    if (Map.getKind() == gnn::MapKind::Field)
      Fields[{Map.getFrom().getTableName().str(), Map.getName().str()}] |=
          Needed;
    const bool OfPairs = Map.getKind() == gnn::MapKind::PairOf;
    for (const mlir::Attribute Part :
         OfPairs ? Map.getTo().getParts() : Map.getParts())
      if (const auto Inner = llvm::dyn_cast<gnn::MapAttr>(Part))
        markFields(Inner, Needed);
  }

  bool HasOutputs;
  llvm::DenseSet<Value> Learned;
  llvm::DenseMap<Value, unsigned> Uses;
  std::map<FieldName, unsigned> Fields;
};

void classifyFields(Context &Ctx, Usage &Uses, gnn::ModelOp Model) {
  std::vector<mlir::Attribute> Labels;
  for (plan::Table &T : Ctx.Declared.Tables) {
    for (plan::Field &F : T.Fields) {
      const unsigned Needed = Uses.of({T.Name, F.Name});
      const std::string Name = T.Name + "." + F.Name;
      // A flag can make any time bound the sampling.
      F.Used = (Needed & Live) || F.Kind == plan::FieldKind::Time;
      F.Label = (Needed & Live) && !(Needed & Input);
      if (F.Label)
        Labels.push_back(mlir::StringAttr::get(Ctx.ir(), Name));
      if ((Needed & Input) && (Needed & Target))
        Ctx.warning(Ctx.Sets.at(T.Name).Fields.at(F.Name).Syntax->Name.Where,
                    quote(Name) + " is both a target and an input")
            .help("the model can read what it is asked to predict, in every "
                  "split, and the field may not be empty");
    }
  }
  Model.setLabelsAttr(mlir::ArrayAttr::get(Ctx.ir(), Labels));
  llvm::erase_if(Ctx.Declared.Standardizations, [&](const auto &S) {
    return !(Uses.of({S.Table, S.Field}) & Live);
  });
}

/// One warning serves all the parameters of a call.
void warnUnreached(Context &Ctx, const Usage &Uses) {
  constexpr size_t MostNamed = 4;
  std::map<Span, std::vector<std::string>> ByPlace;
  for (const plan::Parameter &P : Ctx.Declared.Parameters) {
    const DeclaredParameter &Known = Ctx.Parameters.at(P.Name);
    if (P.Learned && !(Uses.of(Known.Rows) & Gradient))
      ByPlace[Known.Call.isValid() ? Known.Call : Known.Where].push_back(
          quote(P.Name));
  }
  for (auto &[Where, Names] : ByPlace) {
    if (const size_t Count = Names.size(); Count > MostNamed) {
      Names.resize(MostNamed - 1);
      Names.push_back("and " + std::to_string(Count - Names.size()) + " more");
    }
    Ctx.warning(Where,
                "no gradient of the loss reaches " + llvm::join(Names, ", "))
        .help("a parameter that the loss does not depend on learns nothing");
  }
}

} // namespace

void analyzeUsage(Context &Ctx, gnn::ModelOp Model) {
  mlir::Block &Body = *Model.getBody();
  Usage Uses(Ctx, Body);
  classifyFields(Ctx, Uses, Model);
  if (!Model.getOps<gnn::LossOp>().empty())
    warnUnreached(Ctx, Uses);
  for (Operation &Op : llvm::make_early_inc_range(llvm::reverse(Body)))
    if (Op.getNumResults() == 1 && !(Uses.of(Op.getResult(0)) & Live))
      Op.erase();
}

} // namespace gnnc::frontend
