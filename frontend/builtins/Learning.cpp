// Dropout, statistics and the loss functions.

#include "frontend/builtins/Builtins.h"
#include "frontend/terms/Operands.h"
#include "frontend/terms/ParameterNames.h"
#include "frontend/terms/Sets.h"

#include "llvm/ADT/SetVector.h"

namespace gnnc::frontend {
namespace {

/// Whether it is the same for every row, and made from no parameter.
bool isConstant(mlir::Value Rows) {
  llvm::SetVector<mlir::Value> Sources;
  Sources.insert(Rows);
  for (size_t I = 0; I < Sources.size(); ++I) {
    mlir::Operation *Op = Sources[I].getDefiningOp();
    if (gnn::setOf(Sources[I]) || llvm::isa<gnn::ParamOp>(Op))
      return false;
    Sources.insert_range(Op->getOperands());
  }
  return true;
}

Term dropout(Context &Ctx, Arguments Given) {
  Term Value = toTensor(Ctx, Given[0]);
  const auto Rate = toNumber(Ctx, Given[1]);
  if (!Value || !Rate)
    return {};
  if (!(*Rate >= 0 && *Rate < 1)) {
    Ctx.mismatch(Given[1], "a rate of at least 0 and below 1");
    return {};
  }
  if (*Rate == 0)
    return Value;
  if (isConstant(Value.rows())) {
    Diagnostic &D = Ctx.error(
        Given[0].At,
        "`dropout` of a constant would draw once for the whole graph");
    if (Given[0].From.isValid() && Given[0].From != Given[0].At)
      D.note(Given[0].From, "it comes from here");
    D.help("`coin(set, 1 - p * training)` draws for each node or edge");
    return {};
  }
  return withRows(Value,
                  gnn::DropoutOp::create(Ctx.builder(), Value.rows().getType(),
                                         Value.rows(), llvm::APFloat(*Rate),
                                         Ctx.RandomStreams++));
}

Term batchNorm(Context &Ctx, Arguments Given) {
  const Term Value = toTensor(Ctx, Given[0]);
  if (!Value.domain().Set) {
    Ctx.mismatch(Value, "a value with rows to normalise over");
    return {};
  }
  const auto Name = nameCall(Ctx, "batch_norm", Given[1]);
  if (!Name || !statistic(Ctx, *Name + ".mean", Value, 0) ||
      !statistic(Ctx, *Name + ".var", Value, 1))
    return {};
  return withRows(Value, gnn::BatchNormOp::create(Ctx.builder(),
                                                  Value.rows().getType(), *Name,
                                                  Value.rows()));
}

/// An integer is the same class for every row.
bool checkClass(Context &Ctx, const Term &Logits, const Term &Class) {
  const int64_t Classes = shapeOf(Logits).back();
  if (const auto *Fixed = Class.as<int64_t>()) {
    if (*Fixed < 0 || *Fixed >= Classes) {
      Ctx.mismatch(Class, "a class from 0 to " + std::to_string(Classes - 1));
      return false;
    }
    return toCategorySize(Ctx, Logits.with(Classes)).has_value();
  }
  const auto *C = Class.as<Category>();
  if (!C) {
    Ctx.mismatch(Class, "a category")
        .help("declare the field as `category(n)`, or use "
              "`binary_cross_entropy` for float targets");
    return false;
  }
  if (C->Size == Classes)
    return true;
  Diagnostic &D =
      conflict(Ctx,
               "a category(" + std::to_string(C->Size) + ") needs " +
                   counted(C->Size, "logit") + ", but there " +
                   (Classes == 1 ? "is " : "are ") + std::to_string(Classes),
               Logits, Class);
  if (Classes == 1 && C->Size == 2)
    D.help("one logit goes with `binary_cross_entropy`");
  return false;
}

Term compare(Context &Ctx, const Aligned &Inputs,
             mlir::Value (gnn::Builder::*Formula)(mlir::Value, mlir::Value)) {
  const mlir::Value Logits = Inputs.Rows[0], Target = Inputs.Rows[1];
  const mlir::Value Loss = (Ctx.builder().*Formula)(Logits, Target);
  Ctx.Comparisons.push_back({Logits, Target, Loss});
  return Inputs.result(Loss);
}

/// Spreads a share of the target of the latest comparison over all classes.
Term smooth(Context &Ctx, const Term &Loss, double Share) {
  if (Share == 0)
    return Loss;
  auto &[Logits, Class, Result] = Ctx.Comparisons.back();
  gnn::Builder &B = Ctx.builder();
  const gnn::ShapeRef Dims = gnn::shapeOf(Logits);
  const mlir::Value Hot = B.oneHot(Class, Dims.back());
  const mlir::Value Moved =
      B.sub(Hot, B.constant(1 / static_cast<double>(Dims.back())));
  const mlir::Value Terms = B.mul(Logits, Moved);
  const mlir::Value Sum =
      B.fold(gnn::Reducer::Sum, Terms, std::ssize(gnn::shapeOf(Terms)) - 1);
  Result = B.add(Result, B.mul(Sum, B.constant(Share)));
  return withRows(Loss, Result);
}

Term crossEntropy(Context &Ctx, Arguments Given) {
  const Term Logits = toTensor(Ctx, Given[0]);
  if (!Logits || !checkClass(Ctx, Logits, Given[1]))
    return {};
  const auto Inputs = align(Ctx, {Logits, categoryNumber(Ctx, Given[1])});
  if (!Inputs || !broadcastAll(Ctx, Inputs->Terms))
    return {};
  const auto Share = Given[2].is<Nothing>() ? 0 : toNumber(Ctx, Given[2]);
  if (Share && !(*Share >= 0 && *Share <= 1))
    Ctx.mismatch(Given[2], "a share from 0 to 1");
  else if (Share)
    return smooth(Ctx, compare(Ctx, *Inputs, &gnn::Builder::crossEntropy),
                  *Share);
  return {};
}

Term binaryCrossEntropy(Context &Ctx, Arguments Given) {
  if (const auto *C = Given[1].as<Category>(); C && C->Size > 2) {
    Ctx.mismatch(Given[1], "a float target or a category(2)")
        .help("use `cross_entropy`, or `one_hot` for one target a class");
    return {};
  }
  const auto Inputs = align(Ctx, {Given[0], categoryNumber(Ctx, Given[1])});
  if (!Inputs || !broadcastAll(Ctx, Inputs->Terms))
    return {};
  return compare(Ctx, *Inputs, &gnn::Builder::binaryCrossEntropy);
}

} // namespace

mlir::Value statistic(Context &Ctx, std::string Name, const Term &Of,
                      double Initial) {
  return shareParameter(Ctx,
                        {.Name = std::move(Name),
                         .Shape = shapeOf(Of).vec(),
                         .InitValue = Initial,
                         .Learned = false},
                        {}, Ctx.Here);
}

void addLearningBuiltins(BuiltinTable &Table) {
  Table["dropout"] = {"v p", dropout};
  Table["batch_norm"] = {"v name=", batchNorm};
  Table["cross_entropy"] = {"logits c label_smoothing=", crossEntropy};
  Table["binary_cross_entropy"] = {"logits target", binaryCrossEntropy};
}

} // namespace gnnc::frontend
