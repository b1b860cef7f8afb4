#include "runtime/data/Words.h"

#include "runtime/support/Error.h"
#include "runtime/support/Hash.h"

#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>

namespace gnnc::data {
namespace {

enum class Glyph : uint8_t { Gap, Letter, Unspaced, Symbol };

/// Whether its script puts no spaces between words.
bool isUnspaced(int32_t Character) {
  constexpr std::pair<int32_t, int32_t> Blocks[] = {
      {0x0E00, 0x0EFF},    // Thai and Lao
      {0x1000, 0x109F},    // Myanmar
      {0x1780, 0x17FF},    // Khmer
      {0x3000, 0x31FF},    // Kana and Bopomofo
      {0x3400, 0x9FFF},    // Han
      {0xF900, 0xFAFF},    // Han
      {0x20000, 0x3FFFF}}; // Han
  return std::ranges::any_of(Blocks, [&](auto Range) {
    return Character >= Range.first && Character <= Range.second;
  });
}

Glyph glyphOf(int32_t Character) {
  const utf8proc_category_t Class = utf8proc_category(Character);
  if (Class == UTF8PROC_CATEGORY_SO)
    return Glyph::Symbol;
  // Letters, marks and numbers.
  if (Class < UTF8PROC_CATEGORY_LU || Class > UTF8PROC_CATEGORY_NO)
    return Glyph::Gap;
  return isUnspaced(Character) ? Glyph::Unspaced : Glyph::Letter;
}

/// `Text` is valid UTF-8.
template <typename Visitor>
void forEachWord(std::string_view Text, Visitor Visit) {
  Glyph Before = Glyph::Gap;
  // Of the present run of letters, or else of the character before.
  size_t Start = 0;
  for (size_t At = 0; At < Text.size();) {
    int32_t Character = 0;
    const auto Length = static_cast<size_t>(
        utf8proc_iterate(reinterpret_cast<const uint8_t *>(&Text[At]),
                         std::ssize(Text.substr(At)), &Character));
    const Glyph Now = glyphOf(Character);
    if (Before == Glyph::Letter && Now != Glyph::Letter)
      Visit(Text.substr(Start, At - Start));
    if (Now == Glyph::Unspaced || Now == Glyph::Symbol)
      Visit(Text.substr(At, Length));
    if (Now == Glyph::Unspaced && Before == Glyph::Unspaced)
      Visit(Text.substr(Start, At + Length - Start));
    if (Now != Glyph::Letter || Before != Glyph::Letter)
      Start = At;
    Before = Now;
    At += Length;
  }
  if (Before == Glyph::Letter)
    Visit(Text.substr(Start));
}

} // namespace

std::string foldText(std::string_view Text) {
  constexpr auto Folding = static_cast<utf8proc_option_t>(
      UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD |
      UTF8PROC_IGNORE);
  uint8_t *Folded = nullptr;
  const utf8proc_ssize_t Size =
      utf8proc_map(reinterpret_cast<const uint8_t *>(Text.data()),
                   std::ssize(Text), &Folded, Folding);
  const std::unique_ptr<uint8_t, decltype(&std::free)> Owner(Folded, std::free);
  if (Size < 0)
    throw Error(utf8proc_errmsg(Size));
  return {reinterpret_cast<char *>(Folded), static_cast<size_t>(Size)};
}

void hashWords(std::string_view Text, std::span<float> Buckets) {
  std::ranges::fill(Buckets, 0.0F);
  double Total = 0;
  forEachWord(foldText(Text), [&](std::string_view Word) {
    ++Buckets[hashBytes(Word) % Buckets.size()];
    ++Total;
  });
  for (float &Count : Buckets)
    if (Count != 0)
      Count = static_cast<float>(std::sqrt(Count / Total));
}

} // namespace gnnc::data
