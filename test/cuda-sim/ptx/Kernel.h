// A kernel decoded for the interpreter.

#ifndef GNNC_TEST_CUDA_SIM_PTX_KERNEL_H
#define GNNC_TEST_CUDA_SIM_PTX_KERNEL_H

#include "test/cuda-sim/core/Lanes.h"
#include "test/cuda-sim/core/Memory.h"
#include "test/cuda-sim/ptx/Syntax.h"

namespace gnnc::sim {

/// Where a register's 32 lanes start in a warp's register file, in bytes. A
/// 64-bit register has 8 bytes for each lane, and all others have 4. Literals
/// and special registers live there too, so all operands are read alike.
using Register = uint32_t;

struct Warp;
struct Instruction;

/// Performs an instruction for some lanes, of which there is at least one.
using Handler = void (*)(Warp &, const Instruction &, LaneMask);

/// What the scheduler does at an instruction.
enum class Flow : uint8_t {
  Next,      ///< Runs it.
  Branch,    ///< Jumps to `Immediate`.
  Indexed,   ///< Jumps by operand 0 through the jump table `Immediate`.
  Exit,      ///< Ends the lanes.
  Members,   ///< Runs it once the lanes named by operand 0 have arrived.
  WholeWarp, ///< Runs it once all 32 lanes have arrived.
  Barrier,   ///< Waits for the block.
};

enum class Guard : uint8_t { None, IfTrue, IfFalse };

/// A PTX instruction, or one of the simple steps that it is split into.
struct Instruction {
  Handler Run = nullptr;
  std::array<Register, 6> Operands{};
  uint64_t Immediate = 0;
  Register Predicate = 0;
  int Line = 0;
  /// The number of the basic block that it starts, or -1.
  int Opens = -1;
  Flow Control = Flow::Next;
  Guard When = Guard::None;
  Space Where = Space::Generic;
  Intent Use = Intent::Write;
  /// The first step of its PTX instruction.
  bool Leads = false;
};

/// Each of the first four has an x, a y and a z.
enum class Special : uint8_t { Thread, BlockSize, Block, GridSize, Lane };

struct Kernel {
  struct Literal {
    Register Where;
    uint64_t Value;
    bool Wide;
  };
  struct SpecialRegister {
    Register Where;
    Special Which;
    int Axis;
  };
  struct Parameter {
    uint64_t Offset, Size;
  };

  std::string Name;
  std::vector<Instruction> Code;
  std::vector<std::vector<uint32_t>> JumpTables;
  /// The PTX line at which each basic block starts.
  std::vector<int> BasicBlockLines;
  std::vector<Literal> Literals;
  std::vector<SpecialRegister> Specials;
  std::vector<Parameter> Parameters;
  uint64_t RegisterBytes = 0;
  uint64_t ParameterBytes = 0, SharedBytes = 0, LocalBytes = 0;
  std::optional<Dimensions> MaxThreads, RequiredThreads;
};

} // namespace gnnc::sim

#endif
