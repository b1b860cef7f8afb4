#include "runtime/sample/Picking.h"

namespace gnnc {

/// Floyd's method, whose search is quick while the list is short.
static void pickFew(int64_t Count, Random &Draws, std::span<int32_t> Out) {
  auto Last = static_cast<int32_t>(Count - std::ssize(Out));
  for (size_t Done = 0; Done < Out.size(); ++Done, ++Last) {
    auto Drawn = static_cast<int32_t>(Draws.below(Last + 1));
    Out[Done] = std::ranges::count(Out.first(Done), Drawn) > 0 ? Last : Drawn;
  }
}

static void pickMost(int64_t Count, Random &Draws, std::span<int32_t> Out) {
  for (int32_t Next = 0; !Out.empty(); ++Next) {
    if (Draws.below(Count - Next) >= std::ssize(Out))
      continue;
    Out.front() = Next;
    Out = Out.subspan(1);
  }
}

void pickDistinct(int64_t Count, Random Draws, std::span<int32_t> Out) {
  constexpr size_t Few = 64;
  if (Count == std::ssize(Out))
    return std::iota(Out.begin(), Out.end(), 0);
  if (Out.size() <= Few)
    return pickFew(Count, Draws, Out);
  if (Count <= 4 * std::ssize(Out))
    return pickMost(Count, Draws, Out);
  for (std::span<int32_t> Open = Out; !Open.empty();) {
    for (int32_t &Pick : Open)
      Pick = static_cast<int32_t>(Draws.below(Count));
    std::ranges::sort(Out);
    Open = std::ranges::unique(Out);
  }
}

} // namespace gnnc
