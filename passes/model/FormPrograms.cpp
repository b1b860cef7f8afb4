// Copies a model into the programs that a trainer runs, and spells out what
// differs between them: dropout, batch statistics, losses and metrics.

#include "dialect/Fields.h"
#include "passes/Passes.h"
#include "passes/model/EmptyLabels.h"
#include "passes/model/Requirements.h"
#include "passes/model/UnseenCategories.h"
#include "passes/support/Rewriting.h"
#include "runtime/abi/Means.h"
#include "runtime/abi/Model.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/MapVector.h"

#include <limits>

using namespace gnnc;
using namespace gnnc::gnn;
using llvm::dyn_cast;

namespace {

/// The first ranking metric's score, or else the first output that could be
/// one.
Value rankedScore(ProgramOp Program) {
  for (MetricOp Metric : Program.getOps<MetricOp>())
    if (Metric.getRanks())
      return Metric.getPrediction();
  for (OutputOp Output : Program.getOps<OutputOp>()) {
    Value V = Output.getValue();
    SetAttr Set = setOf(V);
    if (Set && (Set.getWhole() ? Set.getWhole() : Set).getScored() &&
        widthOf(V) == 1 && !Output.getCategories())
      return V;
  }
  return {};
}

class ProgramFormer {
public:
  ProgramFormer(ModelOp Model, Role Goal)
      : Model(Model), B(Model), Labels(Model.getLabels()), Goal(Goal),
        Training((takesGradients(Goal) || Goal == Role::PredictInTraining) &&
                 !Model->getParentOp()->hasAttr(EvaluatingAttr)),
        Program(ProgramOp::create(
            B, Goal, Model.getSeeds() ? Mode::Sampled : Mode::Whole,
            Model.getSeedsAttr(), mlir::StringAttr())) {
    mlir::IRMapping Mapping;
    Model.getRegion().cloneInto(&Program.getRegion(), Mapping);
  }

  void run() {
    lower();
    if (Goal == Role::Train && Model.getTrainingLabels())
      hideLabels(plan::trainingName(""));
    if (Goal == Role::Evaluate && Model.getTrainingLabels())
      addUntestedResults();
    finish();
  }

private:
  llvm::SmallVector<Operation *> ops() {
    return llvm::to_vector(llvm::make_pointer_range(*Program.getBody()));
  }

  void lower() {
    defineUnseenCategories(Program, Model.getLabels(), takesGradients(Goal));
    for (Operation *Op : ops())
      Labels.visit(Op);
    excuseEmptyLabels(Program, Labels,
                      Goal == Role::Train || Goal == Role::Evaluate);
    if (Goal == Role::Score)
      addScore();
    // Results go first: the masks are looked up by the values as they are now.
    for (Operation *Op : ops())
      if (Op->getNumResults() == 0 && !llvm::isa<RequireOp, BuildOp>(Op) &&
          is<trait::InModel>(Op))
        lowerResult(Op);
    // It moves only the statistics that its outputs use.
    if (Goal == Role::Joint)
      cleanUp(Program);
    for (Operation *Op : ops())
      lowerValue(Op);
  }

  /// Reads the labels that cross rows from their views with this suffix.
  void hideLabels(const std::string &Suffix) {
    for (Operation *Op : ops())
      renameFields(Op, [&](FieldRead Field) {
        const auto View = fieldFor(Model.getTrainingLabelsAttr(), Field.path());
        if (!View)
          return Field.Name.str();
        const auto [Label, Encoding] = View->split(plan::trainingName(""));
        return (Label + Suffix + Encoding).str();
      });
  }

  /// Adds each result again, as it is with no test labels. All that the two
  /// have in common is merged later.
  void addUntestedResults() {
    ProgramFormer Other(Model, Goal);
    Other.lower();
    Other.hideLabels(plan::untestedName(""));
    for (Operation *Op : Other.ops()) {
      if (auto Result = dyn_cast<ResultOp>(Op))
        Result.setName(plan::untestedName(Result.getName()));
      if (!llvm::isa<RequireOp, BuildOp>(Op))
        Op->moveBefore(Program.getBody(), Program.getBody()->end());
    }
    Other.Program.erase();
  }

  void moveTo(Operation *Op) {
    B.setInsertionPoint(Op);
    B.setLoc(Op->getLoc());
  }

  /// The entry of one of the model's tables of fields.
  static std::optional<llvm::StringRef> fieldFor(mlir::DictionaryAttr Fields,
                                                 llvm::StringRef Key) {
    if (auto Name = Fields ? Fields.getAs<mlir::StringAttr>(Key) : nullptr)
      return Name.getValue();
    return std::nullopt;
  }

  /// 1 on the rows that count in a step's statistics, or null if all do.
  Value countedRows(SetAttr Set) {
    if (!Set.isEdges()) {
      auto Name = fieldFor(Model.getCountedRowsAttr(), Set.getTableName());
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
  Value total(Value V, RankSum Kind) {
    Value Sum = B.total(V);
    Sum.getDefiningOp<TotalOp>().setAcrossRanks(Kind);
    return Sum;
  }

  /// Every rank computes a shared loss, so each takes a share of its gradient.
  Value shareGradient(Value Loss) {
    Value Share =
        B.mul(Loss, B.input(ArgumentKind::RankShare, B.rows({}, {1})));
    return B.add(Share, B.apply(Fn::StopGradient, B.sub(Loss, Share)));
  }

  void lowerResult(Operation *Op) {
    moveTo(Op);
    if (auto Output = dyn_cast<OutputOp>(Op);
        Output && (Goal == Role::Predict || Goal == Role::PredictInTraining ||
                   Goal == Role::Joint)) {
      Value V = Output.getValue();
      if (Value Empty = Labels.maskOf(V))
        V = B.where(Empty, B.constant(NAN), V);
      ResultOp::create(B, ResultKind::Output, Output.getName(), V);
    }
    if (auto Loss = dyn_cast<LossOp>(Op);
        Loss && (Goal == Role::Train || Goal == Role::Evaluate))
      lowerLoss(Loss);
    if (auto Metric = dyn_cast<MetricOp>(Op);
        Metric && !Metric.getRanks() && Goal == Role::Evaluate)
      lowerMetric(Metric);
    Op->erase();
  }

  void lowerValue(Operation *Op) {
    moveTo(Op);
    if (auto Dropout = dyn_cast<DropoutOp>(Op))
      Dropout.replaceAllUsesWith(lowerDropout(Dropout));
    if (auto Now = dyn_cast<PhaseOp>(Op))
      Now.replaceAllUsesWith(Now.getKind() == Phase::Epoch
                                 ? B.input(ArgumentKind::Epoch, Now.getType())
                                 : B.constant(Training ? 1 : 0));
    if (auto Norm = dyn_cast<BatchNormOp>(Op))
      Norm.replaceAllUsesWith(lowerBatchNorm(Norm));
  }

  /// Each row's weighted sum and its weight, from a value and a weight.
  std::pair<Value, Value> sumRows(Operation *Mean, Value Zero) {
    Value Terms = B.mul(Mean->getOperand(0), Mean->getOperand(1));
    SetAttr Set = setOf(Terms);
    Value Weights = B.broadcast(Mean->getOperand(1), Set, shapeOf(Terms));
    for (Value Operand : Mean->getOperands()) {
      if (Value Empty = Labels.maskOf(Operand)) {
        Terms = B.where(Empty, Zero, Terms);
        Weights = B.where(Empty, Zero, Weights);
      }
    }
    return {B.toOwners(Reducer::Sum, B.sumTo(Terms, B.rows(Set, {1}))),
            B.toOwners(Reducer::Sum, B.sumTo(Weights, B.rows(Set, {1})))};
  }

  void lowerLoss(LossOp Loss) {
    Value Zero = B.constant(0);
    auto [Terms, Weights] = sumRows(Loss, Zero);
    SetAttr Set = setOf(Terms);
    std::string Name = std::to_string(LossCount++);
    if (Goal == Role::Evaluate) {
      ResultOp::create(B, ResultKind::LossSum, Name, Terms);
      ResultOp::create(B, ResultKind::LossWeight, Name, Weights);
      return;
    }
    if (Set) {
      Value Mask = B.input(ArgumentKind::TrainMask, B.rows(Set, {1}));
      Terms = B.where(Mask, Terms, Zero);
      Weights = total(B.where(Mask, Weights, Zero), RankSum::Loss);
      SetWeights.push_back(Weights);
    }
    ResultOp::create(B, ResultKind::LossWeight, Name, Weights);
    Value Divisor = B.where(Weights, Weights, B.constant(1));
    // Where the data alone decides the divisor, each row is divided. The loss
    // is then a total, which needs no kernel after it.
    bool Early =
        Set && !dependentsOf(Program, isVaryingSource).contains(Divisor);
    if (Set)
      Terms = total(Early ? B.div(Terms, Divisor) : Terms, RankSum::Loss);
    Value Mean = Early ? Terms : B.div(Terms, Divisor);
    if (!Set)
      Mean = shareGradient(Mean);
    TotalLoss = TotalLoss ? B.add(TotalLoss, Mean) : Mean;
  }

  void lowerMetric(MetricOp Metric) {
    Value Prediction = Metric.getPrediction(), Target = Metric.getTarget();
    if (plan::isMean(Metric.getFunction()))
      std::tie(Prediction, Target) = sumRows(Metric, B.constant(0));
    else if (Value Empty = Labels.maskOf(Target))
      Target = B.where(
          Empty, B.constant(std::numeric_limits<double>::quiet_NaN()), Target);
    ResultOp::create(B, ResultKind::MetricPrediction, Metric.getName(),
                     Prediction);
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
                   RankSum::Statistic);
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
    }
    if (TotalLoss || Goal == Role::Joint)
      for (auto [Name, Next] : Statistics)
        ResultOp::create(B, ResultKind::NextStatistic, Name.getValue(), Next);
    cleanUp(Program);
    lowerRequirements(Program);
    if (Program.getBody()->empty())
      Program.erase();
  }

  ModelOp Model;
  Builder B;
  EmptyLabels Labels;
  Role Goal;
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
  if (Model->getParentOp()->hasAttr(ForwardBackwardAttr)) {
    ProgramFormer(Model, Role::Joint).run();
    return Model.erase();
  }
  bool Whole = !Model.getSeeds();
  ProgramFormer(Model, Role::Train).run();
  if (!Model.getNoEvaluation())
    ProgramFormer(Model, Role::Evaluate).run();
  ProgramFormer(Model, Role::Predict).run();
  if (Whole)
    ProgramFormer(Model, Role::PredictInTraining).run();
  if (Whole || Model->getParentOp()->hasAttr(TimedAttr) ||
      llvm::any_of(Model.getOps<MetricOp>(),
                   [](MetricOp Metric) { return Metric.getRanks(); }))
    ProgramFormer(Model, Role::Score).run();
  Model.erase();
}
