// Tensor-core products: of 16 x 16 tiles through wmma, and in TF32 through mma.

#include "test/cuda-sim/core/Fault.h"
#include "test/cuda-sim/core/Floats.h"
#include "test/cuda-sim/isa/Access.h"
#include "test/cuda-sim/isa/Opcodes.h"

#include <algorithm>
#include <cstring>

namespace gnnc::sim {
namespace {

constexpr int Side = 16;
constexpr int Elements = Side * Side;

/// Row-major.
using Tile = std::array<float, Elements>;

enum class Role : uint8_t { A, B, Sum };

struct Fragment {
  Role Use = Role::Sum;
  bool ByColumn = false;
  bool IsBFloat = false;

  [[nodiscard]] int elementBytes() const { return Use == Role::Sum ? 4 : 2; }
  /// An f16 fragment holds every element twice.
  [[nodiscard]] int registers() const { return IsBFloat ? 4 : 8; }
  [[nodiscard]] int bytes() const { return registers() * WarpSize * 4; }

  /// The element of the tile at a place in the fragment. Cards differ here, so
  /// the order is scrambled, and differently for each use and input layout.
  [[nodiscard]] int elementAt(int Place) const {
    int Kind =
        2 * static_cast<int>(Use) + (ByColumn && Use != Role::Sum ? 1 : 0);
    return (Place * (77 + 26 * Kind) + 41 * Kind + 5) % Elements;
  }
};

/// Travels in an instruction's immediate.
struct Description {
  Fragment First, Second;
  uint16_t Padding = 0;
};

} // namespace

static std::byte *content(Warp &W, Register Start) {
  return reinterpret_cast<std::byte *>(W.lanes<uint32_t>(Start).data());
}

template <typename T> static T uniform(const Lanes<T> &Values) {
  require(std::ranges::count(Values, Values[0]) == WarpSize,
          CUDA_ERROR_ILLEGAL_INSTRUCTION,
          "the lanes give wmma different addresses or strides");
  return Values[0];
}

/// The operands are the fragment, the base, the offset and the stride.
template <bool Store>
static void transferFragment(Warp &W, const Instruction &I, LaneMask) {
  Fragment F = std::bit_cast<Description>(I.Immediate).First;
  uint64_t Size = F.elementBytes();
  uint64_t Start = uniform(W.lanes<uint64_t>(I.Operands[1])) +
                   W.lanes<uint64_t>(I.Operands[2])[0];
  uint64_t Stride = uniform(W.lanes<uint32_t>(I.Operands[3]));
  require(Stride >= Side, CUDA_ERROR_ILLEGAL_INSTRUCTION,
          "the stride of wmma is below 16");
  require(Start % 32 == 0, CUDA_ERROR_MISALIGNED_ADDRESS,
          "the address of wmma is misaligned: it must be a multiple of 32");
  // The ISA aligns every row or column to the size of one lane's fragment.
  Lanes<uint64_t> Starts{};
  for (int Line = 0; Line < Side; ++Line)
    Starts[Line] = Start + Line * Stride * Size;
  HostPlaces Lines = locate(W, Starts, LaneBit[Side] - 1,
                            {I.Where, Store ? Intent::Write : Intent::Read, 0,
                             Side * Size, uint64_t{4} * F.registers(), I.Line});

  std::byte *Held = content(W, I.Operands[0]);
  for (int Place = 0; Place < F.bytes() / F.elementBytes(); ++Place) {
    int Row = F.elementAt(Place) / Side;
    int Column = F.elementAt(Place) % Side;
    std::byte *InMemory =
        F.ByColumn ? Lines[Column] + Row * Size : Lines[Row] + Column * Size;
    if (Store)
      std::memcpy(InMemory, Held + Place * Size, 4);
    else if (Size == 4)
      std::memcpy(Held + Place * Size, InMemory, 4);
    else
      std::memcpy(Held + Place * Size, InMemory, 2);
  }
}

static Tile readInput(Warp &W, Register Start, Fragment F) {
  std::array<uint16_t, Elements> Bits;
  std::memcpy(&Bits, content(W, Start), sizeof(Bits));
  Tile Values;
  for (int Place = 0; Place < Elements; ++Place)
    Values[F.elementAt(Place)] =
        F.IsBFloat ? BFloat::widen(Bits[Place]) : Half::widen(Bits[Place]);
  return Values;
}

/// Adds the product of operands 1 and 2 to operand 0.
static void multiply(Warp &W, const Instruction &I, LaneMask) {
  auto Inputs = std::bit_cast<Description>(I.Immediate);
  Tile A = readInput(W, I.Operands[1], Inputs.First);
  Tile B = readInput(W, I.Operands[2], Inputs.Second);
  Tile Product{};
  for (int Row = 0; Row < Side; ++Row)
    for (int K = 0; K < Side; ++K)
      for (int Column = 0; Column < Side; ++Column)
        Product[Row * Side + Column] +=
            A[Row * Side + K] * B[K * Side + Column];
  Tile Sum;
  std::memcpy(&Sum, content(W, I.Operands[0]), sizeof(Sum));
  for (int Place = 0; Place < Elements; ++Place)
    Sum[Place] += Product[Fragment().elementAt(Place)];
  std::memcpy(content(W, I.Operands[0]), &Sum, sizeof(Sum));
  ++W.Launch.Counted.TensorProducts;
}

/// Copies between a vector of registers and a fragment's row of them.
static Register copyRegisters(Decoder &D, const Operand &Vector, int Count,
                              std::optional<Register> From = std::nullopt) {
  if (std::ssize(Vector.Items) != Count)
    D.fail("a fragment has the wrong number of registers");
  Register Start = From ? *From : D.fragment();
  Register Next = Start;
  for (const Operand &Item : Vector.Items) {
    if (From)
      D.emit(copyHandler(B32), {D.destination(Item, B32), Next});
    else
      D.emit(copyHandler(B32), {Next, D.source(Item, B32)});
    Next += sizeof(Lanes<uint32_t>);
  }
  return Start;
}

static void describe(Instruction &I, Description Fragments) {
  I.Control = Flow::WholeWarp;
  I.Immediate = std::bit_cast<uint64_t>(Fragments);
}

static void decodeTransfer(Decoder &D, bool Store) {
  Fragment F;
  if (Store)
    D.expect("d");
  else
    F.Use = static_cast<Role>(D.expectOne({"a", "b", "c"}));
  F.ByColumn = D.expectOne({"row", "col"}) == 1;
  Space Where = D.space();
  Type T = D.type();
  if (F.Use == Role::Sum ? T != F32 : !T.isHalf())
    D.fail("unsupported type");
  F.IsBFloat = T.Kind == Type::BFloat;
  const Operand &First = D.operand();
  const Operand &Second = D.operand();
  const Operand &Address = Store ? First : Second;
  Register Stride = D.hasOperand() ? D.source(B32) : D.literal(Side, B32);
  Register Held =
      Store ? copyRegisters(D, Second, F.registers()) : D.fragment();
  Instruction &I =
      D.emit(Store ? transferFragment<true> : transferFragment<false>,
             {Held, D.base(Address), D.literal(Address.Value, B64), Stride});
  I.Where = Where;
  describe(I, {F});
  if (!Store)
    copyRegisters(D, First, F.registers(), Held);
}

static void decodeMatrixProduct(Decoder &D) {
  Fragment A{Role::A, D.expectOne({"row", "col"}) == 1};
  Fragment B{Role::B, D.expectOne({"row", "col"}) == 1};
  D.expect("f32");
  D.expect("f32");
  A.IsBFloat = B.IsBFloat = D.accept("bf16");
  if (A.IsBFloat) {
    D.expect("bf16");
    D.needTarget(80);
  }
  const Operand &Out = D.operand();
  Register Left = copyRegisters(D, D.operand(), A.registers());
  Register Right = copyRegisters(D, D.operand(), B.registers());
  Register Sum = copyRegisters(D, D.operand(), Fragment().registers());
  describe(D.emit(multiply, {Sum, Left, Right}), {A, B});
  copyRegisters(D, Out, Fragment().registers(), Sum);
}

static void decodeMatrix(Decoder &D) {
  int Operation = D.expectOne({"load", "store", "mma"});
  D.expect("sync");
  D.expect("aligned");
  D.expect("m16n16k16");
  if (Operation == 2)
    decodeMatrixProduct(D);
  else
    decodeTransfer(D, Operation == 1);
}

/// The operands are the sums, the left side and the right, each in neighbouring
/// registers. As on a card, the low bits of a factor are ignored, and a sum is
/// rounded towards zero.
static void multiplyTf32(Warp &W, const Instruction &I, LaneMask) {
  constexpr int Rows = 16, Columns = 8, Depth = 8;
  auto Factor = [&](int Operand, int Register, int Lane) -> double {
    uint32_t Bits = 0;
    std::memcpy(&Bits,
                content(W, I.Operands[Operand]) +
                    (Register * WarpSize + Lane) * sizeof(Bits),
                sizeof(Bits));
    return std::bit_cast<float>(Bits & ~0x1fffU);
  };
  std::array<std::array<double, Columns>, Depth> Right;
  for (int K = 0; K < Depth; ++K)
    for (int Column = 0; Column < Columns; ++Column)
      Right[K][Column] = Factor(2, K / 4, 4 * Column + K % 4);
  std::array<Lanes<float>, 4> Sums;
  std::memcpy(&Sums, content(W, I.Operands[0]), sizeof(Sums));
  for (int Row = 0; Row < Rows; ++Row) {
    std::array<double, Columns> Line{};
    for (int K = 0; K < Depth; ++K) {
      double Left = Factor(1, K / 4 * 2 + Row / 8, Row % 8 * 4 + K % 4);
      for (int Column = 0; Column < Columns; ++Column)
        Line[Column] += Left * Right[K][Column];
    }
    for (int Column = 0; Column < Columns; ++Column) {
      float &Sum = Sums[Row / 8 * 2 + Column % 2][Row % 8 * 4 + Column / 2];
      constexpr uint64_t BeyondF32 = (uint64_t{1} << 29) - 1;
      Sum = static_cast<float>(std::bit_cast<double>(
          std::bit_cast<uint64_t>(Line[Column] + Sum) & ~BeyondF32));
    }
  }
  std::memcpy(content(W, I.Operands[0]), &Sums, sizeof(Sums));
  ++W.Launch.Counted.TensorProducts;
}

static void decodeTf32Product(Decoder &D) {
  for (const char *Modifier : {"sync", "aligned", "m16n8k8", "row", "col",
                               "f32", "tf32", "tf32", "f32"})
    D.expect(Modifier);
  D.needTarget(80);
  const Operand &Out = D.operand();
  Register Left = copyRegisters(D, D.operand(), 4);
  Register Right = copyRegisters(D, D.operand(), 2);
  Register Sum = copyRegisters(D, D.operand(), 4);
  D.emit(multiplyTf32, {Sum, Left, Right}).Control = Flow::WholeWarp;
  copyRegisters(D, Out, 4, Sum);
}

OpcodeTable matrixOpcodes() {
  return {{"wmma", decodeMatrix}, {"mma", decodeTf32Product}};
}

} // namespace gnnc::sim
