// Where the elements of a row sit in registers.
//
// A register has one element for each lane: a SIMD lane on the CPU, and a
// thread of a sub-warp on CUDA. Kernels are written in terms of which element
// each lane holds, so they are the same for both.

#ifndef GNNC_CODEGEN_TARGET_LAYOUT_H
#define GNNC_CODEGEN_TARGET_LAYOUT_H

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/MathExtras.h"

namespace gnnc::codegen {

/// For each lane, the number of an element of a row, or Unused.
using Elements = llvm::SmallVector<int32_t, 32>;

/// The lane may hold anything.
inline constexpr int32_t Unused = -1;

/// Applies `Move` to each element that is used.
template <typename Function>
Elements remap(const Elements &Wanted, Function Move) {
  Elements Result(Wanted);
  for (int32_t &Element : Result)
    if (Element != Unused)
      Element = static_cast<int32_t>(Move(Element));
  return Result;
}

/// One lane of one of several registers.
struct RegisterLane {
  int32_t Register = Unused;
  int32_t Lane = 0;
};

/// The registers of each row that one loop deals with.
struct RegisterRange {
  int32_t First = 0, End = INT32_MAX;

  bool contains(int64_t Register) const {
    return Register >= First && Register < End;
  }
};

struct Layout {
  int64_t Size;
  int32_t Lanes;
  /// A lane holds this many neighbouring elements, in neighbouring registers,
  /// and moves them in one access.
  int32_t Run = 1;
  /// This many neighbouring lanes hold the same element.
  int32_t Copies = 1;

  /// For a sub-warp whose lanes each load at most `Run` elements at once.
  static Layout onGpu(int64_t Size, int32_t Lanes, int32_t Run) {
    // A short row is spread out, so that a number for each head is already in
    // the lanes that hold that head.
    if (Size <= Lanes)
      return {Size, Lanes, 1,
              Lanes / static_cast<int32_t>(llvm::bit_ceil<uint64_t>(Size))};
    while (Size % Run || Size <= int64_t{Run / 2} * Lanes)
      Run /= 2;
    return {Size, Lanes, Run, 1};
  }

  int32_t registers() const {
    return llvm::divideCeil(Size, Lanes * Run) * Run;
  }

  Elements elementsOf(int32_t Register) const {
    Elements Result(Lanes);
    for (int32_t Lane = 0; Lane < Lanes; ++Lane) {
      int64_t Element =
          (Register / Run * Lanes + Lane / Copies) * Run + Register % Run;
      Result[Lane] = Element < Size ? Element : Unused;
    }
    return Result;
  }

  /// Where `Element` is. Of several copies, it is lane `Near` if that has one.
  RegisterLane find(int32_t Element, int32_t Near) const {
    int32_t Slot = Element / Run;
    return {Slot / Lanes * Run + Element % Run,
            Slot % Lanes * Copies + Near % Copies};
  }
};

} // namespace gnnc::codegen

#endif
