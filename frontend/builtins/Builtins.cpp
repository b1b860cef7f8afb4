// The table of functions, the operators, and the elementwise functions.

#include "frontend/builtins/Builtins.h"

#include "frontend/syntax/Limits.h"
#include "frontend/terms/Operands.h"
#include "frontend/terms/Sets.h"
#include "frontend/terms/Variables.h"

#include <cmath>

namespace gnnc::frontend {
namespace {

using gnn::Fn;

bool isNan(const Term &T) { return std::isnan(T.number().value_or(0)); }

/// Strings, sets and `none` are compared at compile time.
std::optional<bool> areSame(const Term &A, const Term &B) {
  if (A.is<Nothing>() || B.is<Nothing>())
    return A.is<Nothing>() && B.is<Nothing>();
  if (A.is<std::string>() && B.is<std::string>())
    return *A.as<std::string>() == *B.as<std::string>();
  if (A.is<Domain>() && B.is<Domain>())
    return *A.as<Domain>() == *B.as<Domain>();
  return std::nullopt;
}

/// The size of the category that `T` is or, as an integer, can belong to.
std::optional<int64_t> categorySize(const Term &T) {
  if (const auto *C = T.as<Category>())
    return C->Size;
  const auto *Integer = T.as<int64_t>();
  if (Integer && *Integer >= 0 && *Integer < limits::Categories)
    return *Integer + 1;
  return std::nullopt;
}

Term applyLeakyRelu(Context &Ctx, Arguments Given) {
  constexpr double DefaultSlope = 0.01;
  const Term Slope =
      Given[1].is<Nothing>() ? Given[0].with(DefaultSlope) : Given[1];
  return applyElementwise(Ctx, Fn::LeakyRelu, {Given[0], Slope});
}

/// At a bound the gradient goes to the value, as in PyTorch.
Term applyClamp(Context &Ctx, Arguments Given) {
  if (Given[1].is<Nothing>() && Given[2].is<Nothing>()) {
    Ctx.error(Ctx.Here, "`clamp` needs `min`, `max` or both");
    return {};
  }
  Term Value = Given[0];
  for (const auto &[Bound, Passes] :
       {std::pair(Given[1], Fn::Lt), std::pair(Given[2], Fn::Gt)}) {
    if (!Value || Bound.is<Nothing>())
      continue;
    const Term Outside = applyElementwise(Ctx, Passes, {Value, Bound});
    Value = Outside ? Value.with(applyElementwise(Ctx, Fn::Where,
                                                  {Outside, Bound, Value})
                                     .Content)
                    : Term();
  }
  return Value;
}

} // namespace

Term applyElementwise(Context &Ctx, Fn Function, Arguments Operands) {
  if (const auto Folded = foldNumbers(Function, Operands)) {
    if (isNan(*Folded) && llvm::none_of(Operands, isNan))
      Ctx.warning(Ctx.Here, "the result of this is not a number");
    return *Folded;
  }
  const auto Inputs = align(Ctx, Operands);
  if (!Inputs || !broadcastAll(Ctx, Inputs->Terms))
    return {};
  return Inputs->result(Ctx.builder().apply(Function, Inputs->Rows));
}

Term applyWhere(Context &Ctx, Arguments Given) {
  const Term Condition = categoryNumber(Ctx, Given[0]);
  const auto Left = categorySize(Given[1]), Right = categorySize(Given[2]);
  if (!Left || !Right || !(Given[1].is<Category>() || Given[2].is<Category>()))
    return applyElementwise(Ctx, Fn::Where, {Condition, Given[1], Given[2]});
  if (Condition.is<Tensor>() && shapeOf(Condition).back() != 1) {
    Ctx.mismatch(Condition, "one condition for each category");
    return {};
  }
  const Term Number =
      applyElementwise(Ctx, Fn::Where,
                       {toTensor(Ctx, Condition), categoryNumber(Ctx, Given[1]),
                        categoryNumber(Ctx, Given[2])});
  if (!Number)
    return {};
  const bool AreQuantities =
      llvm::all_of(Given.drop_front(),
                   [](const Term &T) { return T.isFloats() || T.number(); });
  return {Category{.Size = std::max(*Left, *Right),
                   .Number = Number.rows(),
                   .Flipped = Number.domain().Flipped,
                   .IsQuantity = AreQuantities}};
}

Term applyGradient(Context &Ctx, Arguments Given) {
  const Term Of = toTensor(Ctx, Given[0]), &In = Given[1];
  if (!Of)
    return {};
  if (!In.is<Tensor>() || !hasIdentity(In.rows())) {
    Diagnostic &D =
        Ctx.mismatch(In, "a float field, a parameter or a named value");
    if (In.is<Tensor>())
      D.help("bind it to a name, and compute " + Ctx.mention(Of) +
             " from that name");
    return {};
  }
  return withRows(In,
                  gnn::GradientOp::create(Ctx.builder(), In.rows().getType(),
                                          Of.rows(), In.rows()));
}

Term applyOperator(Context &Ctx, std::string_view Operator, const Term &A,
                   const Term &B) {
  static const std::map<std::string_view, Fn> Arithmetic = {{"+", Fn::Add},
                                                            {"-", Fn::Sub},
                                                            {"*", Fn::Mul},
                                                            {"/", Fn::Div},
                                                            {"^", Fn::Pow}};
  static const std::map<std::string_view, Fn> Comparisons = {
      {"<", Fn::Lt},  {"<=", Fn::Le}, {">", Fn::Gt},
      {">=", Fn::Ge}, {"==", Fn::Eq}, {"!=", Fn::Ne}};
  if (A.is<Instant>() && B.is<Instant>())
    return applyToTimes(Ctx, Operator, A, B);
  if (Operator == "@")
    return applyMatmul(Ctx, A, B);
  if (Arithmetic.contains(Operator))
    return applyElementwise(Ctx, Arithmetic.at(Operator), {A, B});
  const Fn Function = Comparisons.at(Operator);
  if (const auto Same = areSame(A, B);
      Same && (Function == Fn::Eq || Function == Fn::Ne))
    return {static_cast<int64_t>(*Same == (Function == Fn::Eq))};
  return applyElementwise(Ctx, Function,
                          {categoryNumber(Ctx, A), categoryNumber(Ctx, B)});
}

void addElementwiseBuiltins(BuiltinTable &Table) {
  for (const gnn::FunctionRecord &Each : plan::AllFunctions)
    if (Each.is(gnn::FunctionRecord::Callable))
      Table[Each.Name] = {
          Each.Operands, [Function = Each.Case](Context &Ctx, Arguments Given) {
            return applyElementwise(Ctx, Function, Given);
          }};
  Table["leaky_relu"] = {"v slope?", applyLeakyRelu};
  Table["where"] = {"c a b", applyWhere};
  Table["clamp"] = {"v min? max?", applyClamp};
  Table["gradient"] = {"y x", applyGradient};
}

const BuiltinTable &allBuiltins() {
  static const BuiltinTable All = [] {
    BuiltinTable Table;
    addCompileTimeBuiltins(Table);
    addElementwiseBuiltins(Table);
    addEncoderBuiltins(Table);
    addLinkBuiltins(Table);
    addGraphBuiltins(Table);
    addLearningBuiltins(Table);
    addProductBuiltins(Table);
    addBuiltSetBuiltins(Table);
    addRandomBuiltins(Table);
    addVectorBuiltins(Table);
    addShapeBuiltins(Table);
    addTimeBuiltins(Table);
    return Table;
  }();
  return All;
}

const Builtin *findBuiltin(std::string_view Name) {
  const auto Known = allBuiltins().find(Name);
  return Known == allBuiltins().end() ? nullptr : &Known->second;
}

} // namespace gnnc::frontend
