// The families of instructions, one to a file, and the steps that they share.

#ifndef GNNC_TEST_CUDA_SIM_ISA_OPCODES_H
#define GNNC_TEST_CUDA_SIM_ISA_OPCODES_H

#include "test/cuda-sim/isa/Decoder.h"

namespace gnnc::sim {

/// Arithmetic is decoded by the first table if its type is a float.
OpcodeTable floatOpcodes();
OpcodeTable integerOpcodes();
OpcodeTable bitOpcodes();
OpcodeTable compareOpcodes();
OpcodeTable convertOpcodes();
OpcodeTable moveOpcodes();
OpcodeTable memoryOpcodes();
OpcodeTable controlOpcodes();
OpcodeTable matrixOpcodes();

Handler copyHandler(Type T);
/// Extends or cuts an integer to fill a 32-bit or a 64-bit register.
Handler resizeHandler(Type From, bool Wide);
/// Joins two 16-bit values, the low one first.
Handler packHalvesHandler();
/// Rounds an f32 to the nearest value of a 16-bit format.
Handler narrowHandler(Type To);
/// Sets a subnormal f32 to zero, as .ftz does.
Handler flushHandler();
/// Clamps an f32 to [0, 1], as .sat does.
Handler saturateHandler();

/// A float, or one half of a packed pair, as an f32 or f64.
Register widenFloat(Decoder &D, Register Value, Type T, int Half, bool Flush);

} // namespace gnnc::sim

#endif
