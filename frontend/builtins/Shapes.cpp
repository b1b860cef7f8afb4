// Indexing, and the functions that make or rearrange shapes.

#include "frontend/builtins/Builtins.h"
#include "frontend/syntax/Limits.h"
#include "frontend/terms/Operands.h"
#include "frontend/terms/Sets.h"

#include <cmath>

namespace gnnc::frontend {
namespace {

using gnn::Shape;

Term indexByEnd(Context &Ctx, const Term &Base, const Term &Index) {
  Term Value =
      Base.is<Category>() || Base.is<Instant>() ? Base : toTensor(Ctx, Base);
  const auto &[Edges, Map] = *Index.as<End>();
  const Domain From = Value.domain(), Nodes{Map.getTo().getViewed()};
  if (!From.Set)
    return Value;
  if (From.Set == Nodes.Set)
    return pull(Ctx, Value, Map, Edges);
  Diagnostic &D =
      Ctx.error(Ctx.Here, Ctx.mention(Index) + " over " + Edges.quoted() +
                              " needs a value on " + Nodes.quoted() + ", but " +
                              Ctx.mention(Base) + " is on " + From.quoted());
  Ctx.explain(D, Value);
  if (derivesFrom(Edges.Set, From.Set))
    D.help("it is a value for each edge already, so leave out the index");
  else if (From.Set == Edges.Set.getSourceSet() ||
           From.Set == Edges.Set.getDestinationSet())
    D.help("it is at the other end: swap `src` and `dst`, or go over the "
           "`reverse` of the edges");
  else
    addRoute(Ctx, D, Value, Nodes);
  return {};
}

Term indexByCategory(Context &Ctx, const Term &Table, const Term &Class) {
  const Category &C = *Class.as<Category>();
  if (Table.domain().Set) {
    Ctx.mismatch(Table, "a shared table for the category to index")
        .help("`dot(one_hot(c), v)` picks an element of each row's own value");
    return {};
  }
  if (shapeOf(Table).front() < C.Size) {
    conflict(Ctx,
             "a category(" + std::to_string(C.Size) +
                 ") cannot index a table of " +
                 counted(shapeOf(Table).front(), "row"),
             Table, Class);
    return {};
  }
  if (C.Map)
    return {Tensor{Ctx.builder().lookup(Table.rows(), C.Map), C.Flipped}};
  const Term Hot = oneHot(Ctx, Class);
  const Term Used =
      withRows(Table, Ctx.builder().slice(Table.rows(), 0, 0, C.Size));
  Term Product = Hot ? applyMatmul(Ctx, Hot, Used) : Term();
  auto Known = Table.rows().getDefiningOp<gnn::ConstantOp>();
  if (!Product || !Known ||
      llvm::all_of(Known.getValue(), [](double X) { return std::isfinite(X); }))
    return Product;
  // A product would take 0 times each infinity.
  gnn::Builder &B = Ctx.builder();
  const mlir::Value Picked = B.where(
      B.reshape(Hot.rows(), {gnn::widthOf(Hot.rows()) / C.Size, C.Size, 1}),
      B.reshape(Used.rows(), {1, C.Size, gnn::widthOf(Used.rows()) / C.Size}),
      B.constant(0));
  return withRows(Product, B.reshape(B.fold(gnn::Reducer::Sum, Picked, 1),
                                     shapeOf(Product)));
}

Term indexByPosition(Context &Ctx, const Term &Value, const Term &Index) {
  const gnn::ShapeRef Dims = shapeOf(Value);
  const auto Position = toPosition(Ctx, Index, Dims.front(), "index", Value);
  if (!Position)
    return {};
  gnn::Builder &B = Ctx.builder();
  const mlir::Value Row = B.slice(Value.rows(), 0, *Position, *Position + 1);
  return withRows(Value,
                  Dims.size() == 1 ? Row : B.reshape(Row, Dims.drop_front()));
}

/// One size may be -1, and is then worked out from `Elements`.
std::optional<Shape> toSizes(Context &Ctx, const Term &Sizes,
                             int64_t Elements) {
  const auto *L = Sizes.as<List>();
  if (!L || L->Items->empty()) {
    Ctx.mismatch(Sizes, "a list of sizes, such as `[4, 8]`");
    return std::nullopt;
  }
  Ctx.spend(L->Elements);
  Shape Dims;
  std::optional<size_t> Free;
  for (const Term &Item : *L->Items) {
    const bool IsFree = Item.integer() == -1 && !Free;
    if (IsFree)
      Free = Dims.size();
    Dims.push_back(IsFree ? 1 : toSize(Ctx, Item).value_or(0));
  }
  if (llvm::is_contained(Dims, 0) || !checkShape(Ctx, Dims, Sizes.At))
    return std::nullopt;
  if (Free)
    Dims[*Free] = std::max<int64_t>(Elements / gnn::elementCount(Dims), 1);
  return Dims;
}

Term reshape(Context &Ctx, Arguments Given) {
  const Term Value = toTensor(Ctx, Given[0]);
  if (!Value)
    return {};
  const int64_t Elements = gnn::widthOf(Value.rows());
  const auto Dims = toSizes(Ctx, Given[1], Elements);
  if (!Dims)
    return {};
  if (gnn::elementCount(*Dims) == Elements)
    return withRows(Value, Ctx.builder().reshape(Value.rows(), *Dims));
  Ctx.explain(Ctx.error(Ctx.Here, "cannot reshape " +
                                      counted(Elements, "element") + " to " +
                                      formatShape(*Dims) + ", which has " +
                                      std::to_string(gnn::elementCount(*Dims))),
              Value);
  return {};
}

Term flatten(Context &Ctx, Arguments Given) {
  const Term Value = toTensor(Ctx, Given[0]);
  if (!Value)
    return {};
  return withRows(
      Value, Ctx.builder().reshape(Value.rows(), {gnn::widthOf(Value.rows())}));
}

/// The shape of `T` with size 1 along the axis that is `Back` from the end.
Shape across(const Term &T, size_t Back) {
  Shape Dims(shapeOf(T));
  if (Back <= Dims.size())
    Dims[Dims.size() - Back] = 1;
  return Dims;
}

/// Takes values, or one list of them. Their other axes broadcast.
Term concat(Context &Ctx, Arguments Given) {
  std::vector<Term> Parts = {Given[0]};
  llvm::append_range(Parts, Given.drop_front(2));
  if (const auto *L = Given[0].as<List>();
      L && Parts.size() == 1 && Ctx.spend(L->Elements) &&
      llvm::any_of(*L->Items, std::mem_fn(&Term::isFloats)))
    Parts = *L->Items;
  auto Inputs = align(Ctx, Parts);
  if (!Inputs)
    return {};
  const Term &Deepest =
      *llvm::max_element(Inputs->Terms, [](const Term &A, const Term &B) {
        return shapeOf(A).size() < shapeOf(B).size();
      });
  const auto Axis = toAxis(Ctx, Given[1], Deepest);
  if (!Axis)
    return {};
  const size_t Back = shapeOf(Deepest).size() - *Axis;
  Shape Dims = across(Deepest, Back), Sizes;
  for (const Term &Part : Inputs->Terms) {
    const auto Joint = gnn::broadcastShapes(Dims, across(Part, Back));
    if (!Joint) {
      conflict(Ctx,
               "cannot concatenate " + formatShape(shapeOf(Deepest)) + " and " +
                   formatShape(shapeOf(Part)) + ": their other axes differ",
               Deepest, Part);
      return {};
    }
    Dims = *Joint;
    Sizes.push_back(gnn::widthOf(Part.rows()) /
                    gnn::elementCount(across(Part, Back)));
  }
  Dims[*Axis] = llvm::sum_of(Sizes);
  if (!checkShape(Ctx, Dims, Ctx.Here))
    return {};
  gnn::Builder &B = Ctx.builder();
  for (const auto [Rows, Size] : llvm::zip(Inputs->Rows, Sizes)) {
    Dims[*Axis] = Size;
    Rows = B.broadcast(Rows, gnn::setOf(Rows), Dims);
  }
  return Inputs->result(B.concat(Inputs->Rows, *Axis));
}

Term slice(Context &Ctx, Arguments Given) {
  const Term Value = toTensor(Ctx, Given[0]);
  const auto From = toInteger(Ctx, Given[1]), To = toInteger(Ctx, Given[2]);
  const auto Axis = Value ? toAxis(Ctx, Given[3], Value) : std::nullopt;
  if (!From || !To || !Axis)
    return {};
  const int64_t Size = shapeOf(Value)[*Axis];
  const int64_t First = *From < 0 ? *From + Size : *From;
  const int64_t Last = *To < 0 ? *To + Size : *To;
  if (0 <= First && First < Last && Last <= Size)
    return withRows(Value,
                    Ctx.builder().slice(Value.rows(), *Axis, First, Last));
  Ctx.explain(Ctx.error(Ctx.Here, "the range from " + std::to_string(*From) +
                                      " to " + std::to_string(*To) +
                                      " is empty or outside an axis of size " +
                                      std::to_string(Size)),
              Value);
  return {};
}

Term linspace(Context &Ctx, Arguments Given) {
  const auto First = toNumber(Ctx, Given[0]), Last = toNumber(Ctx, Given[1]);
  const auto Count = toSize(Ctx, Given[2]);
  if (!First || !Last || !Count)
    return {};
  if (*Count > limits::ListElements) {
    Ctx.mismatch(Given[2], "at most " + counted(limits::ListElements, "point"));
    return {};
  }
  std::vector<double> Points(*Count, *First);
  for (int64_t I = 1; I < *Count; ++I)
    Points[I] =
        std::lerp(*First, *Last,
                  static_cast<double>(I) / static_cast<double>(*Count - 1));
  Ctx.spend(*Count);
  return {Tensor{Ctx.builder().constant(Points, {*Count})}};
}

Term argmax(Context &Ctx, Arguments Given) {
  const Term Value = toTensor(Ctx, Given[0]);
  const auto Axis = Value ? toAxis(Ctx, Given[1], Value) : std::nullopt;
  if (!Axis)
    return {};
  const int64_t Size = shapeOf(Value)[*Axis];
  if (!toCategorySize(Ctx, Value.with(Size)))
    return {};
  auto Order = llvm::to_vector(llvm::seq(std::ssize(shapeOf(Value))));
  std::rotate(Order.begin() + *Axis, Order.begin() + *Axis + 1, Order.end());
  gnn::Builder &B = Ctx.builder();
  return {Category{.Size = Size,
                   .Number = B.argmax(B.transpose(Value.rows(), Order)),
                   .Flipped = Value.domain().Flipped}};
}

} // namespace

Term oneHot(Context &Ctx, const Term &Class) {
  const Category *C = toCategory(Ctx, Class);
  if (!C)
    return {};
  const Term Number = categoryNumber(Ctx, Class);
  Shape Dims(shapeOf(Number));
  Dims.back() = C->Size;
  if (!checkShape(Ctx, Dims, Ctx.Here))
    return {};
  return withRows(Number, Ctx.builder().oneHot(Number.rows(), C->Size));
}

Term applyIndex(Context &Ctx, const Term &Base, const Term &Index) {
  if (const auto *L = Base.as<List>(); L && Index.number()) {
    const auto Position =
        toPosition(Ctx, Index, std::ssize(*L->Items), "index", Base);
    return Position ? (*L->Items)[*Position] : Term();
  }
  if (!Index.is<End>() && !Index.is<Category>() && !Index.number()) {
    Ctx.mismatch(Index, "`src`, `dst`, a category or a compile-time integer");
    return {};
  }
  Term Result;
  if (Index.is<End>())
    Result = indexByEnd(Ctx, Base, Index);
  else if (const Term Value = toTensor(Ctx, Base))
    Result = Index.number() ? indexByPosition(Ctx, Value, Index)
                            : indexByCategory(Ctx, Value, Index);
  return {Result.Content};
}

void addShapeBuiltins(BuiltinTable &Table) {
  Table["reshape"] = {"v shape", reshape};
  Table["flatten"] = {"v", flatten};
  Table["concat"] = {"a axis= ...", concat};
  Table["slice"] = {"v from to axis=", slice};
  Table["linspace"] = {"first last n", linspace};
  Table["argmax"] = {"v axis=", argmax};
  Table["one_hot"] = {
      "c", [](Context &Ctx, Arguments Given) { return oneHot(Ctx, Given[0]); }};
}

} // namespace gnnc::frontend
