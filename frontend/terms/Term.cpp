#include "frontend/terms/Term.h"

#include "frontend/syntax/Diagnostics.h"

#include <array>
#include <charconv>

namespace gnnc::frontend {

using gnn::MapAttr;
using gnn::MapKind;

MapAttr Domain::source() const {
  return MapAttr::of(Flipped ? MapKind::Destination : MapKind::Source, Set);
}

MapAttr Domain::destination() const { return Domain{Set, !Flipped}.source(); }

Domain Domain::reducedTo() const {
  const gnn::SetAttr Rows = destination().getTo().getViewed();
  return {Rows, Rows.isEdges() && Flipped};
}

std::string Domain::str() const {
  return Flipped ? "reverse(" + Set.str() + ")" : Set.str();
}

std::optional<int64_t> Term::integer() const {
  if (const auto *Integer = as<int64_t>())
    return *Integer;
  if (const auto *Flag = as<bool>())
    return *Flag ? 1 : 0;
  return std::nullopt;
}

std::optional<double> Term::number() const {
  if (const auto *Real = as<double>())
    return *Real;
  if (const auto Integer = integer())
    return static_cast<double>(*Integer);
  return std::nullopt;
}

mlir::Value Term::rows() const {
  return is<Tensor>() ? as<Tensor>()->Rows : mlir::Value();
}

bool Term::isFloats() const {
  return is<Tensor>() || (is<Category>() && as<Category>()->IsQuantity);
}

Domain Term::domain() const {
  if (const auto *Time = as<Instant>())
    return Time->Where;
  if (const auto *T = as<Tensor>())
    return {gnn::setOf(T->Rows), T->Flipped};
  if (const auto *C = as<Category>())
    return {C->Map ? C->Map.getFrom() : gnn::setOf(C->Number), C->Flipped};
  return {};
}

std::string Term::describe() const {
  const std::string OnSet = domain().Set ? " on " + domain().quoted() : "";
  if (const auto *Flag = as<bool>())
    return *Flag ? "`true`" : "`false`";
  if (const auto *Integer = as<int64_t>())
    return "the integer " + std::to_string(*Integer);
  if (const auto *Real = as<double>())
    return "the real number " + formatNumber(*Real);
  if (const auto *Text = as<std::string>())
    return "the string \"" + *Text + '"';
  if (const auto *L = as<List>())
    return "a list of " + counted(L->Items->size(), "item");
  if (const auto *T = as<Tuple>())
    return counted(T->Items->size(), "result");
  if (const auto *D = as<Domain>())
    return (D->isEdges() ? "the edge set " : "the node set ") + D->quoted();
  if (is<Tensor>())
    return (OnSet.empty() ? "a shared" : "a") +
           std::string(" value of shape ") + formatShape(gnn::shapeOf(rows())) +
           OnSet;
  if (const auto *C = as<Category>())
    return "a category(" + std::to_string(C->Size) + ")" + OnSet;
  if (is<Instant>())
    return "a time" + OnSet;
  if (const auto *Callee = as<Callable>())
    return (Callee->Layer ? "the layer " : "the function ") +
           quote(Callee->Name);
  return is<End>() ? "an end of the edges" : "`none`";
}

std::string formatShape(gnn::ShapeRef Dims) {
  std::string Text;
  for (const int64_t Size : Dims)
    Text += (Text.empty() ? "" : ", ") + std::to_string(Size);
  return "[" + Text + "]";
}

std::string formatNumber(double Number) {
  std::array<char, 32> Text{};
  return {Text.begin(), std::to_chars(Text.begin(), Text.end(), Number).ptr};
}

} // namespace gnnc::frontend
