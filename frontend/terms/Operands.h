// Checks that terms are of the kind that an operation needs, and converts them.
// Each function reports what is wrong, and is silent about invalid terms.

#ifndef GNNC_FRONTEND_TERMS_OPERANDS_H
#define GNNC_FRONTEND_TERMS_OPERANDS_H

#include "frontend/terms/Context.h"

namespace gnnc::frontend {

/// A compile-time integer.
std::optional<int64_t> toInteger(Context &Ctx, const Term &T);
/// A compile-time integer of at least 1.
std::optional<int64_t> toSize(Context &Ctx, const Term &T);
/// The n of `category(n)`.
std::optional<int64_t> toCategorySize(Context &Ctx, const Term &T);
/// A compile-time number.
std::optional<double> toNumber(Context &Ctx, const Term &T);
std::optional<Domain> toEdges(Context &Ctx, const Term &T);
const Category *toCategory(Context &Ctx, const Term &T);
/// A position among `Count`, where a negative one counts from the end. `What`
/// is a word such as "axis", and `Within` the list or tensor.
std::optional<int64_t> toPosition(Context &Ctx, const Term &T, int64_t Count,
                                  std::string_view What, const Term &Within);
/// An axis of the tensor `Of`: the last, if `T` is nothing.
std::optional<int64_t> toAxis(Context &Ctx, const Term &T, const Term &Of);

/// The shape of a tensor, of a number, or of a regular list of numbers.
std::optional<gnn::Shape> toShape(Context &Ctx, const Term &T);
/// Makes a shared tensor of a number or of a list of numbers.
Term toTensor(Context &Ctx, const Term &T);
/// The tensor of a category's numbers. Any other term is returned as it is.
Term categoryNumber(Context &Ctx, const Term &T);

/// Whether the shape is within the limits.
bool checkShape(Context &Ctx, gnn::ShapeRef Dims, Span Where);
/// The shape that tensors broadcast to.
std::optional<gnn::Shape> broadcastAll(Context &Ctx,
                                       llvm::ArrayRef<Term> Tensors);
/// Reports at `Here`, with where each of the two came from.
Diagnostic &conflict(Context &Ctx, std::string Text, const Term &A,
                     const Term &B);

inline gnn::ShapeRef shapeOf(const Term &T) { return gnn::shapeOf(T.rows()); }

/// Other rows on the same set as `T`.
inline Term withRows(const Term &T, mlir::Value Rows) {
  return T.with(Tensor{Rows, T.domain().Flipped});
}

inline bool allValid(llvm::ArrayRef<Term> Terms) {
  return llvm::all_of(Terms, [](const Term &T) { return !T.is<Invalid>(); });
}

} // namespace gnnc::frontend

#endif
