// Random numbers for the rows of a set, and shuffles.

#include "frontend/builtins/Builtins.h"
#include "frontend/terms/Operands.h"
#include "frontend/terms/Sets.h"

#include <numbers>

namespace gnnc::frontend {
namespace {

using gnn::Fn;

mlir::Value draw(Context &Ctx, gnn::SetAttr Set, gnn::ShapeRef Dims) {
  gnn::Builder &B = Ctx.builder();
  return gnn::UniformOp::create(B, B.rows(Set, Dims), Ctx.RandomStreams++);
}

std::optional<gnn::Shape> toDims(Context &Ctx, const Term &Given) {
  gnn::Shape Dims;
  for (const Term &Size : Given.is<List>() ? Arguments(*Given.as<List>()->Items)
                                           : Arguments(Given))
    Dims.push_back(toSize(Ctx, Given.with(Size.Content)).value_or(0));
  if (Dims.empty())
    Dims.push_back(1);
  return !llvm::is_contained(Dims, 0) && checkShape(Ctx, Dims, Given.At)
             ? std::optional(Dims)
             : std::nullopt;
}

/// `Like` is a set, `none` for shared numbers, or a value whose set and shape
/// are wanted.
Term uniform(Context &Ctx, const Term &Like, const Term &Shape) {
  if (!Like.is<Domain>() && !Like.is<Nothing>() && !Like.is<Tensor>()) {
    Ctx.mismatch(Like, "a set, or a value whose set and shape to take")
        .help("write `2 * normal(paper, [16])` or `2 * normal(h)` for a "
              "deviation of 2");
    return {};
  }
  const Domain Rows = Like.is<Domain>() ? *Like.as<Domain>() : Like.domain();
  const std::optional<gnn::Shape> Dims =
      !Shape.is<Nothing>() ? toDims(Ctx, Shape)
      : Like.is<Tensor>()  ? gnn::Shape(shapeOf(Like))
                           : gnn::Shape{1};
  return Dims ? Term{Tensor{draw(Ctx, Rows.Set, *Dims), Rows.Flipped}, Ctx.Here,
                     Ctx.Here}
              : Term();
}

/// The Box-Muller transform.
Term normal(Context &Ctx, Arguments Given) {
  const Term First = uniform(Ctx, Given[0], Given[1]);
  if (!First)
    return {};
  const mlir::Value Second = draw(Ctx, First.domain().Set, shapeOf(First));
  gnn::Builder &B = Ctx.builder();
  const mlir::Value Length =
      B.apply(Fn::Sqrt, B.mul(B.apply(Fn::Log, First.rows()), B.constant(-2)));
  const mlir::Value Angle = B.mul(Second, B.constant(2 * std::numbers::pi));
  return withRows(First, B.mul(Length, B.apply(Fn::Cos, Angle)));
}

Term coin(Context &Ctx, Arguments Given) {
  if (const auto Chance = Given[1].number();
      Chance && !(*Chance >= 0 && *Chance <= 1)) {
    Ctx.mismatch(Given[1], "a probability from 0 to 1");
    return {};
  }
  const Term Drawn = uniform(Ctx, Given[0], Given[2]);
  return Drawn ? applyElementwise(Ctx, Fn::Lt, {Drawn, Given[1]}) : Drawn;
}

/// A shuffle is an edge into each row, from the row that takes its place.
Term shuffle(Context &Ctx, Arguments Given) {
  const Term Value = categoryNumber(Ctx, Given[0]);
  const gnn::SetAttr Set = Value.domain().Set;
  if (!Value.is<Tensor>() || !Set || Set.getScored()) {
    Ctx.mismatch(Given[0],
                 "a value for each node, graph or edge that carries messages");
    return {};
  }
  const mlir::Value Order = draw(Ctx, Set, {1});
  const Domain Moves{
      build(Ctx,
            gnn::SetAttr::built(gnn::SetKind::Shuffled, groupsOf(Ctx, Set),
                                std::ssize(Ctx.Builds) + 1),
            Order),
  };
  const mlir::Value Moved = pull(Ctx, Value, Moves.source(), Moves).rows();
  gnn::Builder &B = Ctx.builder();
  const mlir::Value Rows =
      B.view(B.reduce(gnn::Reducer::Sum, Moved, Moves.destination()), Set);
  const auto *Class = Given[0].as<Category>();
  return Class ? Term{Category{
                     Class->Size, {}, Rows, Class->Flipped, Class->IsQuantity}}
               : withRows(Value, Rows);
}

} // namespace

void addRandomBuiltins(BuiltinTable &Table) {
  Table["uniform"] = {"like shape?", [](Context &Ctx, Arguments Given) {
                        return uniform(Ctx, Given[0], Given[1]);
                      }};
  Table["normal"] = {"like shape?", normal};
  Table["coin"] = {"like p shape?", coin};
  Table["shuffle"] = {"v", shuffle};
}

} // namespace gnnc::frontend
