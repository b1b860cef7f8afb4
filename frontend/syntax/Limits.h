// Bounds that keep any source text from exhausting time, stack or memory.
// docs/language.md lists them.

#ifndef GNNC_FRONTEND_SYNTAX_LIMITS_H
#define GNNC_FRONTEND_SYNTAX_LIMITS_H

#include <cstddef>
#include <cstdint>

namespace gnnc::frontend::limits {

/// Of all files together.
inline constexpr size_t SourceBytes = size_t{4} << 20;
inline constexpr size_t Files = 256;
/// Of a name, of a string, and of the names along a chain of calls.
inline constexpr size_t NameBytes = 2048;
/// Brackets, blocks and prefix operators within each other.
inline constexpr int Nesting = 256;
/// Layer calls within each other.
inline constexpr size_t CallDepth = 100;
/// Expressions, blocks and calls that are being evaluated at once.
inline constexpr int EvaluationDepth = 1000;
/// Statements, expressions and constant elements, after unrolling.
inline constexpr int64_t Steps = 4'000'000;
inline constexpr int64_t Operations = 100'000;
/// Of a layer.
inline constexpr size_t Arguments = 256;
/// The axes of a shape, and lists within lists.
inline constexpr size_t Rank = 8;
/// In one row of a value or of a parameter.
inline constexpr int64_t Elements = (int64_t{1} << 31) - 1;
/// In a list or a `linspace`.
inline constexpr int64_t ListElements = int64_t{1} << 20;
/// The integers that an f32 holds exactly.
inline constexpr int64_t Categories = int64_t{1} << 24;
/// Edge sets derived from one another.
inline constexpr int Derivations = 16;
/// Errors, and separately warnings, that one run prints.
inline constexpr size_t Messages = 20;
/// Errors that loops and calls repeat, before checking ends.
inline constexpr int Repeats = 200;

} // namespace gnnc::frontend::limits

#endif
