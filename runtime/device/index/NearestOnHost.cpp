// CompareAll on the host. A few points at a time are compared with a chunk of
// their graph, and only the candidates under a bound are looked at singly.

#include "runtime/device/index/Indexer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#define GNNC_EVERY_WIDTH                                                       \
  __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))

namespace gnnc {
// Clang leaves out the templates that a cloned function calls if it is
// internal.
namespace nearest {

constexpr int64_t Lanes = 16, Together = 4, Chunk = 1024;
/// The distances are dealt into this many groups, to find a bound.
constexpr int64_t Groups = 4 * Lanes;
constexpr float Far = __builtin_inff();

using Floats = float __attribute__((ext_vector_type(Lanes)));
using Flags = bool __attribute__((ext_vector_type(Lanes)));
using Distances = std::array<float, Chunk>;

struct [[gnu::packed, gnu::may_alias]] Unaligned {
  Floats Values;
};

const Unaligned &vectorAt(const float *Values) {
  return *reinterpret_cast<const Unaligned *>(Values);
}

/// To `Count` candidates from `First` on, rounded up to whole groups.
GNNC_EVERY_WIDTH void measure(const CompareAll &Work,
                              const std::array<const float *, Together> &Points,
                              int64_t First, int64_t Count,
                              std::array<Distances, Together> &To) {
  constexpr int64_t Across = 2;
  for (int64_t Done = 0; Done < Count; Done += Across * Lanes) {
    Floats Sums[Together][Across] =
        {}; // NOLINT(modernize-avoid-c-arrays): keeps the alignment.
    const float *Column = Work.Columns + First + Done;
    for (int64_t Axis = 0; Axis < Work.From.Width;
         ++Axis, Column += Work.Stride)
      for (int64_t P = 0; P < Together; ++P)
        for (int64_t I = 0; I < Across; ++I) {
          Floats Apart =
              vectorAt(Column + (I * Lanes)).Values - Points[P][Axis];
          Sums[P][I] = __builtin_elementwise_fma(Apart, Apart, Sums[P][I]);
        }
    for (int64_t P = 0; P < Together; ++P)
      for (int64_t I = 0; I < Across; ++I) {
        Floats Own = Sums[P][I] < Far ? Sums[P][I] : Far;
        std::memcpy(&To[P][Done + (I * Lanes)], &Own, sizeof(Own));
      }
  }
}

/// The least of `Values` that at least `Wanted` of them do not exceed.
template <typename T>
GNNC_ANY_DEVICE T nthLeast(std::span<const T> Values, int64_t Wanted, T Least) {
  for (T Each : Values) {
    int32_t Within = 0;
    for (T Other : Values)
      Within += Other <= Each;
    Least = Within >= Wanted && Each < Least ? Each : Least;
  }
  return Least;
}

/// The nearest candidates so far, in the order of their positions.
struct Nearest {
  std::vector<int64_t> Keys;
  float Bound = Far;
};

/// NaN marks what is no candidate.
GNNC_EVERY_WIDTH void addNearest(const Distances &All, int64_t First,
                                 int64_t Count, int64_t Wanted, Nearest &To) {
  // Each group's least is another candidate, so `Wanted` of those are a bound.
  if (To.Keys.empty() && Wanted <= Groups && Count > Groups) {
    std::array<float, Groups> Least{};
    Least.fill(Far);
    for (int64_t Done = 0; Done < Count; Done += Groups)
      for (int64_t I = 0; I < Groups; ++I)
        Least[I] = All[Done + I] < Least[I] ? All[Done + I] : Least[I];
    To.Bound = nthLeast<float>(Least, Wanted, Far);
  }
  for (int64_t Done = 0; Done < Count; Done += Groups) {
    uint64_t Near = 0;
    for (int64_t I = 0; I < Groups; I += Lanes)
      Near |= uint64_t{std::bit_cast<uint16_t>(__builtin_convertvector(
                  vectorAt(&All[Done + I]).Values <= To.Bound, Flags))}
              << I;
    for (; Near != 0; Near &= Near - 1) {
      int64_t At = Done + std::countr_zero(Near);
      To.Keys.push_back(nearnessKey(All[At], First + At));
    }
  }
  if (std::ssize(To.Keys) <= Wanted)
    return;
  int64_t Worst = 0;
  if (std::ssize(To.Keys) <= Groups) {
    Worst = nthLeast<int64_t>(To.Keys, Wanted, INT64_MAX);
  } else {
    std::vector<int64_t> Copy = To.Keys;
    std::ranges::nth_element(Copy, Copy.begin() + Wanted - 1);
    Worst = Copy[Wanted - 1];
  }
  size_t Kept = 0;
  for (int64_t Key : To.Keys) {
    To.Keys[Kept] = Key;
    Kept += Key <= Worst ? 1 : 0;
  }
  To.Keys.resize(Kept);
  To.Bound = std::bit_cast<float>(static_cast<int32_t>(Worst >> 32));
}

} // namespace nearest

void searchOnHost(const CompareAll &Work, int64_t Begin, int64_t End) {
  using namespace nearest;
  const GroupedRows &Rows = Work.From.Rows;
  std::array<Distances, Together> All{};
  std::array<Nearest, Together> Found;
  for (int64_t Size = 0; Begin < End; Begin += Size) {
    const int32_t Leader = Rows.Order[Begin];
    const int64_t Last = Rows.end(Leader),
                  Wanted =
                      Work.To.Offsets[Leader + 1] - Work.To.Offsets[Leader];
    Size = std::min({Together, End - Begin, Last - Begin});
    std::array<const float *, Together> Points{};
    for (int64_t P = 0; P < Together; ++P) {
      Points[P] = Work.From.Values +
                  (Rows.Order[Begin + std::min(P, Size - 1)] * Work.From.Width);
      Found[P].Keys.clear();
      Found[P].Bound = Far;
    }
    for (int64_t First = Rows.begin(Leader); Wanted > 0 && First < Last;
         First += Chunk) {
      const int64_t Count = std::min(Chunk, Last - First);
      measure(Work, Points, First, Count, All);
      for (int64_t P = 0; P < Size; ++P) {
        std::fill_n(All[P].begin() + Count, -Count & (Groups - 1),
                    __builtin_nanf(""));
        if (int64_t Own = Begin + P - First; Own >= 0 && Own < Count)
          All[P][Own] = __builtin_nanf("");
        addNearest(All[P], First, Count, Wanted, Found[P]);
      }
    }
    for (int64_t P = 0; P < Size; ++P) {
      const int32_t Row = Rows.Order[Begin + P];
      for (int64_t Edge = Work.To.Offsets[Row]; int64_t Key : Found[P].Keys) {
        Work.To.Sources[Edge] = Rows.Order[Key & INT32_MAX];
        Work.To.Destinations[Edge++] = Row;
      }
    }
  }
}

} // namespace gnnc
