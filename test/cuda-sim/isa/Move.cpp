// Copies, packing and unpacking.

#include "test/cuda-sim/isa/Lanewise.h"
#include "test/cuda-sim/isa/Opcodes.h"

namespace gnnc::sim {

Handler copyHandler(Type T) {
  return forCell(T,
                 []<typename U>(U) { return lanewise([](U X) { return X; }); });
}

Handler packHalvesHandler() {
  return lanewise(
      [](uint16_t Low, uint16_t High) { return uint32_t{High} << 16 | Low; });
}

static Type partType(Decoder &D, Type Whole, const Operand &Parts) {
  auto Count = static_cast<int>(Parts.Items.size());
  if ((Count != 2 && Count != 4) || Whole.Width / Count < 16)
    D.fail("unsupported vector");
  return {Type::Bits, Whole.Width / Count};
}

static void pack(Decoder &D, Type T, Register Out, const Operand &Parts) {
  Type Part = partType(D, T, Parts);
  auto Read = [&](int I) { return D.source(Parts.Items[I], Part); };
  Handler Words = lanewise(
      [](uint32_t Low, uint32_t High) { return uint64_t{High} << 32 | Low; });
  if (Parts.Items.size() == 2)
    D.emit(T.Width == 64 ? Words : packHalvesHandler(),
           {Out, Read(0), Read(1)});
  else
    D.emit(Words, {Out, D.compute(packHalvesHandler(), B32, {Read(0), Read(1)}),
                   D.compute(packHalvesHandler(), B32, {Read(2), Read(3)})});
}

static void unpack(Decoder &D, Type T, const Operand &Parts, Register In) {
  Type Part = partType(D, T, Parts);
  Handler Extract = forCell(T, []<typename U>(U) {
    return lanewise([](U X, uint32_t By) -> uint32_t { return X >> By; });
  });
  uint64_t By = 0;
  for (const Operand &Out : Parts.Items) {
    D.emit(Extract, {D.destination(Out, Part), In, D.literal(By, B32)});
    By += Part.Width;
  }
}

static void decodeMove(Decoder &D) {
  Type T = D.type();
  const Operand &To = D.operand();
  const Operand &From = D.operand();
  if (From.Kind == Operand::Vector)
    pack(D, T, D.destination(To, T), From);
  else if (To.Kind == Operand::Vector)
    unpack(D, T, To, D.source(From, T));
  else
    D.emit(copyHandler(T), {D.destination(To, T), D.source(From, T)});
}

OpcodeTable moveOpcodes() { return {{"mov", decodeMove}}; }

} // namespace gnnc::sim
