// Copies a model into the programs that a trainer runs, and spells out what
// differs between them: dropout, batch statistics, losses and metrics.

#include "dialect/Fields.h"
#include "passes/Passes.h"
#include "passes/model/EmptyLabels.h"
#include "passes/model/Requirements.h"
#include "passes/model/UnseenCategories.h"
#include "passes/support/Rewriting.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/MapVector.h"

#include <limits>

using namespace gnnc;
using namespace gnnc::gnn;
using llvm::dyn_cast;

namespace {

enum class Purpose : uint8_t { Train, Evaluate, Predict, Score };

/// The first ranking metric's score, or else the first output that could be
/// one.
Value rankedScore(ProgramOp Program) {
  for (MetricOp Metric : Program.getOps<MetricOp>())
    if (Metric.getRanks())
      return Metric.getPrediction();
  for (OutputOp Output : Program.getOps<OutputOp>())
    if (Value V = Output.getValue(); setOf(V) && setOf(V).getScored() &&
                                     widthOf(V) == 1 && !Output.getCategories())
      return V;
  return {};
}

class ProgramFormer {
public:
  ProgramFormer(ModelOp Model, llvm::StringRef Name, Purpose Goal,
                bool Training)
      : Model(Model), B(Model), Labels(Model.getLabels()), Goal(Goal),
        Training(Training), Program(ProgramOp::create(B, Name)) {
    mlir::IRMapping Mapping;
    Model.getRegion().cloneInto(&Program.getRegion(), Mapping);
    if (mlir::Attribute Seeds = Model->getAttr(SeedsAttr))
      Program->setAttr(SeedsAttr, Seeds);
  }

  void run() {
    auto Ops = [&] {
      return llvm::to_vector(llvm::make_pointer_range(*Program.getBody()));
    };
    defineUnseenCategories(Program, Model.getLabels(), Goal == Purpose::Train);
    for (Operation *Op : Ops())
      Labels.visit(Op);
    excuseEmptyLabels(Program, Labels,
                      Goal == Purpose::Train || Goal == Purpose::Evaluate);
    if (Goal == Purpose::Score)
      addScore();
    // Results go first: the masks are looked up by the values as they are now.
    for (Operation *Op : Ops())
      if (llvm::isa<OutputOp, LossOp, MetricOp>(Op))
        lowerResult(Op);
    for (Operation *Op : Ops())
      lowerValue(Op);
    if (Goal == Purpose::Train && Model->hasAttr(TrainingLabelsAttr))
      for (Operation *Op : Ops())
        renameFields(Op, [&](FieldRead Field) {
          return fieldFor(TrainingLabelsAttr, Field.path())
              .value_or(Field.Name)
              .str();
        });
    finish();
  }

private:
  void moveTo(Operation *Op) {
    B.setInsertionPoint(Op);
    B.setLoc(Op->getLoc());
  }

  /// The entry of one of the model's tables of fields.
  std::optional<llvm::StringRef> fieldFor(llvm::StringRef Table,
                                          llvm::StringRef Key) const {
    auto Fields = Model->getAttrOfType<mlir::DictionaryAttr>(Table);
    if (auto Name = Fields ? Fields.getAs<mlir::StringAttr>(Key) : nullptr)
      return Name.getValue();
    return std::nullopt;
  }

  /// 1 on the rows that count in a step's statistics, or null if all do.
  Value countedRows(SetAttr Set) {
    if (!Set.isEdges()) {
      auto Name = fieldFor(CountedRowsAttr, Set.getTableName());
      return Name ? B.field(*Name, Set, {1}) : Value();
    }
    Value Both;
    for (MapKind Kind : {MapKind::Source, MapKind::Destination}) {
      MapAttr End = MapAttr::of(Kind, Set);
      if (Value Nodes = countedRows(End.getTo()))
        Both = Both ? B.mul(Both, B.gather(Nodes, End)) : B.gather(Nodes, End);
    }
    return Both;
  }

  void addScore() {
    Value Score = rankedScore(Program);
    if (!Score)
      return;
    // A sigmoid keeps the order, but rounds large scores to one value.
    if (ApplyOp Sigmoid = definedBy(Score, Fn::Sigmoid))
      Score = Sigmoid.getOperand(0);
    B.setInsertionPointToEnd(Program.getBody());
    B.setLoc(Score.getLoc());
    ResultOp::create(B, ResultKind::Output, "score", B.reshape(Score, {1}));
  }

  /// The sum of all rows on all ranks.
  Value total(Value V, llvm::StringRef Kind) {
    Value Sum = B.total(V);
    Sum.getDefiningOp()->setAttr(AcrossRanksAttr, B.getStringAttr(Kind));
    return Sum;
  }

  /// Every rank computes a shared loss, so each takes a share of its gradient.
  Value shareGradient(Value Loss) {
    Value Share =
        B.mul(Loss, InputOp::create(B, B.rows({}, {1}), InputKind::RankShare));
    return B.add(Share, B.apply(Fn::StopGradient, B.sub(Loss, Share)));
  }

  void lowerResult(Operation *Op) {
    moveTo(Op);
    if (auto Output = dyn_cast<OutputOp>(Op);
        Output && Goal == Purpose::Predict) {
      Value V = Output.getValue();
      if (Value Empty = Labels.maskOf(V))
        V = B.where(Empty, B.constant(NAN), V);
      ResultOp::create(B, ResultKind::Output, Output.getName(), V);
    }
    if (auto Loss = dyn_cast<LossOp>(Op);
        Loss && (Goal == Purpose::Train || Goal == Purpose::Evaluate))
      lowerLoss(Loss);
    if (auto Metric = dyn_cast<MetricOp>(Op);
        Metric && !Metric.getRanks() && Goal == Purpose::Evaluate)
      lowerMetric(Metric);
    Op->erase();
  }

  void lowerValue(Operation *Op) {
    moveTo(Op);
    if (auto Dropout = dyn_cast<DropoutOp>(Op))
      Dropout.replaceAllUsesWith(lowerDropout(Dropout));
    if (auto Norm = dyn_cast<BatchNormOp>(Op))
      Norm.replaceAllUsesWith(lowerBatchNorm(Norm));
  }

  void lowerLoss(LossOp Loss) {
    Value Zero = B.constant(0);
    Value Terms = B.mul(Loss.getValue(), Loss.getWeight());
    SetAttr Set = setOf(Terms);
    Value Weights = B.broadcast(Loss.getWeight(), Set, shapeOf(Terms));
    for (Value Operand : Loss->getOperands()) {
      if (Value Empty = Labels.maskOf(Operand)) {
        Terms = B.where(Empty, Zero, Terms);
        Weights = B.where(Empty, Zero, Weights);
      }
    }
    Terms = B.sumTo(Terms, B.rows(Set, {1}));
    Weights = B.sumTo(Weights, B.rows(Set, {1}));

    std::string Name = std::to_string(LossCount++);
    if (Goal == Purpose::Evaluate) {
      ResultOp::create(B, ResultKind::LossSum, Name, Terms);
      ResultOp::create(B, ResultKind::LossWeight, Name, Weights);
      return;
    }
    if (Set) {
      Value Mask = InputOp::create(B, B.rows(Set, {1}), InputKind::TrainMask);
      Terms = total(B.where(Mask, Terms, Zero), "loss");
      Weights = total(B.where(Mask, Weights, Zero), "loss");
      SetWeights.push_back(Weights);
    }
    ResultOp::create(B, ResultKind::LossWeight, Name, Weights);
    Value Mean = B.div(Terms, B.where(Weights, Weights, B.constant(1)));
    if (!Set)
      Mean = shareGradient(Mean);
    TotalLoss = TotalLoss ? B.add(TotalLoss, Mean) : Mean;
  }

  void lowerMetric(MetricOp Metric) {
    Value Target = Metric.getTarget();
    if (Value Empty = Labels.maskOf(Target))
      Target = B.where(
          Empty, B.constant(std::numeric_limits<double>::quiet_NaN()), Target);
    ResultOp::create(B, ResultKind::MetricPrediction, Metric.getName(),
                     Metric.getPrediction());
    ResultOp::create(B, ResultKind::MetricTarget, Metric.getName(), Target);
  }

  Value lowerDropout(DropoutOp Dropout) {
    if (!Training || Dropout.getRate().isZero())
      return Dropout.getInput();
    return B.mul(Dropout.getInput(),
                 MaskOp::create(B, Dropout.getType(), Dropout.getRateAttr(),
                                Dropout.getStreamAttr()));
  }

  Value lowerBatchNorm(BatchNormOp Norm) {
    constexpr double Epsilon = 1e-5;
    Value X = Norm.getInput();
    Value Mean = B.statistic((Norm.getName() + ".mean").str(), shapeOf(X));
    Value Variance = B.statistic((Norm.getName() + ".var").str(), shapeOf(X));
    auto Scale = [&](Value Centred, Value Spread) {
      return B.mul(Centred,
                   B.apply(Fn::Rsqrt, B.add(Spread, B.constant(Epsilon))));
    };
    if (!Training)
      return Scale(B.sub(X, Mean), Variance);

    Value One = B.constant(1);
    Value Counted = countedRows(setOf(X));
    auto Sum = [&](Value V) {
      return total(Counted ? B.where(Counted, V, B.constant(0)) : V,
                   "statistic");
    };
    Value Rows = Sum(B.broadcast(One, setOf(X), {1}));
    Value Enough = B.apply(Fn::Gt, {Rows, One});
    auto Average = [&](Value V) { return B.div(Sum(V), Rows); };
    // The second pass measures the first one's rounding error. Left in, that
    // would keep the gradients from summing to 0 where the mean dwarfs the
    // deviations.
    Value Rough = B.apply(Fn::StopGradient, B.where(Enough, Average(X), Mean));
    Value Deviation = B.sub(X, Rough);
    Value Error = B.where(Enough, Average(Deviation), B.constant(0));
    Value StepVariance =
        B.apply(Fn::Relu, B.sub(Average(B.mul(Deviation, Deviation)),
                                B.mul(Error, Error)));
    track(Mean, B.add(Rough, Error), Enough);
    track(Variance, B.mul(StepVariance, B.div(Rows, B.sub(Rows, One))), Enough);
    return Scale(B.sub(Deviation, Error),
                 B.where(Enough, StepVariance, Variance));
  }

  /// Moves a running statistic towards this step's value.
  void track(Value Statistic, Value Seen, Value Enough) {
    constexpr double Momentum = 0.1;
    auto Name = Statistic.getDefiningOp<StatisticOp>().getNameAttr();
    Value &Running = Statistics.try_emplace(Name, Statistic).first->second;
    Value Change = B.mul(B.constant(Momentum), B.sub(Seen, Running));
    Running = B.where(Enough, B.add(Running, Change), Running);
  }

  void finish() {
    B.setInsertionPointToEnd(Program.getBody());
    if (TotalLoss) {
      B.setLoc(TotalLoss.getLoc());
      ResultOp::create(B, ResultKind::Loss, "loss", TotalLoss);
      if (SetWeights.size() > 1)
        ResultOp::create(
            B, ResultKind::LossWeight, "any",
            B.fold(Reducer::Max, B.apply(Fn::Abs, B.concat(SetWeights, 0)), 0));
      for (auto [Name, Next] : Statistics)
        ResultOp::create(B, ResultKind::NextStatistic, Name.getValue(), Next);
    }
    cleanUp(Program);
    lowerRequirements(Program);
    if (Program.getBody()->empty())
      Program.erase();
  }

  ModelOp Model;
  Builder B;
  EmptyLabels Labels;
  Purpose Goal;
  bool Training;
  ProgramOp Program;
  unsigned LossCount = 0;
  Value TotalLoss;
  /// The total weight of each loss that is on a set.
  llvm::SmallVector<Value> SetWeights;
  llvm::MapVector<mlir::StringAttr, Value> Statistics;
};

} // namespace

void gnn::formPrograms(ModelOp Model) {
  std::string Prefix = Model->hasAttr(SeedsAttr) ? "sampled_" : "";
  ProgramFormer(Model, Prefix + "train", Purpose::Train, true).run();
  if (!Model->hasAttr(NoEvaluationAttr))
    ProgramFormer(Model, Prefix + "evaluate", Purpose::Evaluate, false).run();
  ProgramFormer(Model, Prefix + "predict", Purpose::Predict, false).run();
  if (Prefix.empty())
    ProgramFormer(Model, "predict_in_training", Purpose::Predict, true).run();
  if (Prefix.empty() || Model->getParentOp()->hasAttr(TimedAttr))
    ProgramFormer(Model, Prefix + "score", Purpose::Score, false).run();
  Model.erase();
}
