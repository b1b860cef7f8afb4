// Turns a function of scalars into a handler whose loop over lanes vectorises.

#ifndef GNNC_TEST_CUDA_SIM_ISA_LANEWISE_H
#define GNNC_TEST_CUDA_SIM_ISA_LANEWISE_H

#include "test/cuda-sim/ptx/Warp.h"

#include <cmath>
#include <type_traits>
#include <utility>

namespace gnnc::sim {

/// What holds a T in one lane of a register. Bits above a T's are undefined.
template <typename T>
using Cell = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <typename T> T fromCell(Cell<T> Bits) {
  if constexpr (std::is_floating_point_v<T>)
    return std::bit_cast<T>(Bits);
  else
    return static_cast<T>(Bits);
}

template <typename T> Cell<T> toCell(T Value) {
  // A card's f32 arithmetic gives one NaN, with every payload bit set. Code
  // that rounds by adding to the bits must survive it.
  if constexpr (std::is_same_v<T, float>)
    return std::isnan(Value) ? 0x7fffffff : std::bit_cast<uint32_t>(Value);
  else if constexpr (std::is_same_v<T, double>)
    return std::bit_cast<uint64_t>(Value);
  else
    return static_cast<Cell<T>>(Value);
}

/// Out of line, which keeps the many handlers small.
void blend(Lanes<uint32_t> &To, const Lanes<uint32_t> &From, LaneMask Mask);
void blend(Lanes<uint64_t> &To, const Lanes<uint64_t> &From, LaneMask Mask);

template <typename T>
void assign(Lanes<T> &To, const Lanes<T> &From, LaneMask Mask) {
  if (Mask == AllLanes)
    To = From;
  else
    blend(To, From, Mask);
}

namespace detail {

template <typename F, typename Result, typename... Arguments, size_t... Index>
void applyLanewise(Warp &W, const Instruction &I, LaneMask Mask,
                   std::index_sequence<Index...>) {
  Lanes<Cell<Result>> Results;
  for (int Lane = 0; Lane < WarpSize; ++Lane)
    Results[Lane] = toCell<Result>(F{}(fromCell<Arguments>(
        W.lanes<Cell<Arguments>>(I.Operands[Index + 1])[Lane])...));
  assign(W.lanes<Cell<Result>>(I.Operands[0]), Results, Mask);
}

template <typename F, typename Result, typename... Arguments>
Handler handlerFor(Result (F::*)(Arguments...) const) {
  return [](Warp &W, const Instruction &I, LaneMask Mask) {
    applyLanewise<F, Result, Arguments...>(
        W, I, Mask, std::index_sequence_for<Arguments...>());
  };
}

} // namespace detail

/// Operand 0 becomes a lambda's result for the other operands. The lambda also
/// sees the junk in idle lanes, so it must be defined for all arguments.
template <typename F> Handler lanewise(F) {
  return detail::handlerFor(&F::operator());
}

/// Calls `Make` with a value of the C++ type that matches an integer type of
/// 16 bits or more. Untyped bits count as unsigned.
template <typename F> Handler forInteger(Type T, F Make) {
  bool Signed = T.Kind == Type::Signed;
  switch (T.Width) {
  case 16:
    return Signed ? Make(int16_t{}) : Make(uint16_t{});
  case 32:
    return Signed ? Make(int32_t{}) : Make(uint32_t{});
  case 64:
    return Signed ? Make(int64_t{}) : Make(uint64_t{});
  default:
    return nullptr;
  }
}

/// As forInteger, with 8-bit types too.
template <typename F> Handler forAnyInteger(Type T, F Make) {
  if (T.Width != 8)
    return forInteger(T, Make);
  return T.Kind == Type::Signed ? Make(int8_t{}) : Make(uint8_t{});
}

/// For operations whose low bits depend only on their operands' low bits.
template <typename F> Handler forCell(Type T, F Make) {
  return T.Width == 64 ? Make(uint64_t{}) : Make(uint32_t{});
}

/// The 16-bit floats are computed in f32.
template <typename F> Handler forFloat(Type T, F Make) {
  return T.Width == 64 ? Make(double{}) : Make(float{});
}

} // namespace gnnc::sim

#endif
