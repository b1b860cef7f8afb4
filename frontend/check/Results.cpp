// `output`, `loss` and `metric`.

#include "frontend/builtins/Builtins.h"
#include "frontend/check/Arguments.h"
#include "frontend/check/Evaluate.h"
#include "frontend/terms/Operands.h"
#include "frontend/terms/Sets.h"
#include "runtime/abi/Means.h"

namespace gnnc::frontend {
namespace {

enum class MetricKind : uint8_t { Classification, Regression, Ranking };

const std::map<std::string_view, MetricKind> &metricKinds() {
  using enum MetricKind;
  static const std::map<std::string_view, MetricKind> Kinds = {
      {"accuracy", Classification},
      {"f1", Classification},
      {"roc_auc", Classification},
      {"average_precision", Classification},
      {"mae", Regression},
      {"rmse", Regression},
      {"mrr", Ranking},
      {"hits", Ranking},
      {"recall", Ranking},
      {"ndcg", Ranking}};
  return Kinds;
}

int64_t categoriesOf(const Term &T) {
  return T.is<Category>() ? T.as<Category>()->Size : 0;
}

bool claimName(Context &Ctx, std::map<std::string, Span> &Taken,
               std::string_view What, const ast::Word &Name) {
  const auto [Old, IsNew] = Taken.emplace(Name.Text, Name.Where);
  if (IsNew)
    return true;
  Diagnostic &D =
      reportDuplicate(Ctx.Messages, What, Name.Text, Name.Where, Old->second);
  if (What == "metric")
    D.help("give each its own name: `metric name = ...`");
  return false;
}

/// A category needs a score for each class, or one logit for two classes.
/// Floats need one prediction each.
bool checkMetricShapes(Context &Ctx, const Aligned &Inputs, int64_t Classes) {
  const Term &Prediction = Inputs.Terms[0], &Target = Inputs.Terms[1];
  const gnn::ShapeRef Scores = shapeOf(Prediction), Labels = shapeOf(Target);
  const int64_t Width = gnn::elementCount(Scores);
  if (Classes == 0 && Width != gnn::elementCount(Labels)) {
    conflict(Ctx,
             "the prediction has shape " + formatShape(Scores) +
                 ", but the target has shape " + formatShape(Labels),
             Prediction, Target);
    return false;
  }
  if (Classes == 0 ||
      (gnn::elementCount(Labels) == 1 && Width == Scores.back() &&
       (Width == Classes || (Width == 1 && Classes == 2))))
    return true;
  Ctx.explain(Ctx.error(Ctx.Here,
                        "a category(" + std::to_string(Classes) +
                            ") needs scores of shape " + formatShape(Classes) +
                            (Classes == 2 ? " or [1]" : "") +
                            ", but these have shape " + formatShape(Scores)),
              Prediction);
  return false;
}

void emitMetric(Context &Ctx, const ast::Word &Name, std::string_view Function,
                Term Prediction, Term Target) {
  int64_t Classes = 0;
  if (metricKinds().at(Function) == MetricKind::Classification) {
    Classes = categoriesOf(Target);
    // A comparison, such as `y > 0`, stands for two classes.
    if (Prediction.is<Tensor>() && shapeOf(Prediction) == gnn::ShapeRef{2} &&
        Target.is<Tensor>() && gnn::widthOf(Target.rows()) == 1)
      Classes = 2;
    Target = categoryNumber(Ctx, Target);
    if (Classes > 0 && Prediction.is<Category>())
      Prediction = oneHot(Ctx, Prediction);
  }
  const auto Inputs = align(Ctx, {Prediction, Target});
  if (!Inputs)
    return;
  const gnn::SetAttr Set = Inputs->Where.Set;
  if (!Set) {
    Ctx.mismatch(Inputs->Terms[0], "a prediction for each row of a set");
    return;
  }
  if (Set.getBuilt()) {
    Ctx.error(Ctx.Here, quote(Function) + " cannot be taken over " +
                            Inputs->Where.quoted() +
                            ", whose edges the data does not list")
        .help("the mean of an expression can: `metric name = abs(a - b)`");
    return;
  }
  if (!checkMetricShapes(Ctx, *Inputs, Classes))
    return;
  gnn::Builder &B = Ctx.builder();
  const auto ForEachRow = [&](mlir::Value Rows) {
    return B.reshape(B.broadcast(Rows, Set, gnn::shapeOf(Rows)),
                     {gnn::widthOf(Rows)});
  };
  const mlir::Value Scores = ForEachRow(Inputs->Rows[0]);
  gnn::MetricOp::create(B, Name.Text, Function, Scores,
                        ForEachRow(Inputs->Rows[1]), Classes, false, 0,
                        mlir::StringAttr(), 0);
}

/// The name of the category field of the scored edges, or null for no field.
std::optional<mlir::StringAttr> rankingField(Context &Ctx, const Term &By,
                                             gnn::SetAttr Pairs) {
  if (By.is<Nothing>())
    return mlir::StringAttr();
  const Category *Class = toCategory(Ctx, By);
  if (!Class)
    return std::nullopt;
  if (Class->Map && Class->Map.getKind() == gnn::MapKind::Field &&
      derivesFrom(Pairs, Class->Map.getFrom()))
    return mlir::StringAttr::get(Ctx.ir(), Class->Map.getName());
  Ctx.mismatch(By, "a category field of " + quote(Pairs.getTableName()));
  return std::nullopt;
}

void emitRanking(Context &Ctx, const ast::Word &Name, const ast::Expr &Call) {
  const bool HasTop = Call.Name.Text != "mrr";
  const auto Given =
      evaluateArguments(Ctx, Call,
                        parseSignature(HasTop ? "score k by? candidates="
                                              : "score by? candidates="));
  const Term Score = Given ? toTensor(Ctx, Given->front()) : Term();
  if (!Score)
    return;
  const gnn::SetAttr Pairs = Score.domain().Set;
  if (!Pairs || !Pairs.getScored() || gnn::widthOf(Score.rows()) != 1) {
    Ctx.mismatch(Score, "one score for each link of `pairs(...)`");
    return;
  }
  if (Ctx.Ranked && Ctx.Ranked != Score.rows()) {
    Ctx.error(Score.At, "all ranking metrics of a model take one score")
        .help("bind it to a name, and give that to each");
    return;
  }
  Ctx.Ranked = Score.rows();
  const auto Top = HasTop ? toSize(Ctx, (*Given)[1]) : 0;
  const auto By = rankingField(Ctx, Given->end()[-2], Pairs);
  const auto Candidates =
      Given->back().is<Nothing>() ? 0 : toSize(Ctx, Given->back());
  if (Top && By && Candidates)
    gnn::MetricOp::create(Ctx.builder(), Name.Text, Call.Name.Text,
                          Score.rows(), Score.rows(), 0, true, *Top, *By,
                          *Candidates);
}

/// Losses and metrics share their names, which are keys of the log.
bool claimLogName(Context &Ctx, std::string_view What, const ast::Word &Name) {
  if (Name.Text != "loss")
    return claimName(Ctx, Ctx.Metrics, What, Name);
  Ctx.error(Name.Where, "a " + std::string(What) + " cannot be called `loss`")
      .help("the logs report the loss under that name");
  return false;
}

struct Weighted {
  mlir::Value Terms, Weight;
};

/// The statement's value, and its weight or else 1.
std::optional<Weighted> evaluateWeighted(Context &Ctx, const ast::Stmt &S) {
  std::vector<Term> Given = evaluateAll(Ctx, S.Values);
  Given.resize(2, Given.front().with(1.0));
  Ctx.Here = S.Where;
  const auto Inputs = align(Ctx, Given);
  const auto Dims = Inputs ? broadcastAll(Ctx, Inputs->Terms) : std::nullopt;
  if (!Dims)
    return std::nullopt;
  return Weighted{
      Ctx.builder().broadcast(Inputs->Rows[0], Inputs->Where.Set, *Dims),
      Inputs->Rows[1]};
}

void emitMean(Context &Ctx, const ast::Word &Name, std::string_view Function,
              Weighted Of) {
  gnn::Builder &B = Ctx.builder();
  const mlir::Value Weight =
      B.broadcast(Of.Weight, gnn::setOf(Of.Terms), gnn::shapeOf(Of.Weight));
  gnn::MetricOp::create(B, Name.Text, Function, Of.Terms, Weight, 0, false, 0,
                        mlir::StringAttr(), 0);
}

/// The function of `metric name = v`.
std::string_view meanFunction(Context &Ctx, const ast::Stmt &S) {
  if (S.Names.size() < 2)
    return plan::PlainMean;
  const ast::Word &Better = S.Names[1];
  if (Better.Text != "higher" && Better.Text != "lower")
    Ctx.error(Better.Where,
              "expected `higher` or `lower`, found " + quote(Better.Text));
  return Better.Text == "higher" ? plan::RisingMean : plan::FallingMean;
}

} // namespace

void addOutput(Context &Ctx, const ast::Word &Name, const Term &Value) {
  const Term Numbers = toTensor(Ctx, categoryNumber(Ctx, Value));
  if (!claimName(Ctx, Ctx.Outputs, "output", Name) || !Numbers)
    return;
  Ctx.Here = Name.Where;
  const Domain Where = Numbers.domain();
  if (Where.isEdges() &&
      Where.Set.getSourceSet().getKind() == gnn::SetKind::AsNodes) {
    Ctx.error(Name.Where, "the rows of " + Where.quoted() +
                              " join edges, which have no ids for an output")
        .help("reduce the value first, to one for each edge");
    return;
  }
  gnn::OutputOp::create(Ctx.builder(), Name.Text, Numbers.rows(),
                        Where.isEdges() && Where.Flipped, categoriesOf(Value));
}

void addLoss(Context &Ctx, const ast::Stmt &S) {
  const bool IsNamed =
      !S.Names.empty() && claimLogName(Ctx, "loss", S.Names[0]);
  const std::optional<Weighted> Given = evaluateWeighted(Ctx, S);
  if (!Given)
    return;
  gnn::LossOp::create(Ctx.builder(), Given->Terms, Given->Weight);
  if (IsNamed)
    emitMean(Ctx, S.Names[0], plan::NamedLoss, *Given);
}

bool isMetric(std::string_view Function) {
  return metricKinds().contains(Function);
}

void addMetric(Context &Ctx, const ast::Stmt &S) {
  const ast::Expr &Call = S.Values[0];
  const std::string_view Function = Call.Name.Text;
  const ast::Word &Name = S.Names.empty() ? Call.Name : S.Names[0];
  const bool IsNew = claimLogName(Ctx, "metric", Name);
  const bool IsBuiltIn =
      Call.Kind == ast::Expr::Form::Call && isMetric(Function);
  Ctx.Here = Call.Where;
  if (!IsBuiltIn && S.Names.empty()) {
    Ctx.error(Call.Name.Where, "unknown metric " + quote(Function))
        .offer(Function, keysOf(metricKinds()), "the metrics are");
  } else if (!IsBuiltIn) {
    const std::string_view Mean = meanFunction(Ctx, S);
    if (const auto Given = evaluateWeighted(Ctx, S); Given && IsNew)
      emitMean(Ctx, Name, Mean, *Given);
  } else if (S.Names.size() > 1) {
    Ctx.error(S.Names[1].Where, quote(Function) + " takes no `better`")
        .help("only the mean of an expression needs it");
  } else if (metricKinds().at(Function) == MetricKind::Ranking) {
    emitRanking(Ctx, Name, Call);
  } else {
    const auto Given =
        evaluateArguments(Ctx, Call, parseSignature("prediction target"));
    if (Given && IsNew)
      emitMetric(Ctx, Name, Function, Given->front(), Given->back());
  }
}

} // namespace gnnc::frontend
