// Arithmetic that is compiled both for the host and, by LLVM, to PTX. The two
// must agree, which checks the interpreter against LLVM's reading of the ISA.

#ifndef GNNC_TEST_CUDA_SIM_TESTS_SAMPLES_H
#define GNNC_TEST_CUDA_SIM_TESTS_SAMPLES_H

#include "runtime/device/math/StepMath.h"

namespace gnnc::sim {

struct Sample {
  uint64_t A, B;
  uint64_t Results[160];
};

class Sampler {
public:
  GNNC_ANY_DEVICE explicit Sampler(Sample &S) : Out(S.Results) {
    integers<uint16_t, int16_t>(S.A, S.B);
    integers<uint32_t, int32_t>(S.A, S.B);
    integers<uint64_t, int64_t>(S.A, S.B);
    floats(__builtin_bit_cast(float, static_cast<uint32_t>(S.A)),
           __builtin_bit_cast(float, static_cast<uint32_t>(S.B)));
    floats(__builtin_bit_cast(double, S.A), __builtin_bit_cast(double, S.B));
    conversions(S.A, S.B);
    branches(S.A, S.B);
  }

private:
  template <typename... T> GNNC_ANY_DEVICE void put(T... Values) {
    ((*Out++ = static_cast<uint64_t>(Values)), ...);
  }

  /// Devices differ in which NaN they give.
  template <typename... T> GNNC_ANY_DEVICE void putFloats(T... Values) {
    put((__builtin_isnan(Values)
             ? 1
             : __builtin_bit_cast(uint64_t, static_cast<double>(Values)))...);
  }

  template <typename U, typename S> GNNC_ANY_DEVICE void integers(U A, U B) {
    constexpr int Bits = 8 * sizeof(U);
    auto X = static_cast<S>(A);
    auto Y = static_cast<S>(B);
    int By = B % Bits;
    put(U(A + B), U(A - B), U(uint64_t{A} * B + 3), U(A & ~B), U(A ^ B));
    put(A / (B | 1), A % (B | 2), X / (Y >> 2 << 2 | 1), X % (Y >> 2 << 2 | 2));
    put(A / 7, X / 7, X % 10, U(uint64_t{A} << By), A >> By, X >> By);
    put(U(A << 5 | B >> (Bits - 5)), A >> 3 & 63, S(U(A << 4)) >> 9);
    put(A < B ? A : B, X > Y ? X : Y, X < 0 ? U(0 - A) : A,
        (A >= B) != (X < Y));
    put(__builtin_popcountll(A), __builtin_clzll(A | 1),
        static_cast<int8_t>(A));
  }

  template <typename F> GNNC_ANY_DEVICE void floats(F A, F B) {
    putFloats(A + B, A - B, A * B, A / B, -A, F(__builtin_sqrt(A)));
    putFloats(F(__builtin_copysign(A, B)), F(__builtin_floor(A)),
              F(__builtin_ceil(A)), F(__builtin_trunc(A)),
              F(__builtin_rint(A)));
    putFloats(F(__builtin_fmax(A, B)) + 0, F(__builtin_fmin(A, B)) + 0);
    put(A < B, !(A <= B), A == B, A != B, __builtin_isfinite(A));
    put(A > -2e9 && A < 2e9 ? static_cast<int32_t>(A) : 0,
        A >= 0 && A < 1e19 ? static_cast<uint64_t>(A) : 0);
  }

  GNNC_ANY_DEVICE void conversions(uint64_t A, uint64_t B) {
    auto X = __builtin_bit_cast(float, static_cast<uint32_t>(A));
    auto H = __builtin_bit_cast(_Float16, static_cast<uint16_t>(A >> 16));
    auto G = __builtin_bit_cast(_Float16, static_cast<uint16_t>(B));
    putFloats(float(A), float(int32_t(A)), float(int16_t(A)),
              double(int64_t(A)), float(__builtin_bit_cast(double, A)),
              __builtin_fmaf(X, 3, -X));
    putFloats(float(_Float16(X)), float(H), float(_Float16(H * G)));
    put(H < G, __builtin_bswap32(A), (__uint128_t{A} * B) >> 64,
        (__int128_t{int64_t(A)} * int64_t(B)) >> 64,
        int64_t{int32_t(A)} * int32_t(B));
  }

  GNNC_ANY_DEVICE void branches(uint64_t A, uint64_t B) {
    uint32_t Table[8] = {3, 1, 4, 1, 5, 9, 2, 6};
    for (uint64_t Left = A % 13; Left > 0; --Left, B /= 7) {
      uint32_t &Entry = Table[Left % 8];
      switch (B % 7) {
      case 0:
        Entry *= 3;
        break;
      case 1:
        Entry += Table[B % 8];
        break;
      case 2:
        Entry /= Left;
        break;
      case 3:
        Entry ^= A;
        break;
      case 4:
        Table[0] -= Entry;
        break;
      default:
        break;
      }
    }
    put(Table[0], Table[A % 8]);
  }

  uint64_t *Out;
};

} // namespace gnnc::sim

#endif
