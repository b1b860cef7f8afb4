// Float arithmetic. Approximate instructions give the correctly rounded result,
// which is within their documented error.

#include "test/cuda-sim/isa/Lanewise.h"
#include "test/cuda-sim/isa/Opcodes.h"

namespace gnnc::sim {

/// Emits `Run`, which works on f32 or f64, between the steps that .ftz, .sat
/// and the 16-bit types need.
static void emitArithmetic(Decoder &D, Type T, int Arity, Handler Run) {
  bool Flush = D.accept("ftz");
  bool Saturate = D.accept("sat");
  if ((Flush || Saturate) && T == F64)
    D.fail("unsupported type");
  if (T.Kind == Type::BFloat &&
      (D.opcode() == "add" || D.opcode() == "sub" || D.opcode() == "mul"))
    D.needTarget(90);
  Register Out = D.destination(T);
  std::array<Register, 3> In{};
  for (int I = 0; I < Arity; ++I)
    In[I] = D.source(T);
  if (!T.isHalf() && !Flush && !Saturate) {
    D.emit(Run, {Out, In[0], In[1], In[2]});
    return;
  }

  std::array<Register, 2> Results{};
  for (int Half = 0; Half < (T.Packed ? 2 : 1); ++Half) {
    std::array<Register, 3> Wide{};
    for (int I = 0; I < Arity; ++I)
      Wide[I] = widenFloat(D, In[I], T, Half, Flush);
    Register Result = D.compute(Run, F32, {Wide[0], Wide[1], Wide[2]});
    if (Flush)
      Result = D.compute(flushHandler(), F32, {Result});
    if (Saturate)
      Result = D.compute(saturateHandler(), F32, {Result});
    Results[Half] =
        T.isHalf() ? D.compute(narrowHandler(T), B16, {Result}) : Result;
  }
  D.emit(T.Packed ? packHalvesHandler() : copyHandler(T),
         {Out, Results[0], Results[1]});
}

static void decodeBinary(Decoder &D) {
  D.accept("rn");
  Type T = D.type();
  emitArithmetic(D, T, 2, forFloat(T, [Name = D.opcode()]<typename U>(U) {
                   if (Name == "add")
                     return lanewise([](U A, U B) { return A + B; });
                   if (Name == "sub")
                     return lanewise([](U A, U B) { return A - B; });
                   return lanewise([](U A, U B) { return A * B; });
                 }));
}

static void decodeFused(Decoder &D) {
  D.expect("rn");
  Type T = D.type();
  emitArithmetic(D, T, 3, forFloat(T, []<typename U>(U) {
                   return lanewise(
                       [](U A, U B, U C) { return std::fma(A, B, C); });
                 }));
}

static void decodeDivide(Decoder &D) {
  bool Approximate = D.expectOne({"rn", "full", "approx"}) == 2;
  Type T = D.type();
  Handler Exact = forFloat(T, []<typename U>(U) {
    return lanewise([](U A, U B) { return A / B; });
  });
  // The fast form multiplies by a reciprocal, which is 0 for a huge divisor.
  Handler Fast = lanewise([](float A, float B) {
    return A * (std::abs(B) > 0x1p126F ? std::copysign(0.0F, B) : 1 / B);
  });
  emitArithmetic(D, T, 2, Approximate && T == F32 ? Fast : Exact);
}

/// Ignores a NaN, and orders -0 below +0.
template <bool Largest, typename T> static T extreme(T A, T B) {
  bool ABelow = A < B || (A == B && std::signbit(A));
  return std::isnan(B) || (!std::isnan(A) && ABelow != Largest) ? A : B;
}

template <bool Largest> static void decodeExtreme(Decoder &D) {
  bool Propagate = D.accept("NaN");
  Type T = D.type();
  if (Propagate || T.isHalf())
    D.needTarget(80);
  emitArithmetic(
      D, T, 2, forFloat(T, [&]<typename U>(U) {
        if (!Propagate)
          return lanewise([](U A, U B) { return extreme<Largest>(A, B); });
        return lanewise([](U A, U B) {
          return std::isunordered(A, B) ? A + B : extreme<Largest>(A, B);
        });
      }));
}

static void decodeSign(Decoder &D) {
  Type T = D.type();
  emitArithmetic(D, T, 1, forFloat(T, [Name = D.opcode()]<typename U>(U) {
                   return Name == "neg"
                              ? lanewise([](U A) { return -A; })
                              : lanewise([](U A) { return std::abs(A); });
                 }));
}

static void decodeCopySign(Decoder &D) {
  Type T = D.type();
  // PTX names the sign first, the reverse of C.
  emitArithmetic(D, T, 2, forFloat(T, []<typename U>(U) {
                   return lanewise([](U Sign, U Size) {
                     return std::copysign(Size, Sign);
                   });
                 }));
}

static void decodeRoot(Decoder &D) {
  D.expectOne({"approx", "rn"});
  Type T = D.type();
  emitArithmetic(D, T, 1, forFloat(T, [Name = D.opcode()]<typename U>(U) {
                   if (Name == "rcp")
                     return lanewise([](U A) { return 1 / A; });
                   if (Name == "sqrt")
                     return lanewise([](U A) { return std::sqrt(A); });
                   return lanewise(
                       [](U A) -> U { return 1 / std::sqrt(double{A}); });
                 }));
}

template <float (*Function)(float)> static void decodeSpecial(Decoder &D) {
  D.expect("approx");
  Type T = D.type();
  if (D.opcode() == "tanh")
    D.needTarget(75);
  Handler Run = [](Warp &W, const Instruction &I, LaneMask Mask) {
    const auto &In = W.lanes<uint32_t>(I.Operands[1]);
    auto &Out = W.lanes<uint32_t>(I.Operands[0]);
    forEachLane(Mask, [&](int Lane) {
      Out[Lane] = toCell(Function(fromCell<float>(In[Lane])));
    });
  };
  emitArithmetic(D, T, 1, T == F64 ? nullptr : Run);
}

OpcodeTable floatOpcodes() {
  return {{"add", decodeBinary},         {"sub", decodeBinary},
          {"mul", decodeBinary},         {"fma", decodeFused},
          {"mad", decodeFused},          {"div", decodeDivide},
          {"min", decodeExtreme<false>}, {"max", decodeExtreme<true>},
          {"neg", decodeSign},           {"abs", decodeSign},
          {"copysign", decodeCopySign},  {"rcp", decodeRoot},
          {"sqrt", decodeRoot},          {"rsqrt", decodeRoot},
          {"ex2", decodeSpecial<exp2f>}, {"lg2", decodeSpecial<log2f>},
          {"sin", decodeSpecial<sinf>},  {"cos", decodeSpecial<cosf>},
          {"tanh", decodeSpecial<tanhf>}};
}

} // namespace gnnc::sim
