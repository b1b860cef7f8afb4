// `@`, `dot` and `einsum`.

#include "frontend/builtins/Builtins.h"
#include "frontend/terms/Operands.h"
#include "frontend/terms/Sets.h"

#include "llvm/ADT/StringExtras.h"

namespace gnnc::frontend {
namespace {

using gnn::Shape;

Term dot(Context &Ctx, Arguments Given) {
  const Term Product =
      toTensor(Ctx, applyElementwise(Ctx, gnn::Fn::Mul, Given));
  if (!Product)
    return {};
  const int64_t Last = std::ssize(shapeOf(Product)) - 1;
  return withRows(Product,
                  Ctx.builder().fold(gnn::Reducer::Sum, Product.rows(), Last));
}

/// A letter labels an axis. No letters stand for the shape `[1]`.
struct Subscripts {
  std::vector<std::string> Operands;
  std::string Result;
};

/// Gives why the text is wrong, or nothing.
std::string parseSubscripts(std::string Text, Subscripts &Parsed) {
  llvm::erase(Text, ' ');
  const auto [Inputs, Output] = llvm::StringRef(Text).split("->");
  for (const llvm::StringRef Letters : llvm::split(Inputs, ','))
    Parsed.Operands.push_back(Letters.str());
  Parsed.Result = Output;
  if (!llvm::all_of(llvm::join(Parsed.Operands, "") + Parsed.Result,
                    llvm::isAlpha))
    return "may hold only letters, commas and one `->`";
  if (Inputs.size() == Text.size()) {
    llvm::copy_if(Inputs, std::back_inserter(Parsed.Result),
                  [&](char C) { return C != ',' && Inputs.count(C) == 1; });
    llvm::sort(Parsed.Result);
  }
  for (const char Letter : Parsed.Result) {
    if (!Inputs.contains(Letter))
      return "give the result an axis " + quote({&Letter, 1}) +
             " that no operand has";
    if (llvm::count(Parsed.Result, Letter) > 1)
      return "give the result two axes " + quote({&Letter, 1});
  }
  return "";
}

class Einsum {
public:
  Einsum(Context &Ctx, Subscripts Letters, Aligned Inputs)
      : Ctx(Ctx), Letters(std::move(Letters)), Inputs(std::move(Inputs)) {}

  Term run() {
    for (const auto [Axes, Operand] : llvm::zip(Letters.Operands, Inputs.Terms))
      if (!recordSizes(Axes, Operand))
        return {};
    Factor Product = prepare(0);
    if (Inputs.Terms.size() == 1)
      Product =
          multiply(Product, {Ctx.builder().constant(1), ""}, Letters.Result);
    for (size_t I = 1; I < Inputs.Terms.size() && Product.Rows; ++I) {
      const Factor Next = prepare(I);
      Product =
          multiply(Product, Next, stillNeeded(Product.Axes + Next.Axes, I));
    }
    return Product.Rows ? Inputs.result(Product.Rows) : Term();
  }

private:
  struct Factor {
    mlir::Value Rows;
    std::string Axes;
  };

  /// A size of 1 broadcasts, as elsewhere.
  bool recordSizes(const std::string &Axes, const Term &Operand) {
    const gnn::ShapeRef Dims = shapeOf(Operand);
    if (Axes.size() != Dims.size() &&
        !(Axes.empty() && Dims == gnn::ShapeRef{1})) {
      Ctx.mismatch(Operand, counted(Axes.size(), "axis", "axes") + " for " +
                                quote(Axes));
      return false;
    }
    for (const auto [Letter, Size] : llvm::zip(Axes, Dims)) {
      auto &[Known, Owner] = Sizes[Letter];
      if (Known > 1 && Size > 1 && Known != Size) {
        conflict(Ctx,
                 "the axis " + quote({&Letter, 1}) + " has size " +
                     std::to_string(Known) + " and also size " +
                     std::to_string(Size),
                 *Owner, Operand);
        return false;
      }
      if (Size > Known)
        Sizes[Letter] = {Size, &Operand};
    }
    return true;
  }

  /// Drops the axes that broadcast, and takes the diagonal of repeated ones.
  Factor prepare(size_t I) {
    gnn::Builder &B = Ctx.builder();
    mlir::Value Rows = Inputs.Rows[I];
    const std::string &Written = Letters.Operands[I];
    const gnn::ShapeRef Dims = shapeOf(Inputs.Terms[I]);
    std::string Axes;
    std::map<char, size_t> FirstAxis;
    const auto Positions = [&](size_t Axis) {
      Shape Along(Dims.size(), 1);
      Along[Axis] = Dims[Axis];
      return B.reshape(B.iota(Dims[Axis]), Along);
    };
    for (const auto [Axis, Letter] : llvm::enumerate(Written)) {
      if (Dims[Axis] != Sizes[Letter].first)
        continue;
      const auto [First, IsNew] = FirstAxis.emplace(Letter, Axis);
      if (IsNew) {
        Axes += Letter;
        continue;
      }
      const mlir::Value OnDiagonal =
          B.apply(gnn::Fn::Eq, {Positions(First->second), Positions(Axis)});
      Rows = B.fold(gnn::Reducer::Sum, B.where(OnDiagonal, Rows, B.constant(0)),
                    static_cast<int64_t>(Axis));
    }
    return {B.reshape(Rows, shapeFor(Axes)), Axes};
  }

  Shape shapeFor(const std::string &Axes) {
    Shape Dims;
    for (const char Letter : Axes)
      Dims.push_back(Sizes[Letter].first);
    return Dims.empty() ? Shape{1} : Dims;
  }

  /// Those of `Axes` that the result or an operand after `I` has.
  std::string stillNeeded(const std::string &Axes, size_t I) const {
    if (I + 1 == Letters.Operands.size())
      return Letters.Result;
    const std::string Later =
        llvm::join(llvm::drop_begin(Letters.Operands, I + 1), "") +
        Letters.Result;
    std::string Kept;
    for (const char Letter : Axes)
      if (llvm::is_contained(Later, Letter) &&
          !llvm::is_contained(Kept, Letter))
        Kept += Letter;
    return Kept;
  }

  Factor multiply(const Factor &A, const Factor &B, const std::string &Axes) {
    if (!checkShape(Ctx, shapeFor(Axes), Ctx.Here))
      return {};
    const auto Labels = [](const std::string &Text) {
      return Shape(Text.begin(), Text.end());
    };
    return {Ctx.builder().contract(A.Rows, Labels(A.Axes), B.Rows,
                                   Labels(B.Axes), Labels(Axes)),
            Axes};
  }

  Context &Ctx;
  Subscripts Letters;
  Aligned Inputs;
  /// Each letter's size, and an operand that has it.
  std::map<char, std::pair<int64_t, const Term *>> Sizes;
};

Term einsum(Context &Ctx, Arguments Given) {
  const auto *Text = Given[0].as<std::string>();
  if (!Text) {
    Ctx.mismatch(Given[0], "subscripts, such as \"bi,bio->bo\"");
    return {};
  }
  Subscripts Letters;
  Ctx.spend(std::ssize(*Text));
  std::string Problem = parseSubscripts(*Text, Letters);
  if (Problem.empty() && Letters.Operands.size() != Given.size() - 1)
    Problem = "are for " + counted(Letters.Operands.size(), "operand") +
              ", but the call has " + std::to_string(Given.size() - 1);
  if (!Problem.empty()) {
    Ctx.error(Given[0].At, "these subscripts " + Problem);
    return {};
  }
  auto Inputs = align(Ctx, Given.drop_front());
  return Inputs ? Einsum(Ctx, std::move(Letters), std::move(*Inputs)).run()
                : Term();
}

} // namespace

Term applyMatmul(Context &Ctx, const Term &A, const Term &B) {
  const auto Inputs = align(Ctx, {A, B});
  if (!Inputs)
    return {};
  const Term &Left = Inputs->Terms[0], &Right = Inputs->Terms[1];
  if (shapeOf(Left).back() != shapeOf(Right).front()) {
    conflict(Ctx,
             "cannot multiply " + formatShape(shapeOf(Left)) + " by " +
                 formatShape(shapeOf(Right)) + ": the inner sizes " +
                 std::to_string(shapeOf(Left).back()) + " and " +
                 std::to_string(shapeOf(Right).front()) + " differ",
             Left, Right);
    return {};
  }
  Shape Dims(shapeOf(Left).drop_back());
  llvm::append_range(Dims, shapeOf(Right).drop_front());
  if (!checkShape(Ctx, Dims, Ctx.Here))
    return {};
  return Inputs->result(Ctx.builder().matmul(Left.rows(), Right.rows()));
}

void addProductBuiltins(BuiltinTable &Table) {
  Table["dot"] = {"a b", dot};
  Table["einsum"] = {"subscripts ...", einsum};
}

} // namespace gnnc::frontend
