// A PTX module as it is written. Every view points into its text.

#ifndef GNNC_TEST_CUDA_SIM_PTX_SYNTAX_H
#define GNNC_TEST_CUDA_SIM_PTX_SYNTAX_H

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gnnc::sim {

enum class Space : uint8_t { Global, Shared, Local, Const, Param, Generic };

struct Type {
  enum Class : uint8_t { Bits, Unsigned, Signed, Float, BFloat, Predicate };

  Class Kind = Bits;
  int Width = 32;
  /// Two 16-bit floats in 32 bits.
  bool Packed = false;

  [[nodiscard]] bool isFloat() const { return Kind == Float || Kind == BFloat; }
  [[nodiscard]] bool isHalf() const {
    return isFloat() && (Packed || Width == 16);
  }
  bool operator==(const Type &) const = default;

  /// Reads a name such as "s32", without its dot.
  static std::optional<Type> named(std::string_view Name);
};

inline constexpr Type Pred{Type::Predicate, 1}, B16{Type::Bits, 16},
    B32{Type::Bits, 32}, B64{Type::Bits, 64}, F32{Type::Float, 32},
    F64{Type::Float, 64};

struct Operand {
  enum Form : uint8_t {
    Name,    ///< `Text`, plus `Value` if it is a variable.
    Integer, ///< `Value`.
    Real,    ///< The bits `Value` of the literal `Text`: 0f... or 0d...
    Address, ///< [`Text` + `Value`], where `Text` may be empty.
    Vector,  ///< {`Items`}.
    Pair,    ///< Two `Items` joined by a bar.
  };

  Form Kind = Name;
  std::string_view Text;
  uint64_t Value = 0;
  bool Negated = false;
  std::vector<Operand> Items;
};

struct Statement {
  enum Form : uint8_t {
    Instruction, ///< `Text` is the opcode with its modifiers.
    Label,       ///< `Text` is its name.
    Targets,     ///< The list of labels `Text`, for brx.idx.
    Registers,   ///< `Text` is their type; an operand's `Value` is a count.
  };

  Form Kind = Instruction;
  int Line = 0;
  std::string_view Text;
  std::optional<Operand> Guard;
  std::vector<Operand> Operands;
};

struct Variable {
  std::string_view Name;
  Space Where = Space::Global;
  uint64_t Size = 0, Alignment = 1;
  /// Its first bytes. The rest of a global or constant variable is zero.
  std::vector<std::byte> Initial;
};

using Dimensions = std::array<uint32_t, 3>;

inline uint64_t volume(const Dimensions &D) {
  return uint64_t{D[0]} * D[1] * D[2];
}

struct EntrySyntax {
  std::string_view Name;
  /// Parameters, in order, and then shared and local variables.
  std::vector<Variable> Variables;
  std::optional<Dimensions> MaxThreads, RequiredThreads;
  std::vector<Statement> Body;
};

struct ModuleSyntax {
  /// Both are 70 for PTX 7.0 on sm_70.
  int Version = 0, Target = 0;
  std::vector<Variable> Variables;
  std::vector<EntrySyntax> Entries;
};

/// Throws `CUDA_ERROR_INVALID_PTX`.
[[noreturn]] void rejectPtx(int Line, const std::string &Message);

/// Rejects all that the stand-in does not know, such as calls.
ModuleSyntax parseModule(std::string_view Text);

} // namespace gnnc::sim

#endif
