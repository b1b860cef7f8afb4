// What an expression evaluates to while a program is checked.

#ifndef GNNC_FRONTEND_TERMS_TERM_H
#define GNNC_FRONTEND_TERMS_TERM_H

#include "dialect/GnnOps.h"
#include "frontend/syntax/Source.h"

#include <memory>
#include <variant>

namespace gnnc::frontend {

namespace ast {
struct Layer;
} // namespace ast

struct Term;

/// Stands for whatever has been reported as wrong. An operation on it gives it
/// back in silence, so one mistake gives one error.
struct Invalid {};

/// `none`, an absent argument, or the value of a statement that has none.
struct Nothing {};

/// A set as the user sees it. A null set is that of shared values.
struct Domain {
  gnn::SetAttr Set;
  /// The edges of `Set`, turned round.
  bool Flipped = false;

  bool operator==(const Domain &) const = default;
  bool isEdges() const { return Set && Set.isEdges(); }
  gnn::MapAttr source() const;
  gnn::MapAttr destination() const;
  /// The rows that a reducer gives a value for, which for `turns` are edges.
  Domain reducedTo() const;
  /// As a user would write it.
  std::string str() const;
  std::string quoted() const { return quote(str()); }
};

struct Tensor {
  mlir::Value Rows;
  bool Flipped = false;
};

/// One from the data has a `Map` into a range. A computed one has a `Number`,
/// whose last axis has size 1.
struct Category {
  int64_t Size = 0;
  gnn::MapAttr Map;
  mlir::Value Number;
  bool Flipped = false;
  /// A calendar part, which also serves as a float.
  bool IsQuantity = false;
};

/// A `time` field. It makes no op until a function or an operator takes it.
struct Instant {
  std::string Field;
  /// The set that declares it, and the one that it has been moved to.
  gnn::SetAttr Owner;
  Domain Where;
  /// The `src` or `dst` that brought it from nodes onto edges, or null.
  gnn::MapAttr End;
};

/// `src` or `dst`.
struct End {
  Domain Edges;
  gnn::MapAttr Map;
};

/// A layer or a built-in function, as an argument.
struct Callable {
  std::string_view Name;
  /// Null for a function.
  const ast::Layer *Layer = nullptr;
};

struct List {
  std::shared_ptr<const std::vector<Term>> Items;
  /// Both include the lists within it.
  int64_t Elements = 0;
  size_t Depth = 1;
};

/// The several results of a layer.
struct Tuple {
  std::shared_ptr<const std::vector<Term>> Items;
};

struct Term {
  std::variant<Invalid, Nothing, bool, int64_t, double, std::string, List,
               Tuple, Domain, Tensor, Category, Instant, End, Callable>
      Content;
  /// The expression that it is the value of.
  Span At;
  /// Where it was made or declared, before names and arguments passed it on.
  Span From;

  template <typename T> bool is() const {
    return std::holds_alternative<T>(Content);
  }
  template <typename T> const T *as() const { return std::get_if<T>(&Content); }
  explicit operator bool() const { return !is<Invalid>(); }

  /// Another content from the same place.
  Term with(decltype(Content) Other) const {
    return {std::move(Other), At, From};
  }
  /// A compile-time integer, real or bool.
  std::optional<double> number() const;
  /// A compile-time integer or bool.
  std::optional<int64_t> integer() const;
  /// Null unless it is a tensor.
  mlir::Value rows() const;
  /// A tensor, or a category that also serves as one.
  bool isFloats() const;
  /// Where a tensor, a category or a time lives.
  Domain domain() const;
  /// A noun phrase, such as "the real number 0.5".
  std::string describe() const;
};

/// Such as `[4, 8]`.
std::string formatShape(gnn::ShapeRef Dims);

/// The shortest text that reads back as the same number.
std::string formatNumber(double Number);

} // namespace gnnc::frontend

#endif
