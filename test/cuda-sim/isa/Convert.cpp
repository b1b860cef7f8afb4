// Conversions between types.

#include "test/cuda-sim/core/Floats.h"
#include "test/cuda-sim/isa/Lanewise.h"
#include "test/cuda-sim/isa/Opcodes.h"

#include <algorithm>
#include <limits>

namespace gnnc::sim {

Handler resizeHandler(Type From, bool Wide) {
  return forAnyInteger(From, [&]<typename U>(U) {
    return Wide ? lanewise([](U X) { return static_cast<uint64_t>(+X); })
                : lanewise([](U X) { return static_cast<uint32_t>(+X); });
  });
}

Handler narrowHandler(Type To) {
  return To.Kind == Type::BFloat
             ? lanewise([](float X) { return BFloat::narrow(X); })
             : lanewise([](float X) { return Half::narrow(X); });
}

Handler flushHandler() {
  return lanewise([](float X) {
    bool Tiny = std::abs(X) < std::numeric_limits<float>::min();
    return Tiny ? std::copysign(0.0F, X) : X;
  });
}

Handler saturateHandler() {
  return lanewise([](float X) { return X > 0 ? std::min(X, 1.0F) : 0.0F; });
}

Register widenFloat(Decoder &D, Register Value, Type T, int Half, bool Flush) {
  if (Half == 1)
    Value =
        D.compute(lanewise([](uint32_t X) { return X >> 16; }), B16, {Value});
  if (T.Kind == Type::BFloat)
    Value = D.compute(lanewise([](uint16_t X) { return BFloat::widen(X); }),
                      F32, {Value});
  else if (T.isHalf())
    Value = D.compute(lanewise([](uint16_t X) { return sim::Half::widen(X); }),
                      F32, {Value});
  return Flush && T != F64 ? D.compute(flushHandler(), F32, {Value}) : Value;
}

template <typename To, typename From> static To clampToInteger(From X) {
  using Limits = std::numeric_limits<To>;
  // NaN gives 0, except that 64 bits on either side make it the top bit.
  if (std::isnan(X))
    return sizeof(To) == 8 || sizeof(From) == 8
               ? static_cast<To>(uint64_t{1} << (8 * sizeof(To) - 1))
               : 0;
  if (X <= static_cast<From>(Limits::min()))
    return Limits::min();
  return X >= static_cast<From>(Limits::max()) ? Limits::max()
                                               : static_cast<To>(X);
}

/// The type that holds a float while it is worked on.
static Type working(Type T) { return T == F64 ? F64 : F32; }

static Register roundWhole(Decoder &D, Register Value, Type T, int Mode) {
  Handler Run = forFloat(T, []<typename U>(U) {
    return lanewise([](U X, Rounding Mode) { return roundToInteger(X, Mode); });
  });
  return D.compute(Run, working(T), {Value, D.literal(Mode, B32)});
}

/// Rounds a number of any type to the precision of `To`, in its working type.
/// Only f32 and 16-bit results that round to nearest need to be fast.
static Register roundFraction(Decoder &D, Register Value, Type From, Type To,
                              Rounding Mode) {
  bool Nearest = Mode == Rounding::Nearest;
  if (Nearest && From == working(To))
    return Value;
  auto Make = [&]<typename U>(U) {
    if (Nearest && To == F32)
      return lanewise([](U X) { return static_cast<float>(X); });
    return forFloat(To, []<typename R>(R) {
      return lanewise([](U X, int Digits, int MaxExponent, Rounding Mode) {
        return static_cast<R>(roundToFormat(X, Digits, MaxExponent, Mode));
      });
    });
  };
  std::pair Format(24, 128);
  if (To == F64)
    Format = {53, 1024};
  else if (To.isHalf())
    Format = To.Kind == Type::BFloat ? std::pair(8, 128) : std::pair(11, 16);
  return D.compute(
      From.isFloat() ? forFloat(From, Make) : forAnyInteger(From, Make),
      working(To),
      {Value, D.literal(Format.first, B32), D.literal(Format.second, B32),
       D.literal(static_cast<int>(Mode), B32)});
}

static void convertToInteger(Decoder &D, Type To, Type From) {
  Register Out = D.relaxedDestination(D.operand(), To);
  Register In = D.relaxedSource(D.operand(), From);
  if (!From.isFloat()) {
    D.emit(resizeHandler(From, To.Width == 64), {Out, In});
    return;
  }
  D.accept("sat"); // It always does.
  In = widenFloat(D, In, From, 0, D.accept("ftz"));
  In = roundWhole(D, In, From, D.expectOne({"rni", "rzi", "rmi", "rpi"}));
  D.emit(forFloat(From,
                  [&]<typename U>(U) {
                    return forAnyInteger(To, []<typename R>(R) {
                      return lanewise([](U X) { return clampToInteger<R>(X); });
                    });
                  }),
         {Out, In});
}

static void convertToFloat(Decoder &D, Type To, Type From) {
  bool Flush = D.accept("ftz");
  bool Saturate = D.accept("sat");
  bool Relu = D.accept("relu");
  if (To.Packed || Relu)
    D.needTarget(80);
  auto Whole = D.choose({"rni", "rzi", "rmi", "rpi"});
  bool Inexact = !From.isFloat() || To.Packed || To.Width < From.Width;
  auto Mode = static_cast<Rounding>(
      Inexact ? D.expectOne({"rn", "rz", "rm", "rp"}) : 0);

  auto Convert = [&] {
    Register X = D.relaxedSource(D.operand(), From);
    if (From.isFloat())
      X = widenFloat(D, X, From, 0, Flush);
    if (Whole)
      X = roundWhole(D, X, From, *Whole);
    X = roundFraction(D, X, From.isFloat() ? working(From) : From, To, Mode);
    if (Flush && To == F32)
      X = D.compute(flushHandler(), F32, {X});
    if (Saturate)
      X = D.compute(To == F64 ? nullptr : saturateHandler(), F32, {X});
    if (Relu)
      X = D.compute(lanewise([](float Y) { return Y < 0 ? 0 : Y; }), F32, {X});
    return To.isHalf() ? D.compute(narrowHandler(To), B16, {X}) : X;
  };
  Register Out = D.relaxedDestination(D.operand(), To);
  // The first of two sources goes to the upper half.
  Register First = Convert();
  if (To.Packed)
    D.emit(packHalvesHandler(), {Out, Convert(), First});
  else
    D.emit(copyHandler(To), {Out, First});
}

/// To nearest, with ties away from zero.
static void convertToTf32(Decoder &D) {
  D.expect("rna");
  D.expect("f32");
  D.needTarget(80);
  Register Out = D.destination(B32);
  D.emit(lanewise([](float X) {
           uint32_t Half = std::isfinite(X) ? 0x1000 : 0;
           return (std::bit_cast<uint32_t>(X) + Half) & ~0x1fffU;
         }),
         {Out, D.source(F32)});
}

static void decodeConvert(Decoder &D) {
  if (D.accept("tf32"))
    return convertToTf32(D);
  Type To = D.type();
  Type From = D.type();
  if (To.isFloat())
    convertToFloat(D, To, From);
  else
    convertToInteger(D, To, From);
}

OpcodeTable convertOpcodes() { return {{"cvt", decodeConvert}}; }

} // namespace gnnc::sim
