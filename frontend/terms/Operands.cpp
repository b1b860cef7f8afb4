#include "frontend/terms/Operands.h"

#include "frontend/syntax/Limits.h"

namespace gnnc::frontend {
namespace {

void appendNumbers(const Term &T, std::vector<double> &Numbers) {
  if (const auto *L = T.as<List>())
    for (const Term &Item : *L->Items)
      appendNumbers(Item, Numbers);
  else
    Numbers.push_back(T.number().value_or(0));
}

/// Empty for a number.
std::optional<gnn::Shape> nestedShape(const Term &T) {
  if (T.number())
    return gnn::Shape{};
  const auto *L = T.as<List>();
  if (!L || L->Items->empty())
    return std::nullopt;
  std::optional<gnn::Shape> Dims = nestedShape(L->Items->front());
  for (const Term &Item : llvm::drop_begin(*L->Items))
    if (nestedShape(Item) != Dims)
      return std::nullopt;
  if (Dims)
    Dims->insert(Dims->begin(), std::ssize(*L->Items));
  return Dims;
}

void reportNotTensor(Context &Ctx, const Term &T) {
  Diagnostic &D = Ctx.mismatch(T, "a number or a float value");
  if (T.is<Category>())
    D.help("a category can index a table, as in `P[c]`, be compared, or "
           "become floats through `one_hot(c)`");
  else if (T.is<List>())
    D.help("a list is a value only if it holds numbers, or equally long lists "
           "of numbers; `concat(a, b)` joins other values");
  else if (T.is<Domain>())
    D.help("a field is read as `set.field`");
  else if (T.is<End>())
    D.help("it indexes a node value, as in `h[src]`");
  else if (T.is<Instant>())
    D.help("times give numbers through `a - b`, comparisons of two times, "
           "`age(t)`, `year(t)`, `month(t)`, `day(t)`, `weekday(t)` and "
           "`hour(t)`");
}

} // namespace

std::optional<int64_t> toInteger(Context &Ctx, const Term &T) {
  if (const auto *Integer = T.as<int64_t>())
    return *Integer;
  Diagnostic &D = Ctx.mismatch(T, "a compile-time integer");
  if (T.is<double>())
    D.help("`/` gives an integer only if it divides exactly; `floor` rounds "
           "down");
  return std::nullopt;
}

std::optional<int64_t> toSize(Context &Ctx, const Term &T) {
  const auto Size = toInteger(Ctx, T);
  if (!Size || *Size >= 1)
    return Size;
  Ctx.mismatch(T, "a size of at least 1");
  return std::nullopt;
}

std::optional<int64_t> toCategorySize(Context &Ctx, const Term &T) {
  const auto Size = toSize(Ctx, T);
  if (!Size || *Size <= limits::Categories)
    return Size;
  Ctx.mismatch(T, "at most " + counted(limits::Categories, "", "categories"));
  return std::nullopt;
}

std::optional<double> toNumber(Context &Ctx, const Term &T) {
  if (!T.number())
    Ctx.mismatch(T, "a compile-time number");
  return T.number();
}

std::optional<Domain> toEdges(Context &Ctx, const Term &T) {
  const auto *Set = T.as<Domain>();
  if (Set && Set->isEdges())
    return *Set;
  Ctx.mismatch(T, "an edge set");
  return std::nullopt;
}

const Category *toCategory(Context &Ctx, const Term &T) {
  if (!T.is<Category>())
    Ctx.mismatch(T, "a category");
  return T.as<Category>();
}

std::optional<int64_t> toPosition(Context &Ctx, const Term &T, int64_t Count,
                                  std::string_view What, const Term &Within) {
  const auto Position = T.is<bool>() ? T.integer() : toInteger(Ctx, T);
  if (!Position)
    return std::nullopt;
  if (*Position >= -Count && *Position < Count)
    return *Position < 0 ? *Position + Count : *Position;
  Ctx.explain(
      Ctx.error(T.At, std::string(What) + " " + std::to_string(*Position) +
                          " is out of range for " + Ctx.mention(Within)),
      Within);
  return std::nullopt;
}

std::optional<int64_t> toAxis(Context &Ctx, const Term &T, const Term &Of) {
  const int64_t Rank = std::ssize(shapeOf(Of));
  return T.is<Nothing>() ? Rank - 1 : toPosition(Ctx, T, Rank, "axis", Of);
}

std::optional<gnn::Shape> toShape(Context &Ctx, const Term &T) {
  if (T.is<Tensor>())
    return gnn::Shape(shapeOf(T));
  if (T.number() || T.isFloats())
    return gnn::Shape{1};
  if (T.is<List>() && !Ctx.spend(T.as<List>()->Elements))
    return std::nullopt;
  auto Dims = nestedShape(T);
  if (!Dims)
    reportNotTensor(Ctx, T);
  return Dims;
}

Term toTensor(Context &Ctx, const Term &T) {
  if (T.isFloats())
    return categoryNumber(Ctx, T);
  const auto Dims = toShape(Ctx, T);
  if (!Dims)
    return {};
  std::vector<double> Numbers;
  appendNumbers(T, Numbers);
  return T.with(Tensor{Ctx.builder().constant(Numbers, *Dims)});
}

Term categoryNumber(Context &Ctx, const Term &T) {
  const auto *C = T.as<Category>();
  if (!C)
    return T;
  return T.with(
      Tensor{C->Map ? Ctx.builder().index(C->Map) : C->Number, C->Flipped});
}

bool checkShape(Context &Ctx, gnn::ShapeRef Dims, Span Where) {
  if (Dims.size() > limits::Rank) {
    Ctx.error(Where, "this shape has " + counted(Dims.size(), "", "axes") +
                         ", and the limit is " + std::to_string(limits::Rank));
    return false;
  }
  int64_t Elements = 1;
  for (const int64_t Size : Dims) {
    if (Size > limits::Elements / Elements) {
      Ctx.error(Where, "the shape " + formatShape(Dims) +
                           " has more than the limit of " +
                           counted(limits::Elements, "element"));
      return false;
    }
    Elements *= Size;
  }
  return true;
}

std::optional<gnn::Shape> broadcastAll(Context &Ctx,
                                       llvm::ArrayRef<Term> Tensors) {
  gnn::Shape Dims{1};
  for (const Term &T : Tensors) {
    if (const auto Joint = gnn::broadcastShapes(Dims, shapeOf(T))) {
      Dims = *Joint;
      continue;
    }
    const Term &Other = *llvm::find_if(Tensors, [&](const Term &Earlier) {
      return !gnn::broadcastShapes(shapeOf(Earlier), shapeOf(T));
    });
    conflict(Ctx,
             "the shapes " + formatShape(shapeOf(Other)) + " and " +
                 formatShape(shapeOf(T)) + " do not broadcast",
             Other, T)
        .help("from the right, sizes must be equal or 1");
    return std::nullopt;
  }
  return checkShape(Ctx, Dims, Ctx.Here) ? std::optional(Dims) : std::nullopt;
}

Diagnostic &conflict(Context &Ctx, std::string Text, const Term &A,
                     const Term &B) {
  Diagnostic &D = Ctx.error(Ctx.Here, std::move(Text));
  Ctx.explain(D, A);
  Ctx.explain(D, B);
  return D;
}

} // namespace gnnc::frontend
