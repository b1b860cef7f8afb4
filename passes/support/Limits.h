// The sizes at which a value or a product is handled in another way.

#ifndef GNNC_PASSES_SUPPORT_LIMITS_H
#define GNNC_PASSES_SUPPORT_LIMITS_H

#include <cstdint>

namespace gnnc::gnn {

/// Code for a row is unrolled over its registers. Past this many elements, that
/// takes too long to compile, and the row is done an element at a time.
inline constexpr int64_t WidestInRegisters = 4096;

/// Up to this many elements, a row counts as "a few numbers": it may be stored
/// for each edge, and it stays in f32.
inline constexpr int64_t FewNumbers = 8;

} // namespace gnnc::gnn

#endif
