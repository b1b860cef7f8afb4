#include "frontend/check/Evaluate.h"
#include "frontend/terms/Operands.h"
#include "frontend/terms/Sets.h"
#include "frontend/terms/Variables.h"

namespace gnnc::frontend {
namespace {

using ast::Stmt;
struct Outcome {
  Term Value{Nothing{}};
  bool Returned = false;
};

Outcome runBlock(Context &Ctx, const ast::Block &Body);

Term pack(std::vector<Term> Values) {
  if (Values.size() == 1)
    return Values.front();
  return {Tuple{std::make_shared<std::vector<Term>>(std::move(Values))}};
}

/// The values of a right side. A lone call gives its results, and a lone list
/// gives its items to several names.
std::vector<Term> evaluateValues(Context &Ctx, const Stmt &S) {
  std::vector<Term> Values = evaluateAll(Ctx, S.Values);
  const Term Only = Values.front();
  const std::vector<Term> *Several = nullptr;
  if (Only.is<Tuple>())
    Several = Only.as<Tuple>()->Items.get();
  else if (Only.is<List>() && S.Names.size() > 1)
    Several = Only.as<List>()->Items.get();
  if (Several && Values.size() == 1) {
    Values.clear();
    for (const Term &Result : *Several)
      Values.push_back(Only.with(Result.Content));
    Ctx.spend(std::ssize(Values));
  }
  for (Term &Value : Values)
    if (Value.is<Tuple>())
      Ctx.mismatch(std::exchange(Value, {}), "one value");
  return Values;
}

/// Checks what `message`, `reduce` and `update` promise.
Term checkRole(Context &Ctx, Stmt::Form Role, const Term &Value) {
  if (Role == Stmt::Form::Bind || Role == Stmt::Form::Output)
    return Value;
  if (!Value.is<Category>() && !Value.is<Instant>() && !toShape(Ctx, Value))
    return {};
  if (Role == Stmt::Form::Update) {
    if (!Value.domain().isEdges() ||
        Ctx.Builds.contains(
            gnn::SetAttr::built(gnn::SetKind::Turns, Value.domain().Set)))
      return Value;
    addRoute(Ctx, Ctx.mismatch(Value, "a value for each node"), Value,
             {Value.domain().destination().getTo()});
    return {};
  }
  const auto *Edges = Ctx.frame().Over.as<Domain>();
  if (!Edges)
    return {};
  return moveTo(Ctx, Value,
                Role == Stmt::Form::Message ? *Edges : Edges->reducedTo());
}

void nameOp(const Term &Value, std::string_view Name) {
  const auto *C = Value.as<Category>();
  const mlir::Value Rows = C ? C->Number : Value.rows();
  if (!Rows || llvm::isa<mlir::NameLoc>(Rows.getLoc()))
    return;
  Rows.getDefiningOp()->setLoc(mlir::NameLoc::get(
      mlir::StringAttr::get(Rows.getContext(), Name), Rows.getLoc()));
}

Term bind(Context &Ctx, const ast::Word &Name, const Term &Value,
          bool IsComputed = false) {
  nameOp(Value, Name.Text);
  return Ctx.frame().Names[Name.Text] = named(Ctx, Value, IsComputed);
}

Term runBinding(Context &Ctx, const Stmt &S) {
  std::vector<Term> Values = evaluateValues(Ctx, S);
  if (Values.size() != S.Names.size()) {
    if (allValid(Values))
      Ctx.error(S.Names.front().Where.through(S.Names.back().Where),
                "this binds " + counted(S.Names.size(), "name") +
                    ", but the right side has " +
                    counted(Values.size(), "value"));
    Values.assign(S.Names.size(), {});
    Ctx.spend(std::ssize(Values));
  }
  for (const auto [I, Name, Value] : llvm::enumerate(S.Names, Values)) {
    const bool IsComputed = S.Values.size() == Values.size() &&
                            S.Values[I].Kind == ast::Expr::Form::Chain;
    Value = bind(Ctx, Name, checkRole(Ctx, S.Kind, Value), IsComputed);
    if (S.Kind == Stmt::Form::Output)
      addOutput(Ctx, Name, Value);
  }
  return pack(std::move(Values));
}

/// Stands in for blocks that cannot run because of an error.
Outcome skipBlocks(Context &Ctx, const Stmt &S) {
  Ctx.spend();
  for (const ast::Word &Name : S.Names)
    Ctx.frame().Names[Name.Text] = {};
  for (const ast::Block &Body : S.Blocks)
    for (const Stmt &Inner : Body)
      skipBlocks(Ctx, Inner);
  return {Term()};
}

/// A block that does not run has the present value of what it would bind last.
Outcome valueIfSkipped(Context &Ctx, const ast::Block &Body) {
  if (Body.empty())
    return {};
  const Stmt &Last = Body.back();
  if (!Last.Blocks.empty())
    return valueIfSkipped(Ctx, Last.Blocks.front());
  std::vector<Term> Values;
  for (const ast::Word &Name : Last.Names) {
    const auto Bound = Ctx.frame().Names.find(Name.Text);
    if (Bound == Ctx.frame().Names.end() || !Ctx.spend())
      return {};
    Values.push_back(Bound->second);
  }
  return Values.empty() ? Outcome() : Outcome{pack(std::move(Values))};
}

Outcome runOver(Context &Ctx, const Stmt &S) {
  const Term Edges = evaluateSet(Ctx, S.Values[0]);
  const Term Outer =
      std::exchange(Ctx.frame().Over, toEdges(Ctx, Edges) ? Edges : Term());
  Outcome Result = runBlock(Ctx, S.Blocks[0]);
  Ctx.frame().Over = Outer;
  return Result;
}

Outcome runFor(Context &Ctx, const Stmt &S) {
  const auto First = toInteger(Ctx, evaluate(Ctx, S.Values[0]));
  const auto End = toInteger(Ctx, evaluate(Ctx, S.Values[1]));
  if (!First || !End)
    return skipBlocks(Ctx, S);
  if (*First >= *End)
    return valueIfSkipped(Ctx, S.Blocks[0]);
  const ast::Word &Counter = S.Names[0];
  Outcome Result;
  for (int64_t I = *First; I < *End && !Result.Returned && Ctx.spend(); ++I) {
    bind(Ctx, Counter, {I, Counter.Where, Counter.Where});
    Result = runBlock(Ctx, S.Blocks[0]);
  }
  return Result;
}

Outcome runIf(Context &Ctx, const Stmt &S) {
  for (const auto [Test, Body] : llvm::zip(S.Values, S.Blocks)) {
    const Term Condition = evaluate(Ctx, Test);
    if (!Condition.number()) {
      Diagnostic &D = Ctx.mismatch(Condition, "a compile-time condition");
      if (Condition.is<Tensor>())
        D.help("`where(c, a, b)` chooses for each element");
      return skipBlocks(Ctx, S);
    }
    if (Condition.number() != 0)
      return runBlock(Ctx, Body);
  }
  return S.Blocks.size() > S.Values.size() ? runBlock(Ctx, S.Blocks.back())
                                           : valueIfSkipped(Ctx, S.Blocks[0]);
}

Outcome runStatement(Context &Ctx, const Stmt &S) {
  const Context::Descent Level(Ctx, S.Where);
  if (!Level)
    return {Term()};
  switch (S.Kind) {
  case Stmt::Form::Bind:
  case Stmt::Form::Message:
  case Stmt::Form::Reduce:
  case Stmt::Form::Update:
  case Stmt::Form::Output:
    return {runBinding(Ctx, S)};
  case Stmt::Form::Param:
    return {bind(Ctx, S.Names[0], declareParameter(Ctx, S))};
  case Stmt::Form::Over:
    return runOver(Ctx, S);
  case Stmt::Form::For:
    return runFor(Ctx, S);
  case Stmt::Form::If:
    return runIf(Ctx, S);
  case Stmt::Form::Return:
  case Stmt::Form::Expression:
    return {pack(evaluateValues(Ctx, S)), S.Kind == Stmt::Form::Return};
  case Stmt::Form::Loss:
    addLoss(Ctx, S);
    break;
  case Stmt::Form::Metric:
    addMetric(Ctx, S);
    break;
  }
  return {};
}

Outcome runBlock(Context &Ctx, const ast::Block &Body) {
  Outcome Result;
  for (const Stmt &S : Body) {
    if (Result.Returned || Ctx.stopped())
      break;
    Result = runStatement(Ctx, S);
    if (S.Kind != Stmt::Form::Expression || Result.Value.is<Nothing>())
      continue;
    const bool InLayer = Ctx.frame().Call.Where.isValid();
    // A layer whose `require` fails would only go on to further errors.
    if (!Result.Value)
      Result.Returned = InLayer;
    else if (!InLayer || &S != &Body.back())
      Ctx.warning(S.Values[0].Where, "this value is not used")
          .help("bind it to a name; to continue a line, end it with the "
                "operator");
  }
  return Ctx.stopped() ? Outcome{Term()} : Result;
}

} // namespace

Term runBody(Context &Ctx, const ast::Block &Body) {
  return runBlock(Ctx, Body).Value;
}

} // namespace gnnc::frontend
