#include "frontend/check/Roles.h"

#include "dialect/Fields.h"
#include "runtime/abi/EncodedViews.h"
#include "runtime/abi/Means.h"

#include "llvm/ADT/SetOperations.h"

namespace gnnc::frontend {
namespace {

using mlir::Operation;
using mlir::Value;

/// What follows from the ops that make a value.
struct Facts {
  bool Learned = false;
  /// It is learned, or is a prediction that the data alone decides.
  bool Made = false;
  /// It is an output or a metric's prediction, and it leads to one.
  bool IsResult = false, Reaches = false;
  /// It follows from a result through no learned matrix.
  bool PastResult = false;
  /// It follows in the same way, within its row, from what leads to a result.
  bool NearResult = false;
  /// It leads to a loss within its row, graph or set, through no learned
  /// matrix.
  bool InLossRow = false;
  /// It combines several rows.
  bool Reduced = false;
  /// It follows from a comparison of a prediction with these fields.
  FieldPaths Against;
  /// It is more than its own row's error: it is itself taken for a prediction,
  /// or mixes a label into one.
  bool FeedsBack = false;
  /// Unless it is `Made`: the fields that it is computed from, and those of
  /// them that are combined with no other.
  FieldPaths Fields, Alone;
};

/// Why a value is needed. Each reason passes from a result to its operands.
enum Reason : uint16_t {
  Needed = 1,
  /// In the network: see FieldRole::Input.
  Input = 2,
  /// In a formula: for a loss's value or a metric's target, not just a weight.
  InValue = 4,
  InMetric = 8,
  InLoss = 16,
  /// It reaches a loss in another row.
  Crossing = 32,
  /// It reaches a loss that has no loss function and no `prediction - target`.
  Shapeless = 64,
  /// On its way it meets a field, and has one subtracted.
  Meets = 128,
  Subtracted = 256,
  InOutput = 512,
  /// It is summed over a whole set.
  Totalled = 1024,
};

struct Need {
  unsigned Reasons = 0;
  /// The fields that it helps to predict.
  FieldPaths Predicts;

  void add(const Need &Other) {
    Reasons |= Other.Reasons;
    llvm::set_union(Predicts, Other.Predicts);
  }
};

bool combinesRows(Operation &Op) {
  return gnn::is<gnn::trait::CombinesGroups>(&Op) ||
         gnn::is<gnn::trait::SumsRows>(&Op) ||
         gnn::is<gnn::trait::Normalises>(&Op);
}

bool poolsGraphs(Operation &Op) {
  auto Reduce = llvm::dyn_cast<gnn::ReduceOp>(Op);
  return Reduce && Reduce.getMap().getFrom().getKind() == gnn::SetKind::Members;
}

/// Whether the op reads rows whose split may differ from its own row's.
bool leavesRow(Operation &Op) {
  bool Leaves = combinesRows(Op);
  if (auto Whole = gnn::mapOf(&Op))
    Whole.walk([&](gnn::MapAttr Map) {
      Leaves |= Map.getKind() == gnn::MapKind::Source ||
                Map.getKind() == gnn::MapKind::Destination;
    });
  return Leaves;
}

bool isSubtraction(Operation &Op) {
  return gnn::definedBy(Op.getResult(0), gnn::Fn::Sub);
}

class RoleFinder {
public:
  RoleFinder(const Context &Ctx, mlir::Block &Body, FieldPaths Labels)
      : Body(Body), HasOutputs(!Ctx.Outputs.empty()),
        Labels(std::move(Labels)) {
    for (const Comparison &Each : Ctx.Comparisons) {
      LossFunctions[Each.Result] = Each;
      Logits.insert(Each.Prediction);
    }
  }

  Roles run() {
    findResults();
    for (Operation &Op : Body)
      if (Op.getNumResults() == 1)
        describe(Op);
    findLossRows();
    findLabels();
    for (Operation &Op : Body)
      if (Op.getNumResults() == 1)
        findComparison(Op);
    for (Operation &Op : llvm::reverse(Body)) {
      if (Op.getNumResults() == 0) {
        seed(Op);
        continue;
      }
      // Copies, because the maps grow.
      if (const Need Own = ByFormula.lookup(Op.getResult(0)); Own.Reasons)
        followFormula(Op, Own);
      if (const Need Own = ByNetwork.lookup(Op.getResult(0)); Own.Reasons)
        followNetwork(Op, Own);
    }
    return std::move(Found);
  }

private:
  /// Every value has an entry by the time that this is called.
  Facts &of(Value V) { return Known.find(V)->second; }

  /// Whether its operands are a formula and a weight.
  static bool takesMean(Operation &Op) {
    auto Metric = llvm::dyn_cast<gnn::MetricOp>(Op);
    return Metric ? plan::isMean(Metric.getFunction())
                  : llvm::isa<gnn::LossOp>(Op);
  }

  void findResults() {
    for (Operation &Op : Body)
      for (const Value V : Op.getResults())
        Known[V] = {};
    for (Operation &Op : llvm::reverse(Body)) {
      if (takesMean(Op))
        continue;
      if (llvm::isa<gnn::OutputOp, gnn::MetricOp>(Op))
        of(Op.getOperand(0)).IsResult = of(Op.getOperand(0)).Reaches = true;
      if (llvm::isa<gnn::MetricOp>(Op))
        of(Op.getOperand(0)).FeedsBack = true;
      if (llvm::isa<gnn::BuildOp>(Op) ||
          (Op.getNumResults() == 1 && of(Op.getResult(0)).Reaches))
        for (const Value V : Op.getOperands())
          of(V).Reaches = true;
    }
  }

  /// A gradient goes back through the network, and so counts too.
  bool hasLearnedMatrix(Operation &Op) {
    if (llvm::isa<gnn::GradientOp>(Op))
      return true;
    return llvm::isa<gnn::ContractOp>(Op) &&
           llvm::any_of(Op.getOperands(), [&](Value V) {
             return of(V).Learned && !gnn::setOf(V);
           });
  }

  void describe(Operation &Op) {
    Facts &Own = of(Op.getResult(0));
    const bool Continues = !hasLearnedMatrix(Op);
    const bool Stays = Continues && !leavesRow(Op);
    Own.Learned = llvm::isa<gnn::ParamOp>(Op);
    Own.Reduced = combinesRows(Op);
    for (const Value V : Op.getOperands()) {
      const Facts &Operand = of(V);
      Own.Learned |= Operand.Learned;
      Own.Made |= Operand.Made;
      Own.Reduced |= Operand.Reduced;
      Own.PastResult |= Operand.PastResult && Continues;
      Own.NearResult |= Operand.NearResult && Stays;
    }
    Own.Made |= Own.Learned || Logits.contains(Op.getResult(0)) ||
                (Own.IsResult && Own.Reduced);
    Own.PastResult |= Own.Made && Own.IsResult;
    Own.NearResult |= Own.Made && Own.Reaches && gnn::setOf(Op.getResult(0));
    if (!Own.Made)
      collectFields(Op, Own);
  }

  void findLossRows() {
    for (Operation &Op : llvm::reverse(Body)) {
      if (takesMean(Op))
        of(Op.getOperand(0)).InLossRow = true;
      if (Op.getNumResults() == 1 && of(Op.getResult(0)).InLossRow &&
          !hasLearnedMatrix(Op) &&
          (!leavesRow(Op) || poolsGraphs(Op) || llvm::isa<gnn::TotalOp>(Op)))
        for (const Value V : Op.getOperands())
          of(V).InLossRow = true;
    }
  }

  void collectFields(Operation &Op, Facts &Own) {
    for (const gnn::FieldRead &Field : gnn::fieldsRead(&Op))
      if (Field.Name != plan::SplitField &&
          !Field.Name.ends_with(plan::ReferenceSuffix))
        Own.Fields.insert(Field.path());
    Own.Alone = Own.Fields;
    for (const Value V : Op.getOperands()) {
      llvm::set_union(Own.Fields, of(V).Fields);
      llvm::set_union(Own.Alone, of(V).Alone);
    }
    if (!llvm::isa<gnn::ConcatOp>(Op) &&
        llvm::any_of(Op.getOperands(), [&](Value V) {
          return !of(V).Fields.empty() && of(V).Fields != Own.Fields;
        }))
      Own.Alone.clear();
  }

  /// An op's operands, as predictions on one side and fields on the other.
  struct Meeting {
    FieldPaths Fields, Alone, Against;
    bool Made = false, PastResult = false, NearResult = false;

    explicit operator bool() const { return Made && !Fields.empty(); }
  };

  Meeting meetingOf(mlir::ValueRange Operands) {
    Meeting Sides;
    for (const Value V : Operands) {
      const Facts &Operand = of(V);
      llvm::set_union(Sides.Fields, Operand.Fields);
      llvm::set_union(Sides.Alone, Operand.Alone);
      llvm::set_union(Sides.Against, Operand.Against);
      Sides.Made |= Operand.Made;
      Sides.PastResult |= Operand.PastResult;
      Sides.NearResult |= Operand.NearResult;
    }
    return Sides;
  }

  /// Inside the network, a difference from a field is just arithmetic.
  bool subtractsTarget(Operation &Op, const Meeting &Sides) {
    const Facts &Own = of(Op.getResult(0));
    return Sides && isSubtraction(Op) &&
           (Sides.PastResult ||
            (!Own.Reaches && (Own.InLossRow || Sides.NearResult)));
  }

  bool meetsLabel(const Meeting &Sides) const {
    return Sides && llvm::set_intersects(Sides.Fields, Labels);
  }

  void findLabels() {
    for (Operation &Op : Body) {
      if (auto Metric = llvm::dyn_cast<gnn::MetricOp>(Op);
          Metric && !takesMean(Op))
        llvm::set_union(Labels, of(Metric.getTarget()).Fields);
      if (Op.getNumResults() == 0)
        continue;
      if (const Value Target = LossFunctions.lookup(Op.getResult(0)).Target)
        llvm::set_union(Labels, of(Target).Fields);
      if (const Meeting Sides = meetingOf(Op.getOperands());
          subtractsTarget(Op, Sides))
        llvm::set_union(Labels, Sides.Fields);
    }
  }

  void findComparison(Operation &Op) {
    if (hasLearnedMatrix(Op))
      return;
    const Meeting Sides = meetingOf(Op.getOperands());
    FieldPaths &Against = of(Op.getResult(0)).Against;
    Against = Sides.Against;
    bool &FeedsBack = of(Op.getResult(0)).FeedsBack;
    const bool Adds =
        isSubtraction(Op) || gnn::definedBy(Op.getResult(0), gnn::Fn::Add);
    for (const Value V : Op.getOperands())
      FeedsBack |= of(V).Against.empty()
                       ? Adds && of(V).Made && !Sides.Against.empty()
                       : of(V).FeedsBack || leavesRow(Op);
    if (const Value Target = LossFunctions.lookup(Op.getResult(0)).Target) {
      Against = of(Target).Fields;
    } else if (subtractsTarget(Op, Sides)) {
      llvm::set_union(Against, Sides.Fields);
      for (const Value V : Op.getOperands())
        of(V).FeedsBack |= !of(V).Against.empty();
    } else if (Sides.PastResult && Against.empty() && meetsLabel(Sides)) {
      Against = Sides.Fields;
      FeedsBack = true;
    }
  }

  /// Whether the op is part of the network, though it may reach no result.
  bool takesInputs(Operation &Op) {
    return hasLearnedMatrix(Op) ||
           (!HasOutputs && of(Op.getResult(0)).Learned &&
            (combinesRows(Op) || llvm::isa<gnn::ContractOp>(Op)));
  }

  bool isNetwork(Value V, unsigned Reasons) {
    const Facts &Own = of(V);
    Operation &Op = *V.getDefiningOp();
    if (Logits.contains(V) || hasLearnedMatrix(Op))
      return true;
    if (!Own.Made || !Own.Against.empty())
      return false;
    return Own.Reaches ||
           (combinesRows(Op) && (Reasons & Meets) && !poolsGraphs(Op)) ||
           (takesInputs(Op) && !llvm::isa<gnn::TotalOp>(Op) &&
            !meetsLabel(meetingOf(Op.getOperands())));
  }

  void passToNetwork(mlir::OpOperand &Use, const Need &Wanted) {
    Found.Border.insert(&Use);
    const unsigned Reasons =
        Wanted.Reasons & InOutput ? Needed | Input : Needed;
    ByNetwork[Use.get()].add({Reasons, Wanted.Predicts});
  }

  void passToFormula(mlir::OpOperand &Use, const Need &Wanted) {
    if (isNetwork(Use.get(), Wanted.Reasons))
      passToNetwork(Use, Wanted);
    else
      ByFormula[Use.get()].add(Wanted);
  }

  /// Records that `Fields` make a target, and `Alone` each one of their own.
  void addTarget(const FieldPaths &Fields, const FieldPaths &Alone,
                 bool FieldRole::*How, bool Predicted) {
    for (const std::string &Path : Fields) {
      FieldRole &Role = Found.Fields[Path];
      Role.Predicted |= Predicted || !HasOutputs;
      if (Alone.contains(Path) || Fields.size() == 1) {
        Role.*How = true;
        continue;
      }
      llvm::set_union(Role.Partners, Fields);
      Role.Partners.erase(Path);
    }
  }

  void seed(Operation &Op) {
    if (takesMean(Op)) {
      const unsigned Form =
          of(Op.getOperand(0)).Against.empty() ? Shapeless : 0;
      const unsigned Trains = llvm::isa<gnn::LossOp>(Op) ? InLoss : 0;
      passToFormula(Op.getOpOperand(0), {Needed | InValue | Trains | Form});
      passToFormula(Op.getOpOperand(1), {Needed | Trains});
      return;
    }
    if (llvm::isa<gnn::BuildOp>(Op)) {
      for (mlir::OpOperand &Use : Op.getOpOperands()) {
        passToNetwork(Use, {});
        ByNetwork[Use.get()].add({Input});
      }
      return;
    }
    if (llvm::isa<gnn::RequireOp>(Op)) {
      for (mlir::OpOperand &Use : Op.getOpOperands())
        passToFormula(Use, {Needed});
      return;
    }
    // An output of each row's error needs that row's true label.
    if (const Facts &Own = of(Op.getOperand(0));
        !Own.Against.empty() && !Own.FeedsBack) {
      passToFormula(Op.getOpOperand(0), {Needed | InOutput});
      return;
    }
    ByNetwork[Op.getOperand(0)].add({Input});
    Need Prediction;
    auto Metric = llvm::dyn_cast<gnn::MetricOp>(Op);
    if (Metric && Metric.getRanks()) {
      const gnn::SetAttr Pairs = gnn::setOf(Metric.getTarget());
      Prediction.Predicts = {gnn::FieldRead{Pairs, plan::LinkLabel}.path()};
      passToNetwork(Metric.getTargetMutable(), {});
      if (const auto By = Metric.getBy())
        read({Pairs, *By}, {Input});
    } else if (Metric) {
      const Facts &Target = of(Metric.getTarget());
      Prediction.Predicts = Target.Fields;
      addTarget(Target.Fields, Target.Alone, &FieldRole::Scored, true);
      passToFormula(Metric.getTargetMutable(), {Needed | InValue | InMetric});
    }
    passToNetwork(Op.getOpOperand(0), Prediction);
  }

  /// Records the targets that a formula's op compares predictions with, and
  /// gives them.
  FieldPaths findTargets(Operation &Op, const Meeting &Sides,
                         unsigned Reasons) {
    if (const Comparison Call = LossFunctions.lookup(Op.getResult(0));
        Call.Target && (Reasons & InValue)) {
      const Facts &Target = of(Call.Target), &Scores = of(Call.Prediction);
      addTarget(Target.Fields, Target.Alone, &FieldRole::Compared,
                Scores.NearResult || Scores.PastResult);
      return Target.Fields;
    }
    if (!Sides || !(Reasons & InValue))
      return {};
    const bool Predicted = Sides.NearResult || Sides.PastResult;
    if (Reasons & InMetric) {
      addTarget(Sides.Fields, Sides.Alone, &FieldRole::Scored, true);
    } else if (subtractsTarget(Op, Sides) && !(Reasons & Subtracted)) {
      // In `prediction - a - b`, the target is made of both.
      const bool IsWhole = llvm::set_is_subset(Sides.Against, Sides.Fields);
      FieldPaths All = Sides.Against;
      llvm::set_union(All, Sides.Fields);
      addTarget(All, IsWhole ? Sides.Alone : FieldPaths(), &FieldRole::Compared,
                Predicted);
    } else if (!of(Op.getResult(0)).InLossRow || !Sides.Against.empty()) {
      return {};
    } else {
      const FieldPaths Met = (Reasons & Shapeless) && Sides.NearResult
                                 ? Sides.Fields
                                 : llvm::set_intersection(Sides.Fields, Labels);
      addTarget(Met, Met, &FieldRole::InFormula, Predicted);
      return Met;
    }
    return Sides.Fields;
  }

  void followFormula(Operation &Op, Need Own) {
    const Meeting Sides = meetingOf(Op.getOperands());
    llvm::set_union(Own.Predicts, findTargets(Op, Sides, Own.Reasons));
    const bool Subtracts = subtractsTarget(Op, Sides);
    Own.Reasons |= (Sides ? Meets : 0) | (Subtracts ? Subtracted : 0);
    if (leavesRow(Op) && (Own.Reasons & InLoss))
      Own.Reasons |= Crossing;
    if (llvm::isa<gnn::TotalOp>(Op))
      Own.Reasons |= Totalled;
    for (const gnn::FieldRead &Field : gnn::fieldsRead(&Op)) {
      FieldRole &Role = Found.Fields[Field.path()];
      Role.Live = true;
      Role.InOutput |= (Own.Reasons & InOutput) != 0;
      Role.CrossesRows |= (Own.Reasons & Crossing) != 0;
      Role.Totalled |= (Own.Reasons & Totalled) != 0;
    }
    // A weight that is made from the neighbours' labels is made from those that
    // show.
    const bool Weighs =
        !(Own.Reasons & InValue) && combinesRows(Op) && !poolsGraphs(Op);
    for (mlir::OpOperand &Use : Op.getOpOperands()) {
      const Facts &Operand = of(Use.get());
      const bool IsPrediction = Subtracts && Operand.Made &&
                                (Operand.Against.empty() || Operand.IsResult);
      if (Weighs || IsPrediction)
        passToNetwork(Use, Own);
      else
        passToFormula(Use, Own);
    }
  }

  void read(const gnn::FieldRead &Field, const Need &Own) {
    FieldRole &Role = Found.Fields[Field.path()];
    Role.Live = Role.Read = true;
    Role.Input |= (Own.Reasons & Input) != 0;
    if (!Field.Set.getScored())
      return;
    Role.ReadOnPairs = true;
    Role.AnswersPairs |= Own.Predicts.contains(Field.path());
  }

  void followNetwork(Operation &Op, Need Own) {
    Found.Network.insert(Op.getResult(0));
    if (takesInputs(Op))
      Own.Reasons |= Input;
    for (const gnn::FieldRead &Field : gnn::fieldsRead(&Op))
      read(Field, Own);
    for (const Value V : Op.getOperands())
      ByNetwork[V].add(Own);
  }

  mlir::Block &Body;
  bool HasOutputs;
  FieldPaths Labels;
  /// By their results.
  llvm::DenseMap<Value, Comparison> LossFunctions;
  llvm::DenseSet<Value> Logits;
  llvm::DenseMap<Value, Facts> Known;
  llvm::DenseMap<Value, Need> ByFormula, ByNetwork;
  Roles Found;
};

} // namespace

Roles findRoles(const Context &Ctx, mlir::Block &Body, FieldPaths Labels) {
  return RoleFinder(Ctx, Body, std::move(Labels)).run();
}

} // namespace gnnc::frontend
