// Integer arithmetic.

#include "test/cuda-sim/isa/Lanewise.h"
#include "test/cuda-sim/isa/Opcodes.h"

#include <algorithm>

namespace gnnc::sim {

/// Holds the product of two T.
template <typename T>
using Doubled = std::conditional_t<
    sizeof(T) == 8,
    std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>,
    std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>;

template <typename T> static T negated(T X) {
  return static_cast<T>(0 - static_cast<uint64_t>(X));
}

static Handler addHandler(Type T) {
  return forCell(T, []<typename U>(U) {
    return lanewise([](U A, U B) -> U { return A + B; });
  });
}

static void decodeAdd(Decoder &D) {
  Type T = D.type();
  Handler Subtract = forCell(T, []<typename U>(U) {
    return lanewise([](U A, U B) -> U { return A - B; });
  });
  D.emit(D.opcode() == "add" ? addHandler(T) : Subtract,
         {D.destination(T), D.source(T), D.source(T)});
}

static Handler multiplyHandler(Type T, int Part) {
  if (Part == 0)
    return forCell(T, []<typename U>(U) {
      return lanewise([](U A, U B) -> U { return A * B; });
    });
  return forInteger(T, [&]<typename U>(U) -> Handler {
    if (Part == 1)
      return lanewise([](U A, U B) {
        return static_cast<U>(Doubled<U>{A} * B >> (8 * sizeof(U)));
      });
    if constexpr (sizeof(U) == 2)
      return lanewise([](U A, U B) -> uint32_t { return Doubled<U>{A} * B; });
    else if constexpr (sizeof(U) == 4)
      return lanewise([](U A, U B) { return Doubled<U>{A} * B; });
    else
      return nullptr;
  });
}

static void decodeMultiply(Decoder &D) {
  int Part = D.expectOne({"lo", "hi", "wide"});
  Type T = D.type();
  Type Result = {T.Kind, Part == 2 ? 2 * T.Width : T.Width};
  Register Out = D.destination(Result);
  Register A = D.source(T);
  Register B = D.source(T);
  if (D.opcode() == "mul") {
    D.emit(multiplyHandler(T, Part), {Out, A, B});
    return;
  }
  Register Product = D.compute(multiplyHandler(T, Part), Result, {A, B});
  D.emit(addHandler(Result), {Out, Product, D.source(Result)});
}

// Division by zero does not trap. Its result is unspecified: all ones here.
template <typename T> static T quotient(T A, T B) {
  if (B == 0)
    return static_cast<T>(-1);
  return std::is_signed_v<T> && B == static_cast<T>(-1) ? negated(A) : A / B;
}

template <typename T> static T modulus(T A, T B) {
  if (B == 0)
    return static_cast<T>(-1);
  return std::is_signed_v<T> && B == static_cast<T>(-1) ? 0 : A % B;
}

static void decodeIntegerBinary(Decoder &D) {
  Type T = D.type();
  Handler Run = forInteger(T, [Name = D.opcode()]<typename U>(U) {
    if (Name == "div")
      return lanewise([](U A, U B) { return quotient(A, B); });
    if (Name == "rem")
      return lanewise([](U A, U B) { return modulus(A, B); });
    if (Name == "min")
      return lanewise([](U A, U B) { return std::min(A, B); });
    return lanewise([](U A, U B) { return std::max(A, B); });
  });
  D.emit(Run, {D.destination(T), D.source(T), D.source(T)});
}

static void decodeIntegerSign(Decoder &D) {
  Type T = D.type();
  Handler Run = forInteger(T, [Name = D.opcode()]<typename U>(U) -> Handler {
    if constexpr (std::is_signed_v<U>)
      return Name == "neg"
                 ? lanewise([](U A) { return negated(A); })
                 : lanewise([](U A) { return A < 0 ? negated(A) : A; });
    else
      return nullptr;
  });
  D.emit(Run, {D.destination(T), D.source(T)});
}

OpcodeTable integerOpcodes() {
  return {{"add", decodeAdd},           {"sub", decodeAdd},
          {"mul", decodeMultiply},      {"mad", decodeMultiply},
          {"div", decodeIntegerBinary}, {"rem", decodeIntegerBinary},
          {"min", decodeIntegerBinary}, {"max", decodeIntegerBinary},
          {"neg", decodeIntegerSign},   {"abs", decodeIntegerSign}};
}

} // namespace gnnc::sim
