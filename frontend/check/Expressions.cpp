#include "frontend/builtins/Builtins.h"
#include "frontend/check/Evaluate.h"
#include "frontend/check/Idioms.h"
#include "frontend/terms/Operands.h"
#include "frontend/terms/Sets.h"

#include <numbers>

namespace gnnc::frontend {
namespace {

using Form = ast::Expr::Form;

const std::map<std::string_view, Term> &builtinValues() {
  static const std::map<std::string_view, Term> Values = {
      {"true", {true}},
      {"false", {false}},
      {"none", {Nothing{}}},
      {"inf", {std::numeric_limits<double>::infinity()}},
      {"pi", {std::numbers::pi}}};
  return Values;
}

Term setTerm(Context &Ctx, const DeclaredSet &Known, Span UsedAt) {
  if (!Ctx.frame().InModel) {
    Ctx.error(UsedAt, "only `model` and layers can use the data");
    return {};
  }
  if (!Known.Set)
    return {};
  return {Domain{Known.Set}, UsedAt, Known.Syntax->Name.Where};
}

void reportUnknown(Context &Ctx, const ast::Word &Name) {
  Diagnostic &D = Ctx.error(Name.Where, "unknown name " + quote(Name.Text));
  if (Ctx.Code.findLayer(Name) || findBuiltin(Name.Text)) {
    D.help("call it: " + quote(Name.str() + "(...)"));
    return;
  }
  for (const auto &[SetName, Known] : Ctx.Sets) {
    if (Known.Fields.contains(Name.Text)) {
      D.help("the field is read as " +
             quote(std::string(SetName) + "." + Name.str()));
      return;
    }
  }
  std::vector<std::string> Known = keysOf(Ctx.frame().Names);
  llvm::append_range(Known, Ctx.Code.constNames(Name.Where));
  llvm::append_range(Known, keysOf(Ctx.Sets));
  llvm::append_range(Known, keysOf(builtinValues()));
  Known.insert(Known.end(), {"src", "dst", "training", "epoch"});
  if (const std::string_view Idiom = idiomFor(Name.Text);
      !D.suggest(Name.Text, Known) && !Idiom.empty())
    D.help(std::string(Idiom));
}

Term evaluateName(Context &Ctx, const ast::Word &Name) {
  auto &Names = Ctx.frame().Names;
  if (const auto Local = Names.find(Name.Text); Local != Names.end())
    return Local->second;
  if (const ast::Const *C = Ctx.Code.findConst(Name))
    return evaluateConst(Ctx, *C, Name.Where);
  if (const DeclaredSet *Known = findSet(Ctx, Name))
    return setTerm(Ctx, *Known, Name.Where);
  if (const auto Value = builtinValues().find(Name.Text);
      Value != builtinValues().end())
    return Value->second;
  if (Name.Text == "src" || Name.Text == "dst") {
    const auto Edges = currentEdges(Ctx, quote(Name.Text));
    if (!Edges)
      return {};
    return {End{*Edges,
                Name.Text == "src" ? Edges->source() : Edges->destination()}};
  }
  if (const auto Now = gnn::symbolizePhase(Name.Text);
      Now && Ctx.frame().InModel) {
    gnn::Builder &B = Ctx.builder();
    return {Tensor{gnn::PhaseOp::create(B, B.rows({}, {1}), *Now)}};
  }
  reportUnknown(Ctx, Name);
  // Later uses in this body are the same mistake.
  return Names[Name.Text] = {};
}

Term evaluateChain(Context &Ctx, const ast::Expr &E) {
  Term Left = evaluate(Ctx, E.Operands.front());
  for (const auto [Operator, Operand] :
       llvm::zip(E.Labels, llvm::drop_begin(E.Operands))) {
    Term Right = evaluate(Ctx, Operand);
    Ctx.Here = Operator.Where;
    if (Operator.Text == "==" || Operator.Text == "!=") {
      Left = numberSplit(Ctx, Left, Right);
      Right = numberSplit(Ctx, Right, Left);
    }
    Left =
        Left && Right ? applyOperator(Ctx, Operator.Text, Left, Right) : Term();
    Left.At = Left.From = E.Operands.front().Where.through(Operand.Where);
  }
  Left.From = E.Where;
  return Left;
}

Term evaluateForm(Context &Ctx, const ast::Expr &E) {
  switch (E.Kind) {
  case Form::Literal:
    return std::visit([](const auto &Value) { return Term{Value}; }, E.Value);
  case Form::Name:
    return evaluateName(Ctx, E.Name);

  case Form::Chain:
    return evaluateChain(Ctx, E);
  case Form::Field:
    return readField(Ctx, evaluateSet(Ctx, E.Operands[0]), E.Name);
  case Form::Call:
    return evaluateCall(Ctx, E);
  case Form::List:
  case Form::Negate:
  case Form::Index:
    break;
  case Form::AnyAxes:
    Ctx.error(E.Where, "only a layer's argument can have `...` in its shape");
    return {};
  }
  std::vector<Term> Operands = evaluateAll(Ctx, E.Operands);
  Ctx.Here = E.Where;
  if (!allValid(Operands))
    return {};
  if (E.Kind == Form::List)
    return makeList(Ctx, std::move(Operands));
  return E.Kind == Form::Negate ? applyElementwise(Ctx, gnn::Fn::Neg, Operands)
                                : applyIndex(Ctx, Operands[0], Operands[1]);
}

} // namespace

Term evaluate(Context &Ctx, const ast::Expr &E) {
  const Context::Descent Level(Ctx, E.Where);
  Term Result = Level ? evaluateForm(Ctx, E) : Term();
  Ctx.Here = Result.At = E.Where;
  if (!Result.From.isValid())
    Result.From = E.Where;
  return Result;
}

std::vector<Term> evaluateAll(Context &Ctx, llvm::ArrayRef<ast::Expr> Exprs) {
  std::vector<Term> Terms;
  Terms.reserve(Exprs.size());
  for (const ast::Expr &E : Exprs)
    Terms.push_back(evaluate(Ctx, E));
  return Terms;
}

Term evaluateSet(Context &Ctx, const ast::Expr &E) {
  Term Result = evaluate(Ctx, E);
  if (E.Kind == Form::Name && Result && !Result.is<Domain>())
    if (const DeclaredSet *Known = findSet(Ctx, E.Name))
      return setTerm(Ctx, *Known, E.Where);
  return Result;
}

Term evaluateConst(Context &Ctx, const ast::Const &C, Span UsedAt) {
  const auto [Entry, IsNew] = Ctx.Consts.try_emplace(&C);
  if (IsNew) {
    Ctx.Frames.push_back({.InModel = false});
    Entry->second = evaluate(Ctx, C.Value);
    Ctx.Frames.pop_back();
  }
  if (Entry->second)
    return *Entry->second;
  Ctx.error(UsedAt, "the const " + quote(C.Name.Text) + " depends on itself")
      .note(C.Name.Where, "it is defined here");
  return {};
}

std::optional<gnn::Shape> evaluateShape(Context &Ctx, const ast::Type &T) {
  gnn::Shape Dims;
  for (const ast::Expr &Size : T.Sizes)
    Dims.push_back(toSize(Ctx, evaluate(Ctx, Size)).value_or(0));
  if (llvm::is_contained(Dims, 0) || !checkShape(Ctx, Dims, T.Where))
    return std::nullopt;
  return Dims.empty() ? gnn::Shape{1} : Dims;
}

bool isOwnName(Context &Ctx, const ast::Word &Name) {
  return Ctx.frame().Names.contains(Name.Text) || Ctx.Code.findConst(Name);
}

} // namespace gnnc::frontend
