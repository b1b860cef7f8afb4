#include "runtime/device/cpu/MatrixProduct.h"

#include <algorithm>

namespace gnnc {
namespace {

/// Blocks of `Height` rows and `Across` vectors stay in registers.
template <int Lanes, int Height, int Across>
GNNC_ANY_DEVICE void multiplyInBlocks(const DenseProduct &P, int64_t First,
                                      int64_t End) {
#pragma clang fp contract(on)
  using Vector __attribute__((vector_size(4 * Lanes), aligned(4))) = float;
  for (int64_t Column = 0; Column < P.N; Column += int64_t{Lanes} * Across) {
    for (int64_t Top = First; Top < End; Top += Height) {
      const float *Rows[Height];
      for (int I = 0; I < Height; ++I)
        Rows[I] = pointerTo<const float>(P.Left) +
                  (std::min<int64_t>(Top + I, End - 1) * P.K);
      Vector Sums[Height][Across] = {};
      const float *Right = pointerTo<const float>(P.Right) + Column;
      for (int64_t K = 0; K < P.K; ++K, Right += P.N)
        for (int I = 0; I < Height; ++I)
          for (int J = 0; J < Across; ++J)
            Sums[I][J] +=
                Rows[I][K] * reinterpret_cast<const Vector *>(Right)[J];
      float *Out = pointerTo<float>(P.Result) + Column;
      for (int I = 0; I < Height; ++I)
        for (int J = 0; J < Across; ++J)
          reinterpret_cast<Vector *>(
              Out + (std::min<int64_t>(Top + I, End - 1) * P.N))[J] =
              Sums[I][J];
    }
  }
}

__attribute__((target("avx512f"))) void
multiplyWithAvx512(const DenseProduct &P, int64_t First, int64_t End) {
  multiplyInBlocks<16, 6, 4>(P, First, End);
}

__attribute__((target("avx2,fma"))) void
multiplyWithAvx2(const DenseProduct &P, int64_t First, int64_t End) {
  multiplyInBlocks<8, 6, 2>(P, First, End);
}

} // namespace

void multiplyRows(const DenseProduct &Operands, int64_t First, int64_t Count) {
  if (__builtin_cpu_supports("avx512f"))
    multiplyWithAvx512(Operands, First, First + Count);
  else if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    multiplyWithAvx2(Operands, First, First + Count);
  else
    multiplyInBlocks<4, 4, 2>(Operands, First, First + Count);
}

} // namespace gnnc
