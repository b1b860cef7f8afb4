// Comparisons and selection.

#include "test/cuda-sim/isa/Lanewise.h"
#include "test/cuda-sim/isa/Opcodes.h"

#include <limits>

namespace gnnc::sim {
namespace {

/// A comparison is the set of outcomes for which it holds.
enum Outcome : uint8_t { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

} // namespace

static uint32_t acceptedOutcomes(Decoder &D, Type T) {
  if (auto Which = D.choose({"lt", "eq", "le", "gt", "ne", "ge", "num"}))
    return *Which + 1;
  if (T.isFloat())
    return Unordered +
           D.expectOne({"nan", "ltu", "equ", "leu", "gtu", "neu", "geu"});
  constexpr std::array<uint32_t, 4> Unsigned = {Less, Less | Equal, Greater,
                                                Greater | Equal};
  return Unsigned[D.expectOne({"lo", "ls", "hi", "hs"})];
}

static Handler compareHandler(Type T) {
  auto Make = []<typename U>(U) {
    return lanewise([](U A, U B, uint32_t Accepted) {
      uint32_t Found =
          (A < B ? Less : 0) | (A == B ? Equal : 0) | (A > B ? Greater : 0);
      return ((Found ? Found : uint32_t{Unordered}) & Accepted) != 0;
    });
  };
  return T.isFloat() ? forFloat(T, Make) : forInteger(T, Make);
}

static void decodeSetPredicate(Decoder &D) {
  bool Flush = D.accept("ftz");
  Type T = D.type();
  Register Accepted = D.literal(acceptedOutcomes(D, T), B32);
  const Operand &Out = D.operand();
  if (T.Packed != (Out.Kind == Operand::Pair))
    D.fail("two results are supported only for packed types");
  Register A = D.source(T);
  Register B = D.source(T);
  for (int Half = 0; Half < (T.Packed ? 2 : 1); ++Half) {
    auto Read = [&](Register Value) {
      return T.isFloat() ? widenFloat(D, Value, T, Half, Flush) : Value;
    };
    D.emit(compareHandler(T),
           {D.destination(T.Packed ? Out.Items[Half] : Out, Pred), Read(A),
            Read(B), Accepted});
  }
}

static void decodeTest(Decoder &D) {
  // As for outcomes, a test is a set of classes. PTX counts zero as normal.
  enum Class : uint8_t { Normal = 1, Subnormal = 2, Infinite = 4, Nan = 8 };
  constexpr std::array<uint32_t, 6> Classes = {
      Normal | Subnormal, Infinite, Normal | Subnormal | Infinite, Nan, Normal,
      Subnormal};
  uint32_t Accepted = Classes[D.expectOne(
      {"finite", "infinite", "number", "notanumber", "normal", "subnormal"})];
  Type T = D.type();
  Handler Run = forFloat(T, []<typename U>(U) {
    return lanewise([](U X, uint32_t Accepted) {
      bool Tiny = X != 0 && std::abs(X) < std::numeric_limits<U>::min();
      Class Finite = Tiny ? Subnormal : Normal;
      Class Other = std::isnan(X) ? Nan : Infinite;
      return ((std::isfinite(X) ? Finite : Other) & Accepted) != 0;
    });
  });
  D.emit(Run, {D.destination(Pred), D.source(T), D.literal(Accepted, B32)});
}

static void decodeSelect(Decoder &D) {
  Type T = D.type();
  Handler Run = forCell(T, []<typename U>(U) {
    return lanewise([](U A, U B, bool First) { return First ? A : B; });
  });
  D.emit(Run, {D.destination(T), D.source(T), D.source(T), D.source(Pred)});
}

OpcodeTable compareOpcodes() {
  return {{"setp", decodeSetPredicate},
          {"testp", decodeTest},
          {"selp", decodeSelect}};
}

} // namespace gnnc::sim
